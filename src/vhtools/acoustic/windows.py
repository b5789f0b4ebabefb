"""Cutting a recording into overlapping windows, and joining their results without a seam."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.language import detect_language
from vhtools.acoustic.spec import ModelSpec
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import FRAME_SAMPLES, Samples, Seconds

WINDOW_FRAMES = 1400  # attention's cost grows with the square of this
OVERLAP_FRAMES = 200
# Half a second at a window's cut edge is discarded, and the second between is cross-faded.
_FADE_IN = np.clip(np.linspace(-0.5, 1.5, OVERLAP_FRAMES, dtype=np.float32), 0, 1)[:, None]
_SHORTEST_FRAMES = 10
TRACKS = (
    "log_normaliser",
    "phone_density",
    "syllable_density",
    "boundary",
    "word_initial",
    "word_final",
)


class Scores(NamedTuple):
    """A network's results for a stretch of audio."""

    probabilities: NDArray[np.float32]  # (frames, phones)
    tracks: NDArray[np.float32]  # (frames, tracks): the first of `TRACKS`, or all of them
    languages: NDArray[np.float32]  # probabilities, summed over the frames of speech


def windows(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """At least one window. All but the last are `WINDOW_FRAMES` long."""
    size, hop = WINDOW_FRAMES * FRAME_SAMPLES, (WINDOW_FRAMES - OVERLAP_FRAMES) * FRAME_SAMPLES
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > size:
            yield held[:size]
            held = held[hop:]
    yield held


def network_input(window: Samples) -> Samples:
    """`window` padded to an even number of frames."""
    pairs = max(-(-len(window) // (2 * FRAME_SAMPLES)), _SHORTEST_FRAMES // 2)
    return np.pad(window, (0, 2 * pairs * FRAME_SAMPLES - len(window)))


def join(parts: Iterable[Scores], frames: int) -> Scores:
    """The first `frames` frames of a recording, from the scores of its windows."""
    probabilities, tracks, languages = zip(*parts, strict=True)
    return Scores(_fade(probabilities)[:frames], _fade(tracks)[:frames], np.sum(languages, axis=0))


def to_posteriogram(
    scores: Scores, spec: ModelSpec, start: Seconds, duration: Seconds
) -> Posteriogram:
    return Posteriogram(
        scores.probabilities,
        spec.labels,
        start=start,
        duration=duration,
        model=spec.identity,
        tracks=dict(zip(TRACKS, scores.tracks.T, strict=False)),
        language=detect_language(scores.languages, spec.languages),
    )


def _fade(parts: tuple[NDArray[np.float32], ...]) -> NDArray[np.float32]:
    for earlier, later in itertools.pairwise(parts):
        shared = earlier[-OVERLAP_FRAMES:]
        shared += _FADE_IN * (later[:OVERLAP_FRAMES] - shared)
    return np.concatenate([parts[0], *(part[OVERLAP_FRAMES:] for part in parts[1:])])
