"""What becomes of dictionary pronunciations in connected speech.

A phone model that only ever sees dictionary phones learns to report them whatever was said. These
rules list the usual departures, and the aligner picks among them by ear.
"""

import itertools
from collections.abc import Sequence

from vhtools.phonetics.inventory import FLAP, VOWELS, base_language
from vhtools.phonetics.words import Pronunciation, Word

# The ways to say one dictionary phone, each with its cost in nats. None leaves the phone out.
Slot = dict[str | None, float]
# For each word, for each of its pronunciations, a slot for each phone.
Variants = list[list[list[Slot]]]

_WEAK_WORDS = frozenset(
    "a an and are as at be been but can could for from had has have he her him his in into is it"
    " its it's just of or should than that the them there to was were will with would you your"
    " you're".split()
)
_REDUCIBLE = frozenset("ʌ ɪ æ ɛ ʊ".split())
_SIBILANTS = frozenset("s z ʃ ʒ".split())
_ALVEOLAR_OBSTRUENTS = frozenset("t d s z".split())
_EDGE = ""


def variants_of(words: Sequence[Word], language: str, exact: bool = False) -> Variants:
    """The right ways to say `words`. With `exact`, their phones are the user's own."""
    is_english = base_language(language) == "en"
    return english_variants(words) if is_english and not exact else as_written(words)


def as_written(words: Sequence[Word]) -> Variants:
    """Each pronunciation exactly as it stands."""
    return [
        [[{phone: 0.0} for phone in each.phones] for each in word.pronunciations] for word in words
    ]


def unaccented_spanish(words: Sequence[Word]) -> Variants:
    """Spanish typed without accents or ñ, which hides /ɲ/ and the hiatus of "día"."""
    hidden = {"n": "ɲ", "j": "i"}
    variants = as_written(words)
    for slots in (slots for word in variants for slots in word):
        for slot, following in itertools.pairwise(slots):
            if following.keys() & VOWELS:
                slot.update({hidden[phone]: 2.0 for phone in hidden if phone in slot})
    return variants


def english_variants(words: Sequence[Word]) -> Variants:
    """American English with vowel reduction, flaps, syllabic consonants and elisions.

    A single word is a citation form: it has no weak form, and none of its consonants is elided.
    """
    if len(words) == 1:
        return [[_build_citation_slots(each) for each in words[0].pronunciations]]
    firsts = [word.pronunciations[0].phones[0] for word in words[1:]] + [_EDGE]
    return [
        [
            [_slot(word.text.lower(), each, index, following) for index in range(len(each.phones))]
            for each in word.pronunciations
        ]
        for word, following in zip(words, firsts, strict=False)
    ]


def _build_citation_slots(pronunciation: Pronunciation) -> list[Slot]:
    slots = [_slot("", pronunciation, index, _EDGE) for index in range(len(pronunciation.phones))]
    for phone, slot in zip(pronunciation.phones, slots, strict=True):
        if phone not in VOWELS:
            slot.pop(None, None)
    return slots


def _slot(spelling: str, word: Pronunciation, index: int, next_word: str) -> Slot:
    before, phone, after, beyond = (_EDGE, *word.phones, _EDGE, _EDGE)[index : index + 4]
    if phone in VOWELS:
        return _vowel(spelling, index in word.weak, before, phone, after, beyond)
    slot: Slot = {phone: 0.0}
    final = after == _EDGE
    following = next_word if final else after
    before_weak_vowel = following in VOWELS and (final or index + 1 in word.weak)
    if phone in ("t", "d"):
        if (before in VOWELS or before == "ɹ") and before_weak_vowel:
            if not (after == "ʌ" and beyond == "n"):  # "button" and "sudden" keep their stop
                slot.update({FLAP: 0.0, phone: 1.5})
        elif before in VOWELS or before == "ɹ":
            if final and phone == "t":  # glottalised
                slot[None] = 3.0
        elif before == "n" and phone == "t" and before_weak_vowel:  # "twenty"
            slot[None] = 1.0
        elif before != _EDGE and (final or after in _SIBILANTS):  # elided from a cluster
            slot[None] = 0.5 if spelling == "and" else 1.5
        if final and following == "j":  # "did you"
            slot["tʃ" if phone == "t" else "dʒ"] = 0.5
    elif phone == "h" and spelling in _WEAK_WORDS:
        slot[None] = 0.5
    elif phone == "v" and spelling == "of" and following not in VOWELS:
        slot[None] = 1.5
    merges = phone == following or (phone in ("s", "z") and following in ("s", "ʃ"))
    if final and merges and before != _EDGE:  # "some more", "this shoe"
        slot.update({None: 0.0, phone: 1.5})
    return slot


def _vowel(spelling: str, weak: bool, before: str, phone: str, after: str, beyond: str) -> Slot:
    slot: Slot = {phone: 0.0}
    if phone == "ɔ" and after != "ɹ":  # the cot-caught merger
        slot["ɑ"] = 1.0
    if phone in _REDUCIBLE and (weak or spelling in _WEAK_WORDS):
        # A reduced vowel is [ə] or [ɨ] by its neighbours, whatever the dictionary writes.
        for reduced in ("ɪ",) if after == "ŋ" else ("ʌ", "ɪ"):
            slot.setdefault(reduced, 0.0 if weak else 0.5)
    if weak and phone == "ʌ" and before not in VOWELS and before != _EDGE:
        if after == "l" and before not in ("j", "w", "ɹ"):  # syllabic l, as in "table"
            return {None: 0.0, "ʌ": 1.0 if beyond in VOWELS else 3.0}
        if after == "n" and before in _ALVEOLAR_OBSTRUENTS:  # syllabic n, as in "reason"
            slot[None] = 0.0
    return slot
