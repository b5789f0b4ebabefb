"""How inputs are read. Light to import."""

from dataclasses import dataclass
from pathlib import Path

from vhtools.errors import UsageError
from vhtools.formats.units import FRAME_STEP, Seconds


@dataclass(frozen=True)
class InputOptions:
    text: str | None = None
    """This and the next three apply to the rows that have none of their own."""
    channel: int | None = None
    language: str | None = None
    alignment: Path | None = None
    tier: str | None = None
    """Turn each labelled interval of this tier into a row."""
    shard: tuple[int, int] | None = None
    """(K, N): take every Nth input, starting with the Kth."""
    keep: tuple[str, ...] | None = None
    """The pass-through columns to keep; None keeps all."""
    labels: tuple[str, ...] | None = None
    """The phones of a bare array's columns."""
    frame_step: Seconds = FRAME_STEP
    """The time between a bare array's rows."""
    records_only: bool = False
    """Accept rows that name no audio."""
    graphs: bool = False
    """Read the graphs that rows hold or name. Otherwise such rows stand for their audio."""
    listing: bool = False
    """Only list the rows, without reading the posteriograms and graphs that they hold or name."""
    skip_folder: Path | None = None
    """A subfolder that searches leave out, because results are being written to it."""

    def __post_init__(self) -> None:
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("--shard K/N needs K from 1 to N")
        if self.channel is not None and self.channel < 1:
            raise UsageError("--channel counts from 1")
        if not 0 < self.frame_step <= 1:
            raise UsageError("--frame-step is in seconds, above 0 and at most 1")
