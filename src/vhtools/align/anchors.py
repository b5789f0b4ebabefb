"""Places where a long text and its recording surely meet."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vhtools.phonetics.inventory import (
    NEAREST,
    PHONE_NUMBERS,
    PHONES,
    SILENCE_NUMBER,
    base_language,
)
from vhtools.phonetics.words import Word

_RUN_LENGTHS = (10, 6)  # phones heard exactly; the shorter is for unclear speech
_FEWEST = 7  # runs in order; shorter chains occur by chance
_MOST_PLACES = 40  # of one run in the recording


def find_anchor(
    heard: NDArray[np.int32], words: Sequence[Word], language: str
) -> tuple[int, int] | None:
    """A word and the sound that starts it: the middle of the longest chain of exact matches."""
    nearest = NEAREST.get(base_language(language), {})
    folded = np.array([PHONE_NUMBERS[nearest.get(phone, phone)] for phone in PHONES], np.uint8)
    spoken = np.flatnonzero(heard != SILENCE_NUMBER)
    said = folded[heard[spoken]].tobytes()
    spellings = [[PHONE_NUMBERS[phone] for phone in w.pronunciations[0].phones] for w in words]
    written = folded[np.concatenate(spellings)].tobytes()
    starts = np.cumsum([0, *map(len, spellings[:-1])]).tolist()
    for length in _RUN_LENGTHS:
        places = defaultdict(list)
        for place in range(len(said) - length + 1):
            places[said[place : place + length]].append(place)
        found = (places.get(written[start : start + length], []) for start in starts)
        chain = _longest_chain(
            [
                (word, place)
                for word, some in enumerate(found)
                if len(some) <= _MOST_PLACES
                for place in reversed(some)
            ]
        )
        if dense := _dense(chain, starts):
            word, place = dense[len(dense) // 2]
            return word, int(spoken[place])
    return None


def _longest_chain(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose second members rise, in the order given."""
    lowest: list[int] = []
    last: list[int] = []
    before = []
    for index, (_, place) in enumerate(pairs):
        length = bisect_left(lowest, place)
        lowest[length : length + 1], last[length : length + 1] = [place], [index]
        before.append(last[length - 1] if length else -1)
    chain, index = [], last[-1] if last else -1
    while index >= 0:
        chain.append(pairs[index])
        index = before[index]
    return chain[::-1]


def _dense(chain: list[tuple[int, int]], starts: list[int]) -> list[tuple[int, int]]:
    """The links around which the text and the sounds advance alike, as chance matches do not."""
    if len(chain) < _FEWEST:
        return []
    written, said = np.diff([(starts[word], place) for word, place in chain], axis=0).T
    agrees = np.abs(written - said) <= 3 + 0.2 * written
    steady = np.convolve(agrees, np.ones(_FEWEST - 1), "valid") == _FEWEST - 1
    return [chain[index + _FEWEST // 2] for index in np.flatnonzero(steady)]
