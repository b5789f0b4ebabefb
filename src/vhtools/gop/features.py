"""What a user's scorer sees. None of it names a phone, so it serves any phone and language."""

import functools

import numpy as np

from vhtools.gop.evidence import Evidence, Floats
from vhtools.phonetics.inventory import SILENCE_NUMBER
from vhtools.phonetics.likeness import IS_VOWEL, distances, traits

_SOFT_FLOOR = 1e-4
ELISION_PROBABILITY = 0.7  # stands in for that of a phone which fluent speakers drop


def peaks(evidence: Evidence) -> Floats:
    """The highest probability that each phone reaches."""
    highest = np.maximum.reduceat(evidence.right, evidence.starts)
    return np.maximum(highest, np.float32(ELISION_PROBABILITY) * evidence.elidable)


def phone_features(evidence: Evidence) -> Floats:
    """(phones, features): the phone itself, its neighbours, its word and its utterance."""
    peak, kept = peaks(evidence), ELISION_PROBABILITY * evidence.elidable
    mean = np.maximum(evidence.mean(evidence.right), kept)
    logs = np.maximum(evidence.mean(np.log(evidence.right + _SOFT_FLOOR)), np.log(kept + 1e-9))
    means = evidence.means
    near = np.einsum("np,np->n", means, _nearness()[evidence.phones])
    rival = np.where(evidence.accepted, 0, means).max(axis=1)
    duration = np.log(evidence.lengths)
    basic = np.stack([peak, np.log(peak + _SOFT_FLOOR), mean, logs], axis=1)

    starts = np.flatnonzero(np.diff(evidence.words, prepend=-1))
    sizes = np.diff(starts, append=len(peak))
    padded = np.concatenate([basic[:1], basic, basic[-1:]])[:, 1:3]
    of_words = np.column_stack(
        [np.add.reduceat(basic[:, :2], starts) / sizes[:, None], np.log(sizes)]
    )
    own = [
        np.log(np.maximum(near, mean) + _SOFT_FLOOR),
        np.minimum(rival, 1 - mean),
        means[:, SILENCE_NUMBER],
        duration - duration.mean(),
        IS_VOWEL[evidence.phones],
        traits()[evidence.phones],
        np.diff(evidence.words, prepend=-1) != 0,
        np.diff(evidence.words, append=-1) != 0,
    ]
    utterance = np.broadcast_to(basic.mean(axis=0), basic.shape)
    columns = [basic, *own, padded[:-2], padded[2:], of_words.repeat(sizes, axis=0), utterance]
    return np.column_stack(columns).astype(np.float32)


def utterance_features(evidence: Evidence, scores: Floats) -> Floats:
    """From the scores of the phones that were said, and how haltingly they were."""
    seconds = evidence.lengths * evidence.step
    span = (evidence.firsts[-1] + evidence.lengths[-1] - evidence.firsts[0]) * evidence.step
    paused = 1 - seconds.sum() / max(span, seconds.sum())
    lowest = np.sort(scores)[: max(len(scores) // 4, 1)]
    return np.array([scores.mean(), lowest.mean(), paused, np.log(seconds.mean())], np.float32)


@functools.cache
def _nearness() -> Floats:
    return np.exp(-1.5 * distances()).astype(np.float32)
