"""Settings of training, light enough to import for a command's help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vhtools.errors import UsageError

Encoder = Literal["whisper", "wav2vec2-conv", "mfcc-gmm"]
RateMethod = Literal[
    "density",
    "statistics",
    "onsets",
    "combined",
    "average-pooling",
    "max-pooling",
    "cnn1d",
    "cnn2d",
]

PRETRAINED = {"whisper": "openai/whisper-base", "wav2vec2-conv": "facebook/wav2vec2-base-960h"}


@dataclass(frozen=True)
class PhoneTraining:
    """`pretrained` is the encoder's hub name or directory; None takes the one in `PRETRAINED`.

    `layers` keeps that many of a Whisper encoder's lowest layers, and `frozen_layers` of them are
    not trained. `init`, `aligner` and `teacher` are phone models: one to start from, one that
    labels the corpus in place of a flat start, and one to distil, which is also the default
    `aligner`. The saved weights are `init + blend * (trained - init)`.
    Without `hold_out`, every speaker of the corpus is trained on.
    """

    encoder: Encoder = "whisper"
    pretrained: str | None = None
    epochs: float = 20
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
    layers: int | None = None
    frozen_layers: int = 0
    learning_rate: float = 1e-3
    init: str | None = None
    blend: float = 1.0
    aligner: str | None = None
    teacher: str | None = None
    hold_out: bool = True

    def __post_init__(self) -> None:
        for flag, value in (("--layers", self.layers), ("--frozen-layers", self.frozen_layers)):
            if value and value < 0:
                raise UsageError(f"{flag} must not be negative, but is {value}")
            if value and self.encoder != "whisper":
                raise UsageError(f"{flag} needs --encoder whisper, not {self.encoder}")
        if self.blend != 1 and not (self.init and 0 < self.blend < 1):
            raise UsageError(
                f"--blend {self.blend} must be above 0 and at most 1, and needs --init"
            )
        if (self.teacher or self.init) and self.encoder == "mfcc-gmm":
            raise UsageError("--encoder mfcc-gmm has no gradient descent for --teacher or --init")


@dataclass(frozen=True)
class RateTraining:
    """`epochs` is the most that a network gets; early stopping usually ends it sooner."""

    method: RateMethod = "density"
    epochs: int = 200
    seed: int = 0
    device: str = "auto"
    threads: int | None = None


@dataclass(frozen=True)
class GopTraining:
    """`reference` is the column of ratings, and `overall` that of any for whole rows."""

    reference: str = "ratings.phones"
    overall: str = "ratings.total"
    lower_is_better: bool = False
    lexicon: Path | None = None
    seed: int = 0
