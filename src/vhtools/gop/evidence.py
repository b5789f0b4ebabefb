"""The frames of each prompted phone, and which sounds would be right in them."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vhtools.align.alignment import Alignment
from vhtools.arrays import ranges
from vhtools.formats.units import Seconds
from vhtools.phonetics.inventory import PHONE_NUMBERS, PHONES, SILENCE
from vhtools.phonetics.likeness import allophones, in_inventory

Floats = NDArray[Any]  # single precision, or double in training
Numbers = NDArray[np.int64]

FLOOR = 1e-10
_USUAL = 1.5  # nats; a variant that costs more is not taken for a right way to say a phone


@dataclass(frozen=True)
class Evidence:
    """Arrays with a row for each phone that can be scored, unless they say "frames"."""

    places: list[tuple[int, int]]  # the word, and the position in it
    phones: Numbers
    accepted: NDArray[np.bool_]  # (phones, inventory)
    elidable: NDArray[np.bool_]  # fluent speakers drop it here
    firsts: Numbers  # in the posteriogram
    lengths: Numbers
    starts: Numbers  # in the next two
    probabilities: Floats  # (frames, inventory)
    log_normaliser: Floats | None  # (frames,)
    step: Seconds

    @functools.cached_property
    def words(self) -> Numbers:
        return np.array([word for word, _ in self.places])

    @functools.cached_property
    def right(self) -> Floats:
        """(frames,): the probability of the prompted phone, in any right form."""
        accepted = self.accepted.repeat(self.lengths, axis=0)
        return np.maximum(np.einsum("fp,fp->f", self.probabilities, accepted), FLOOR)

    @functools.cached_property
    def means(self) -> Floats:
        return self.mean(self.probabilities)

    def mean(self, values: NDArray[Any]) -> Floats:
        """Each phone's mean of values for each frame."""
        means: Floats = (np.add.reduceat(values, self.starts).T / self.lengths.astype("f4")).T
        return means


def gather(alignment: Alignment) -> Evidence | None:
    """None if no phone was said."""
    places, rows, accepted = [], [], []
    words = alignment.words
    for number, word in enumerate(words):
        following = words[number + 1].frames if number + 1 < len(words) else []
        runs_on = bool(word.frames and following) and following[0][0] == word.frames[-1][1]
        for position, (phone, frames) in enumerate(zip(word.phones, word.frames, strict=False)):
            if phone in PHONE_NUMBERS and phone != SILENCE:
                slot = word.slots[position]
                is_joined = runs_on or position + 1 < len(word.phones)
                elidable = is_joined and slot.get(None, np.inf) <= _USUAL
                places.append((number, position))
                rows.append((PHONE_NUMBERS[phone], elidable, *frames))
                accepted.append(_accepted(alignment.language, phone, *slot))
    if not rows:
        return None
    phones, is_elidable, firsts, ends = np.array(rows).T
    indices, starts = ranges(firsts, ends)
    posteriogram = alignment.posteriogram
    normaliser = posteriogram.tracks.get("log_normaliser")
    return Evidence(
        places,
        phones,
        np.array(accepted),
        is_elidable.astype(bool),
        firsts,
        ends - firsts,
        starts,
        in_inventory(posteriogram.probabilities[indices], posteriogram.labels),
        None if normaliser is None else normaliser[indices],
        posteriogram.step,
    )


@functools.cache
def _accepted(language: str, *phones: str | None) -> NDArray[np.bool_]:
    rows = allophones(language)[[PHONE_NUMBERS[phone] for phone in phones if phone in PHONES]]
    return np.asarray(rows.any(axis=0))
