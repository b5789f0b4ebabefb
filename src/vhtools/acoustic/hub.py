"""Files of pretrained models, from a folder or from Hugging Face's hub and its cache."""

import json
import logging
import sys
from pathlib import Path
from typing import Any

from vhtools.errors import ModelError

PRETRAINED_FILES = ("model.safetensors", "pytorch_model.bin")
# The hub commits of the phone models' encoders. Any other model is read from its main branch.
REVISIONS = {
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}

logger = logging.getLogger(__name__)


def fetch(model: str, *names: str) -> Path:
    """The first of the files `names` that `model` has. The network is used only if none is here."""
    if Path(model).is_dir():
        for name in names:
            if (Path(model) / name).is_file():
                return Path(model) / name
        raise ModelError(f"the folder {model} has no {' or '.join(names)}")

    import huggingface_hub as hub

    revision = REVISIONS.get(model)
    try:
        unknown = []  # the cache also remembers which files the hub does not have
        for name in names:
            cached = hub.try_to_load_from_cache(model, name, revision=revision)
            if isinstance(cached, str):
                return Path(cached)
            unknown += [name] * (cached is None)
        hub.utils.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            hub.utils.disable_progress_bars()
        for name in unknown:
            logger.info("downloading %s of %s", name, model)
            try:
                return Path(hub.hf_hub_download(model, name, revision=revision))
            except hub.errors.RemoteEntryNotFoundError:
                continue
    except hub.errors.HFValidationError as error:
        raise ModelError(f"{model} is neither a folder nor a model's name on the hub") from error
    except Exception as error:  # the hub's client lets the errors of its HTTP library through
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot download {model} from huggingface.co: {cause}") from error
    raise ModelError(f"{model} has no {' or '.join(names)}")


def fetch_json(model: str, name: str) -> dict[str, Any]:
    path = fetch(model, name)
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path} is not a JSON object") from error
