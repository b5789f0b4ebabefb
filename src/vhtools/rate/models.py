"""Trained rate models, and their folders."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.stored import load_model, save_model
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import Seconds
from vhtools.rate.features import linear_features, logits

LINEAR_METHODS = ("density", "statistics", "onsets", "combined")
LONGEST_PIECE: Seconds = 20  # longer speech is measured in equal pieces, in constant memory


@dataclass(frozen=True, eq=False)
class RateModel:
    """An estimator of (fps, sps), which only holds for the phone model that it was trained on.

    A linear model's `weights` are `thresholds` (2,), `coefficients` (2, features) and
    `intercepts` (2,). Those of a network are its state.
    """

    method: str
    phone_model: str
    labels: Sequence[str]
    weights: Mapping[str, NDArray[np.floating]]
    max_vowel_duration: Seconds = math.inf
    """For `density`: see `features.densities`."""
    max_rounded_syllables: float = 0
    """An utterance with fewer syllables gets a whole count of at least 1."""

    @property
    def predictors(self) -> int | None:
        return self.weights["coefficients"].shape[1] if self.method in LINEAR_METHODS else None

    def rates(self, speech: Posteriogram) -> NDArray[np.float64]:
        """(fps, sps) of a posteriogram that is cut to its speech."""
        estimate = self._linear if self.method in LINEAR_METHODS else self._network
        return np.mean([estimate(piece) for piece in pieces(speech)], axis=0).clip(min=0)

    def _linear(self, speech: Posteriogram) -> NDArray[np.floating]:
        thresholds = self.weights["thresholds"].tolist()
        seen = {
            each: linear_features(speech, self.method, each, self.max_vowel_duration)
            for each in set(thresholds)
        }
        products = self.weights["coefficients"] * [seen[each] for each in thresholds]
        rates: NDArray[np.floating] = products.sum(axis=1) + self.weights["intercepts"]
        return rates

    @functools.cached_property
    def _network(self) -> Callable[[Posteriogram], NDArray[np.floating]]:
        import torch

        from vhtools.rate.networks import RateNetwork

        network = RateNetwork(self.method, len(self.labels)).requires_grad_(False)
        network.load_state_dict({name: torch.tensor(each) for name, each in self.weights.items()})

        def estimate(speech: Posteriogram) -> NDArray[np.floating]:
            curves = torch.from_numpy(logits(speech).T.copy())
            return np.asarray(network(curves[None], torch.tensor([curves.shape[1]]))[0], float)

        return estimate

    def save(self, folder: Path) -> None:
        described: dict[str, object] = {
            "method": self.method,
            "phone_model": self.phone_model,
            "labels": self.labels,
        }
        if math.isfinite(self.max_vowel_duration):
            described |= {
                "max_vowel_duration": self.max_vowel_duration,
                "max_rounded_syllables": self.max_rounded_syllables,
            }
        save_model(folder, "rate", self.weights, **described)


def load_rate_model(folder: Path) -> RateModel:
    return load_model(folder, "rate", RateModel)


def pieces(speech: Posteriogram) -> list[Posteriogram]:
    count = math.ceil(speech.duration / LONGEST_PIECE)
    edges = np.linspace(speech.start, speech.start + speech.duration, count + 1).tolist()
    return [speech.cut(start, end) for start, end in itertools.pairwise(edges)]
