"""Forced alignment: the frames of each phone of words that are all there, in order."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vhtools.align.viterbi import UNLABELLED, Network, best_path
from vhtools.phonetics.inventory import SILENCE
from vhtools.phonetics.variants import Variants

# In nats.
_OTHER_PRONUNCIATION_COST = 0.5
_PAUSE_COST, _INNER_PAUSE_COST = 2.0, 12.0
_ABSENCE_COST = 7.0  # for each phone of a word that may be absent

# For each of a phone's states: the score column of its first frame, and that of any further
# frames (None allows none).
PhoneStates = Mapping[str, Sequence[tuple[int, int | None]]]


class Node(NamedTuple):
    """A phone, and the place in the transcript that it realises: -1 for silence."""

    phone: str
    word: int = -1
    pronunciation: int = -1
    position: int = -1


@dataclass(frozen=True)
class Path:
    """The phones along a path: `nodes[i]` covers the frames `edges[i]:edges[i + 1]`."""

    nodes: list[Node]
    edges: NDArray[np.int64]
    columns: NDArray[np.int32]  # the score column read at each frame


def force_align(
    scores: NDArray[np.float32],
    words: Variants,
    states: PhoneStates,
    optional: Container[int] = (),
    broken: Container[int] = (),
) -> Path:
    """Align `words` to `scores` (frames, columns), with optional silence around each.

    The words numbered in `optional` may be absent, and those in `broken` may have pauses inside.
    The silence at either end needs only the last of its states.
    """
    network, nodes = Network(), list[Node]()

    def add(node: Node, state: int, cost: float, chain: Sequence[tuple[int, int | None]]) -> int:
        label = len(nodes)
        nodes.append(node)
        for first, further in chain:
            network.arc(state, state := network.state(), first, cost, label)
            if further is not None:
                network.arc(state, state, further)
            cost, label = 0, UNLABELLED
        return state

    def join(ways: list[tuple[int, float]]) -> int:
        if len(ways) == 1 and not ways[0][1]:
            return ways[0][0]
        junction = network.state()
        for state, cost in ways:
            network.arc(state, junction, cost=cost)
        return junction

    def pause(state: int, cost: float, chain: Sequence[tuple[int, int | None]]) -> int:
        return join([(state, 0), (add(Node(SILENCE), state, cost, chain), 0)])

    ready = pause(0, 0, states[SILENCE][-1:])
    for word, pronunciations in enumerate(words):
        ready = pause(ready, _PAUSE_COST, states[SILENCE]) if word else ready
        ends = [(ready, _ABSENCE_COST * len(pronunciations[0]))] if word in optional else []
        for number, slots in enumerate(pronunciations):
            state = ready
            for position, slot in enumerate(slots):
                if position and word in broken:
                    state = pause(state, _INNER_PAUSE_COST, states[SILENCE])
                state = join(
                    [
                        (add(Node(phone, word, number, position), state, cost, states[phone]), 0)
                        if phone
                        else (state, cost)
                        for phone, cost in slot.items()
                    ]
                )
            ends.append((state, _OTHER_PRONUNCIATION_COST if number else 0))
        ready = join(ends)
    pause(ready, 0, states[SILENCE][-1:])

    columns, labels, _ = best_path(scores, network)
    starts = np.flatnonzero(labels != UNLABELLED)
    visited = [nodes[label] for label in labels[starts].tolist()]
    return Path(visited, np.append(starts, len(labels)), columns)
