"""The likeliest alternatives to each prompted phone, and the likeliest insertions between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from vhtools.align.alignment import Alignment
from vhtools.gop.evidence import Evidence
from vhtools.gop.lattice import EMPTY, IMPOSSIBLE, PROMPTED, compute_max_marginals
from vhtools.kernels import kernel
from vhtools.phonetics.accents import ACCEPTED, get_accent_weights, get_reported_phones
from vhtools.phonetics.inventory import PHONES, SILENCE_NUMBER, base_language
from vhtools.phonetics.likeness import in_inventory

SUBSTITUTE_COUNT = 3
# The columns of a phone's hypotheses; its substitutes follow.
AS_PROMPTED, DELETED = 0, 1
_MAX_RUN_PHONES = 64  # bounds the lattice's memory; a longer run is split
_MAX_ADJOINING_SPEECH, _SILENCE_MARGIN = 0.3, 0.1  # seconds that a run's window adds to each side
_MIN_DURATION, _MIN_SOUND_DURATION = 0.02, 0.03  # seconds: of a hypothesis, and of adjoining speech
_ALIGNED = -1  # the label of a frame that a prompted phone has
_ONSET_WEIGHT = 0.5
_MIN_INSERTION_GAIN = -4.0  # nats; an insertion that fits worse is no candidate
_ENGLISH_ARTICLES = ("ʌ", "eɪ")  # "a ball" has no insertion

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Insertions:
    """Candidates, one row each."""

    phones: Indices
    owners: Indices  # the row of `Evidence` whose word it belongs to
    is_after: NDArray[np.bool_]  # whether it follows or precedes that phone
    gains: Floats  # in nats, over the best path without it
    spans: Indices  # (insertions, 2): frames of the posteriogram
    statistics: Floats  # (insertions, 4), as in `Hypotheses`


@dataclass(frozen=True)
class Hypotheses:
    """Arrays of (phones of an `Evidence`, hypotheses): as prompted, deleted, and substitutes."""

    phones: Indices  # silence for a deletion
    scores: Floats  # in nats, relative to the best hypothesis
    lengths: Indices  # in frames
    statistics: Floats
    """(phones, hypotheses, 4): in the hypothesis's own frames, the mean and the peak probability of
    its phone, and those of the prompted phone."""
    accent_weights: Floats  # how far the hypothesis counts as correct
    evidence: Evidence  # which accepts the accents too
    insertions: Insertions


def score_hypotheses(alignment: Alignment, evidence: Evidence) -> Hypotheses:
    posteriogram, reported = alignment.posteriogram, get_reported_phones(alignment.language)
    weights = _compute_label_weights(alignment, evidence, reported)
    accepted = (weights == ACCEPTED) & (np.arange(len(PHONES)) != SILENCE_NUMBER)
    probabilities = np.ascontiguousarray(
        in_inventory(posteriogram.probabilities, posteriogram.labels), np.float32
    )
    boundary = posteriogram.tracks.get("boundary", np.full(len(probabilities), 0.5, np.float32))
    boundary = boundary.clip(0.02, 0.9)
    onset_scores = np.float32(_ONSET_WEIGHT) * np.log(boundary / (1 - boundary))

    phone_parts, gap_parts = [], []
    for rows, low, high in _find_runs(alignment, evidence, probabilities, reported):
        starts = np.maximum.accumulate(evidence.firsts[rows]).clip(low, high)
        scores, spans = compute_max_marginals(
            probabilities[low:high],
            onset_scores[low:high],
            reported,
            accepted[rows],
            np.append(starts, high) - low,
            min(max(round(_MIN_DURATION / evidence.step), 1), int(evidence.lengths[rows].min())),
        )
        spans += low
        without_insertion = scores[::2, [SILENCE_NUMBER, EMPTY]].max(axis=1)
        scores[:, SILENCE_NUMBER] = IMPOSSIBLE  # a pause is no substitute and no insertion
        ranked = np.argsort(-scores[:, :PROMPTED], axis=1)[:, :SUBSTITUTE_COUNT]
        fillings = np.column_stack([np.tile([PROMPTED, EMPTY], (len(ranked), 1)), ranked])
        slots = np.arange(len(scores))[:, None]
        scores, spans = scores[slots, fillings], spans[slots, fillings]
        phone_parts.append((fillings[1::2], scores[1::2], spans[1::2]))
        gains = scores[::2, 2] - without_insertion
        if base_language(alignment.language) == "en" and PHONES[ranked[0, 0]] in _ENGLISH_ARTICLES:
            gains[0] = IMPOSSIBLE
        gaps = np.flatnonzero(gains > _MIN_INSERTION_GAIN)
        owners = rows.start + np.maximum(gaps - 1, 0)
        gap_parts.append((ranked[2 * gaps, 0], owners, gaps > 0, gains[gaps], spans[2 * gaps, 2]))

    fillings, scores, spans = map(np.concatenate, zip(*phone_parts, strict=True))
    phones = fillings.copy()
    phones[:, AS_PROMPTED], phones[:, DELETED] = evidence.phones, SILENCE_NUMBER
    inserted, owners, is_after, gains, gap_spans = map(np.concatenate, zip(*gap_parts, strict=True))
    gap_statistics = _measure_spans(
        probabilities, reported, accepted[owners], inserted[:, None], gap_spans[:, None].copy()
    )
    return Hypotheses(
        phones,
        (scores - scores.max(axis=1, keepdims=True)).clip(min=-100).astype(np.float32),
        spans[:, :, 1] - spans[:, :, 0],
        _measure_spans(probabilities, reported, accepted, fillings, spans),
        np.take_along_axis(weights, phones, axis=1),
        replace(evidence, accepted=accepted, elidable=weights[:, SILENCE_NUMBER] == ACCEPTED),
        Insertions(inserted, owners, is_after, gains.astype("f4"), gap_spans, gap_statistics[:, 0]),
    )


def _compute_label_weights(alignment: Alignment, evidence: Evidence, reported: Indices) -> Floats:
    """(phones, `PHONES`): accents, and the variants that the aligner allowed."""
    rows, words = [], alignment.words
    for word, position in evidence.places:
        phone, following, *_ = (*words[word].phones[position : position + 2], None)
        if (phone, following) == ("n", None) and word + 1 < len(words):  # assimilates across words
            following = words[word + 1].phones[0]
        rows.append(get_accent_weights(alignment.language, phone, following))
    weights = np.maximum(rows, evidence.accepted, dtype=np.float32)
    weights[evidence.elidable, SILENCE_NUMBER] = ACCEPTED
    # A label that would be reported as a correct one is correct.
    weights[np.arange(len(weights)), reported[evidence.phones]] = ACCEPTED
    return np.asarray(np.maximum(weights, weights[:, reported]))


def _find_runs(
    alignment: Alignment, evidence: Evidence, probabilities: Floats, reported: Indices
) -> Iterator[tuple[slice, int, int]]:
    """Rows of phones without a gap between them, and the first and end frame of their window."""
    firsts, ends = evidence.firsts, evidence.firsts + evidence.lengths
    labels = np.append(reported[probabilities.argmax(axis=1)], SILENCE_NUMBER)
    for first, end in (frames for word in alignment.words for frames in word.frames):
        labels[first:end] = _ALIGNED
    reach = round((_MAX_ADJOINING_SPEECH + _SILENCE_MARGIN) / evidence.step)
    cuts = [0, *(1 + np.flatnonzero(firsts[1:] > ends[:-1])).tolist(), len(firsts)]
    cuts = [cut for first, end in pairwise(cuts) for cut in range(first, end, _MAX_RUN_PHONES)]
    for first, end in pairwise([*cuts, len(firsts)]):
        low, high = int(firsts[first:end].min()), int(ends[first:end].max())
        # The last element of `labels` stands for the silence beyond both ends of the recording.
        before = labels[np.arange(low - 1, max(low - 1 - reach, -2), -1)]
        low = max(low - _measure_margin(before, evidence.step), 0)
        high += _measure_margin(labels[high : high + reach], evidence.step)
        yield slice(first, end), low, min(high, len(probabilities))


def _measure_margin(labels: Indices, step: float) -> int:
    """The frames to add to a run, given the likeliest labels of those beside it, nearest first.

    Adjoining speech is included only if it is one short sound that silence bounds. Anything else is
    another word.
    """
    speech_frames = sound_count = 0
    for label, group in groupby(labels.tolist()):
        length = len(list(group))
        if label == SILENCE_NUMBER:
            return speech_frames + min(length, round(_SILENCE_MARGIN / step))
        speech_frames += length
        sound_count += length * step >= _MIN_SOUND_DURATION
        if label == _ALIGNED or sound_count > 1 or speech_frames * step > _MAX_ADJOINING_SPEECH:
            break
    return 0


@kernel(fastmath=True)
def _measure_spans(
    probabilities: Floats,
    reported: Indices,
    accepted: NDArray[np.bool_],
    fillings: Indices,
    spans: Indices,
) -> Floats:
    statistics = np.zeros((*fillings.shape, 4), np.float32)
    for row, column in np.ndindex(fillings.shape):
        (first, end), filling = spans[row, column], fillings[row, column]
        result = statistics[row, column]
        for frame in range(first, end):
            hypothesised = prompted = 0.0
            for label in range(PROMPTED):
                hypothesised += probabilities[frame, label] * (reported[label] == filling)
                prompted += probabilities[frame, label] * accepted[row, label]
            hypothesised = prompted if filling == PROMPTED else hypothesised
            result[0] += hypothesised / (end - first)
            result[1] = max(result[1], hypothesised)
            result[2] += prompted / (end - first)
            result[3] = max(result[3], prompted)
    return statistics
