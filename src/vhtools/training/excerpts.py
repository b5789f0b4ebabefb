"""Labelled audio excerpts, and the edits that keep their labels true."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vhtools.augment.sounds import log_uniform
from vhtools.augment.timing import change_speed, warp
from vhtools.formats.units import FRAME_SAMPLES, Samples, to_samples
from vhtools.phonetics.inventory import SILENCE_NUMBER
from vhtools.phonetics.likeness import IS_VOWEL
from vhtools.training.utterances import (
    FULL_SCALE,
    SEGMENT,
    Segments,
    Utterance,
    edges_of,
    silent_row,
)

NO_LANGUAGE = -1
_FADE = np.linspace(0, 1, 32, dtype=np.float32)
_SILENT_SEGMENTS = np.array([silent_row(0)], SEGMENT)


class Excerpt(NamedTuple):
    samples: Samples
    segments: Segments
    lengths: NDArray[np.float64]  # of the segments, in samples
    language: int = NO_LANGUAGE


def compute_offsets(lengths: NDArray[np.floating]) -> NDArray[np.float64]:
    """The start of each segment, and the end of the last."""
    return np.concatenate([[0.0], np.cumsum(lengths, dtype=np.float64)])


def label_as_silence(samples: Samples) -> Excerpt:
    return Excerpt(samples, _SILENT_SEGMENTS, np.array([float(len(samples))]))


def make_silence(sample_count: int) -> Excerpt:
    return label_as_silence(np.zeros(max(sample_count, 0), np.float32))


def extract_segments(utterance: Utterance, first: int, end: int) -> Excerpt:
    """A copy of the segments `first:end`, faded in and out."""
    assert utterance.segments is not None
    edges = edges_of(utterance.segments)[first : end + 1] * FRAME_SAMPLES
    samples = utterance.pcm[edges[0] : edges[-1]] * np.float32(1 / FULL_SCALE)
    return Excerpt(_fade_edges(samples), utterance.segments[first:end].copy(), np.diff(edges) * 1.0)


def extract_random_span(
    utterance: Utterance, sample_count: float, rng: np.random.Generator
) -> Excerpt:
    """Whole segments that cover `sample_count` samples, or the whole utterance."""
    assert utterance.segments is not None
    edges = edges_of(utterance.segments) * FRAME_SAMPLES
    start = np.clip(rng.uniform(-0.3, 1.3), 0, 1) * max(edges[-1] - sample_count, 0)
    first = int(np.searchsorted(edges[:-1], start, "right")) - 1
    end = min(int(np.searchsorted(edges, edges[first] + sample_count)), len(edges) - 1)
    return extract_segments(utterance, first, end)


def split_excerpt(excerpt: Excerpt, indices: NDArray[np.int64]) -> list[Excerpt]:
    """Split before the segments at `indices`, with fades against clicks."""
    parts = np.split(excerpt.samples, compute_offsets(excerpt.lengths)[indices].astype(int))
    segments, lengths = np.split(excerpt.segments, indices), np.split(excerpt.lengths, indices)
    return list(map(Excerpt, map(_fade_edges, parts), segments, lengths, strict=True))


def concatenate_excerpts(excerpts: Sequence[Excerpt]) -> Excerpt:
    samples, segments, lengths, _ = zip(*excerpts, strict=True)
    return Excerpt(np.concatenate(samples), np.concatenate(segments), np.concatenate(lengths))


def shuffle_phones(excerpt: Excerpt, rng: np.random.Generator) -> Excerpt:
    """Nonsense from runs of a few phones, so that the network cannot guess phones from words."""
    parts = split_excerpt(excerpt, 1 + np.flatnonzero(rng.random(len(excerpt.lengths) - 1) < 0.3))
    order = np.argsort(np.arange(len(parts)) + rng.normal(0, 2, len(parts)))
    nonsense = concatenate_excerpts([parts[index] for index in order])
    nonsense.segments["word_initial"] = nonsense.segments["word_final"] = np.nan
    return nonsense


def delete_consonant(excerpt: Excerpt, rng: np.random.Generator) -> Excerpt:
    """Remove one consonant, so that the network does not restore it from the rest of the word."""
    phones = excerpt.segments["phone"]
    consonants = np.flatnonzero(~IS_VOWEL[phones] & (phones != SILENCE_NUMBER))
    if not len(consonants) or not IS_VOWEL[phones].any():
        return excerpt
    parts = split_excerpt(excerpt, np.array([0, 1]) + rng.choice(consonants))
    shortened = concatenate_excerpts(parts[::2])
    shortened.segments["word_initial"] = shortened.segments["word_final"] = np.nan
    return shortened


def insert_pauses(excerpt: Excerpt, rng: np.random.Generator) -> Excerpt:
    """Halting speech: silence between some words, and more rarely between syllables."""
    is_vowel, words = IS_VOWEL[excerpt.segments["phone"]], excerpt.segments["word"]
    is_syllable_onset = ~is_vowel[1:] & np.append(is_vowel[2:], False) & is_vowel[:-1]
    probabilities = np.where(np.diff(words), 0.4, is_syllable_onset * rng.choice([0, 0.4]))
    parts = []
    for part in split_excerpt(
        excerpt, 1 + np.flatnonzero(rng.random(len(words) - 1) < probabilities)
    ):
        parts += [part, make_silence(to_samples(log_uniform(0.1, 1, rng)))]
    return concatenate_excerpts(parts[:-1])


def draw_uneven_stretches(
    segments: Segments, tempo: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Duration factors for the segments, on top of `1 / tempo`.

    Vowels change more than consonants. Slow speech is more irregular, and prolongs some phones.
    """
    is_vowel = IS_VOWEL[segments["phone"]]
    is_prolonged = rng.random(len(segments)) < np.where(is_vowel, 0.05, 0.015) * (tempo < 1)
    irregularity = rng.uniform(0.15, 0.45) if tempo < 0.8 else 0.15
    stretches = np.where(is_vowel, tempo**-0.3, tempo**0.3)
    stretches *= rng.lognormal(0, irregularity, len(segments))
    return stretches * np.where(is_prolonged, rng.uniform(2, 8, len(segments)), 1)


def change_voice_and_timing(
    excerpt: Excerpt, speed: float, stretches: NDArray[np.float64] | float, rng: np.random.Generator
) -> Excerpt:
    """Scale pitch and formants by `speed`, and each segment's duration by `stretches`.

    Where all `stretches` are 1, the audio is only resampled, so its duration changes too.
    """
    samples, lengths = excerpt.samples, excerpt.lengths / speed
    if speed != 1:
        samples = change_speed(samples, speed)
    if np.any(stretches != 1):
        stretched = excerpt.lengths * stretches
        splice = float(rng.choice([rng.uniform(0.008, 0.025), rng.uniform(0.02, 0.075)]))
        samples = warp(samples, compute_offsets(lengths), compute_offsets(stretched), splice=splice)
        lengths = stretched
    return excerpt._replace(samples=samples, lengths=lengths * len(samples) / lengths.sum())


def _fade_edges(samples: Samples) -> Samples:
    if len(samples) >= len(_FADE):
        samples[: len(_FADE)] *= _FADE
        samples[-len(_FADE) :] *= _FADE[::-1]
    return samples
