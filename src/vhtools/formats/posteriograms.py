"""Phone probabilities over time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.formats.units import FRAME_STEP, Seconds, check_span


@dataclass(frozen=True, eq=False)
class Posteriogram:
    """The probability of each phone in each frame of a recording, or of a span of one."""

    probabilities: NDArray[np.float32]
    """(frames, phones); each row sums to 1."""
    labels: tuple[str, ...]
    step: Seconds = FRAME_STEP
    start: Seconds = 0.0
    """Time of frame 0 in the whole recording."""
    duration: Seconds = 0.0
    """Length of the audio that the frames cover."""
    model: str = ""
    """Identity of the phone model; empty when unknown."""
    tracks: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """Other values per frame, each (frames,), rounded to the half precision that files keep."""
    language: str | None = None
    """The language that the phone model detected."""

    def __post_init__(self) -> None:
        # Rounding here gives the same results whether or not a posteriogram went through a pipe.
        limit = np.finfo(np.float16).max
        rounded = {
            name: np.clip(track, -limit, limit).astype(np.float16).astype(np.float32)
            for name, track in self.tracks.items()
        }
        object.__setattr__(self, "tracks", rounded)

    @property
    def origin(self) -> str:
        """`model`. Bare arrays name none, so only their labels and frame step tell them apart."""
        return self.model or f"a bare array of {' '.join(self.labels)} every {self.step:g} s"

    def cut(self, start: Seconds | None, end: Seconds | None) -> Posteriogram:
        """The frames between two times of the whole recording; None leaves that end as it is."""
        start = self.start if start is None else start
        if start < self.start - self.step:
            raise InputError(f"the span starts at {start:g} s, before its posteriogram")
        check_span(start, end, self.start + self.duration)
        until = self.duration if end is None else min(end - self.start, self.duration)
        first = max(round((start - self.start) / self.step), 0)
        frames = slice(first, round(until / self.step) if until < self.duration else None)
        if frames == slice(0, None):
            return self
        return replace(
            self,
            probabilities=self.probabilities[frames],
            start=round(self.start + first * self.step, 6),
            duration=round(max(until - first * self.step, 0), 6),
            tracks={name: track[frames] for name, track in self.tracks.items()},
        )
