"""What the linear rate models see of a stretch of speech. Every feature is per second or a mean."""

import numpy as np
from numpy.typing import NDArray

from vhtools.formats.posteriograms import Posteriogram
from vhtools.phonetics.inventory import SILENCE, VOWELS, canonical_labels

Features = NDArray[np.float64]
_FLOOR = 1e-12
_AROUND = 75  # frames of speech on each side, over which the pace is taken
_MIN_VOWEL_PROBABILITY = 0.2  # a consonant takes it lower, and a wavering vowel does not
_USUAL_DENSITY = 0.13  # phones in a frame


def logits(posteriogram: Posteriogram) -> NDArray[np.float32]:
    """The phone model's outputs before the softmax; log-probabilities where those are lost."""
    logs: NDArray[np.float32] = np.log(np.maximum(posteriogram.probabilities, _FLOOR))
    if "log_normaliser" in posteriogram.tracks:
        logs += posteriogram.tracks["log_normaliser"][:, None]
    return logs


def statistics(posteriogram: Posteriogram) -> Features:
    """For each phone, the mean and spread of its logit and of that curve's two derivatives."""
    curves = [logits(posteriogram).astype(np.float64)]
    for _ in range(2):
        curves.append(np.diff(curves[-1], axis=0, prepend=curves[-1][:1]))
    return np.concatenate([summary(curve, 0) for curve in curves for summary in (np.mean, np.std)])


def onsets(posteriogram: Posteriogram, threshold: float) -> Features:
    """For each phone, how often its probability rises through `threshold`."""
    rates: Features = _find_crossings(posteriogram, threshold).sum(axis=0) / _seconds(posteriogram)
    return rates


def _find_crossings(posteriogram: Posteriogram, threshold: float) -> NDArray[np.bool_]:
    """(frames, phones): true where a probability rises through `threshold`."""
    above = (posteriogram.probabilities > threshold).astype(np.int8)
    return np.diff(above, axis=0, prepend=0) > 0


def densities(posteriogram: Posteriogram, max_vowel_duration: float) -> Features:
    """Counts that add up over time: four from the probabilities, then the network's own.

    The four are the phones and the vowels whose probability passes one half, and the same counted
    softly, as the sum of every rise in probability. The network's counts of phones and syllables
    also come weighted by the rate around them, since it misses more of very fast speech.
    Nothing is counted later than `max_vowel_duration` into an unbroken vowel.
    """
    labels = canonical_labels(posteriogram.labels)
    kinds = np.array([(label != SILENCE, label in VOWELS) for label in labels], np.float64)
    is_vowel = posteriogram.probabilities @ kinds[:, 1] > _MIN_VOWEL_PROBABILITY
    weights = _weigh_prolonged_vowels(is_vowel, max_vowel_duration / posteriogram.step)
    rises = weights @ np.diff(posteriogram.probabilities, axis=0, prepend=0).clip(min=0)
    crossings = weights @ _find_crossings(posteriogram, 0.5)
    tracks = posteriogram.tracks
    own = []
    if "phone_density" in tracks and "syllable_density" in tracks:
        is_speech = posteriogram.probabilities @ kinds[:, 0] > 0.5
        phones, syllables = (
            (weights * tracks[f"{name}_density"])[is_speech] for name in ("phone", "syllable")
        )
        pace = _local_mean(phones) / _USUAL_DENSITY
        own = [each @ pace**power for power in (0, 1, 3) for each in (phones, syllables)]
    return np.concatenate([crossings @ kinds, rises @ kinds, own]) / _seconds(posteriogram)


def _weigh_prolonged_vowels(is_vowel: NDArray[np.bool_], max_frames: float) -> NDArray[np.float32]:
    """1 for each frame, falling to 0 over the second half of `max_frames` into a vowel."""
    frames = np.arange(len(is_vowel))
    elapsed = frames - np.maximum.accumulate(np.where(is_vowel, 0, frames))
    return np.asarray((2 - 2 * elapsed / max_frames).clip(0, 1), np.float32)


def linear_features(
    posteriogram: Posteriogram, method: str, threshold: float, max_vowel_duration: float
) -> Features:
    if method == "density":
        return densities(posteriogram, max_vowel_duration)
    parts = [statistics(posteriogram)] if method != "onsets" else []
    parts += [onsets(posteriogram, threshold)] if method != "statistics" else []
    return np.concatenate(parts)


def _local_mean(values: NDArray[np.float32]) -> Features:
    sums, places = np.append(0, np.cumsum(values, dtype=np.float64)), np.arange(len(values))
    first, end = (places - _AROUND).clip(min=0), (places + _AROUND + 1).clip(max=len(values))
    return np.asarray((sums[end] - sums[first]) / (end - first))


def _seconds(posteriogram: Posteriogram) -> float:
    return len(posteriogram.probabilities) * posteriogram.step
