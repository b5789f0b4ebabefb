"""Settings of `vh align`, light enough to import for its help."""

from dataclasses import dataclass
from pathlib import Path

from vhtools.errors import UsageError
from vhtools.phonetics.inventory import Alphabet


@dataclass(frozen=True)
class AlignOptions:
    """`reading` counts from 1, or back from -1, the last."""

    lexicon: Path | None = None
    reading: int = -1
    alphabet: Alphabet = "ipa"

    def __post_init__(self) -> None:
        if self.reading == 0:
            raise UsageError("--reading counts from 1, or back from -1")
