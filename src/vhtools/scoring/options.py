"""Settings of `vh score`, light enough to import for its help."""

from collections.abc import Sequence
from dataclasses import dataclass

from vhtools.errors import UsageError
from vhtools.gop.options import METHODS

GOP_REPORTS = ("correlation", "classes", "means", "phones", "agreement", "inventory")


@dataclass(frozen=True)
class GopScoring:
    """`order` ranks named classes. `measure` is the one that `means` and `phones` report."""

    reference: Sequence[str] = ()
    by: Sequence[str] = ()
    report: Sequence[str] = ()
    measure: str = "score"
    order: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not set(self.report) <= set(GOP_REPORTS):
            raise UsageError(f"--report takes any of {', '.join(GOP_REPORTS)}")
        if self.measure not in ("score", *METHODS):
            raise UsageError(f"--measure must be score or one of {', '.join(METHODS)}")


@dataclass(frozen=True)
class SpotScoring:
    """Without queries, every word of the reference that is long enough is searched for."""

    reference: str | None = None
    by: Sequence[str] = ()
    min_phones: int = 1
    max_phones: int | None = None
    min_letters: int = 1
    curve: bool = False
