"""Pairing a phone model with the rate, decision, score and graph models calibrated for it."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.spec import BUNDLED_MODEL_DIRECTORY, DEFAULT_MODEL, find_bundled_model
from vhtools.acoustic.stored import get_model_path, load_model
from vhtools.errors import InputError


class Calibrated(Protocol):
    @property
    def phone_model(self) -> str: ...


class CalibratedModels[Model: Calibrated]:
    """The model for each phone model's output: the user's, or else a bundled one."""

    def __init__(self, load: Callable[[Path], Model], user_directory: Path | None) -> None:
        self._load, self._user_directory = functools.cache(load), user_directory
        if user_directory:
            self._load(user_directory)  # a damaged model fails the run, not each row

    def select(self, identity: str) -> tuple[Model, bool]:
        """The model for the phone model `identity`, and whether it is calibrated for that.

        A user's model that is not raises `InputError`.
        """
        directory = self._user_directory or find_bundled_model(identity)
        model = self._load(directory or BUNDLED_MODEL_DIRECTORY / DEFAULT_MODEL)
        expected = model.phone_model
        if self._user_directory and expected != identity:
            bundled = find_bundled_model(expected)
            raise InputError(
                f"the model {self._user_directory} is for the phone model {expected}, and this "
                f"input is from {identity}"
                + (f"; give the audio, or make it with the model {bundled.name}" if bundled else "")
            )
        return model, expected == identity


def choose_phone_model(
    options: ModelOptions, user_directory: Path | None, *kinds: str
) -> ModelOptions:
    """Default to the bundled phone model that a user's model, of one of `kinds`, was trained on."""
    if options.model is None and user_directory:
        for kind in (each for each in kinds if get_model_path(user_directory, each).is_file()):
            identity = load_model(user_directory, kind, lambda phone_model, **_: phone_model)
            if find_bundled_model(identity):
                return replace(options, model=identity, recompute=True)
    return options
