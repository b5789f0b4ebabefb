"""Finding phone strings in a graph, by dynamic programming along a tree of their prefixes.

With the error model every span has an arc for every phone, so a wrong phone is only a dear match.
A string may start at any node, and one pass finds all its occurrences. Costs are in nats.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vhtools.formats.graphs import PhoneGraph
from vhtools.graph.decoder import Costs, hundredths
from vhtools.kernels import kernel
from vhtools.phonetics.inventory import PHONE_NUMBERS, PHONES, SILENCE, SILENCE_NUMBER
from vhtools.phonetics.likeness import allophones

Numbers = NDArray[np.int64]

# A dictionary phone, what fluent English often makes of it, and the weight of that.
_REDUCTIONS = (
    ("ʌ", "ɪ", 0.3), ("ɪ", "ʌ", 0.3), ("ɔ", "ɑ", 0.3), ("ɑ", "ɔ", 0.1), ("i", "ɪ", 0.05),
    *((full, reduced, 0.03) for full in "æɛʊ" for reduced in "ʌɪ"),
)  # fmt: skip
_ELISIONS = np.array(
    [0 if phone == SILENCE else 4 if phone in ("t", "d", "ʌ") else 7.5 for phone in PHONES], "f4"
)
_DEAREST_FRAME = 8.0
_DEAREST_EDGE = 5.0
_WINDOW = 48  # nodes at which a prefix may end


class Tree(NamedTuple):
    """Prefixes in depth-first order: each one's last phone and length, and more."""

    phones: Numbers
    depths: Numbers
    afters: Numbers  # the next prefix that does not extend this one
    strings: Numbers  # the number of the string that it completes, or -1


class Terrain(NamedTuple):
    """A graph as the search sees it."""

    costs: Costs  # (spans, phones), summed over the span's frames
    nodes: Numbers
    opening: Costs  # of starting a word with each span
    closing: Costs
    doubt: Costs  # 1 less each span's highest probability


class Matches(NamedTuple):
    strings: Numbers
    firsts: Numbers  # nodes
    lasts: Numbers
    costs: NDArray[np.float64]  # with those of opening and closing

    def take(self, rows: NDArray[np.bool_] | Numbers) -> Matches:
        return Matches(self.strings[rows], self.firsts[rows], self.lasts[rows], self.costs[rows])


def pack(phones: Sequence[str]) -> bytes:
    """A phone string as the search takes it. A phone said twice running is one long phone."""
    numbers = [PHONE_NUMBERS[phone] for phone in phones]
    return bytes(
        each for each, before in zip(numbers, [-1, *numbers], strict=False) if each != before
    )


def build_tree(strings: Sequence[bytes]) -> Tree:
    """`strings` must be sorted and distinct."""
    ends = np.cumsum([0, *map(len, strings)])
    return Tree(*_tree(np.frombuffer(b"".join(strings), np.uint8).astype(np.int64), ends))


def terrain_of(graph: PhoneGraph, language: str, whole_words: bool) -> Terrain:
    nodes = hundredths(graph)
    costs = graph.probabilities() @ _acceptance(language)
    highest = costs.max(axis=1)
    costs /= highest[:, None]
    np.log(np.maximum(costs, np.exp(-_DEAREST_FRAME), out=costs), out=costs)
    costs *= -np.diff(nodes).astype(np.float32)[:, None]
    edges = [graph.track(name) if whole_words else None for name in ("word_initial", "word_final")]
    opening, closing = (
        np.zeros(len(costs), np.float32) if edge is None else -np.log(edge + np.exp(-_DEAREST_EDGE))
        for edge in edges
    )
    return Terrain(
        costs, nodes, opening.astype(np.float32), closing.astype(np.float32), 1 - highest
    )


def find(
    terrain: Terrain,
    tree: Tree,
    durations: Costs,
    budget: tuple[float, float],
    allowed: NDArray[np.bool_] | None = None,
) -> Matches:
    """The cheapest match of each string from each span that is `allowed`, if within `budget`.

    No prefix may cost more than its first number, plus its second for each phone.
    """
    starts = terrain.costs[:, SILENCE_NUMBER] > 0
    firsts = np.flatnonzero(starts if allowed is None else starts & allowed)
    rows = _find(*terrain[:4], *tree, firsts, durations, _ELISIONS, *budget)
    strings, firsts, lasts = rows[:, :3].T.astype(np.int64)
    return Matches(strings, firsts, lasts, rows[:, 3])


def distinct(
    matches: Matches, keys: Numbers, costs: NDArray[np.float64], nodes: Numbers
) -> Numbers:
    """Of matches with one key that overlap by more than a little, the row of the cheapest."""
    return _distinct(np.lexsort((costs, keys)), keys, matches.firsts, matches.lasts, nodes)


