"""Settings of `vh phonegraph` and `vh spot`, light enough to import for their help."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vhtools.errors import UsageError
from vhtools.phonetics.inventory import Alphabet

ErrorModel = Literal["posteriors", "confusion"]


@dataclass(frozen=True)
class GraphOptions:
    """`model` is a folder from `vh train graph`. The last three are for decoding."""

    error_model: ErrorModel = "posteriors"
    model: Path | None = None
    duration_model: bool = True
    language_model: bool = True
    alphabet: Alphabet = "ipa"


@dataclass(frozen=True)
class SpotOptions:
    """`words` are words or phrases, and `phones` are strings of phones with spaces between.

    A hit must be among the `n_best` words at some instant; 0 keeps all. `partial` finds words
    inside longer ones too. `vocabulary` lists further words that compete.
    """

    words: Sequence[str] = ()
    phones: Sequence[str] = ()
    threshold: float = 0.3
    partial: bool = False
    n_best: int = 4
    lexicon: Path | None = None
    vocabulary: Path | None = None
    model: Path | None = None

    def __post_init__(self) -> None:
        if isinstance(self.words, str) or isinstance(self.phones, str):
            raise UsageError("words and phones are lists of queries")
        if not 0 <= self.threshold <= 1:
            raise UsageError("--threshold is a score, from 0 to 1")
