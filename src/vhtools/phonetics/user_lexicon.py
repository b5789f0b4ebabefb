"""A user's own pronunciations, from a file."""

import re
from pathlib import Path

from vhtools.errors import InputError, UsageError
from vhtools.formats.lists import read_list
from vhtools.phonetics.lexicon import Lexicon, bare_word, lexicon_key, parse_pronunciation
from vhtools.phonetics.words import Pronunciation

_MOST_PRONUNCIATIONS = 32


def read_lexicon(path: Path | None) -> Lexicon:
    """Rows of a word and its phones, as in CMUdict, the Montreal Forced Aligner or a spreadsheet.

    A word with several pronunciations has several rows.
    """
    lexicon: dict[str, tuple[Pronunciation, ...]] = {}
    try:
        for number, cells in read_list(path, _is_header) if path else []:
            if " ".join(cells).split()[-1] in ("spn", "sil"):  # the aligner's <unk> and noises
                continue
            try:
                word, pronunciation = _entry(cells)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from error
            known = dict.fromkeys((*lexicon.get(word, ()), pronunciation))
            lexicon[word] = tuple(known)[:_MOST_PRONUNCIATIONS]
    except InputError as error:
        raise UsageError(f"--lexicon: {error}") from error
    if path and not lexicon:
        raise UsageError(f"--lexicon: {path} has no words")
    # A text's "Dr." is looked up without its stop.
    return {bare_word(word): own for word, own in lexicon.items()} | lexicon


def _is_header(cells: list[str]) -> bool:
    """The word "word" is an entry if phones follow it."""
    try:
        _entry(cells)
    except InputError:
        return True
    return False


def _entry(cells: list[str]) -> tuple[str, Pronunciation]:
    # Numbers between the word and its phones are probabilities.
    word, *rest = filter(None, cells)
    if not rest:
        word, *rest = word.split()
    rest = [cell for cell in rest if not re.fullmatch(r"[\d.,]+", cell)]
    phones = rest[0] if len(rest[0].split() if rest else ()) > 1 else " ".join(rest)
    parts = parse_pronunciation(phones.partition("#")[0].strip("/[] "))
    if not parts:
        raise InputError(f"{word!r} has no phones; give them after it, with spaces between")
    return lexicon_key(re.sub(r"\(\d+\)$", "", word)), sum(parts, Pronunciation(()))
