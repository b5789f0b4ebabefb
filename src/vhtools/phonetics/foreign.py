"""Words of other languages in the English and Spanish inventory, to learn Spanish from them."""

import re

from vhtools.phonetics.espeak import espeak_symbols
from vhtools.phonetics.inventory import PHONES, VOWELS, without_marks
from vhtools.phonetics.words import Pronunciation

# Sounds that fall within a Spanish phoneme, or within English ʌ.
_SAME = {
    "ɛ": "e", "ɔ": "o", "ɪ": "i", "ʊ": "u", "ɑ": "a", "β": "b", "ð": "d", "ɣ": "ɡ", "ɫ": "l",
    "ə": "ʌ", "ɟ": "ʝ",
}  # fmt: skip
# Sounds that are neither English nor Spanish, with a stand-in that is good enough to align by.
_STAND_INS = {
    "y": "i", "ʏ": "i", "ø": "e", "œ": "e", "ɵ": "ʌ", "ɨ": "i", "ɯ": "u", "ɐ": "a", "ɜ": "a",
    "ɒ": "o", "æ": "a", "ʁ": "x", "ɕ": "ʃ", "ʑ": "ʒ", "tɕ": "tʃ", "dʑ": "dʒ", "c": "k", "ʋ": "v",
    "ɹ": "ɾ", "ŋ": "n",
}  # fmt: skip
_TRILL_IS_A_PHONEME = ("ca", "eu")
_R_VARIES = ("de", "nl", "pt")
_NASAL = "\N{COMBINING TILDE}"


def pronounce_foreign(word: str, language: str) -> list[Pronunciation]:
    """espeak-ng's pronunciation of `word`, in the nearest phones of the inventory."""
    phones: list[str] = []
    approximate = set()
    for symbol in espeak_symbols(word, language):
        for place, sound in enumerate(re.findall("t[ʃɕ]|d[ʒʑ]|.", without_marks(symbol))):
            phone = _SAME.get(sound) or _STAND_INS.get(sound) or sound
            if phone not in PHONES:
                continue
            if place and phones[-1:] and phones[-1] in VOWELS:  # the glide of a diphthong
                phone = {"i": "j", "u": "w"}.get(phone, phone)
            if phone == "r" and language not in _TRILL_IS_A_PHONEME:
                phone = "ɾ"
            if phones[-1:] == [phone] and phone not in VOWELS:  # a geminate
                phones[-1] = "r" if phone == "ɾ" else phone
                continue
            unsure = sound in _STAND_INS or _NASAL in symbol or "ç" in symbol
            if unsure or (phone == "ɾ" and language in _R_VARIES):
                approximate.add(len(phones))
            phones.append(phone)
    return [Pronunciation(tuple(phones), approximate=frozenset(approximate))]
