"""Where a recording has sound that changes as speech does, and where to cut a long one."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from vhtools.asr.features import Mel, silence
from vhtools.formats.units import FRAME_SAMPLES, Decibels, Samples

LEAST_RISE: Decibels = 6.0
"""Steady noise stays below it."""

_DECIBELS = 40.0  # in a unit of the log-mel
_BAND_GROUPS = 8
_SMOOTHING = 9  # frames
_PAUSE_FRAMES = 30


def rises(mel: Mel) -> NDArray[np.float32]:
    """For each frame, the most that a part of the spectrum exceeds its own background, in dB."""
    # The frames at each edge overlap the silence beyond it, which makes any sound a change.
    if not (inner := mel[:, 2:-4]).size:
        return np.zeros(mel.shape[1], np.float32)
    groups = np.stack([each.mean(axis=0) for each in np.array_split(inner, _BAND_GROUPS)])
    padded = np.pad(groups, ((0, 0), (_SMOOTHING // 2,) * 2), "symmetric")
    smooth = np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING, axis=1).mean(axis=2)
    rise = _DECIBELS * (smooth - np.quantile(smooth, 0.1, axis=1, keepdims=True)).max(axis=0)
    return np.pad(rise.astype(np.float32), (2, 4), "edge")


def is_active(mel: Mel) -> bool:
    """Whether the sound changes as speech does. Digital silence is no background to rise from."""
    is_muted = mel.max(axis=0) <= silence(mel)
    near_muted = np.convolve(np.pad(is_muted, 3), np.ones(7), "valid") > 0
    return bool(rises(mel[:, ~near_muted]).max(initial=0) > LEAST_RISE)


def cut_at_pauses(blocks: Iterable[Samples], longest: int) -> Iterator[Samples]:
    """Pieces of at most `longest` samples, each ending at the best pause of its last third."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > longest:
            frames = longest // FRAME_SAMPLES
            first = 2 * frames // 3
            power = held[: frames * FRAME_SAMPLES].reshape(frames, -1)[first:].var(axis=1)
            sums = np.convolve(np.sqrt(power), np.ones(_PAUSE_FRAMES), "valid")
            latest = len(sums) - 1 - int(sums[::-1].argmin())
            cut = (first + latest + _PAUSE_FRAMES // 2) * FRAME_SAMPLES
            yield held[:cut]
            held = held[cut:]
    if len(held):
        yield held
