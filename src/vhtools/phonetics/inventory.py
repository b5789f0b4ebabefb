"""One IPA inventory for English and Spanish, and other spellings of its phones."""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Literal

from vhtools.errors import InputError

SILENCE = "sil"
FLAP = "ɾ"

# The CMU dictionary's 39 phones. ʌ and ɝ also stand for their unstressed forms ə and ɚ.
ARPABET_TO_IPA = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AY": "aɪ", "B": "b", "CH": "tʃ",
    "D": "d", "DH": "ð", "EH": "ɛ", "ER": "ɝ", "EY": "eɪ", "F": "f", "G": "ɡ", "HH": "h",
    "IH": "ɪ", "IY": "i", "JH": "dʒ", "K": "k", "L": "l", "M": "m", "N": "n", "NG": "ŋ",
    "OW": "oʊ", "OY": "ɔɪ", "P": "p", "R": "ɹ", "S": "s", "SH": "ʃ", "T": "t", "TH": "θ",
    "UH": "ʊ", "UW": "u", "V": "v", "W": "w", "Y": "j", "Z": "z", "ZH": "ʒ",
}  # fmt: skip
IPA_TO_ARPABET = {ipa: arpabet for arpabet, ipa in ARPABET_TO_IPA.items()}

ENGLISH = tuple(ARPABET_TO_IPA.values())
# Phonemes: b, d and ɡ include their approximants, and j and w are the glides of diphthongs.
SPANISH = tuple("a e i o u j w p t k b d ɡ f θ s x tʃ ʝ m n ɲ l ʎ ɾ r".split())
PHONES = tuple(dict.fromkeys((SILENCE, *ENGLISH, *SPANISH)))
PHONE_NUMBERS = {phone: number for number, phone in enumerate(PHONES)}
SILENCE_NUMBER = PHONE_NUMBERS[SILENCE]
LANGUAGES = ("en", "es")
Alphabet = Literal["ipa", "arpabet"]
APOSTROPHES = str.maketrans("’‘ʼ´`", "'''''")
VOWELS = frozenset("ɑ æ ʌ ɔ aʊ aɪ ɛ ɝ eɪ ɪ i oʊ ɔɪ ʊ u a e o".split())

# Where the probability of a phone goes when a language lacks it.
NEAREST = {
    "en": {
        "a": "ɑ", "e": "ɛ", "o": "ɔ", "x": "h", "ʝ": "j", "ɲ": "n", "ʎ": "l", FLAP: "t", "r": "ɹ",
    },
    "es": {
        "ɑ": "a", "æ": "a", "ʌ": "a", "aʊ": "a", "aɪ": "a", "ɔ": "o", "oʊ": "o", "ɔɪ": "o",
        "ɛ": "e", "eɪ": "e", "ɝ": "e", "ɪ": "i", "ʊ": "u", "ð": "d", "v": "b", "z": "s",
        "h": "x", "dʒ": "ʝ", "ʒ": "ʝ", "ʃ": "tʃ", "ŋ": "n", "ɹ": FLAP,
    },
}  # fmt: skip

# Allophones and other spellings, in IPA and in TIMIT's longer ARPAbet.
_ALIASES = {
    "ə": "ʌ", "ɐ": "ʌ", "ɚ": "ɝ", "ɜ": "ɝ", "ɨ": "ɪ", "ᵻ": "ɪ", "ʉ": "u", "ɒ": "ɑ", "g": "ɡ",
    "β": "b", "ɣ": "ɡ", "ʧ": "tʃ", "ʤ": "dʒ", "ɫ": "l", "ɦ": "h", "χ": "x", "ɱ": "m", "ɻ": "ɹ",
    "əʊ": "oʊ", "ow": "oʊ", "ej": "eɪ", "aj": "aɪ", "ɔj": "ɔɪ", "oɪ": "ɔɪ", "ɟʝ": "ʝ", "ʔ": "t",
    "c": "k", "ɟ": "ɡ", "ʈ": "t", "ɖ": "d", "aw": "aʊ",
    "AX": "ʌ", "AX-H": "ʌ", "AXR": "ɝ", "IX": "ɪ", "UX": "u", "DX": FLAP, "NX": "n", "HV": "h",
    "EL": "l", "EM": "m", "EN": "n", "ENG": "ŋ",
}  # fmt: skip
_SILENCES = frozenset(["", SILENCE, "[sil]", "<sil>", "sp", "pau", "h#", "<p:>", "_"])
_MARKS = dict.fromkeys(map(ord, "ˈˌːˑʰʲʷ012"))


def without_marks(symbol: str) -> str:
    """`symbol` without stress, length, secondary articulation or diacritics."""
    decomposed = unicodedata.normalize("NFD", symbol).translate(_MARKS)
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


@functools.lru_cache(maxsize=4096)
def find_phone(symbol: str) -> str | None:
    """The phone of the inventory that an IPA or ARPAbet `symbol` names, if any."""
    if symbol.strip().lower() in _SILENCES:
        return SILENCE
    bare = without_marks(symbol.strip())
    if bare in PHONES:
        return bare
    return ARPABET_TO_IPA.get(bare.upper()) or _ALIASES.get(bare) or _ALIASES.get(bare.upper())


def parse_phones(symbols: list[str]) -> list[str]:
    """The phones of a transcription, which is all IPA or all ARPAbet in either letter case."""
    arpabet = any(map(is_arpabet, symbols))
    phones = []
    for symbol in symbols:
        phone = _in_alphabet(symbol, arpabet)
        if phone is None:
            raise InputError(f"{symbol!r} is not an IPA or ARPAbet phone of English or Spanish")
        phones.append(phone)
    return phones


def canonical_labels(labels: Sequence[str]) -> list[str]:
    """Another model's labels in IPA where they can be. Bracketed ones, like [PAD], are silence."""
    arpabet = any(map(is_arpabet, labels))
    return [
        SILENCE if label.startswith(("[", "<")) else _in_alphabet(label, arpabet) or label
        for label in labels
    ]


def _in_alphabet(symbol: str, arpabet: bool) -> str | None:
    """The letter r means different sounds in the two alphabets."""
    return (find_phone(symbol.upper()) if arpabet else None) or find_phone(symbol)


@functools.lru_cache(maxsize=4096)
def is_arpabet(symbol: str) -> bool:
    """Whether `symbol` can only be ARPAbet."""
    bare = without_marks(symbol)
    return bare.isascii() and bare not in (*PHONES, "g") and find_phone(bare) not in (None, SILENCE)


def spelled(phone: str, alphabet: str, language: str | None) -> str:
    """`phone` in ARPAbet if that is asked for, the language is English and ARPAbet has it."""
    if alphabet != "arpabet" or base_language(language or "en") != "en":
        return phone
    return "DX" if phone == FLAP else IPA_TO_ARPABET.get(NEAREST["en"].get(phone, phone), phone)


def base_language(language: str) -> str:
    """`es` for `es-ES`."""
    return language.replace("_", "-").partition("-")[0].lower()


def region_of(language: str) -> str:
    """`mx` for `es-MX`, and nothing for `es`."""
    return language[len(base_language(language)) + 1 :].lower()


def allows_seseo(language: str) -> bool:
    """Whether this is Spanish in which /s/ may stand for /θ/."""
    return base_language(language) == "es" and region_of(language) != "es"
