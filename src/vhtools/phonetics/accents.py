"""Realisations of a phone that belong to a language's ordinary accents, and are not errors."""

import functools

import numpy as np
from numpy.typing import NDArray

from vhtools.phonetics.inventory import (
    ENGLISH,
    FLAP,
    NEAREST,
    PHONE_NUMBERS,
    PHONES,
    SILENCE,
    SPANISH,
    VOWELS,
    base_language,
    region_of,
)
from vhtools.phonetics.likeness import allophones

# The share of a realisation's probability that counts as correct. A vowel shift sounds the same as
# a vowel error, so it leaves the phone undecided.
ACCEPTED, AMBIGUOUS = 1.0, 0.65

# In any context: monophthongal FACE and GOAT, the cot-caught merger, and the phone model's Spanish
# labels for English sounds.
_ENGLISH_VARIANTS = {"eɪ": "e", "oʊ": "o", "æ": "a", "ɑ": "ɔ", "ɔ": "ɑ a", "h": "x", "j": "ʝ"}
# The Northern Cities, Californian and Southern shifts.
_ENGLISH_VOWEL_SHIFTS = {
    "ɑ": "æ", "æ": "ɛ eɪ ɑ", "ɛ": "æ ʌ", "ɪ": "ɛ", "ʌ": "ɔ ɑ", "ʊ": "ʌ", "aɪ": "ɑ", "ɔ": "oʊ",
}  # fmt: skip
_NON_RHOTIC_REGIONS = frozenset({"gb", "uk", "au", "nz", "za"})
_NASALS = frozenset("m n ŋ ɲ".split())
# Sounds outside a language's inventory that are reported under their own label.
_DISTORTIONS = {"en": (), "es": ("ɹ", "ʃ")}


@functools.cache
def get_accent_weights(language: str, phone: str, following: str | None) -> NDArray[np.float32]:
    """For each of `PHONES`, how far it is a correct `phone`; at silence, how far deletion is.

    `following` is the next phone of the word, or None at its end.
    """
    weights = allophones(language)[PHONE_NUMBERS[phone]].copy()
    is_coda = following not in VOWELS and following not in ("j", "w")
    accepted, ambiguous = "", ""
    if base_language(language) == "en":
        accepted = _ENGLISH_VARIANTS.get(phone, "")
        ambiguous = _ENGLISH_VOWEL_SHIFTS.get(phone, "")
        if phone in ("ɪ", "ɛ") and following in _NASALS:  # the pin-pen merger
            accepted = "ɪ ɛ"
        elif phone in ("ɛ", "æ", "eɪ") and following == "ɹ":  # the Mary-marry-merry merger
            accepted = "ɛ æ eɪ e"
        elif phone == "ɔ" and following == "ɹ":
            accepted = "oʊ"
        elif phone in ("ɪ", "i") and following in ("ɹ", "ŋ"):
            accepted = "ɪ i"
        elif region_of(language) in _NON_RHOTIC_REGIONS and is_coda:
            accepted = {"ɹ": f"{SILENCE} ʌ", "ɝ": "ʌ"}.get(phone, accepted)
    elif base_language(language) == "es":
        if phone in ("s", "θ") and is_coda:  # aspiration
            accepted = "h x"
        elif phone == FLAP and is_coda:  # the tap and the trill do not contrast there
            accepted = "r"
        elif (
            phone == "n" and is_coda and following in ("p", "b", "f", "m", "tʃ", "ʝ")
        ):  # assimilation
            accepted = "m ɲ"
        elif phone == "d" and following is None:  # "ciudad"
            accepted = f"{SILENCE} θ t"
        elif phone == "tʃ":
            ambiguous = "ʃ"
        elif phone in ("ʝ", "ʎ"):  # Rioplatense
            accepted = "ʃ"
    for labels, weight in ((ambiguous, AMBIGUOUS), (accepted, ACCEPTED)):
        indices = [PHONE_NUMBERS[label] for label in labels.split()]
        weights[indices] = np.maximum(weights[indices], weight)
    return weights


@functools.cache
def get_reported_phones(language: str) -> NDArray[np.int64]:
    """For each of `PHONES`, the index of the phone that it is reported as in `language`."""
    base = base_language(language)
    inventory = {"en": ENGLISH, "es": SPANISH}.get(base, PHONES)
    distinct = {*inventory, *_DISTORTIONS.get(base, ()), SILENCE}
    return np.array(
        [PHONE_NUMBERS[phone if phone in distinct else NEAREST[base][phone]] for phone in PHONES]
    )
