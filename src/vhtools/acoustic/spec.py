"""The description of a phone model, which is all that a run on a warm cache reads of it."""

import functools
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from vhtools.errors import ModelError
from vhtools.formats.atomic import atomic_write

BUNDLED_MODEL_DIRECTORY = Path(__file__).parent.parent / "models"
DEFAULT_MODEL = "fast"
SPEC_FILE, WEIGHTS_FILE = "phones.json", "phones.safetensors"
FORMAT_VERSION = 2  # version 2 added `encoder_layers`

WHISPER, MFCC_GMM = "whisper", "mfcc-gmm"
WAV2VEC2_CLASSIFIER = "wav2vec2-classifier"  # trained elsewhere


@dataclass(frozen=True)
class ModelSpec:
    """`identity` changes with any weight. `encoder` is the frozen part's hub name or directory.

    `encoder_layers` is the number of its lowest layers that are used; None uses all.
    """

    kind: str
    labels: tuple[str, ...]
    languages: tuple[str, ...] = ()
    encoder: str | None = None
    encoder_digest: str | None = None
    identity: str = ""
    folder: Path = Path()
    encoder_layers: int | None = None

    def save(self) -> None:
        fields = {"format": FORMAT_VERSION, **asdict(self)}
        del fields["folder"]
        with atomic_write(self.folder / SPEC_FILE) as file:
            file.write(json.dumps(fields, ensure_ascii=False).encode() + b"\n")


@functools.cache
def find_bundled_model(name: str) -> Path | None:
    """The directory of the bundled phone model that has this name or identity."""
    for path in BUNDLED_MODEL_DIRECTORY.glob(f"*/{SPEC_FILE}"):
        if name in (path.parent.name, _read_spec(path.parent).identity):
            return path.parent
    return None


def find_model(model: str | None) -> ModelSpec:
    """A directory from `vh train phones`, a bundled model, or a wav2vec2 frame classifier."""
    if model is not None and Path(model, SPEC_FILE).is_file():
        return _read_spec(Path(model))
    is_classifier = model is not None and Path(model, "config.json").is_file()
    if not is_classifier and (directory := find_bundled_model(model or DEFAULT_MODEL)):
        return _read_spec(directory)
    from vhtools.acoustic.classifier_spec import describe_classifier

    return describe_classifier(str(model))


def _read_spec(directory: Path) -> ModelSpec:
    try:
        fields = json.loads((directory / SPEC_FILE).read_bytes())
        if fields.pop("format") > FORMAT_VERSION:
            raise ModelError(f"{directory}: this model was saved by a newer vh; upgrade vh")
        fields.update(labels=tuple(fields["labels"]), languages=tuple(fields["languages"]))
        return ModelSpec(**fields, folder=directory)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{directory / SPEC_FILE} is not a phone model's description") from error
