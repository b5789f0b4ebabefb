"""Where a posteriogram has speech, and where it pauses."""

import numpy as np
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import Interval, Seconds
from vhtools.phonetics.inventory import SILENCE, canonical_labels

# A sound that stands this far from any other is speech only if enough of it clearly is.
_APART: Seconds = 0.25
_CLEAR, _LEAST_CLEAR = 0.9, 0.06  # a probability, and seconds


def speech_probability(posteriogram: Posteriogram) -> NDArray[np.float32]:
    silences = np.equal(canonical_labels(posteriogram.labels), SILENCE)
    if not silences.any():
        raise InputError(f"the posteriogram has no column for silence, such as {SILENCE!r}")
    return 1 - posteriogram.probabilities @ silences.astype(np.float32)


def find_speech(posteriogram: Posteriogram) -> NDArray[np.float64]:
    """The start and end of each unbroken run of speech: (runs, 2), in seconds."""
    speech, step = speech_probability(posteriogram), posteriogram.step
    runs = np.flatnonzero(np.diff(speech > 0.5, prepend=False, append=False)).reshape(-1, 2)
    if len(runs):
        groups = np.cumsum(np.append(0, (runs[1:, 0] - runs[:-1, 1]) * step >= _APART))
        clear = np.append(0, np.cumsum(speech > _CLEAR))[runs] @ [-1, 1]
        runs = runs[np.bincount(groups, clear)[groups] >= round(_LEAST_CLEAR / step)]
    return posteriogram.start + np.minimum(runs * step, posteriogram.duration)


def clip_runs(runs: NDArray[np.float64], start: Seconds, end: Seconds) -> NDArray[np.float64]:
    """The parts of `runs` between two times."""
    first, last = np.searchsorted(runs[:, 1], start + 1e-6), np.searchsorted(runs[:, 0], end - 1e-6)
    return np.clip(runs[first:last], start, end)


def speech_and_pauses(
    runs: NDArray[np.float64], min_pause: Seconds
) -> tuple[list[Interval], list[Interval]]:
    """Runs joined across the silences shorter than `min_pause`, and the silences that remain."""
    gaps = runs.ravel()[1:-1].reshape(-1, 2)
    pauses = gaps[gaps @ [-1, 1] >= min_pause - 1e-6]
    edges = np.concatenate([runs[:1, 0], pauses.ravel(), runs[-1:, 1]]).round(6).tolist()
    return (
        [Interval("speech", *pair) for pair in zip(edges[::2], edges[1::2], strict=True)],
        [Interval("pause", *pair) for pair in pauses.round(6).tolist()],
    )
