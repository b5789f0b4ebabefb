"""One calibrated decision for each phone, from which its score, status and heard phone follow."""

from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.stored import Weights, load_model, save_model
from vhtools.align.alignment import Alignment
from vhtools.arrays import sigmoid
from vhtools.gop.decision_features import (
    compute_error_features,
    compute_insertion_features,
    compute_rating_features,
)
from vhtools.gop.evidence import Evidence
from vhtools.gop.hypotheses import AS_PROMPTED, DELETED, Floats, Hypotheses, score_hypotheses
from vhtools.gop.record_score import compute_record_features

# Thresholds on the score of a phone. Between the two, the audio does not decide.
MIN_CORRECT_SCORE, MAX_ERROR_SCORE = 0.8, 0.5
_MIN_INSERTION_PROBABILITY = 0.7


class Status(StrEnum):
    CORRECT = auto()
    SUBSTITUTED = auto()
    DELETED = auto()
    UNCERTAIN = auto()


@dataclass(frozen=True)
class Insertion:
    row: int  # of the `Evidence`: a phone of the word that it belongs to
    phone: int
    frames: tuple[int, int]


@dataclass(frozen=True)
class Decisions:
    """Arrays with a row for each phone of an `Evidence`."""

    scores: NDArray[np.float64]
    statuses: NDArray[np.str_]
    heard: NDArray[np.int64]  # silence for a deleted phone
    insertions: list[Insertion]
    record_features: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class DecisionModel:
    """Networks that turn the hypotheses' acoustic scores into probabilities.

    `weights` has the networks `errors` and `insertions`, and the phones' `priors`. A model that had
    ratings also has the network `ratings` and the logistic regression `record`. They and
    `temperature` are calibrated for `phone_model` only.
    """

    phone_model: str
    temperature: float
    weights: Weights

    @property
    def priors(self) -> Floats:
        return self.weights["priors"]

    def decide(self, alignment: Alignment, evidence: Evidence) -> Decisions:
        hypotheses = score_hypotheses(alignment, evidence)
        features = compute_error_features(alignment, evidence, hypotheses)
        return self.decide_hypotheses(alignment, evidence, hypotheses, features)

    def decide_hypotheses(
        self,
        alignment: Alignment,
        evidence: Evidence,
        hypotheses: Hypotheses,
        error_features: Floats,
    ) -> Decisions:
        probabilities, best_error = self.compare_hypotheses(hypotheses, error_features)
        scores = probabilities
        if len(alignment.words) > 1 and "ratings.hidden" in self.weights:
            features = compute_rating_features(alignment, hypotheses, probabilities)
            scores = sigmoid(self._run_network("ratings", features).astype(np.float64))
        scores = scores.round(3)
        is_error = np.maximum(scores, probabilities) < MAX_ERROR_SCORE
        is_deleted = is_error & (best_error == DELETED)
        scores[is_deleted] = 0
        return Decisions(
            scores,
            np.select(
                [is_deleted, is_error, scores >= MIN_CORRECT_SCORE],
                [Status.DELETED, Status.SUBSTITUTED, Status.CORRECT],
                Status.UNCERTAIN,
            ),
            hypotheses.phones[np.arange(len(scores)), np.where(is_error, best_error, AS_PROMPTED)],
            self._select_insertions(alignment, evidence, hypotheses),
            compute_record_features(hypotheses.evidence, scores),
        )

    def compare_hypotheses(
        self, hypotheses: Hypotheses, error_features: Floats
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Each phone's probability of being correct, and the column of its likeliest error."""
        logits = self._run_network("errors", error_features).astype(np.float64)
        logits = np.insert(logits, AS_PROMPTED, 0, axis=1)
        posteriors = np.exp(logits - logits.max(axis=1, keepdims=True))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        errors = posteriors * (1 - hypotheses.accent_weights)
        return 1 - errors.sum(axis=1, dtype=np.float64), errors.argmax(axis=1)

    def score_record(self, decisions: Decisions) -> float:
        """The expected overall rating; or the mean score, from a model that had no ratings."""
        if "record" not in self.weights:
            return float(decisions.scores.mean())
        *slopes, intercept = self.weights["record"]
        return float(sigmoid(decisions.record_features @ slopes + intercept))

    def save(self, directory: Path) -> None:
        fields = {"phone_model": self.phone_model, "temperature": self.temperature}
        save_model(directory, "decision", self.weights, **fields)

    def _select_insertions(
        self, alignment: Alignment, evidence: Evidence, hypotheses: Hypotheses
    ) -> list[Insertion]:
        candidates = hypotheses.insertions
        if not len(candidates.phones):
            return []
        features = compute_insertion_features(alignment, evidence, hypotheses)
        probabilities = sigmoid(self._run_network("insertions", features))
        selected: list[Insertion] = []
        taken_frames: set[int] = set()
        # A sound can be a candidate in adjacent gaps; the likeliest explanation takes its frames.
        for index in np.argsort(-probabilities).tolist():
            if probabilities[index] < _MIN_INSERTION_PROBABILITY:
                break
            first, end = candidates.spans[index].tolist()
            if taken_frames.isdisjoint(range(first, end)):
                taken_frames.update(range(first, end))
                row, phone = int(candidates.owners[index]), int(candidates.phones[index])
                selected.append(Insertion(row, phone, (first, end)))
        return sorted(selected, key=lambda insertion: insertion.frames)

    def _run_network(self, name: str, features: Floats) -> Floats:
        """A perceptron with one hidden layer: (..., features) to logits (...)."""
        hidden = features @ self.weights[f"{name}.hidden"] + self.weights[f"{name}.hidden_bias"]
        output = np.maximum(hidden, 0) @ self.weights[f"{name}.output"]
        return np.asarray(output + self.weights[f"{name}.output_bias"])


def load_decision_model(directory: Path) -> DecisionModel:
    return load_model(directory, "decision", DecisionModel)
