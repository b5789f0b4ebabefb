"""Text to words and their pronunciations."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Mapping

from vhtools.errors import InputError
from vhtools.phonetics.english import pronounce_english
from vhtools.phonetics.foreign import pronounce_foreign
from vhtools.phonetics.inventory import APOSTROPHES, SILENCE, base_language, parse_phones, region_of
from vhtools.phonetics.numbers import NUMBER, SYMBOLS, read_number
from vhtools.phonetics.spanish import pronounce_spanish
from vhtools.phonetics.words import Pronunciation, Word

Lexicon = Mapping[str, tuple[Pronunciation, ...]]

_LETTERS = r"[^\W\d_]+(?:'[^\W\d_]+)*"
_TOKEN = re.compile(f"{NUMBER}|{_LETTERS}|[{''.join(SYMBOLS['en'])}]")

_ABBREVIATIONS = {
    "en": {"vs": "versus", "dr": "doctor"},
    "es": {
        "sr": "señor", "sra": "señora", "srta": "señorita", "dr": "doctor", "dra": "doctora",
        "ud": "usted", "uds": "ustedes", "etc": "etcétera", "km": "kilómetros", "kg": "kilos",
    },
}  # fmt: skip
_MOST_PRONUNCIATIONS = 8  # of one reading of a token of several words


def tokens(text: str) -> list[str]:
    """The words of `text`. Punctuation is dropped, and a number is one word however it is read."""
    return _TOKEN.findall(_normal(text))


def pronounce(text: str, language: str, lexicon: Lexicon | None = None) -> list[Word]:
    """The words of `text`. `lexicon` overrides the dictionary, and keeps "R2-D2" in one piece."""
    own, written = lexicon or {}, _normal(text)
    words = []
    for chunk in re.split(r"(?<!\d)\s+|\s+(?=[^\W\d])", written) if own else [written]:
        whole = bare_word(chunk) if own else ""
        for token in [whole] if whole and whole.lower() in own else tokens(chunk):
            key = token.lower()
            words.append(Word(token, own.get(key) or _pronunciations(key, language)))
    return words


def bare_word(word: str) -> str:
    return re.sub(r"^\W+|\W+$", "", word)


def lexicon_key(word: str) -> str:
    return _normal(word).lower()


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(APOSTROPHES)


def parse_pronunciation(pronunciation: str) -> list[Pronunciation]:
    """The words of a `pronunciation` cell: spaces between phones, and `|` between words."""
    groups = [group.split() for group in pronunciation.split("|")]
    phones = iter(parse_phones([symbol for group in groups for symbol in group]))
    words = [[p for p in itertools.islice(phones, len(group)) if p != SILENCE] for group in groups]
    return [Pronunciation(tuple(word)) for word in words if word]


@functools.lru_cache(maxsize=50_000)
def _pronunciations(token: str, language: str) -> tuple[Pronunciation, ...]:
    base = base_language(language)
    if base not in SYMBOLS:
        found = pronounce_foreign(token, base)
    else:
        found = []
        for reading in _readings(token, base):
            parts = [_look_up(part, language) for part in re.findall(_LETTERS, reading)]
            combinations = itertools.islice(itertools.product(*parts), _MOST_PRONUNCIATIONS)
            found += [sum(combination, Pronunciation(())) for combination in combinations]
    if not found[0].phones:
        raise InputError(f"the word {token!r} has no pronunciation in the language {language!r}")
    return tuple(dict.fromkeys(found))


def _readings(token: str, language: str) -> list[str]:
    if re.fullmatch(NUMBER, token):
        return read_number(token, language)
    return [SYMBOLS[language].get(token) or _ABBREVIATIONS[language].get(token, token)]


def _look_up(word: str, language: str) -> list[Pronunciation]:
    if base_language(language) == "en":
        return pronounce_english(word)
    return pronounce_spanish(word, region_of(language))
