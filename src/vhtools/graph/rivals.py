"""The vocabulary that competes with a query for the same stretch of speech."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from vhtools.graph.decoder import Costs
from vhtools.graph.queries import Queries
from vhtools.graph.search import Matches, Numbers, Terrain, build_tree, distinct, find
from vhtools.kernels import kernel

Values = NDArray[np.float64]
Found = tuple[Matches, Numbers, Numbers]  # with the query and the number of phones of each

_BUDGET = (4.5, 0.6)  # only words that fit well can outrank a hit
_REACH = 16  # spans before a hit, from which a longer word may start
_PER_PHONE, _PER_LOG_COUNT = 2.0, 0.3  # nats in a word's favour
_QUERY_PRIOR = 1.5  # a word that is searched for is likelier than an unknown one
_LARGEST_MARGIN = 6.0


class Rivals:
    def __init__(self, counts: Mapping[bytes, int], queries: Queries) -> None:
        strings = sorted(counts)
        numbers = {string: number for number, string in enumerate(strings)}
        self.tree = build_tree(strings)
        self.merits = _PER_PHONE * np.fromiter(map(len, strings), float)
        self.merits += _PER_LOG_COUNT * np.log([counts[string] for string in strings])
        # A query is no rival of itself, or of a homophone.
        own = [
            [numbers.setdefault(each, len(numbers)) for each in some] for some in queries.spellings
        ]
        self.own = np.full((len(own), max(map(len, own), default=1)), -1)
        for row, some in zip(self.own, own, strict=True):
            row[: len(some)] = some

    def standing(
        self, terrain: Terrain, durations: Costs, own: Found, peers: Found | None
    ) -> tuple[Numbers, Values]:
        """Each hit's best rank at any instant, and by how much a word that covers it beats it.

        `peers` are matches of the queries that compete as well.
        """
        hits, queries, lengths = own
        near = np.zeros(len(terrain.nodes), np.int64)
        np.add.at(near, (hits.firsts - _REACH).clip(min=0), 1)
        np.add.at(near, hits.lasts, -1)
        words = find(terrain, self.tree, durations, _BUDGET, near.cumsum()[:-1] > 0)
        words = words.take(distinct(words, words.strings, words.costs, terrain.nodes))
        words = words._replace(costs=words.costs - self.merits[words.strings])
        if peers is not None:
            others, owners, sizes = peers
            costs = others.costs - _PER_PHONE * sizes - _QUERY_PRIOR
            others = others._replace(strings=self.own[owners, 0], costs=costs)
            words = Matches._make(map(np.concatenate, zip(words, others, strict=True)))
            words = words.take(np.argsort(words.firsts, kind="stable"))
        return _standing(
            *hits[1:3],
            _PER_PHONE * lengths + _QUERY_PRIOR - hits.costs,
            self.own[queries],
            *words[:3],
            -words.costs,
            terrain.nodes,
        )


@kernel()
def _standing(
    firsts: Numbers,
    lasts: Numbers,
    merits: Values,
    own: Numbers,
    words: Numbers,
    word_firsts: Numbers,
    word_lasts: Numbers,
    word_merits: Values,
    nodes: Numbers,
) -> tuple[Numbers, Values]:
    """The words are in order of their first nodes."""
    ranks, margins = np.empty(len(firsts), np.int64), np.full(len(firsts), -_LARGEST_MARGIN)
    word = 0
    for hit in range(len(firsts)):
        first, last = firsts[hit], lasts[hit]
        better = np.zeros(last - first, np.int64)
        word = np.searchsorted(word_firsts, first - 3 * _REACH)
        while word < len(words) and word_firsts[word] < last:
            low, high = max(first, word_firsts[word]), min(last, word_lasts[word])
            if low < high and words[word] not in own[hit]:
                lead = word_merits[word] - merits[hit]
                better[low - first : high - first] += lead > 0
                if 5 * (nodes[high] - nodes[low]) >= 3 * (nodes[last] - nodes[first]):
                    margins[hit] = min(max(margins[hit], lead), _LARGEST_MARGIN)
            word += 1
        ranks[hit] = 1 + better.min()
    return ranks, margins
