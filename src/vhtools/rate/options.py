"""Settings of `vh rate`, light enough to import for its help."""

from dataclasses import dataclass
from pathlib import Path

from vhtools.errors import UsageError
from vhtools.formats.units import FRAME_STEP, Seconds

_LONGEST: Seconds = 1e6


@dataclass(frozen=True)
class RateOptions:
    """Windows follow each other without overlap unless `hop` is given."""

    window: Seconds | None = None
    hop: Seconds | None = None
    min_pause: Seconds = 0.25
    model: Path | None = None

    def __post_init__(self) -> None:
        if self.hop is not None and self.window is None:
            raise UsageError("--hop needs --window")
        for name in ("window", "hop", "min_pause"):
            value = getattr(self, name)
            if value is not None and not FRAME_STEP <= value <= _LONGEST:
                raise UsageError(f"--{name.replace('_', '-')} is in seconds, at least {FRAME_STEP}")
