"""Prompts that differ from what a typical speaker said, by known edits.

Changing the prompt instead of the audio gives errors with natural acoustics: if "pata" was said and
"plata" is prompted, the /l/ was deleted.
"""

from dataclasses import dataclass, replace

import numpy as np

from vhtools.align.alignment import Alignment
from vhtools.align.prompts import Prompt
from vhtools.phonetics.accents import get_accent_weights
from vhtools.phonetics.inventory import ENGLISH, PHONE_NUMBERS, SPANISH, VOWELS, base_language
from vhtools.phonetics.likeness import distances
from vhtools.phonetics.variants import variants_of
from vhtools.phonetics.words import Pronunciation, Word

_ERROR_PROBABILITIES = {"substitution": 0.58, "deletion": 0.27, "insertion": 0.15}
_VOWEL_WEIGHT = 0.3  # vowel errors are rarer than consonant errors
_WEIGHT_BY_DISTANCE = np.array([0, 1, 0.2, 0.03, 0])
_CLUSTER_CONSONANTS = {"en": ("l", "ɹ", "s", "w"), "es": ("l", "ɾ", "s", "j")}


@dataclass(frozen=True)
class PlantedPrompt:
    prompt: Prompt
    realised: list[list[str | None]]
    """For each phone of each word, the phone that was said, or None."""
    inserted: list[list[str]]
    """For each word, the phones that were said and are not prompted."""


def plant_errors(
    alignment: Alignment, prompt: Prompt, edit_count: int, rng: np.random.Generator
) -> PlantedPrompt:
    """Apply up to `edit_count` edits to the pronunciations that `alignment` chose from `prompt`."""
    language = prompt.language
    # For each word, (prompted phone, realised phone, is unstressed).
    words: list[list[tuple[str, str | None, bool]]] = []
    for word, aligned in zip(prompt.words, alignment.words, strict=True):
        weak = next(each.weak for each in word.pronunciations if each.phones == aligned.phones)
        words.append([(phone, phone, index in weak) for index, phone in enumerate(aligned.phones)])
    inserted: list[list[str]] = [[] for _ in words]
    sizes = np.array([len(word.frames) for word in alignment.words])
    for word_index in rng.choice(len(words), edit_count, p=sizes / sizes.sum()):
        phones = words[word_index]
        weights = np.array([_VOWEL_WEIGHT if phone in VOWELS else 1 for phone, _, _ in phones])
        index = int(rng.choice(len(phones), p=weights / weights.sum()))
        phone, realised, is_weak = phones[index]
        error = rng.choice([*_ERROR_PROBABILITIES], p=[*_ERROR_PROBABILITIES.values()])
        if error == "deletion":
            _add_prompted_consonant(phones, language, rng)
        elif phone != realised or inserted[word_index]:
            continue
        elif error == "substitution" and not is_weak:
            following = phones[index + 1][0] if index + 1 < len(phones) else None
            phones[index] = (_draw_substitute(phone, following, language, rng), phone, False)
        elif (
            error == "insertion" and len(phones) > 2 and all(each[0] == each[1] for each in phones)
        ):
            inserted[word_index].append(phones.pop(index)[0])

    edited = [
        Word(word.text, (_build_pronunciation(phones),))
        for word, phones in zip(prompt.words, words, strict=True)
    ]
    return PlantedPrompt(
        replace(prompt, words=edited, variants=variants_of(edited, language)),
        [[realised for _, realised, _ in phones] for phones in words],
        inserted,
    )


def _build_pronunciation(phones: list[tuple[str, str | None, bool]]) -> Pronunciation:
    weak = frozenset(index for index, (_, _, is_weak) in enumerate(phones) if is_weak)
    return Pronunciation(tuple(phone for phone, _, _ in phones), weak)


def _get_inventory(language: str) -> tuple[str, ...]:
    return SPANISH if base_language(language) == "es" else ENGLISH


def _draw_substitute(
    realised: str, following: str | None, language: str, rng: np.random.Generator
) -> str:
    """A phone to prompt, usually a close one, for which `realised` is not an accepted form."""
    index, inventory = PHONE_NUMBERS[realised], _get_inventory(language)
    weights = np.array(
        [
            _WEIGHT_BY_DISTANCE[distances()[index, PHONE_NUMBERS[phone]]]
            * (not get_accent_weights(language, phone, following)[index])
            for phone in inventory
        ]
    )
    return inventory[rng.choice(len(inventory), p=weights / weights.sum())]


def _add_prompted_consonant(
    phones: list[tuple[str, str | None, bool]], language: str, rng: np.random.Generator
) -> None:
    """Prompt a consonant that was not said: at either edge of the word, or in a cluster."""
    index = int(rng.choice([0, len(phones), len(phones), 1, rng.integers(len(phones) + 1)]))
    neighbours = [each[:2] for each in phones[max(index - 1, 0) : index + 1]]
    consonants = [phone for phone in _get_inventory(language) if phone not in VOWELS]
    is_cluster = any(phone not in VOWELS for phone, _ in neighbours)
    if is_cluster and rng.random() < 0.6:
        consonants = list(_CLUSTER_CONSONANTS[base_language(language)])
    elif index and rng.random() < 0.5:
        consonants = ["n", "s", "l", "t", "d", "k", _CLUSTER_CONSONANTS[base_language(language)][1]]
    consonant = consonants[rng.integers(len(consonants))]
    accepted = get_accent_weights(language, consonant, None)
    # Beside a phone that sounds the same, either of the two could be the deleted one.
    if not any(accepted[PHONE_NUMBERS[phone]] for pair in neighbours for phone in pair if phone):
        phones.insert(index, (consonant, None, False))
