"""Telling English from Spanish by how a text is spelled."""

import re

from vhtools.phonetics.english import is_english

_NOT_SPANISH = re.compile(
    r"[kw']|[stp]h|oo|([bdfgmpstz])\1|^s[^aeiouyh]|[bcfghmptv]s?$|[^aeiou][dlnrsy]$"
)
_NOT_ENGLISH = re.compile("[áéíóúñ]")
_TELLING = 0.25  # of the words


def written_language(words: list[str]) -> str | None:
    """`en` or `es`; None for words that could be either, such as "animal"."""
    sample = [word.lower() for word in words[:200] if word[0].isalpha()]
    foreign = [bool(_NOT_SPANISH.search(word)) for word in sample]
    english = sum(odd and is_english(word) for word, odd in zip(sample, foreign, strict=True))
    spanish = sum(
        bool(_NOT_ENGLISH.search(word)) or not (odd or is_english(word))
        for word, odd in zip(sample, foreign, strict=True)
    )
    if abs(english - spanish) < max(_TELLING * len(sample), 1):
        return None
    return "en" if english > spanish else "es"
