"""The inputs of the decision's networks. Phones enter only by their articulatory features."""

import numpy as np
from numpy.typing import NDArray

from vhtools.align.alignment import Alignment
from vhtools.gop.evidence import Evidence
from vhtools.gop.features import phone_features
from vhtools.gop.hypotheses import AS_PROMPTED, DELETED, Floats, Hypotheses
from vhtools.phonetics.inventory import SILENCE_NUMBER, base_language
from vhtools.phonetics.likeness import IS_VOWEL, distances, traits

_LOG_FLOOR = 1e-3
_LOG_ODDS_MARGIN = 2e-3


def compute_error_features(
    alignment: Alignment, evidence: Evidence, hypotheses: Hypotheses
) -> Floats:
    """(phones, hypotheses other than `AS_PROMPTED`, features)."""
    scores, statistics, phones = hypotheses.scores, hypotheses.statistics, hypotheses.phones
    prompted = evidence.phones[:, None]
    previous, following = (each[:, None] for each in _get_neighbours(evidence))
    is_deletion = np.broadcast_to(np.arange(phones.shape[1]) == DELETED, phones.shape)
    distance = distances()[prompted, phones]
    of_hypothesis = np.dstack(
        [
            _compress(scores - scores[:, [AS_PROMPTED]]),
            _compress(scores),
            statistics,
            _compute_log_odds(statistics) * ~is_deletion[:, :, None],
            np.log(hypotheses.lengths.clip(1, 30)),
            is_deletion,
            distance == 1,
            distance == 2,
            (phones == previous) | (phones == following),
            IS_VOWEL[phones],
            traits()[phones] - traits()[prompted] * ~is_deletion[:, :, None],
        ]
    )[:, DELETED:]

    prompted_statistics = statistics[:, AS_PROMPTED, :2]
    fit = np.column_stack([prompted_statistics[:, 1], _compress(scores[:, AS_PROMPTED])])
    around = np.pad(fit, ((1, 1), (0, 0)), constant_values=0) - [1, 0]
    around[[0, -1]] = 0
    of_phone = np.column_stack(
        [
            prompted_statistics,
            _compute_log_odds(prompted_statistics),
            np.log(hypotheses.lengths[:, AS_PROMPTED].clip(1, 30)),
            _compress(scores[:, : DELETED + 2]),
            np.log(evidence.mean(hypotheses.evidence.right) + _LOG_FLOOR),
            evidence.means[:, SILENCE_NUMBER],
            around[:-2],
            around[2:],
            _average_others(fit[:, 0], evidence.words),
            _average_others(fit[:, 0], np.zeros(len(fit), int)),
            hypotheses.accent_weights[:, DELETED],
            IS_VOWEL[evidence.phones],
            traits()[evidence.phones],
            IS_VOWEL[previous],
            IS_VOWEL[following],
            previous == SILENCE_NUMBER,
            following == SILENCE_NUMBER,
            np.diff(evidence.words, prepend=-1) != 0,
            np.diff(evidence.words, append=-1) != 0,
            _describe_prompt(alignment, len(fit)),
        ]
    )
    repeated = np.repeat(of_phone[:, None], of_hypothesis.shape[1], axis=1)
    return np.dstack([of_hypothesis, repeated]).astype(np.float32)


def compute_rating_features(
    alignment: Alignment, hypotheses: Hypotheses, probabilities: NDArray[np.float64]
) -> Floats:
    """(phones, features): the phones' `probabilities` of being correct, and their context."""
    columns = [
        phone_features(hypotheses.evidence),
        _compute_log_odds(probabilities.astype(np.float32)),
        _describe_prompt(alignment, len(probabilities)),
    ]
    return np.column_stack(columns).astype(np.float32)


def compute_insertion_features(
    alignment: Alignment, evidence: Evidence, hypotheses: Hypotheses
) -> Floats:
    """(candidates, features)."""
    candidates = hypotheses.insertions
    previous, following = (each[candidates.owners] for each in _get_neighbours(evidence))
    owner = evidence.phones[candidates.owners]
    sides = np.where(candidates.is_after, [owner, following], [previous, owner]).T
    distance = distances()[candidates.phones[:, None], sides].min(axis=1)
    peaks = hypotheses.statistics[:, AS_PROMPTED, 1]
    return np.column_stack(
        [
            _compress(candidates.gains),
            candidates.statistics,
            _compute_log_odds(candidates.statistics[:, :2]),
            np.log(np.diff(candidates.spans).clip(1, 30)),
            distance[:, None] == [0, 1, 2],
            IS_VOWEL[candidates.phones],
            traits()[candidates.phones],
            IS_VOWEL[sides],
            sides == SILENCE_NUMBER,
            peaks[candidates.owners],
            peaks[(candidates.owners + candidates.is_after).clip(max=len(peaks) - 1)],
            _describe_prompt(alignment, len(owner)),
        ]
    ).astype(np.float32)


def _get_neighbours(evidence: Evidence) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The prompted phone before and after each one; silence where there is a gap."""
    is_joined = evidence.firsts[1:] <= (evidence.firsts + evidence.lengths)[:-1]
    previous = np.where(is_joined, evidence.phones[:-1], SILENCE_NUMBER)
    following = np.where(is_joined, evidence.phones[1:], SILENCE_NUMBER)
    return np.append(SILENCE_NUMBER, previous), np.append(following, SILENCE_NUMBER)


def _average_others(values: NDArray[np.floating], groups: NDArray[np.int64]) -> NDArray[np.float64]:
    """The mean of the other values of each one's group, with a prior of two values of 0.9."""
    totals, counts = np.bincount(groups, values)[groups], np.bincount(groups)[groups]
    return np.asarray((totals - values + 1.8) / (counts + 1))


def _describe_prompt(alignment: Alignment, row_count: int) -> NDArray[np.bool_]:
    flags = (len(alignment.words) == 1, base_language(alignment.language) == "es")
    return np.tile(flags, (row_count, 1))


def _compress(nats: Floats) -> Floats:
    return np.arcsinh(nats / 4)


def _compute_log_odds(probabilities: Floats) -> Floats:
    return np.log((probabilities + _LOG_ODDS_MARGIN) / (1 - probabilities + _LOG_ODDS_MARGIN))
