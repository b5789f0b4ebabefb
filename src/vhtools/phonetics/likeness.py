"""Which sounds count as a phone in each language, and how far apart the others are."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vhtools.phonetics.inventory import (
    PHONE_NUMBERS,
    PHONES,
    SILENCE,
    VOWELS,
    allows_seseo,
    base_language,
    canonical_labels,
)

# What may be heard where a phone is said correctly.
_ALLOPHONES = {
    "en": {
        "t": "ɾ", "d": "ɾ", "ɾ": "t d", "ɑ": "a", "ɛ": "e", "ɔ": "o",
        "r": "ɹ", "e": "ɛ eɪ", "o": "oʊ ɔ", "a": "ɑ æ",  # as broad transcriptions write them
    },
    "es": {
        "a": "ɑ æ ʌ", "e": "ɛ eɪ", "i": "ɪ j", "o": "ɔ oʊ", "u": "ʊ w", "j": "i ɪ ʝ", "w": "u ʊ",
        "b": "v", "d": "ð", "s": "z", "x": "h", "n": "ŋ", "ʝ": "ʎ j dʒ ʒ", "ʎ": "ʝ j dʒ ʒ",
        "ð": "d", "ŋ": "n", "ɛ": "e", "ɔ": "o", "ɪ": "i j", "ʊ": "u w",
    },
}  # fmt: skip

# Place, manner and voicing; for vowels, backness, height and the direction of a glide.
_CONSONANTS = {
    "p": "labial stop -", "b": "labial stop +", "m": "labial nasal +", "w": "labial glide +",
    "f": "labial fricative -", "v": "labial fricative +", "θ": "dental fricative -",
    "ð": "dental fricative +", "t": "alveolar stop -", "d": "alveolar stop +",
    "n": "alveolar nasal +", "s": "alveolar fricative -", "z": "alveolar fricative +",
    "l": "alveolar lateral +", "ɾ": "alveolar tap +", "r": "alveolar trill +",
    "ɹ": "alveolar glide +", "ʃ": "palatal fricative -", "ʒ": "palatal fricative +",
    "tʃ": "palatal stop -", "dʒ": "palatal stop +", "ʝ": "palatal fricative +",
    "j": "palatal glide +", "ɲ": "palatal nasal +", "ʎ": "palatal lateral +", "k": "velar stop -",
    "ɡ": "velar stop +", "ŋ": "velar nasal +", "x": "velar fricative -", "h": "glottal fricative -",
}  # fmt: skip
_VOWELS = {
    "i": "front high -", "ɪ": "front high lax", "e": "front mid -", "eɪ": "front mid i",
    "ɛ": "front mid lax", "æ": "front low lax", "a": "central low -", "aɪ": "central low i",
    "aʊ": "central low u", "ʌ": "central mid lax", "ɝ": "central mid r", "ɑ": "back low -",
    "ɔ": "back mid -", "o": "back mid -", "oʊ": "back mid u", "ɔɪ": "back mid i",
    "u": "back high -", "ʊ": "back high lax",
}  # fmt: skip
_GLIDES = ("i j", "ɪ j", "u w", "ʊ w", "ɝ ɹ", "oʊ l", "i ʝ")
UNRELATED = 4
IS_VOWEL = np.array([phone in VOWELS for phone in PHONES])


@functools.cache
def allophones(language: str) -> NDArray[np.float32]:
    """(phones, phones): 1 where the column's sound is a right way to say the row's phone."""
    table = dict(_ALLOPHONES.get(base_language(language), {}))
    if allows_seseo(language):
        table["θ"] = "s z"
    accepted = np.eye(len(PHONES), dtype=np.float32)
    for phone, others in table.items():
        accepted[PHONE_NUMBERS[phone], [PHONE_NUMBERS[other] for other in others.split()]] = 1
    return accepted


@functools.cache
def distances() -> NDArray[np.int64]:
    """(phones, phones): the features in which two phones differ, or else `UNRELATED`."""
    apart = np.full((len(PHONES), len(PHONES)), UNRELATED)
    for kind in (_CONSONANTS, _VOWELS):
        numbers = [PHONE_NUMBERS[phone] for phone in kind]
        features = np.array([described.split() for described in kind.values()])
        apart[np.ix_(numbers, numbers)] = (features[:, None] != features).sum(axis=2).clip(min=1)
    for vowel, glide in ([PHONE_NUMBERS[each] for each in pair.split()] for pair in _GLIDES):
        apart[vowel, glide] = apart[glide, vowel] = 1
    np.fill_diagonal(apart, 0)
    return apart


@functools.cache
def traits() -> NDArray[np.float32]:
    """(phones, traits): 1 where a phone is a stop, a fricative, a nasal, voiced, and so on."""
    wanted = "stop fricative nasal glide lateral + alveolar high low lax".split()
    described = [(_CONSONANTS | _VOWELS).get(phone, "").split() for phone in PHONES]
    return np.array([[trait in own for trait in wanted] for own in described], np.float32)


def in_inventory(probabilities: NDArray[np.float32], labels: Sequence[str]) -> NDArray[np.float32]:
    """Any phone model's probabilities, with a column for each of `PHONES`."""
    return probabilities if labels == PHONES else probabilities @ _conversion(tuple(labels))


@functools.cache
def _conversion(labels: tuple[str, ...]) -> NDArray[np.float32]:
    """A sound outside the inventory is shared among all phones."""
    conversion = np.equal.outer(canonical_labels(labels), PHONES).astype(np.float32)
    conversion[~conversion.any(axis=1)] = np.not_equal(PHONES, SILENCE) / (len(PHONES) - 1)
    return conversion
