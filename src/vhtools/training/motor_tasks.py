"""Sustained vowels and syllable repetition, which no corpus has, synthesised from real phones."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from vhtools.augment.noise import with_power
from vhtools.augment.sounds import log_uniform
from vhtools.augment.timing import warp
from vhtools.formats.units import SAMPLE_RATE, Samples, to_samples
from vhtools.training.excerpts import (
    Excerpt,
    change_voice_and_timing,
    concatenate_excerpts,
    make_silence,
)

_LPC_ORDER = 18
_PRE_EMPHASIS = (1, -0.97)


def sustain_vowel(vowel: Excerpt, sample_count: int, rng: np.random.Generator) -> Excerpt:
    """One phone and one syllable of `sample_count` samples, from a vowel of one segment."""
    synthesise = _resynthesise_with_lpc if rng.random() < 0.5 else _loop_nucleus
    samples = add_tremor(synthesise(vowel.samples, sample_count, rng), rng)
    ramps = [to_samples(log_uniform(0.015, longest, rng)) for longest in (0.15, 0.4)]
    times = np.arange(sample_count)
    envelope = np.minimum(times / ramps[0], times[::-1] / ramps[1]).clip(max=1)
    envelope *= rng.uniform(0.25, 1.2) ** (times / sample_count)
    segments = vowel.segments.copy()
    for field in ("phone_mass", "syllable_mass", "word_initial", "word_final"):
        segments[field] = 1
    return Excerpt(
        (samples * envelope).astype(np.float32), segments, np.array([1.0 * sample_count])
    )


def repeat_syllables(
    syllables: list[Excerpt], sample_count: int, rng: np.random.Generator
) -> Excerpt:
    """Cycle through consonant-vowel `syllables`, as in pa-ta-ka, for `sample_count` samples."""
    vowel_stretch, irregularity = log_uniform(0.6, 3, rng), rng.uniform(0.05, 0.35)
    pause = rng.choice([0, log_uniform(0.08, 0.4, rng)])
    parts: list[Excerpt] = []
    while sum(len(part.samples) for part in parts) < sample_count:
        for syllable in syllables:
            stretches = np.array([1, vowel_stretch]) * rng.lognormal(0, irregularity, 2)
            part = change_voice_and_timing(syllable, rng.uniform(0.97, 1.03), stretches, rng)
            parts.append(part._replace(samples=with_power(part.samples, rng.uniform(0.4, 1))))
            if pause:
                parts.append(make_silence(to_samples(pause * rng.uniform(0.8, 1.5))))
        if rng.random() < 0.2:
            parts.append(make_silence(to_samples(log_uniform(0.1, 0.8, rng))))
    for syllable in syllables:
        syllable.segments["phone_mass"], syllable.segments["syllable_mass"] = 1, (0, 1)
        syllable.segments["word_initial"] = syllable.segments["word_final"] = np.nan
    return concatenate_excerpts(parts)


def add_tremor(samples: Samples, rng: np.random.Generator) -> Samples:
    """Modulate the level at a few hertz, which must not be counted as syllables."""
    level = _draw_smooth_noise(len(samples), rng.uniform(2, 10), rng) * log_uniform(0.03, 0.45, rng)
    return samples * np.exp(level, dtype=np.float32)


def _draw_smooth_noise(
    sample_count: int, knot_rate: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Linear interpolation between `knot_rate` standard normal values a second."""
    knot_count = 2 + int(sample_count / SAMPLE_RATE * knot_rate)
    positions = np.linspace(0, knot_count - 1, sample_count)
    return np.interp(positions, np.arange(knot_count), rng.standard_normal(knot_count))


def _loop_nucleus(vowel: Samples, sample_count: int, rng: np.random.Generator) -> Samples:
    """Overlap-add along a random walk within the middle of the vowel."""
    targets = np.linspace(
        0, sample_count, 2 + int(sample_count / SAMPLE_RATE * rng.uniform(0.5, 5))
    )
    sources = len(vowel) * rng.uniform(0.35, 0.65, len(targets))
    return warp(vowel, sources, targets, splice=rng.uniform(0.012, 0.03))


def _resynthesise_with_lpc(vowel: Samples, sample_count: int, rng: np.random.Generator) -> Samples:
    """Excite the vowel's all-pole filter with jittered, shimmering pulses and aspiration noise."""
    nucleus = lfilter(_PRE_EMPHASIS, 1, vowel[len(vowel) // 4 : -len(vowel) // 4])
    spectrum = np.abs(np.fft.rfft(nucleus * np.hanning(len(nucleus)), 2 * len(nucleus))) ** 2
    lags = np.arange(_LPC_ORDER + 1)
    # The lag window widens resonances that a high voice's harmonics would make too sharp.
    autocorrelation = np.fft.irfft(spectrum)[lags] * np.exp(-((lags / 60) ** 2))
    autocorrelation[0] = autocorrelation[0] * 1.0001 + 1e-12
    predictor = solve_toeplitz(autocorrelation[:-1], autocorrelation[1:])

    pitch = log_uniform(80, 330, rng) * np.exp(
        _draw_smooth_noise(sample_count, rng.uniform(0.5, 8), rng) * log_uniform(0.004, 0.07, rng)
        + _draw_smooth_noise(sample_count, 150, rng) * log_uniform(0.003, 0.05, rng)
    )
    cycles = np.cumsum(pitch) / SAMPLE_RATE
    pulses = np.diff((cycles % 1 * SAMPLE_RATE / pitch).clip(max=1) + np.floor(cycles), prepend=0)
    pulses *= np.exp(_draw_smooth_noise(sample_count, 150, rng) * log_uniform(0.02, 0.3, rng))
    source = pulses - pulses.mean() + rng.normal(0, log_uniform(0.004, 0.06, rng), sample_count)
    denominator = np.convolve(np.append(1, -predictor), (1, -rng.uniform(0.85, 0.97)))
    return np.asarray(lfilter([1], denominator, source), np.float32)
