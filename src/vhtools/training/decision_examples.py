"""Training examples of the decision: rated phones, and typical speech with planted errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vhtools.align.alignment import Alignment, align_prompts
from vhtools.align.prompts import prompts
from vhtools.errors import InputError
from vhtools.formats.items import Item
from vhtools.formats.text import parse_number
from vhtools.gop.decision_features import compute_error_features, compute_insertion_features
from vhtools.gop.evidence import Evidence, gather
from vhtools.gop.features import peaks
from vhtools.gop.hypotheses import DELETED, Floats, Hypotheses, score_hypotheses
from vhtools.gop.ratings import find_rating, ratings_of
from vhtools.phonetics.accents import get_reported_phones
from vhtools.phonetics.inventory import LANGUAGES, PHONE_NUMBERS, base_language
from vhtools.phonetics.likeness import distances
from vhtools.training.planted_errors import PlantedPrompt, plant_errors

_MAX_PHONE_RATING, _MAX_RECORD_RATING = 2, 10  # the scales of speechocean762
_MIN_MEAN_PEAK = 0.35  # below it, the text of an unrated row is taken to be wrong
_WORD_EDIT_COUNTS = (0, 1, 1, 1, 2)  # one example each, for a row of one word
_MAX_SENTENCE_ERROR_RATE = 0.2


@dataclass(frozen=True)
class DecisionExample:
    """One prompt on one recording. Arrays have a row for each phone, or each insertion."""

    alignment: Alignment
    evidence: Evidence
    hypotheses: Hypotheses
    error_features: Floats
    correctness: Floats  # from 0 to 1; NaN where unknown
    true_errors: NDArray[np.bool_]  # (phones, hypotheses): those that may be the error
    insertion_features: Floats
    is_inserted: Floats  # 0 or 1; NaN where unknown
    is_rated: bool
    record_rating: float = np.nan


def build_examples(item: Item, rng: np.random.Generator) -> Iterator[DecisionExample]:
    assert item.posteriogram is not None
    candidates = list(prompts(item.record, item.posteriogram.language, {}))
    alignment = align_prompts(item.posteriogram, candidates)
    if (evidence := gather(alignment)) is None:
        return
    if any(find_rating(item.record, f"ratings.{name}") is not None for name in ("phones", "total")):
        yield _build_rated_example(item, alignment, evidence)
        return
    if base_language(alignment.language) not in LANGUAGES:
        raise InputError(
            f"the language {alignment.language!r} needs ratings.phones; en and es do not"
        )
    if peaks(evidence).mean() < _MIN_MEAN_PEAK:
        return
    prompt = next(each for each in candidates if each.language == alignment.language)
    error_rate = rng.uniform(0, _MAX_SENTENCE_ERROR_RATE)
    sentence_edit_counts = [rng.binomial(len(evidence.phones), error_rate)]
    for edit_count in _WORD_EDIT_COUNTS if len(prompt.words) == 1 else sentence_edit_counts:
        planted = plant_errors(alignment, prompt, edit_count, rng)
        planted_alignment = align_prompts(item.posteriogram, [planted.prompt])
        if planted_evidence := gather(planted_alignment):
            yield _build_planted_example(planted, planted_alignment, planted_evidence)


def _build_rated_example(item: Item, alignment: Alignment, evidence: Evidence) -> DecisionExample:
    sizes = [len(word.phones) for word in alignment.words]
    level, values = ratings_of(item.record, "ratings.phones", sizes)
    ratings = np.array([parse_number(value) for value in values], np.float32) / _MAX_PHONE_RATING
    if level != "phone" or ratings.min() < 0 or ratings.max() > 1:
        raise InputError(f"ratings.phones must rate each phone from 0 to {_MAX_PHONE_RATING}")
    words, positions = np.array(evidence.places).T
    hypotheses = score_hypotheses(alignment, evidence)
    total = find_rating(item.record, "ratings.total")
    if total is not None and not 0 <= parse_number(total) <= _MAX_RECORD_RATING:
        raise InputError(f"ratings.total must be from 0 to {_MAX_RECORD_RATING}, not {total}")
    return DecisionExample(
        alignment,
        evidence,
        hypotheses,
        compute_error_features(alignment, evidence, hypotheses),
        ratings[np.cumsum([0, *sizes])[words] + positions],
        np.ones(hypotheses.phones.shape, bool),
        compute_insertion_features(alignment, evidence, hypotheses),
        np.full(len(hypotheses.insertions.phones), np.nan, np.float32),
        is_rated=True,
        record_rating=np.nan if total is None else parse_number(total) / _MAX_RECORD_RATING,
    )


def _build_planted_example(
    planted: PlantedPrompt, alignment: Alignment, evidence: Evidence
) -> DecisionExample:
    hypotheses = score_hypotheses(alignment, evidence)
    reported = get_reported_phones(alignment.language)
    correctness = np.ones(len(evidence.phones), np.float32)
    true_errors = np.zeros(hypotheses.phones.shape, bool)
    for row, (word, position) in enumerate(evidence.places):
        realised = planted.realised[word][position]
        if realised is None:
            true_errors[row, DELETED] = True
        elif PHONE_NUMBERS[realised] != evidence.phones[row]:
            is_match = hypotheses.phones[row, DELETED + 1 :] == reported[PHONE_NUMBERS[realised]]
            true_errors[row, DELETED + 1 :] = is_match if is_match.any() else True
        else:
            continue
        is_accepted = hypotheses.accent_weights[row, true_errors[row]].all()
        correctness[row] = np.nan if is_accepted else 0

    candidates = hypotheses.insertions
    is_inserted = np.zeros(len(candidates.phones), np.float32)
    inserted_words = {word for word, phones in enumerate(planted.inserted) if phones}
    for index, word in enumerate(evidence.words[candidates.owners].tolist()):
        inserted = [PHONE_NUMBERS[phone] for phone in planted.inserted[word]]
        if inserted and distances()[candidates.phones[index], inserted].min() <= 1:
            is_inserted[index] = 1
        elif inserted_words & {word - 1, word, word + 1}:
            is_inserted[index] = np.nan
    return DecisionExample(
        alignment,
        evidence,
        hypotheses,
        compute_error_features(alignment, evidence, hypotheses),
        correctness,
        true_errors,
        compute_insertion_features(alignment, evidence, hypotheses),
        is_inserted,
        is_rated=False,
    )
