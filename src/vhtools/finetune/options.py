"""Settings of `vh finetune`, light enough to import for its help."""

from dataclasses import dataclass
from typing import Literal

from vhtools.asr.options import DEFAULT_MODEL
from vhtools.errors import UsageError
from vhtools.scoring.normalise import Normalisation

Split = Literal["auto", "speaker", "sentence", "random"]  # typer cannot read `type` aliases


@dataclass(frozen=True)
class FinetuneOptions:
    model: str = DEFAULT_MODEL
    lora: bool = False
    rank: int = 32
    split: Split = "auto"
    holdout: float = 0.1
    """The share of the original rows that validate."""
    epochs: float | None = None
    learning_rate: float | None = None
    """This and `epochs` are by default chosen for the model and the corpus."""
    weight_decay: float = 0.01
    batch_size: int = 12
    patience: int = 3
    search: int = 1
    guard: float = 1.0
    """How much keeping the model's answers on typical speech counts; 0 for not at all."""
    blend: float | None = None
    """The share of the change to the weights that is kept; see `kept_change`."""
    normalisation: Normalisation = "standard"
    seed: int = 0
    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        for name, low, high in (
            ("rank", 1, 1024), ("holdout", 0, 0.9), ("epochs", 0.01, 1000),
            ("learning_rate", 1e-9, 1), ("weight_decay", 0, 10), ("batch_size", 1, 4096),
            ("patience", 1, 10_000), ("search", 1, 1000), ("guard", 0, 100), ("blend", 0.01, 1),
            ("seed", 0, 2**32),
        ):  # fmt: skip
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UsageError(f"--{name.replace('_', '-')} is from {low} to {high}")
        if self.search > 1 and not self.holdout:
            raise UsageError("--search needs validation rows, so --holdout cannot be 0")

    @property
    def kept_change(self) -> float:
        """Part of the way from the original, a tuned model has its gain and little of its loss."""
        return self.blend or (0.5 if self.guard else 1.0)
