"""What a row's speaker was to say, and in which language."""

from collections.abc import Iterator
from dataclasses import dataclass

from vhtools.errors import InputError
from vhtools.formats.items import Record, given_language
from vhtools.phonetics.inventory import LANGUAGES, base_language, is_arpabet
from vhtools.phonetics.lexicon import Lexicon, tokens
from vhtools.phonetics.references import row_words
from vhtools.phonetics.spelling import written_language
from vhtools.phonetics.variants import Variants, variants_of
from vhtools.phonetics.words import Word

MOST_WORDS = 200_000


@dataclass(frozen=True)
class Prompt:
    words: list[Word]
    variants: Variants
    language: str
    source: str  # the field that the text came from


def prompts(record: Record, detected: str | None, lexicon: Lexicon) -> Iterator[Prompt]:
    """The row's prompt; one for each language that it may be in, the likelier first."""
    source = next(
        (name for name in ("text", "pronunciation", "transcript") if _is_filled(record.get(name))),
        None,
    )
    if source is None:
        raise InputError("the row has no text: give --text, a text column, or a .txt beside it")
    text = str(record.get("transcript" if source == "transcript" else "text") or "")
    given = str(record.get("pronunciation") or "")
    if max(len(text), len(given)) > 20 * MOST_WORDS or len(tokens(text)) > MOST_WORDS:
        raise InputError(f"the text is longer than the limit of {MOST_WORDS} words")
    # A transcript is in the language that it was recognised in, even if that was a guess.
    known = record.get("language") if source == "transcript" else None
    languages, failures = _languages(given_language(record) or known, text, given, detected), 0
    for language in languages:
        try:
            words = row_words({"text": text, "pronunciation": given}, language, lexicon)
        except InputError:
            if (failures := failures + 1) == len(languages):
                raise
            continue
        yield Prompt(words, variants_of(words, language, exact=bool(given)), language, source)


def _is_filled(value: object) -> bool:
    return value is not None and bool(str(value).strip())


def _languages(language: str | None, text: str, given: str, detected: str | None) -> list[str]:
    """The text tells the language better than a short or atypical recording does."""
    if language and language != "und":
        if base_language(language) not in LANGUAGES and not given:
            raise InputError(f"the language {language!r} needs a pronunciation; en and es do not")
        return [language]
    if any(map(is_arpabet, given.split())):
        return ["en"]
    if written := written_language(tokens(text)):
        return [written]
    return sorted(LANGUAGES, key=lambda each: each != detected)
