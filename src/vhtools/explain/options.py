"""Settings of `vh explain`, light enough to import for its help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vhtools.errors import UsageError
from vhtools.formats.units import Seconds

Method = Literal["slime", "erasure"]
Segments = Literal["time", "words", "phones"]
Measure = Literal["likelihood", "distance"]
Surrogate = Literal["linear", "tree"]
Metric = Literal["wer", "cer", "mer", "wil", "wip"]

MOST_MASKS = 20_000


@dataclass(frozen=True)
class ExplainOptions:
    """Those from `segments` to `listen` are for slime, and the rest for erasure."""

    method: Method = "slime"
    segments: Segments = "time"
    length: Seconds | None = None
    """Of a segment of time; see `segment_length`."""
    masks: int | None = None
    """None is one for each segment, and at least 300."""
    measure: Measure = "likelihood"
    surrogate: Surrogate = "linear"
    word: str | None = None
    radius: Seconds = 1.0
    """With `word`: segments further from it than this are never masked."""
    seed: int = 0
    listen: Path | None = None
    group: int = 1
    metric: Metric = "wer"
    rounds: int = 1
    pool: bool = False

    @property
    def segment_length(self) -> Seconds:
        """A single word outlasts the loss of so little as a phone, so its segments are longer."""
        return (0.25 if self.word else 0.06) if self.length is None else self.length

    def __post_init__(self) -> None:
        if not (0.02 <= self.segment_length <= 30 and self.radius >= 0):
            raise UsageError("--length is from 0.02 to 30 seconds, and --radius is at least 0")
        if self.masks is not None and not 10 <= self.masks <= MOST_MASKS:
            raise UsageError(f"--masks is from 10 to {MOST_MASKS}")
        if min(self.group, self.rounds) < 1:
            raise UsageError("--group and --rounds are at least 1")
        if self.method == "erasure" and (self.word or self.listen):
            raise UsageError("--word and --listen are for --method slime")
        if self.method == "slime" and (self.pool or self.rounds > 1 or self.group > 1):
            raise UsageError("--pool, --rounds and --group are for --method erasure")
