"""The scorer that is learned from a user's ratings, and its file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vhtools.acoustic.stored import Weights, load_model, save_model
from vhtools.arrays import sigmoid
from vhtools.gop.decision import Decisions, Status
from vhtools.gop.evidence import Evidence, Floats
from vhtools.gop.features import phone_features, utterance_features


@dataclass(frozen=True, eq=False)
class Scorer:
    """A network with one hidden layer for phones, and a logistic regression for the utterance.

    It only holds for the phone model that it was trained on, and so does `temperature`.
    """

    phone_model: str
    temperature: float
    weights: Weights

    @property
    def priors(self) -> Floats:
        return self.weights["priors"]

    def score_phones(self, evidence: Evidence, decisions: Decisions) -> Floats:
        """On the scale of the user's ratings. A deleted phone scores 0."""
        return self.of_features(phone_features(evidence)) * (decisions.statuses != Status.DELETED)

    def of_features(self, features: Floats) -> Floats:
        weights = self.weights
        hidden = np.tanh(features @ weights["hidden"] + weights["hidden_bias"])
        return sigmoid(hidden @ weights["output"] + weights["output_bias"])

    def utterance(self, evidence: Evidence, scores: Floats) -> float:
        *slopes, intercept = self.weights["utterance"]
        return float(sigmoid(utterance_features(evidence, scores) @ slopes + intercept))

    def save(self, folder: Path) -> None:
        described = {"phone_model": self.phone_model, "temperature": self.temperature}
        save_model(folder, "gop", self.weights, **described)


def load_scorer(folder: Path) -> Scorer:
    return load_model(folder, "gop", Scorer)
