"""Estimating the durations, phone bigrams, vocabulary, confusions and calibration for graphs."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.align.alignment import Alignment, align_text
from vhtools.arrays import sigmoid
from vhtools.errors import InputError, VhError
from vhtools.formats.items import Item, map_items
from vhtools.formats.units import FRAME_STEP
from vhtools.gop.evidence import gather
from vhtools.graph.detector import PARTS, PLAIN_WORDS, WORDS, Detector
from vhtools.graph.model import GraphModel
from vhtools.graph.options import SpotOptions
from vhtools.graph.queries import compile_queries, text_strings
from vhtools.graph.search import pack
from vhtools.graph.spot import Spotter
from vhtools.phonetics.inventory import (
    LANGUAGES,
    PHONE_NUMBERS,
    PHONES,
    SILENCE_NUMBER,
    base_language,
)
from vhtools.phonetics.references import row_words
from vhtools.phonetics.words import Word
from vhtools.scoring.spot import Spoken, Tally, judge, spoken_words
from vhtools.training.split import held_out_rows, speaker_of

_LONGEST = 12  # frames, beyond which a phone's duration costs nothing
_DURATION_WEIGHT = 0.4
# The weight of each language's bigram, and the nats that starting a phone costs. In Spanish the
# phone model hears too few phones already.
_BIGRAM_WEIGHTS = {"en": (0.5, 0.7), "es": (1.0, 0.0)}
_PRIOR_PHONES = 50  # how strongly a phone's statistics are drawn to those of all phones
_FEWEST_PHONES = 4  # of a word that calibration searches for

Table = NDArray[np.float64]


def train_graph_model(items: Iterable[Item], folder: Path, model: ModelOptions) -> Iterator[Item]:
    """Yield the rows that cannot be used, then how well the held-out speakers' words are found.

    Most speakers lend only their texts. The audio that is used is that of the speakers whom
    `vh train phones` holds out of the same corpus, so that scores suit new voices.
    """
    rows: list[tuple[Item, list[Word]]] = []
    alignments: list[Alignment] = []
    recordings: list[Spoken] = []

    def read(item: Item) -> Iterator[Item]:
        if _language(item) not in LANGUAGES:
            raise InputError("the row's language must be en or es; give --language")
        rows.append((item, row_words({"text": item.record.get("text")}, _language(item))))
        yield from ()

    def listen(item: Item) -> Iterator[Item]:
        alignments.append(align_text(item, {}))
        recordings.append(spoken_words(item, None, {}))
        yield from ()

    yield from map_items(read, items)
    texts, heard = held_out_rows(rows, [(_language(item), speaker_of(item)) for item, _ in rows])
    yield from map_items(listen, posteriograms((item for item, _ in heard), model))
    if not (texts and recordings):
        raise VhError("a graph model needs at least 2 usable recordings")

    weights = _acoustic_statistics(alignments)
    for language in {_language(item) for item, _ in texts}:
        own = [words for item, words in texts if _language(item) == language]
        weights |= {
            f"{name}.{language}": each for name, each in _text_statistics(own, language).items()
        }
    trained = GraphModel(alignments[0].posteriogram.origin, weights)
    for kind in (WORDS, PLAIN_WORDS, PARTS):
        weights[f"calibration.{kind}"] = _calibrate(trained, recordings, kind)
    trained.save(folder)
    for language, (queries, own_recordings) in _by_language(recordings).items():
        spotter = Spotter(SpotOptions(queries, threshold=0, model=folder))
        tally = Tally(own_recordings, [spotter.hits(each.item) for each in own_recordings], queries)
        yield Item({"language": language} | tally.summary(SpotOptions.threshold))


def _language(item: Item) -> str:
    return base_language(str(item.record.get("language") or ""))


def _acoustic_statistics(alignments: Sequence[Alignment]) -> dict[str, NDArray[Any]]:
    counts, confusions = np.zeros((len(PHONES), _LONGEST + 1)), np.eye(len(PHONES)) + 0.01
    for evidence in filter(None, map(gather, alignments)):
        frames = (evidence.lengths * evidence.step / FRAME_STEP).round().astype(int)
        np.add.at(counts, (evidence.phones, frames.clip(max=_LONGEST)), 1)
        np.add.at(confusions, (evidence.means.argmax(axis=1), evidence.phones), 1)
    counts += _PRIOR_PHONES * (counts.sum(axis=0) + 1) / (counts.sum() + _LONGEST)
    # Only brevity is penalised, since slow speech is no less likely to hold a word.
    shorter = counts.cumsum(axis=1) / counts.sum(axis=1, keepdims=True)
    durations = -_DURATION_WEIGHT * np.log(np.minimum(3 * shorter, 1))
    confusions /= confusions.sum(axis=1, keepdims=True)
    return {"durations": durations[:, :-1].astype("f4"), "confusions": confusions.astype("f4")}


def _text_statistics(texts: Sequence[Sequence[Word]], language: str) -> dict[str, NDArray[Any]]:
    pairs, vocabulary = np.zeros((len(PHONES), len(PHONES))), Counter[bytes]()
    for words in texts:
        vocabulary.update(
            s for word in words for s in {pack(p.phones) for p in word.pronunciations}
        )
        said = [PHONE_NUMBERS[phone] for word in words for phone in word.pronunciations[-1].phones]
        for before, after in pairwise(said):
            pairs[before, after] += 1
    alone = (pairs.sum(axis=0) + 1) / (pairs.sum() + len(PHONES))
    after_each = (pairs + _PRIOR_PHONES * alone) / (
        pairs.sum(axis=1, keepdims=True) + _PRIOR_PHONES
    )
    # A posteriogram already favours common phones, so only what the context adds is counted.
    bigram = -np.log(after_each / alone)
    bigram[:, SILENCE_NUMBER] = 0
    weight, entry = _BIGRAM_WEIGHTS[language]
    bigram = weight * bigram + entry
    strings = sorted(vocabulary)
    return {
        "bigram": bigram.astype("f4"),
        "vocabulary": np.frombuffer(b"\xff".join(strings), np.uint8),
        "counts": np.array([vocabulary[string] for string in strings], np.int32),
    }


def _by_language(recordings: Sequence[Spoken]) -> dict[str, tuple[list[str], list[Spoken]]]:
    """The words to search for, and the recordings to search."""
    groups = defaultdict(list)
    for recording in recordings:
        groups[_language(recording.item)].append(recording)
    found = {}
    for language, own in sorted(groups.items()):
        words = sorted({word.label for each in own for word in each.words})
        if long := [w for w in words if len(text_strings(w, language, {})[0]) >= _FEWEST_PHONES]:
            found[language] = (long, own)
    return found


def _calibrate(model: GraphModel, recordings: Sequence[Spoken], kind: str) -> Table:
    """Logistic regression from the features of every candidate to whether it is right."""
    features, labels = [], []
    for language, (words, own) in _by_language(recordings).items():
        queries = compile_queries(words, [text_strings(word, language, {}) for word in words])
        vocabulary = None if kind == PARTS else functools.partial(model.vocabulary, language)
        detector = Detector(queries, language, model, vocabulary)
        for number, recording in enumerate(own):
            graph = recording.item.graph
            assert graph is not None
            searched = graph if kind == WORDS else replace(graph, tracks={})
            # Queries compete in every other one, so that scores suit one query as well as many.
            found = detector.candidates(searched, None, 0, compete=number % 2 == 0)
            times = graph.times(np.stack(found.matches[1:3], axis=1))
            features.append(found.features)
            if kind == PARTS:
                spellings = [queries.spellings[query] for query in found.queries]
                labels += _are_parts(recording, language, spellings, times)
            else:
                hits = [
                    (start, end, words[query], -cost)
                    for (start, end), query, cost in zip(
                        times, found.queries, found.matches.costs, strict=True
                    )
                ]
                labels += judge(hits, recording.occurrences((word,) for word in words))
    if len(set(labels)) < 2:
        raise VhError("the held-out speakers say too few words to calibrate a search")
    table, right = np.concatenate(features), np.array(labels)

    def loss(slopes: Table) -> tuple[float, Table]:
        logits = table @ slopes
        error = np.logaddexp(0, logits).sum() - logits @ right + 0.05 * slopes @ slopes
        return error, (sigmoid(logits) - right) @ table + 0.1 * slopes

    # Rivals can only lower a score, which lets the search leave hopeless hits without them.
    bounds = [(None, None)] * (table.shape[1] - 2) + [(None, 0)] * 2
    return np.asarray(minimize(loss, np.zeros(table.shape[1]), jac=True, bounds=bounds).x)


def _are_parts(
    recording: Spoken, language: str, spellings: list[list[bytes]], times: list[list[float]]
) -> list[bool]:
    """Whether each match's phones are among those of the words that it overlaps."""
    said = [text_strings(word.label, language, {})[0] for word in recording.words]
    starts, ends = np.array([(word.start, word.end) for word in recording.words]).reshape(-1, 2).T
    firsts, lasts = (
        np.searchsorted(x, [t[at] for t in times]) for at, x in enumerate((ends, starts))
    )
    return [
        any(string in b"".join(said[first:last]) for string in own)
        for own, first, last in zip(spellings, firsts, lasts, strict=True)
    ]
