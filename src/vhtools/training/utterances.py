"""Training speech in memory, and its phone labels."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vhtools.align.forced import Path
from vhtools.formats.units import FRAME_SAMPLES, Samples
from vhtools.phonetics.inventory import PHONE_NUMBERS, SILENCE, SILENCE_NUMBER, VOWELS
from vhtools.phonetics.variants import Variants
from vhtools.phonetics.words import Word

FULL_SCALE = 32767

# One row per phone or silence, in order.
SEGMENT = np.dtype(
    [
        ("frames", np.int32),
        ("phone", np.int16),
        ("word", np.int32),  # -1 in silence
        ("truth", np.float32),  # the probability that `phone` was said; NaN when unknown
        ("phone_mass", np.float32),  # how many dictionary phones it stands for; NaN when unknown
        ("syllable_mass", np.float32),
        ("word_initial", np.float32),  # 1 for a word's first phone; NaN when unknown
        ("word_final", np.float32),
    ]
)
Segments = NDArray[np.void]

# Ratings from 0 to 2 at and below which a phone counts as wrong, and as right.
_RATED_WRONG, _RATED_RIGHT = 0.6, 1.8


@dataclass
class Utterance:
    """A clip of a whole number of frames. Without `variants`, its segments are the user's own."""

    id: str
    speaker: str
    language: str
    pcm: NDArray[np.int16]
    words: list[Word]
    variants: Variants | None = None
    ratings: list[list[float]] | None = None
    segments: Segments | None = None

    @property
    def samples(self) -> Samples:
        return self.pcm * np.float32(1 / FULL_SCALE)

    @property
    def frames(self) -> int:
        return len(self.pcm) // FRAME_SAMPLES


def edges_of(segments: Segments) -> NDArray[np.int64]:
    """The frame at which each segment starts, and the one after the last."""
    return np.concatenate([[0], np.cumsum(segments["frames"])])


def segments_along(path: Path, utterance: Utterance) -> Segments:
    """Labels from an alignment. A word's dictionary counts are shared among the phones said."""
    phones = Counter(node.word for node in path.nodes)
    vowels = Counter(node.word for node in path.nodes if node.phone in VOWELS)
    rows = []
    for node, frames in zip(path.nodes, np.diff(path.edges), strict=True):
        truth, phone_mass, syllable_mass = 1.0, 0.0, 0.0
        if node.phone != SILENCE:
            pronunciations = utterance.words[node.word].pronunciations
            counted = pronunciations[0]
            phone_mass = len(counted.phones) / phones[node.word]
            if not vowels[node.word]:
                syllable_mass = counted.syllables / phones[node.word]
            elif node.phone in VOWELS:
                syllable_mass = counted.syllables / vowels[node.word]
            if node.position in pronunciations[node.pronunciation].approximate:
                truth = np.nan
            elif utterance.ratings:
                rating = utterance.ratings[node.word][node.position]
                truth = float(np.interp(rating, (_RATED_WRONG, _RATED_RIGHT), (0, 1)))
        phone = PHONE_NUMBERS[node.phone]
        rows.append((frames, phone, node.word, truth, phone_mass, syllable_mass, 0, 0))
    segments = np.array(rows, SEGMENT)
    words = segments["word"]
    segments["word_initial"] = (np.diff(words, prepend=-1) != 0) & (words >= 0)
    segments["word_final"] = (np.diff(words, append=-1) != 0) & (words >= 0)
    return segments


def silent_row(frames: int) -> tuple[float, ...]:
    return (frames, SILENCE_NUMBER, -1, 1, 0, 0, 0, 0)
