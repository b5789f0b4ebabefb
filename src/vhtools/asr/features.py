"""Whisper's log-mel spectrogram, and a way to stop paying for its 30 s of padding."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vhtools.acoustic.mel_scale import WINDOW_SAMPLES, mel_filters
from vhtools.formats.units import FRAME_SAMPLES, FRAME_STEP, Samples, Seconds

# (bands, frames), with a frame every 10 ms.
type Mel = NDArray[np.float32]

WINDOW: Seconds = 30.0
POSITION_STEP: Seconds = 2 * FRAME_STEP
POSITIONS = round(WINDOW / POSITION_STEP)
STRIDE = 16
"""One in so many positions of the padding is computed. With 1, Whisper is the stock model."""
ABSENT = -1e4
"""The attention bias of a position that only fills up a batch."""

_DYNAMIC_RANGE = 2.0  # 80 dB, in the units of the log-mel
_DIGITAL_SILENCE = -1.5
_MARGIN = 20  # positions of padding that are all kept


class Batch(NamedTuple):
    mel: NDArray[np.float32]
    """(clips, bands, frames)"""
    sources: NDArray[np.int64]
    """(clips, positions): which output of the convolutions each position starts from."""
    places: NDArray[np.int64]
    """(clips, positions): where each lies among the 1500."""
    bias: NDArray[np.float32]
    """(clips, positions): the logarithm of how many positions each stands for."""


def log_mel(samples: Samples, bands: int) -> Mel:
    """The frames of up to 30 s of audio, as they are when silence follows it."""
    frames = min(-(-len(samples) // FRAME_SAMPLES) + 2, 2 * POSITIONS)
    padded = np.pad(np.pad(samples, (0, 2 * WINDOW_SAMPLES)), (WINDOW_SAMPLES // 2, 0), "reflect")
    pieces = sliding_window_view(padded, WINDOW_SAMPLES)[::FRAME_SAMPLES][:frames]
    spectrum = np.fft.rfft(pieces * np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32))
    # In double precision: single would round differently with each number of BLAS threads, and the
    # 8-bit network would make much of it.
    power = mel_filters(bands) @ (spectrum.real**2 + spectrum.imag**2).T.astype(np.float64)
    mel = np.asarray(np.log10(np.maximum(power, 1e-10)) / 4 + 1, np.float32)
    return np.maximum(mel, silence(mel))


def silence(mel: Mel) -> float:
    """The value that silence has in this clip's log-mel. It is not 0."""
    return max(float(mel.max()) - _DYNAMIC_RANGE, _DIGITAL_SILENCE)


@functools.cache
def layout(frames: int, stride: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The positions to compute for a clip, and how many of the 1500 each stands for.

    Whisper loops if its padding is cut off, because attention has learnt to rest there. But one
    stretch of padding is much like the next, so a sample of its positions does the work of all,
    if attention counts each as many times as there are positions that it replaces.
    """
    kept = min((frames + 1) // 2 + _MARGIN, POSITIONS)
    edges = np.unique(np.r_[:kept, kept:POSITIONS:stride, POSITIONS])
    return (edges[:-1] + edges[1:]) // 2, np.diff(edges).astype(np.float64)


def make_batch(mels: Sequence[Mel], stride: int = STRIDE) -> Batch:
    layouts = [layout(mel.shape[1], stride) for mel in mels]
    # The convolutions reach a position to each side, so the last but one sees only padding.
    length = min(max(mel.shape[1] for mel in mels) // 2 + 5, POSITIONS)
    length = POSITIONS if stride == 1 else length
    shape = (len(mels), max(len(places) for places, _ in layouts))
    padded = np.empty((len(mels), len(mels[0]), 2 * length), np.float32)
    places, bias = np.zeros(shape, np.int64), np.full(shape, ABSENT, np.float32)
    for row, (mel, (own, counts)) in enumerate(zip(mels, layouts, strict=True)):
        padded[row] = silence(mel)
        padded[row, :, : mel.shape[1]] = mel
        places[row, : len(own)], bias[row, : len(own)] = own, np.log(counts)
    sources = places if length == POSITIONS else np.minimum(places, length - 2)
    return Batch(padded, sources, places, bias)
