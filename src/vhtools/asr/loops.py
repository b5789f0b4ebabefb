"""Telling a decoding loop from a real repetition.

When a speaker says a thing again, the decoder's attention moves on to where it is said again. In a
loop it has nowhere to go.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vhtools.asr.features import POSITION_STEP
from vhtools.formats.units import Seconds

_LONGEST_UNIT = 40  # tokens
_SHORT_UNIT = 3
_FREE_COPIES = (3, 2)  # of a short and of a long unit, written without question
_LEAST_ADVANCE: Seconds = 0.03  # for each token of a unit; nobody speaks as fast
_REREAD = 3  # tokens
_SAME_PLACE: Seconds = 0.25
_LEAST_SWEEP: Seconds = 0.1  # attention that moves less over those tokens tells nothing
_TOKENS_PER_SECOND = 25  # scripts that Whisper spells byte by byte come near it
_SPARE_TOKENS = 12
_RESTING_POSITIONS = 3  # at each end of the audio, where an unsure head parks its attention
_SMOOTHING = np.hanning(9)


def peak_time(look: NDArray[np.float32]) -> Seconds:
    """Where most of the heads' attention, (heads, positions), lies."""
    inner = look[:, _RESTING_POSITIONS:-_RESTING_POSITIONS]
    if inner.shape[1] < len(_SMOOTHING):
        return 0.0
    shares = (inner / (inner.sum(axis=1, keepdims=True) + 1e-9)).sum(axis=0)
    peak = np.convolve(shares, _SMOOTHING, "same").argmax()
    return float(peak + _RESTING_POSITIONS) * POSITION_STEP


def most_tokens(duration: Seconds) -> int:
    return _SPARE_TOKENS + round(duration * _TOKENS_PER_SECOND)


def looping_tokens(tokens: Sequence[int], times: Sequence[Seconds]) -> set[int]:
    """The next tokens that would go on with a repetition that the audio does not hold.

    `times` says where attention lay for each token, and lastly where it lies for the next one.
    """
    found = set()
    for size in range(1, min(_LONGEST_UNIT, len(tokens) // 2) + 1):
        span = size * _FREE_COPIES[size > _SHORT_UNIT]
        if tokens[-1] != tokens[-1 - size] or span > len(tokens):
            continue
        if tokens[-span:-size] == tokens[-span + size :]:
            # Each of the last two copies is compared with the one before. One may be misplaced.
            advances = [
                max(times[at] - times[at - size], (times[at] - times[at - 2 * size]) / 2)
                for at in (-1, -2)
                if 2 * size - at <= len(times)
            ]
            if max(advances) < _LEAST_ADVANCE * size:
                found.add(tokens[-size])
    return found


def is_rereading(tokens: Sequence[int], times: Sequence[Seconds]) -> bool:
    """Whether the last tokens were written before, from the same stretch of the audio.

    That is how Whisper comes to give a sentence twice, which is too few copies for a loop.
    """
    last = len(tokens) - _REREAD
    if last < _REREAD or np.ptp(times[last : len(tokens)]) < _LEAST_SWEEP:
        return False
    for first in range(last - _REREAD + 1):
        if tokens[first : first + _REREAD] == tokens[last:]:
            moved = max(abs(times[last + at] - times[first + at]) for at in range(_REREAD))
            if moved < min(_LEAST_ADVANCE * (last - first), _SAME_PLACE):
                return True
    return False
