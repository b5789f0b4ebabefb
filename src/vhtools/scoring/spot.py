"""Hits against the words that were really said, and when."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vhtools.acoustic.calibration import choose_phone_model
from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.align.alignment import align_text
from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item, Record, map_items
from vhtools.formats.text import parse_number
from vhtools.formats.units import Interval, Seconds
from vhtools.graph.options import GraphOptions, SpotOptions
from vhtools.graph.spot import Hit, Spotter
from vhtools.graph.stage import phone_graphs
from vhtools.phonetics.lexicon import Lexicon, lexicon_key, pronounce, tokens
from vhtools.phonetics.references import timed_row_words
from vhtools.phonetics.user_lexicon import read_lexicon
from vhtools.scoring.options import SpotScoring
from vhtools.scoring.sources import reference_file, reference_value
from vhtools.scoring.summary import Values, group_key, group_of, with_intervals

_FALSE_ALARM_WEIGHT = 999.9  # of the term-weighted value, as in NIST's 2006 evaluation
_CURVE = np.arange(1, 100) / 100

Key = tuple[str, ...]


@dataclass(frozen=True)
class Spoken:
    """A recording with its graph, and its true words in lower case."""

    item: Item
    words: list[Interval]
    duration: Seconds

    def occurrences(self, keys: Iterable[Key]) -> dict[Key, list[tuple[Seconds, Seconds]]]:
        wanted, found = set(keys), defaultdict(list)
        labels = [word.label for word in self.words]
        for length in set(map(len, wanted)):
            for first in range(len(labels) - length + 1):
                if (key := tuple(labels[first : first + length])) in wanted:
                    found[key].append((self.words[first].start, self.words[first + length - 1].end))
        return found


def key_of(text: str) -> Key:
    return tuple(map(lexicon_key, tokens(text)))


def spoken_words(item: Item, reference: str | None, lexicon: Lexicon) -> Spoken:
    """From a tier of words, or else by aligning the text."""
    record, posteriogram = item.record, item.posteriogram
    assert posteriogram is not None
    column = reference or ("alignment" if record.get("alignment") else None)
    path = reference_file(record, column) if column else None
    if not (words := timed_row_words(path, record) if path else []):
        text = (
            {"text": reference_value(record, column), "pronunciation": None}
            if column and not path
            else {}
        )
        if not (text or record.get("text")):
            raise InputError("the row has no reference: a tier of words, or a text")
        aligned = align_text(replace(item, record=record | text), lexicon)
        words, time = [], posteriogram.start
        # A word that the aligner could not find still counts, so that it is a miss.
        for word in aligned.words:
            start = aligned.times(word.frames[0])[0] if word.frames else time
            time = aligned.times(word.frames[-1])[1] if word.frames else time
            words.append(Interval(word.text, start, time))
    split = [replace(word, label=token) for word in words for token in key_of(word.label)]
    return Spoken(next(phone_graphs([item], GraphOptions())), split, posteriogram.duration)


def judge(hits: Sequence[Hit], truths: dict[Key, list[tuple[Seconds, Seconds]]]) -> list[bool]:
    """Whether each hit overlaps an occurrence of its query that no better hit has taken."""
    free, right = {key: list(spans) for key, spans in truths.items()}, [False] * len(hits)
    keys = {query: key_of(query) for query in {hit[2] for hit in hits}}
    for index in sorted(range(len(hits)), key=lambda at: -hits[at][3]):
        start, end, query, _ = hits[index]
        spans = free.get(keys[query], [])
        if span := next((each for each in spans if each[0] < end and start < each[1]), None):
            spans.remove(span)
            right[index] = True
    return right


def score_spot(
    corpus: Iterable[Item],
    hits: Iterable[Item] | None,
    search: SpotOptions,
    options: SpotScoring,
    model: ModelOptions,
) -> Iterator[Item]:
    """Score `hits` on the recordings of `corpus`; or, without any, search those here."""
    lexicon, recordings = read_lexicon(search.lexicon), list[Spoken]()

    def read(item: Item) -> Iterator[Item]:
        group_of(item.record, options.by)
        recordings.append(spoken_words(item, options.reference, lexicon))
        yield from ()

    given: dict[str, list[Hit]] = defaultdict(list)
    yield from _collect(hits or (), given)
    model = choose_phone_model(model, search.model, "graph")
    yield from map_items(read, posteriograms(map(_refuse_hit, corpus), model))
    if strays := given.keys() - {each.item.id for each in recordings}:
        yield Item({"id": min(strays)}).fail("it has hits, but is no usable row of --corpus")
    queries = list(search.words) or sorted({hit[2] for own in given.values() for hit in own})
    if not (queries or (hits is None and (queries := _qualifying(recordings, options, lexicon)))):
        raise UsageError("there is no query to score; give -w or --words")
    if hits is None:
        everything = replace(search, words=queries, threshold=0)
        spotter = Spotter(everything)
        given = {each.item.id: spotter.hits(each.item) for each in recordings}
    groups: dict[str, list[Spoken]] = defaultdict(list)
    for each in recordings:
        groups[group_key(group_of(each.item.record, options.by))].append(each)
    for members in groups.values():
        tally = Tally(members, [given.get(each.item.id, []) for each in members], queries)
        for record in (
            map(tally.point, _CURVE) if options.curve else [tally.summary(search.threshold)]
        ):
            yield Item(group_of(members[0].item.record, options.by) | record)


class Tally:
    """Hits judged on some recordings."""

    def __init__(
        self, recordings: Sequence[Spoken], hits: Sequence[Sequence[Hit]], queries: Sequence[str]
    ) -> None:
        numbers = {key: number for number, key in enumerate(dict.fromkeys(map(key_of, queries)))}
        self.recordings, self.occurrences = recordings, np.zeros(len(numbers))
        self.seconds = np.array([each.duration for each in recordings])
        self.said = np.zeros(len(recordings))
        rows = []
        for index, (recording, own) in enumerate(zip(recordings, hits, strict=True)):
            for key, spans in (truths := recording.occurrences(numbers)).items():
                self.occurrences[numbers[key]] += len(spans)
                self.said[index] += len(spans)
            for (_, _, query, score), is_right in zip(own, judge(own, truths), strict=True):
                if (key := key_of(query)) in numbers:
                    rows.append((index, numbers[key], score, is_right))
        table = np.array(rows, float).reshape(-1, 4)
        self.sources, self.queries = table[:, :2].T.astype(int)
        self.scores, self.right = table[:, 2], table[:, 3] > 0

    def point(self, threshold: float) -> Record:
        with np.errstate(all="ignore"):
            rates = _rates(self._counts(threshold)) | {"twv": self._weighted_value(threshold)}
        return {"threshold": float(threshold)} | {name: round(v, 5) for name, v in rates.items()}

    def summary(self, threshold: float) -> Record:
        speakers = [each.item.record.get("speaker") for each in self.recordings]
        curve = [self.point(each) for each in _CURVE]
        # With as many hits as occurrences, precision equals recall.
        best = np.argsort(-self.scores, kind="stable")[: int(self.said.sum())]
        is_reached = len(best) == self.said.sum() > 0
        return {
            "threshold": threshold,
            "queries": len(self.occurrences),
            **with_intervals(self._counts(threshold), speakers, _rates),
            "atwv": self.point(threshold)["twv"],
            "mtwv": max(point["twv"] for point in curve),
            "equal_point": round(float(self.right[best].mean()), 5) if is_reached else None,
            "equal_threshold": float(self.scores[best[-1]]) if is_reached else None,
        }

    def _counts(self, threshold: float) -> Values:
        kept = self.scores >= threshold
        counts = [
            np.bincount(self.sources[kept & own], minlength=len(self.said))
            for own in (self.right, ~self.right)
        ]
        return np.stack([*counts, self.said, self.seconds], axis=1)

    def _weighted_value(self, threshold: float) -> float:
        """The mean, over the queries that occur, of 1 - P(miss) - 999.9 P(false alarm)."""
        kept, occurs = self.scores >= threshold, self.occurrences > 0
        right, wrong = (
            np.bincount(self.queries[kept & own], minlength=len(occurs))[occurs]
            for own in (self.right, ~self.right)
        )
        said = self.occurrences[occurs]
        trials = np.maximum(self.seconds.sum() - said, 1)  # one a second
        return float(np.sum(right / said - _FALSE_ALARM_WEIGHT * wrong / trials) / occurs.sum())


def _rates(table: Values) -> dict[str, float]:
    right, wrong, said, seconds = table.sum(axis=0)
    return {
        "precision": right / (right + wrong),
        "recall": right / said,
        "false_alarms_per_hour": wrong / seconds * 3600,
        "occurrences": int(said),
        "correct": int(right),
        "false_alarms": int(wrong),
    }


def _refuse_hit(item: Item) -> Item:
    if {"source_id", "query", "score"} <= item.record.keys():
        raise UsageError("hits do not show what was missed; name what was searched with --corpus")
    return item


def _collect(hits: Iterable[Item], into: dict[str, list[Hit]]) -> Iterator[Item]:
    """Yields only the failures."""

    def add(item: Item) -> Iterator[Item]:
        record = item.record
        if missing := [
            n for n in ("source_id", "query", "start", "end", "score") if n not in record
        ]:
            raise InputError(f"not a hit of vh spot: it has no {missing[0]}")
        start, end, score = (parse_number(record[name]) for name in ("start", "end", "score"))
        into[str(record["source_id"])].append((start, end, str(record["query"]), score))
        yield from ()

    return map_items(add, hits)


def _qualifying(recordings: Sequence[Spoken], options: SpotScoring, lexicon: Lexicon) -> list[str]:
    chosen: set[str] = set()
    for recording in recordings:
        language = str(recording.item.record.get("language") or "en")
        for text in {word.label for word in recording.words} - chosen:
            said = pronounce(text, language, lexicon)[0].pronunciations[0].phones
            fits = options.min_phones <= len(said) <= (options.max_phones or len(said))
            if fits and sum(map(str.isalpha, text)) >= options.min_letters:
                chosen.add(text)
    return sorted(chosen)
