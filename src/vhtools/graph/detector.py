"""Searching one graph for queries, and turning each match's cost into a probability."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vhtools.arrays import ranges, sigmoid
from vhtools.formats.graphs import PhoneGraph
from vhtools.graph.model import GraphModel
from vhtools.graph.queries import Queries
from vhtools.graph.rivals import Rivals, Values
from vhtools.graph.search import Matches, Numbers, Terrain, distinct, find, terrain_of
from vhtools.phonetics.inventory import SILENCE_NUMBER

# Whole words, with and without the phone model's sense of where words start and end; any stretch.
WORDS, PLAIN_WORDS, PARTS = "words", "plain-words", "parts"
LEAST_SCORE = 0.01
_AROUND = 10  # spans
_BUDGET = (6.5, 1.4)


class Candidates(NamedTuple):
    """`features` is a row for each; its last two columns are about its rivals."""

    queries: Numbers
    matches: Matches
    features: Values
    ranks: Numbers


class Detector:
    """Queries in one language."""

    def __init__(
        self,
        queries: Queries,
        language: str,
        model: GraphModel,
        vocabulary: Callable[[], Mapping[bytes, int]] | None,
    ) -> None:
        """Without a `vocabulary`, it finds parts of words too."""
        self.queries, self.language, self.model = queries, language, model
        self._vocabulary = vocabulary
        pauses = np.array([string.count(SILENCE_NUMBER) for string in queries.strings], np.int64)
        self._lengths = np.array(list(map(len, queries.strings)), np.int64) - pauses
        self._is_word = pauses == 0

    @functools.cached_property
    def _rivals(self) -> Rivals:
        assert self._vocabulary is not None
        return Rivals(self._vocabulary(), self.queries)

    def kind(self, graph: PhoneGraph) -> str:
        if self._vocabulary is None:
            return PARTS
        return WORDS if "word_initial" in graph.tracks else PLAIN_WORDS

    def hits(
        self, graph: PhoneGraph, threshold: float, n_best: int
    ) -> tuple[Numbers, Matches, Values]:
        """The query, the match and the score of each hit."""
        slopes = self.model.weights[f"calibration.{self.kind(graph)}"]
        least = max(threshold, LEAST_SCORE)
        queries, matches, features, ranks = self.candidates(graph, slopes, least)
        scores = sigmoid(features @ slopes).round(3)
        kept = (scores >= least) & ((ranks <= n_best) | (n_best == 0))
        return queries[kept], matches.take(kept), scores[kept]

    def candidates(
        self, graph: PhoneGraph, slopes: Values | None, least: float, compete: bool = True
    ) -> Candidates:
        """Leaves out, before looking for rivals, what could not reach `least` even with none.

        With `compete`, the queries that are single words are rivals of each other.
        """
        durations = self.model.weights["durations"]
        terrain = terrain_of(graph, self.language, self._vocabulary is not None)
        matches = find(terrain, self.queries.tree, durations, _BUDGET)
        queries = matches.strings
        if len(queries):
            firsts, ends = (self.queries.offsets[matches.strings + side] for side in (0, 1))
            matches = matches.take(np.arange(len(firsts)).repeat(ends - firsts))
            queries = self.queries.owners[ranges(firsts, ends)[0]]
            rows = distinct(matches, queries, matches.costs, terrain.nodes)
            queries, matches = queries[rows], matches.take(rows)
        features = self._features(terrain, matches)
        is_word = self._is_word[matches.strings]
        peers = matches.take(is_word), queries[is_word], self._lengths[matches.strings[is_word]]
        if slopes is not None:
            hopeful = sigmoid(features @ slopes).round(3) >= least
            queries, matches, features = queries[hopeful], matches.take(hopeful), features[hopeful]
        ranks = np.ones(len(queries), np.int64)
        if self._vocabulary is not None and len(queries):
            lengths = self._lengths[matches.strings]
            ranks, margins = self._rivals.standing(
                terrain, durations, (matches, queries, lengths), peers if compete else None
            )
            features[:, -2], features[:, -1] = (margins + 2).clip(min=0), np.log(ranks)
        return Candidates(queries, matches, features, ranks)

    def _features(self, terrain: Terrain, matches: Matches) -> Values:
        lengths = self._lengths[matches.strings]
        opening, closing = terrain.opening[matches.firsts], terrain.closing[matches.lasts - 1]
        cost = matches.costs - opening - closing
        inner = _inner_edges(terrain, matches) * self._is_word[matches.strings]
        root = np.sqrt(cost.clip(min=0))
        own = [cost, root, cost / lengths, root / lengths, np.log(lengths), 1 / lengths]
        own += [np.exp(-opening), np.exp(-closing), _unclarity(terrain, matches)]
        none = np.zeros(len(cost))
        return np.stack([none + 1, *own, opening, closing, inner, none, none], axis=1)


def _unclarity(terrain: Terrain, matches: Matches) -> Values:
    """How unsure the phone model is around each match. A true one costs more where it is."""
    sums = np.append(0, np.cumsum(terrain.doubt, dtype=np.float64))
    first, last = (
        (matches.firsts - _AROUND).clip(min=0),
        (matches.lasts + _AROUND).clip(max=len(sums) - 1),
    )
    return np.asarray((sums[last] - sums[first]) / (last - first))


def _inner_edges(terrain: Terrain, matches: Matches) -> NDArray[np.floating]:
    """The clearest sign of a word boundary inside each match, as in "a cross"."""
    if not len(matches.firsts) or not terrain.opening.any():
        return np.zeros(len(matches.firsts))
    ended = np.minimum(terrain.closing, np.roll(terrain.closing, 1))
    after = np.exp(-ended - np.roll(terrain.opening, -1))  # for the node after each span
    bounds = np.stack([matches.firsts + 1, matches.lasts - 2], axis=1).clip(0, len(after) - 1)
    return np.maximum.reduceat(after, bounds.ravel())[::2] * (bounds[:, 1] > bounds[:, 0])
