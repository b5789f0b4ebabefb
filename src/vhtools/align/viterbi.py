"""The best path through a network of states, which every kind of alignment here comes down to."""

import numpy as np
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.kernels import kernel

EMPTY = -1  # the column of an arc that reads no frame
UNLABELLED = -1


class Network:
    """Paths start at state 0 and end at the last state.

    An arc reads one frame, and earns that frame's score in its column. An `EMPTY` arc must lead to
    a later state. At most 256 arcs may enter a state.
    """

    def __init__(self) -> None:
        self.states = 1
        self.arcs: list[float] = []

    def state(self) -> int:
        self.states += 1
        return self.states - 1

    def arc(
        self,
        source: int,
        target: int,
        column: int = EMPTY,
        cost: float = 0,
        label: int = UNLABELLED,
    ) -> None:
        self.arcs += (source, target, column, cost, label)


def best_path(
    scores: NDArray[np.float32], network: Network
) -> tuple[NDArray[np.int32], NDArray[np.int32], float]:
    """The column and the label of the arc that reads each row of `scores`, and the path's score.

    It takes a byte for each frame and state.
    """
    arcs = np.array(network.arcs, np.float64).reshape(-1, 5)
    columns, labels, score = _viterbi(scores, arcs, network.states)
    if not np.isfinite(score):
        raise InputError("the audio is too short for its text")
    return columns, labels, score


@kernel()
def _viterbi(
    scores: NDArray[np.float32], arcs: NDArray[np.float64], states: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], float]:
    arcs = arcs[np.argsort(arcs[:, 1], kind="mergesort")]
    offsets = np.searchsorted(arcs[:, 1], np.arange(states + 1)).astype(np.uint32)
    columns, costs = arcs[:, 2].astype(np.int32), arcs[:, 3].copy()
    frames, empty = len(scores), columns == EMPTY
    # `best` holds each state's score before the frame, then after it. `row` ends with a 0.
    best, row = np.full(2 * states, -np.inf), np.zeros(scores.shape[1] + 1)
    sources = (arcs[:, 0] + states * empty).astype(np.uint32)
    read = np.where(empty, len(row) - 1, columns).astype(np.uint32)
    taken = np.empty((frames + 1, states), np.uint8)
    for frame in range(frames + 1):
        if frame:
            best[:states], row[:-1] = best[states:], scores[frame - 1]
        for state in range(states):
            top, choice = -np.inf if frame or state else 0.0, offsets[state]
            for arc in range(offsets[state], offsets[state + 1]):
                value = best[sources[arc]] + row[read[arc]] - costs[arc]
                choice, top = (arc, value) if value > top else (choice, top)
            best[states + state], taken[frame, state] = top, choice - offsets[state]

    path = np.zeros(frames, np.int64)
    frame, state = frames if np.isfinite(best[-1]) else 0, states - 1
    while frame:
        path[frame - 1] = arc = offsets[state] + taken[frame, state]
        frame, state = frame - (not empty[arc]), int(arcs[arc, 0])
    return columns[path], arcs[:, 4][path].astype(np.int32), best[-1]
