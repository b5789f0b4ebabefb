"""Removing from a transcript what should not count as an error."""

import re
import unicodedata
from typing import Literal

from vhtools.phonetics.inventory import APOSTROPHES, base_language

Normalisation = Literal["standard", "paper", "basic", "none"]  # typer cannot read `type` aliases


_TITLES = {
    "en": {"mr": "mister", "mrs": "missus", "dr": "doctor", "ok": "okay"},
    "es": {"sr": "señor", "sra": "señora", "srta": "señorita", "dr": "doctor", "dra": "doctora"},
}


def normalise(
    text: str, scheme: Normalisation = "standard", language: str | None = None, other: str = ""
) -> str:
    """Each scheme does all that the next does.

    standard  spells out English and Spanish numbers, symbols and titles
    paper     folds the accents of Latin letters, but keeps ñ
    basic     lowers the case, and drops punctuation and marks such as <...> and #, not their words
    none      evens out the white space

    A number with several readings gets the one that best fits the normalised text `other`.
    """
    if scheme == "none":
        return " ".join(text.split())
    text = unicodedata.normalize(
        "NFKC", _spelled(text.translate(APOSTROPHES), scheme, language, other)
    )
    text = "".join(map(_word_character, text.lower()))
    text = re.sub(r"(?<!\w)'|'(?!\w)", "", text)
    if scheme != "basic":
        text = unicodedata.normalize("NFD", text)
        text = unicodedata.normalize(
            "NFC", re.sub("(?<=[a-z])(?!(?<=n)\u0303)[\u0300-\u036f]+", "", text)
        )
    return " ".join(text.split())


def _word_character(character: str) -> str:
    category = unicodedata.category(character)
    return (
        character if character == "'" or category[0] in "LMN" else "" if category == "Cf" else " "
    )


def _spelled(text: str, scheme: Normalisation, code: str | None, other: str) -> str:
    if scheme != "standard" or (language := base_language(code or "")) not in _TITLES:
        return text
    from vhtools.phonetics.numbers import NUMBER, SYMBOLS, read_number

    padded = f" {other} "

    def spoken(match: re.Match[str]) -> str:
        readings = [f" {normalise(each, 'paper')} " for each in read_number(match[0], language)]
        start, end = match.span()
        before = " ".join(["", *normalise(text[max(start - 40, 0) : start], "paper").split()[-1:]])
        after = " ".join([*normalise(text[end : end + 40], "paper").split()[:1], ""])

        def fit(reading: str) -> int:
            return sum(each in padded for each in (reading, before + reading, reading + after))

        return max(readings, key=fit)

    words = _TITLES[language] | SYMBOLS[language]
    text = re.sub(NUMBER, spoken, text)
    named = rf"\b(?:{'|'.join(_TITLES[language])})\b|[{''.join(SYMBOLS[language])}]"
    return re.sub(
        named, lambda match: f" {words.get(match[0].lower(), match[0])} ", text, flags=re.I
    )
