"""Settings of `vh score asr`, light enough to import for its help."""

from dataclasses import dataclass
from typing import Literal

from vhtools.errors import UsageError
from vhtools.scoring.normalise import Normalisation

BERT_MODEL = "google-bert/bert-base-multilingual-cased"


@dataclass(frozen=True)
class AsrScoring:
    reference: str = "text"
    by: tuple[str, ...] = ()
    normalisation: Normalisation = "standard"
    view: Literal["summary", "errors", "confusions"] = "summary"
    bert_model: str | None = None
    """With one, the summary has BERTScore too."""
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.bert_model and self.view != "summary":
            raise UsageError(f"--bertscore is part of the summary, not of --{self.view}")
