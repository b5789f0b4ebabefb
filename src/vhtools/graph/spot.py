"""Graphs to records of the hits for some queries."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from vhtools.acoustic.calibration import CalibratedModels
from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item, map_items, repeatable, span_id
from vhtools.formats.units import Interval
from vhtools.graph.detector import Detector
from vhtools.graph.model import GraphModel, load_graph_model
from vhtools.graph.options import GraphOptions, SpotOptions
from vhtools.graph.queries import compile_queries, phone_strings, read_words, text_strings, unique
from vhtools.graph.stage import phone_graphs
from vhtools.phonetics.inventory import LANGUAGES, base_language
from vhtools.phonetics.lexicon import tokens
from vhtools.phonetics.user_lexicon import read_lexicon

_LONGEST_NAME = 40  # characters of a query, in a hit's id

Hit = tuple[float, float, str, float]  # start, end, query, score


def spot(items: Iterable[Item], options: SpotOptions, clips: Path | None = None) -> Iterator[Item]:
    """An item for each hit in items with posteriograms or graphs, in order of time."""
    spotter = Spotter(options)
    hits = map_items(spotter.hit_items, phone_graphs(items, GraphOptions()))
    if clips is None:
        return hits
    from vhtools.graph.clips import with_clips

    return with_clips(hits, clips)


class Spotter:
    def __init__(self, options: SpotOptions) -> None:
        self.options, self.models = options, CalibratedModels(load_graph_model, options.model)
        self.words, self.phones = unique(options.words), list(dict.fromkeys(options.phones))
        if not (self.words or self.phones):
            raise UsageError("nothing to search for: give -w WORD, --words FILE or --phones")
        self.lexicon = read_lexicon(options.lexicon)
        self.rivals = read_words(options.vocabulary) if options.vocabulary else []
        try:
            self.phone_queries = compile_queries(self.phones, list(map(phone_strings, self.phones)))
        except InputError as error:
            raise UsageError(f"--phones: {error}") from error
        spelled = zip(self.phones, self.phone_queries.spellings, strict=True)
        empty = [text for text in self.words if not tokens(text)] + [t for t, s in spelled if not s]
        if empty:
            raise UsageError(f"the query {empty[0]!r} has nothing to pronounce")
        self._detectors = functools.cache(self._make_detectors)

    def hit_items(self, item: Item) -> Iterator[Item]:
        assert item.graph is not None
        _, is_calibrated = self.models.select(item.graph.model)
        source = Item(repeatable(item.record))
        source.record.pop("phonegraph", None)
        if source.record.get("pronunciation"):  # it was that of the whole text
            source = source.add(pronunciation=None)
        names = set()
        for start, end, query, score in self.hits(item):
            name = span_id(item.id, start, end) + "_" + re.sub(r"\W+", "-", query)[:_LONGEST_NAME]
            while name in names:
                name += "_"
            names.add(name)
            hit = replace(source, record=source.record | {"id": name}, graph=item.graph).add(
                source_id=item.id,
                query=query,
                start=start,
                end=end,
                score=score,
                text=query,
                score_method="calibrated" if is_calibrated else "uncalibrated",
            )
            audio = item.audio and replace(item.audio, start=start, end=end)
            yield replace(hit, audio=audio, files=item.files).with_tiers(
                hits=[Interval(query, start, end)], score=[Interval(f"{score:.2f}", start, end)]
            )

    def hits(self, item: Item) -> list[Hit]:
        """A recording in no known language is searched in both."""
        graph = item.graph
        assert graph is not None
        language = str(item.record.get("language") or "")
        model, _ = self.models.select(graph.model)
        found: list[Hit] = []
        for each in [language] if base_language(language) in LANGUAGES else LANGUAGES:
            earlier = list(found)
            for detector in self._detectors(each, model):
                queries, matches, scores = detector.hits(
                    graph, self.options.threshold, self.options.n_best
                )
                times = graph.times(np.stack([matches.firsts, matches.lasts], axis=1))
                for query, (start, end), score in zip(queries, times, scores.tolist(), strict=True):
                    text = detector.queries.texts[query]
                    twins = [h for h in earlier if h[2] == text and h[0] < end and start < h[1]]
                    if all(score > twin[3] for twin in twins):
                        found = [hit for hit in found if hit not in twins] if twins else found
                        found.append((start, end, text, score))
        low, high = item.record.get("start") or 0, item.record.get("end") or np.inf
        return sorted(hit for hit in found if low <= (hit[0] + hit[1]) / 2 < high)

    def _make_detectors(self, language: str, model: GraphModel) -> list[Detector]:
        def vocabulary() -> dict[bytes, int]:
            own = (text_strings(word, language, self.lexicon) for word in self.rivals)
            added = {string: 1 for strings in own for string in strings}
            return added | model.vocabulary(language)

        detectors = [Detector(self.phone_queries, language, model, None)] if self.phones else []
        if self.words:
            try:
                spellings = [text_strings(text, language, self.lexicon) for text in self.words]
            except InputError as error:
                raise UsageError(str(error)) from error
            rivals = None if self.options.partial else vocabulary
            detectors += [Detector(compile_queries(self.words, spellings), language, model, rivals)]
        return detectors
