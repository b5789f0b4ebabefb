"""Noise, and mixing at an exact signal-to-noise ratio."""

import numpy as np
from numpy import fft

from vhtools.formats.units import SAMPLE_RATE, Decibels, Samples

PINK = 1.0
_LOWEST_HERTZ = 20.0  # inaudible rumble would otherwise take most of a steep noise's power


def power(samples: Samples) -> float:
    """The mean square; 0 for no samples."""
    return float(np.einsum("i,i", samples, samples, dtype=np.float64)) / max(len(samples), 1)


def coloured_noise(
    length: int, exponent: float, rng: np.random.Generator, rate: int = SAMPLE_RATE
) -> Samples:
    """Gaussian noise of power 1 whose spectrum falls as 1 / frequency ** `exponent`."""
    step = 2 ** max(int(length).bit_length() - 4, 1)
    size = (length // step + 1) * step  # with only small factors, for a fast transform
    spectrum = rng.standard_normal(size + 2, np.float32).view(np.complex64)
    hertz = np.arange(len(spectrum), dtype=np.float32) * (rate / size)
    inaudible = int(np.searchsorted(hertz, _LOWEST_HERTZ))
    spectrum[:inaudible] = 0
    spectrum[inaudible:] *= np.exp(np.log(hertz[inaudible:]) * np.float32(-exponent / 2))
    return with_power(fft.irfft(spectrum, size)[:length].astype(np.float32, copy=False), 1.0)


def with_power(samples: Samples, wanted: float) -> Samples:
    """`samples` scaled to a mean square of `wanted`. Silence stays silence."""
    present = power(samples)
    return samples * np.float32(np.sqrt(wanted / present)) if present > 1e-30 else samples


def add_noise(samples: Samples, noise: Samples, ratio: Decibels) -> Samples:
    """Mix in `noise`, looped or cut to fit, `ratio` below the power of all of `samples`."""
    fitted = noise if len(noise) == len(samples) else np.resize(noise, len(samples))
    return samples + with_power(fitted, power(samples) / 10 ** (ratio / 10))
