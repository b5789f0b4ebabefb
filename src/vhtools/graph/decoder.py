"""Phones without a transcript: the best path through a phone graph."""

import functools

import numpy as np
from numpy.typing import NDArray

from vhtools.formats.graphs import PhoneGraph
from vhtools.formats.units import FRAME_STEP, Interval
from vhtools.kernels import kernel
from vhtools.phonetics.inventory import NEAREST, PHONES, SILENCE_NUMBER, base_language

Costs = NDArray[np.float32]

# In nats, for lasting 0, 1, 2... frames of 10 ms. It serves where no trained model is at hand.
PLAIN_DURATIONS: Costs = np.tile(np.array([9, 4, 1.5, 0], np.float32), (len(PHONES), 1))
NO_DURATIONS: Costs = np.zeros((len(PHONES), 1), np.float32)
NO_BIGRAM: Costs = np.zeros((len(PHONES), len(PHONES)), np.float32)

_PHONE_COST = 2.0  # where the phone model does not mark boundaries
_BEAM = 1e-3  # of the best arc's score, below which an arc is not tried


def best_phones(
    graph: PhoneGraph,
    language: str | None = None,
    durations: Costs = PLAIN_DURATIONS,
    bigram: Costs = NO_BIGRAM,
) -> NDArray[np.int32]:
    """Rows of (phone, first node, last node), silences included, that cover the graph.

    Phones that `language` lacks give their probability to its nearest. `durations` is (phones,
    frames), and longer phones cost nothing. `bigram` is the cost of the column after the row.
    """
    probabilities = graph.probabilities()
    if (base := base_language(language or "")) in NEAREST:
        probabilities = probabilities @ _folding(base)
    entries = np.full(len(probabilities), _PHONE_COST, np.float32)
    if (boundary := graph.track("boundary")) is not None:
        boundary = boundary.clip(0.01, 0.99)
        # Never a gain, which would be collected at each of the nodes around one boundary.
        entries = np.maximum(np.log((1 - boundary) / boundary), 0)
    return _best_path(probabilities, hundredths(graph), entries, durations, bigram)


def phone_intervals(graph: PhoneGraph, path: NDArray[np.int32]) -> list[Interval]:
    """The phones of a path, without its silences."""
    path = path[path[:, 0] != SILENCE_NUMBER]
    times = graph.times(path[:, 1:])
    return [Interval(PHONES[phone], *span) for phone, span in zip(path[:, 0], times, strict=True)]


def hundredths(graph: PhoneGraph) -> NDArray[np.int64]:
    """The nodes in the 10 ms frames that models count in, whatever the graph's own step."""
    return (graph.nodes * (graph.step / FRAME_STEP) + 0.5).astype(np.int64)


@functools.cache
def _folding(language: str) -> NDArray[np.float32]:
    targets = [NEAREST[language].get(phone, phone) for phone in PHONES]
    return np.equal.outer(targets, PHONES).astype(np.float32)


@kernel()
def _best_path(
    probabilities: NDArray[np.float32],
    nodes: NDArray[np.int64],
    entries: Costs,
    durations: Costs,
    bigram: Costs,
) -> NDArray[np.int32]:
    spans, phones = probabilities.shape
    costs = np.full((spans, phones), np.inf, np.float32)
    # For a phone that starts at a node: the cost so far, and the phone before it.
    entering, before = np.full((spans, phones), np.inf), np.zeros((spans, phones), np.uint8)
    # For a phone that ends at the current node: the cost so far, and (for any node) its start.
    ending, starts = np.full(phones, np.inf), np.zeros((spans + 1, phones), np.int32)
    ending[SILENCE_NUMBER] = 0.0
    # The same for phones that have lasted too long for their duration to matter.
    lasting, since, settled = np.full(phones, np.inf), np.zeros(phones, np.int32), 0
    for span in range(spans):
        end = span + 1
        tried = np.flatnonzero(probabilities[span] >= _BEAM * probabilities[span].max())
        ended = np.flatnonzero(np.isfinite(ending))
        for phone in tried:
            costs[span, phone] = -np.log(probabilities[span, phone]) * (nodes[end] - nodes[span])
            for other in ended:
                if span and other == phone == SILENCE_NUMBER:
                    continue
                cost = ending[other] + bigram[other, phone] + (entries[span] if span else 0.0)
                if cost < entering[span, phone]:
                    entering[span, phone], before[span, phone] = cost, other
        lasting += costs[span]
        while settled < end and nodes[end] - nodes[settled] >= durations.shape[1]:
            for phone in tried:
                cost = entering[settled, phone] + costs[settled:end, phone].sum()
                if cost < lasting[phone]:
                    lasting[phone], since[phone] = cost, settled
            settled += 1
        ending[:], starts[end] = lasting, since
        for phone in tried:
            summed = 0.0
            for start in range(span, settled - 1, -1):
                summed += costs[start, phone]
                cost = entering[start, phone] + summed + durations[phone, nodes[end] - nodes[start]]
                if cost < ending[phone]:
                    ending[phone], starts[end, phone] = cost, start

    path, count = np.empty((spans, 3), np.int32), 0
    end, last = spans, int(np.argmin(ending))
    while end:
        start = starts[end, last]
        path[count, 0], path[count, 1], path[count, 2] = last, start, end
        count, end, last = count + 1, start, int(before[start, last])
    return path[:count][::-1].copy()
