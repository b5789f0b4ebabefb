"""Settings of `vh gop`, light enough to import for its help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vhtools.align.options import AlignOptions
from vhtools.errors import UsageError

Level = Literal["utterance", "word", "phone"]

_NORMALISABLE = ("entropy", "margin", "max-logit", "logit-margin")
METHODS = (
    *("gmm", "nn", "dnn"),
    *(f"{form}{name}" for form in ("", "prior-", "scaled-") for name in _NORMALISABLE),
)
ALL = "all"


@dataclass(frozen=True)
class GopOptions(AlignOptions):
    """`method` is one of `METHODS`, or `all`. `model` is from `vh train gop` or `decision`."""

    method: str = "gmm"
    level: Level = "utterance"
    model: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method not in (*METHODS, ALL):
            raise UsageError(f"--method must be {ALL} or one of {', '.join(METHODS)}")


def method_field(method: str) -> str:
    """The column that `--method all` gives a method."""
    return f"gop_{method.replace('-', '_')}"
