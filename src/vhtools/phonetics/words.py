"""Words and their pronunciations."""

from dataclasses import dataclass

from vhtools.phonetics.inventory import VOWELS


@dataclass(frozen=True)
class Pronunciation:
    """A phone string.

    `weak` holds the positions of unstressed vowels, and `approximate` those of phones that only
    stand in for a foreign sound.
    """

    phones: tuple[str, ...]
    weak: frozenset[int] = frozenset()
    approximate: frozenset[int] = frozenset()

    @property
    def syllables(self) -> int:
        return sum(phone in VOWELS for phone in self.phones)

    def __add__(self, other: Pronunciation) -> Pronunciation:
        offset = len(self.phones)
        return Pronunciation(
            self.phones + other.phones,
            self.weak | {offset + position for position in other.weak},
            self.approximate | {offset + position for position in other.approximate},
        )


@dataclass(frozen=True)
class Word:
    """A word as written. Its first pronunciation is the one that counts for speech rate."""

    text: str
    pronunciations: tuple[Pronunciation, ...]


def count_units(words: list[Word]) -> tuple[int, int]:
    """The phones and the syllables of `words`, as the dictionary counts them."""
    first = [word.pronunciations[0] for word in words]
    return sum(len(each.phones) for each in first), sum(each.syllables for each in first)
