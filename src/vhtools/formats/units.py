"""Units of time and level, and the labelled interval."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vhtools.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Seconds = float
type Decibels = float
# A string, so that option classes can use these units without importing numpy.
type Samples = NDArray[np.float32]

SAMPLE_RATE = 16000
FRAME_STEP: Seconds = 0.01


def to_samples(seconds: Seconds, rate: int = SAMPLE_RATE) -> int:
    """Round to the nearest sample, halves upwards, whatever the float's representation error."""
    return math.floor(round(seconds * rate, 6) + 0.5)


FRAME_SAMPLES = to_samples(FRAME_STEP)
SPAN_OVERRUN: Seconds = 0.5


def check_span(start: Seconds, end: Seconds | None, available: Seconds) -> None:
    """Refuse a span that lies past the end of its recording by more than a rounding."""
    if start >= available:
        raise InputError(f"the span starts at {start:g} s, but the audio ends at {available:g} s")
    if end is not None and end > available + SPAN_OVERRUN:
        raise InputError(f"the span ends at {end:g} s, but the audio ends at {available:g} s")


@dataclass(frozen=True)
class Interval:
    """A labelled stretch of a recording."""

    label: str
    start: Seconds
    end: Seconds

    @property
    def duration(self) -> Seconds:
        return self.end - self.start
