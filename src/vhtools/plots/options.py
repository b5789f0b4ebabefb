"""Settings of `vh plot`, light enough to import for its help."""

from dataclasses import dataclass

from vhtools.errors import InputError, UsageError
from vhtools.formats.units import Seconds


@dataclass(frozen=True)
class PlotOptions:
    """`start` and `end` are times of the whole recording. `width` is in inches."""

    start: Seconds | None = None
    end: Seconds | None = None
    title: str | None = None
    width: float = 10
    dpi: int = 200

    def __post_init__(self) -> None:
        if self.end is not None and not self.end > (self.start or 0):
            raise UsageError("--end must be after --start")
        if not (3 <= self.width <= 40 and 30 <= self.dpi <= 600):
            raise UsageError("--width is from 3 to 40 inches, and --dpi from 30 to 600")

    def within(self, start: Seconds, end: Seconds) -> tuple[Seconds, Seconds]:
        """The part of a recording to draw."""
        low, high = max(start, self.start or 0), min(end, self.end or end)
        if low >= high:
            raise InputError(f"--start and --end leave nothing of {start:g} to {end:g} s")
        return low, high