@functools.cache
def _acceptance(language: str) -> Costs:
    """(heard, written)."""
    accepted = allophones(language).copy()
    for phone, heard, weight in _REDUCTIONS if language.startswith("en") else ():
        accepted[PHONE_NUMBERS[phone], PHONE_NUMBERS[heard]] = weight
    return accepted.T


@kernel()
def _tree(letters: Numbers, ends: Numbers) -> tuple[Numbers, Numbers, Numbers, Numbers]:
    phones, depths = np.empty(len(letters), np.int64), np.empty(len(letters), np.int64)
    afters, strings = np.full(len(letters), -1), np.full(len(letters), -1)
    path, depth, count = np.empty(len(letters), np.int64), 0, 0
    for number in range(len(ends) - 1):
        string, shared = letters[ends[number] : ends[number + 1]], 0
        while shared < depth and phones[path[shared]] == string[shared]:
            shared += 1
        for level in range(shared, depth):
            afters[path[level]] = count
        for level in range(shared, len(string)):
            phones[count], depths[count], path[level] = string[level], level + 1, count
            count += 1
        strings[count - 1], depth = number, len(string)
    for level in range(depth):
        afters[path[level]] = count
    return phones[:count], depths[:count], afters[:count], strings[:count]


@kernel(fastmath=True)
def _find(
    costs: Costs,
    nodes: Numbers,
    opening: Costs,
    closing: Costs,
    phones: Numbers,
    depths: Numbers,
    afters: Numbers,
    strings: Numbers,
    firsts: Numbers,
    durations: Costs,
    elisions: Costs,
    slack: float,
    per_phone: float,
) -> NDArray[np.float64]:
    never, longest = np.float32(1e9), durations.shape[1] - 1
    deepest = depths.max() + 1 if len(depths) else 1
    # At each depth: the cost of ending that prefix at the nodes from `origins` on.
    reached, origins = np.empty((deepest, _WINDOW), np.float32), np.empty(deepest, np.int64)
    widths = np.empty(deepest, np.int64)
    found = [0.0][:0]
    for first in firsts:
        reached[0, 0], origins[0], widths[0], prefix = opening[first], first, 1, 0
        while prefix < len(phones):
            phone, depth = phones[prefix], depths[prefix]
            limit, origin, width = slack + per_phone * depth, origins[depth - 1], 0
            for offset in range(widths[depth - 1]):
                before, start = reached[depth - 1, offset], origin + offset
                cost, summed, end = before + elisions[phone], np.float32(0), start
                while before <= limit:
                    if cost <= limit:
                        while width <= end - origin:
                            reached[depth, width] = never
                            width += 1
                        reached[depth, end - origin] = min(reached[depth, end - origin], cost)
                    if end == len(costs) or end - origin == _WINDOW - 1:
                        break
                    summed += costs[end, phone]
                    end += 1
                    # Concave, so that one wrong phone costs much the same however long it lasts.
                    cost = before + summed * (6 / (summed + 14) + 0.07)
                    if cost > limit:
                        break
                    if phone != SILENCE_NUMBER:
                        cost += durations[phone, min(nodes[end] - nodes[start], longest)]
            if not width:
                prefix = afters[prefix]
                continue
            dead = 0
            while reached[depth, dead] == never or width - dead > _WINDOW // 2:
                dead += 1
            for offset in range(width - dead):
                reached[depth, offset] = reached[depth, offset + dead]
            origins[depth], widths[depth] = origin + dead, width - dead
            if strings[prefix] >= 0:
                best, last = slack + per_phone * depth, 0
                for end in range(max(origin + dead, first + 1), origin + width):
                    total = float(reached[depth, end - origin - dead] + closing[end - 1])
                    if total <= best:
                        best = total
                        last = end
                if last:
                    found.extend((float(strings[prefix]), float(first), float(last), float(best)))
            prefix += 1
    return np.array(found).reshape(-1, 4)


@kernel()
def _distinct(
    order: Numbers, keys: Numbers, firsts: Numbers, lasts: Numbers, nodes: Numbers
) -> Numbers:
    owners, kept = np.full(len(nodes), -1), np.zeros(len(order), np.bool_)
    for row in order:
        taken = 0
        for span in range(firsts[row], lasts[row]):
            taken += (owners[span] == keys[row]) * (nodes[span + 1] - nodes[span])
        if 5 * taken <= nodes[lasts[row]] - nodes[firsts[row]]:
            owners[firsts[row] : lasts[row]], kept[row] = keys[row], True
    return np.flatnonzero(kept)
