"""The files of the small models that read posteriograms: arrays, and JSON that describes them."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from vhtools.errors import ModelError
from vhtools.formats.atomic import atomic_write

FORMAT_VERSION = 1

Weights = Mapping[str, NDArray[Any]]


def get_model_path(directory: Path, kind: str) -> Path:
    return directory / f"{kind}.safetensors"


def save_model(folder: Path, kind: str, weights: Weights, **fields: Any) -> None:
    metadata = {"vh": json.dumps({"format": FORMAT_VERSION, **fields})}
    arrays = {name: array.copy(order="C") for name, array in weights.items()}
    with atomic_write(get_model_path(folder, kind)) as file:
        file.write(safetensors.numpy.save(arrays, metadata))


def load_model[Model](folder: Path, kind: str, build: Callable[..., Model]) -> Model:
    """`build` takes the `weights` and the saved fields, by name."""
    path = get_model_path(folder, kind)
    if not path.is_file():
        raise ModelError(f"{folder} holds no {kind} model; a phone model goes in --phone-model")
    try:
        with safetensors.safe_open(path, "np") as file:
            fields, weights = json.loads(file.metadata()["vh"]), file.get_tensors()
        if fields.pop("format") > FORMAT_VERSION:
            raise ModelError(f"{folder}: this model was saved by a newer vh; upgrade vh")
        return build(weights=weights, **fields)
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged, or is not a {kind} model") from error
