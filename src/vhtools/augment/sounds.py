"""Synthetic sounds that are not speech: music, machines, knocks and breaths."""

from collections.abc import Callable

import numpy as np

from vhtools.augment.channel import band_pass, equalise, gain, reverberate
from vhtools.augment.noise import coloured_noise, with_power
from vhtools.formats.units import SAMPLE_RATE, Samples, Seconds, to_samples

Generator = np.random.Generator
_TABLE = 1024  # samples in one period of a timbre
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10), tuple(range(12)))


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(low * (high / low) ** rng.random())


def random_colour(samples: Samples, spread: float, rng: Generator) -> Samples:
    """A smooth random frequency response, whose levels vary by about `spread` dB."""
    hertz = np.geomspace(80, SAMPLE_RATE / 2, rng.integers(3, 12))
    return equalise(samples, hertz, rng.normal(0, spread, len(hertz)))


def steady_noise(length: int, rng: Generator) -> Samples:
    noise = coloured_noise(length, float(rng.choice([0, 1, 1, rng.uniform(-0.5, 2.5)])), rng)
    return random_colour(noise, 8, rng) if rng.random() < 0.5 else noise


def gusts(length: int, rng: Generator) -> Samples:
    """Noise that swells and fades, like traffic, wind or rustling."""
    knots = 2 + int(length / SAMPLE_RATE * log_uniform(0.5, 12, rng))
    levels = np.interp(np.linspace(0, knots - 1, length), range(knots), rng.normal(0, 0.9, knots))
    return steady_noise(length, rng) * np.exp(levels, dtype=np.float32)


def machine(length: int, rng: Generator) -> Samples:
    """A hum, a beeper or a siren."""
    times = np.arange(length) / SAMPLE_RATE
    pitch = rng.choice([50, 60, log_uniform(70, 3000, rng), log_uniform(70, 1000, rng)])
    glide = rng.choice([0, 0, rng.random()]) * np.sin(log_uniform(0.3, 20, rng) * times)
    tone = _oscillate(pitch * 2**glide, _timbre(rng))
    if rng.random() < 0.4:
        tone *= times * log_uniform(0.5, 8, rng) % 1 < rng.uniform(0.2, 0.8)
    return tone


def knocks(length: int, rng: Generator) -> Samples:
    """Clicks, bumps and breaths at random times."""
    sound = np.zeros(length, np.float32)
    for _ in range(1 + rng.poisson(length / SAMPLE_RATE * log_uniform(0.3, 4, rng))):
        if rng.random() < 0.3:
            size = to_samples(rng.uniform(0.2, 0.7))
            event = band_pass(steady_noise(size, rng), 400, 5000)
            event *= np.hanning(size)
        else:
            event = _hit(log_uniform(0.005, 0.4, rng), rng)
        _lay(sound, gain(with_power(event, 1), rng.uniform(-20, 0)), int(rng.integers(length)))
    return sound


def music(length: int, rng: Generator) -> Samples:
    """A few instruments in one key and tempo, often with drums and a hall."""
    beat, key = rng.uniform(0.3, 1.0), log_uniform(50, 100, rng)
    scale = _SCALES[rng.integers(len(_SCALES))]
    pitches = key * 2 ** (np.add.outer(12 * np.arange(5), scale).ravel() / 12)
    mix = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 5)):
        mix += with_power(_instrument(length, beat, pitches, rng), rng.uniform(0.1, 1))
    for _ in range(rng.choice([0, 0, 2, 3])):
        drum = with_power(_hit(rng.uniform(0.05, 0.4), rng), rng.uniform(0.1, 2))
        pattern = rng.random(8) < rng.uniform(0.2, 0.9)
        for step, start in enumerate(range(0, length, to_samples(beat / 2))):
            _lay(mix, drum * pattern[step % 8], start)
    if rng.random() < 0.6:
        mix = reverberate(mix, rng.uniform(0.3, 2), rng.uniform(-5, 10), rng)
    return mix


SOUNDS: tuple[Callable[[int, Generator], Samples], ...] = (
    steady_noise, gusts, machine, knocks, music,
)  # fmt: skip


def _instrument(length: int, beat: Seconds, pitches: np.ndarray, rng: Generator) -> Samples:
    bright, dull = _timbre(rng), _timbre(rng)
    attack, decay = log_uniform(0.002, 0.15, rng), log_uniform(0.1, 5, rng)
    vibrato, slide = rng.choice([0, 0.02]) * rng.random(), rng.choice([0, 0, 0.08])
    unit, legato = beat * rng.choice([0.25, 0.5, 0.5, 1, 2]), rng.uniform(0.6, 2.0)
    chord = ((0,), (0,), (0, 2), (0, 2, 4))[rng.integers(4)]
    track, start, degree = np.zeros(length, np.float32), 0, rng.integers(len(pitches))
    while start < length:
        span = unit * rng.choice([1, 1, 1, 2, 3])
        degree = np.clip(degree + rng.integers(-3, 4), 0, len(pitches) - 5)
        times = np.arange(to_samples(min(span * legato, 3)), dtype=np.float32) / SAMPLE_RATE
        bend = 1 + vibrato * np.sin(35 * times) - slide * rng.normal() * np.exp(-15 * times)
        fading = np.exp(-times / decay)
        envelope = np.minimum(np.minimum(times / attack, (times[-1] - times) / 0.02), 1) * fading
        for step in chord if rng.random() < 0.9 else ():
            hertz = pitches[degree + step] * bend
            note = _oscillate(hertz, bright) * fading**2 + _oscillate(hertz, dull)
            _lay(track, note * envelope, start)
        start += to_samples(span)
    return random_colour(track, 7, rng)


def _timbre(rng: Generator) -> np.ndarray:
    """The amplitudes of 40 harmonics."""
    return np.arange(1, 41) ** -rng.uniform(0.3, 3.5) * rng.lognormal(0, 0.7, 40)


def _oscillate(hertz: np.ndarray, harmonics: np.ndarray) -> Samples:
    audible = harmonics[: max(1, int(SAMPLE_RATE / 2 / hertz.max()))]
    table = np.fft.irfft(np.append(0, audible) * 1j, _TABLE).astype(np.float32)
    phases = np.cumsum(hertz, dtype=np.float64) * (_TABLE / SAMPLE_RATE)
    return table[phases.astype(np.int64) % _TABLE]


def _hit(span: Seconds, rng: Generator) -> Samples:
    size = to_samples(span)
    ring = _oscillate(log_uniform(50, 3000, rng) * np.linspace(1.2, 1, size), np.ones(1))
    body = with_power(steady_noise(size, rng), 1) + with_power(ring, log_uniform(0.01, 30, rng))
    return body * np.logspace(0, -2.5, size, dtype=np.float32)


def _lay(track: Samples, sound: np.ndarray, start: int) -> None:
    track[start : start + len(sound)] += sound[: len(track) - start]
