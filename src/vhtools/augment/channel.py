"""What rooms, microphones and telephone lines do to a sound. None of them delays it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, signal

from vhtools.augment.noise import with_power
from vhtools.formats.units import SAMPLE_RATE, Decibels, Samples, Seconds, to_samples

_FILTER_SPAN: Seconds = 0.016
_STOPPED: Decibels = -90.0


def gain(samples: Samples, level: Decibels) -> Samples:
    return samples * np.float32(10 ** (level / 20))


def equalise(samples: Samples, hertz: ArrayLike, levels: ArrayLike) -> Samples:
    """Filter with the response that joins `levels` (dB) at the frequencies `hertz`."""
    size = 2 * to_samples(_FILTER_SPAN / 2)
    response = 10 ** (np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, levels) / 20)  # type: ignore[arg-type]
    taps = fft.fftshift(fft.irfft(response)) * signal.get_window("blackman", size)
    filtered: Samples = signal.oaconvolve(samples, taps.astype(np.float32))
    return filtered[size // 2 : size // 2 + len(samples)]


def band_pass(samples: Samples, low: float, high: float) -> Samples:
    """Keep `low` to `high` Hz."""
    return equalise(samples, [low / 4, low, high, high * 1.15], [_STOPPED, 0, 0, _STOPPED])


def reverberate(
    samples: Samples, decay: Seconds, directness: Decibels, rng: np.random.Generator
) -> Samples:
    """Add echoes that fall by 60 dB in `decay`, in all `directness` below the direct sound."""
    length = to_samples(decay)
    envelope = np.logspace(0, -3, length, dtype=np.float32)
    echoes = signal.lfilter([1], [1, -0.5], rng.standard_normal(length)).astype(np.float32)
    impulse = with_power(echoes * envelope, 10 ** (-directness / 10) / length)
    impulse[0] = 1.0
    reverberant: Samples = signal.fftconvolve(samples, impulse)
    return reverberant[: len(samples)]


def clip(samples: Samples, overload: Decibels) -> Samples:
    """Cut off the peaks, as a recorder does whose level is `overload` too high."""
    ceiling = gain(np.abs(samples).max(initial=0), -overload)
    return np.clip(samples, -ceiling, ceiling)


def quantise(samples: Samples, bits: int) -> Samples:
    """Round to a word length of `bits`, with the peak at full scale."""
    step = max(np.abs(samples).max(initial=0), np.float32(1e-9)) / 2 ** (bits - 1)
    rounded: Samples = np.round(samples / step) * step
    return rounded
