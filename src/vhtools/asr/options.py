"""Settings of `vh asr`, light enough to import for its help."""

from dataclasses import dataclass

from vhtools.errors import UsageError
from vhtools.formats.units import Seconds

DEFAULT_MODEL = "openai/whisper-small"
WIDEST_BEAM = 10
CHOICES = WIDEST_BEAM + 4
"""How many tokens a step of the search looks at: it must have some left after ruling others out."""

LONGEST_PAD: Seconds = 5.0


@dataclass(frozen=True)
class AsrOptions:
    model: str = DEFAULT_MODEL
    beam: int = 1
    prompt: str | None = None
    pad: Seconds = 0.0
    """Silence added at each end of the audio."""
    words: bool = False
    """List each segment's words, with their times."""
    full_window: bool = False
    """Compute all of Whisper's 30 s of padding, as the stock model does."""
    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= WIDEST_BEAM:
            raise UsageError(f"--beam is from 1 to {WIDEST_BEAM}")
        if not 0 <= self.pad <= LONGEST_PAD:
            raise UsageError(f"--pad is in seconds, from 0 to {LONGEST_PAD:g}")
