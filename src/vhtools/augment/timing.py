"""Effects that change duration or pitch. A time t in the input is t / factor in the output."""

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from vhtools.formats.units import SAMPLE_RATE, Samples, Seconds, to_samples
from vhtools.kernels import kernel

_SEARCH: Seconds = 0.007  # to each side: a whole pitch period of a 70 Hz voice
_CROSSFADE: Seconds = 0.012
_SPLICE: Seconds = 0.015


def change_speed(samples: Samples, factor: float) -> Samples:
    """Play `factor` times as fast, like a tape: pitch and formants move too."""
    resampled: Samples = soxr.resample(samples, factor, 1.0)
    return resampled


def change_tempo(samples: Samples, factor: float, rate: int = SAMPLE_RATE) -> Samples:
    """Play `factor` times as fast at the same pitch."""
    return warp(samples, [0, len(samples)], [0, len(samples) / factor], rate)


def shift_pitch(samples: Samples, semitones: float, rate: int = SAMPLE_RATE) -> Samples:
    """Move pitch and formants, and keep the duration."""
    shifted = change_speed(samples, 2 ** (semitones / 12))
    return warp(shifted, [0, len(shifted)], [0, len(samples)], rate)


def warp(
    samples: Samples,
    sources: ArrayLike,
    targets: ArrayLike,
    rate: int = SAMPLE_RATE,
    splice: Seconds = _SPLICE,
) -> Samples:
    """Move the sample positions `sources` to `targets`, at the same pitch.

    This is waveform-similarity overlap-add: the output is spliced from pieces `splice` long, each
    taken from near its place in the input, where it best continues the piece before.
    """
    sources, targets = np.asarray(sources, float), np.asarray(targets, float)
    length, hop = round(targets[-1]), to_samples(splice, rate)
    fade, search = min(hop, to_samples(_CROSSFADE, rate)), to_samples(_SEARCH, rate)
    half = (hop + fade) / 2
    centres = np.interp(np.arange(0, length, hop) + half, targets, sources)
    margin = hop + fade + search
    starts = np.round(centres - half).astype(np.int64) + margin
    return _splice(np.pad(samples, margin), starts, hop, fade, search)[:length]


@kernel(fastmath=True)
def _splice(
    samples: Samples, starts: NDArray[np.int64], hop: int, fade: int, search: int
) -> Samples:
    output = np.empty(len(starts) * hop, np.float32)
    natural = starts[0] if len(starts) else 0  # where the last piece goes on in the input
    for piece, nominal in enumerate(starts):
        ending = samples[natural : natural + fade]
        chosen, least = nominal, np.float32(np.inf)
        for start in range(nominal - search, nominal + search + 1):
            candidate = samples[start : start + fade]
            distance = np.float32(0)
            for index in range(fade):
                distance += (candidate[index] - ending[index]) ** 2
            if distance < least or (distance == least and start <= nominal):
                chosen, least = start, distance
        written = output[piece * hop : (piece + 1) * hop]
        written[:] = samples[chosen : chosen + hop]
        for index in range(fade):
            written[index] += (ending[index] - written[index]) * (1 - (index + 0.5) / fade)
        natural = chosen + hop
    return output
