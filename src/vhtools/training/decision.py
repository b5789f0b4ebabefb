"""Calibrating the pronunciation decision for a phone model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import least_squares
from torch import Tensor, nn
from torch.nn import functional

from vhtools.acoustic.spec import find_bundled_model
from vhtools.acoustic.stored import get_model_path
from vhtools.arrays import sigmoid
from vhtools.errors import InputError, VhError
from vhtools.formats.items import Item, Record, map_items
from vhtools.gop.decision import DecisionModel, Decisions, Status, load_decision_model
from vhtools.gop.decision_features import compute_rating_features
from vhtools.gop.hypotheses import Floats
from vhtools.phonetics.inventory import base_language
from vhtools.training.decision_examples import DecisionExample, build_examples
from vhtools.training.gop import estimate_priors, fit_temperature

_HIDDEN_UNITS, _ENSEMBLE_SIZE = 24, 3
_STEPS, _BATCH_SIZE = 1200, 512
_LEARNING_RATE, _WEIGHT_DECAY = 1e-2, 0.1
_MIN_EXAMPLES = 50
# Loss weights. That of a planted error sets its prior, and so the rate of false alarms.
_PLANTED_ERROR_WEIGHT = 0.8
_UNRATED_WEIGHT = 0.08  # in the rating network
_SENTENCE_WEIGHT, _RATED_WEIGHT, _SPANISH_WEIGHT = 0.5, 1.0, 2.0


def train_decision_model(items: Iterable[Item], directory: Path, seed: int) -> Iterator[Item]:
    """Yield the rows that cannot be used, then a report on the calibration's own speakers."""
    rng, examples = np.random.default_rng(seed), list[DecisionExample]()

    def collect_examples(item: Item) -> Iterator[Item]:
        assert item.posteriogram is not None
        if examples and item.posteriogram.origin != examples[0].alignment.posteriogram.origin:
            raise InputError(f"the phone model {item.posteriogram.origin} is not the first row's")
        examples.extend(build_examples(item, rng))
        yield from ()

    yield from map_items(collect_examples, items)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # synchronising threads takes longer than a step of so small a network
    try:
        model = fit_decision_model(examples, seed)
    finally:
        torch.set_num_threads(thread_count)
    model.save(directory)
    yield from map(Item, evaluate_decision_model(model, examples))


def fit_decision_model(examples: Sequence[DecisionExample], seed: int) -> DecisionModel:
    is_inserted = np.concatenate([[], *(each.is_inserted for each in examples)])
    if (planted_count := sum(not each.is_rated for each in examples)) < _MIN_EXAMPLES:
        raise VhError(
            f"the unrated rows gave {planted_count} examples, and {_MIN_EXAMPLES} are needed: "
            "give more typical speech with its text"
        )
    torch.manual_seed(seed)
    correctness = np.concatenate([each.correctness for each in examples])
    errors = _fit_network(
        np.concatenate([each.error_features for each in examples]),
        [
            correctness,
            np.concatenate([each.hypotheses.accent_weights for each in examples]),
            np.concatenate([each.true_errors for each in examples]),
        ],
        np.concatenate([_weigh_phones(each) for each in examples]) * ~np.isnan(correctness),
        _compute_error_loss,
    )
    insertions = _fit_network(
        np.concatenate([each.insertion_features for each in examples]),
        [is_inserted],
        1.0 * ~np.isnan(is_inserted),
        functional.binary_cross_entropy_with_logits,
    )
    weights = {f"errors.{name}": value for name, value in errors.items()}
    weights |= {f"insertions.{name}": value for name, value in insertions.items()}
    identity = examples[0].alignment.posteriogram.origin
    directory = find_bundled_model(identity)
    if directory and get_model_path(directory, "decision").is_file():
        # Raw GoP values must stay comparable with those that users have stored.
        bundled = load_decision_model(directory)
        weights["priors"], temperature = bundled.priors, bundled.temperature
    else:
        evidence = [each.evidence for each in examples]
        weights["priors"] = estimate_priors(evidence).astype(np.float32)
        temperature = fit_temperature(evidence)
    model = DecisionModel(identity, temperature, weights)
    if any(each.is_rated for each in examples):
        ratings = _fit_rating_network(model, examples)
        weights |= {f"ratings.{name}": value for name, value in ratings.items()}
    if rated := [each for each in examples if not np.isnan(each.record_rating)]:
        weights["record"] = _fit_record_score(model, rated)
    return model


def evaluate_decision_model(
    model: DecisionModel, examples: Sequence[DecisionExample]
) -> Iterator[Record]:
    """For each language and kind of prompt, the shares of phones that get each verdict."""
    groups = defaultdict(list)
    for example in (each for each in examples if not each.is_rated):
        decisions = _decide_example(model, example)
        kind = "word" if len(example.alignment.words) == 1 else "sentence"
        outcomes = (
            decisions.heard != example.evidence.phones,
            decisions.statuses == Status.UNCERTAIN,
        )
        groups[base_language(example.alignment.language), kind].append(
            np.column_stack([example.correctness, *outcomes])
        )
    for (language, kind), parts in sorted(groups.items()):
        correctness, is_flagged, is_uncertain = np.concatenate(parts).T
        yield {
            "language": language,
            "prompt": kind,
            "n": len(correctness),
            "false_alarm_rate": _compute_share(is_flagged[correctness == 1]),
            "uncertain_rate": _compute_share(is_uncertain[correctness == 1]),
            "recall": _compute_share(is_flagged[correctness == 0]),
        }


def _decide_example(model: DecisionModel, example: DecisionExample) -> Decisions:
    return model.decide_hypotheses(
        example.alignment, example.evidence, example.hypotheses, example.error_features
    )


def _compute_share(flags: NDArray[np.floating]) -> float | None:
    return round(float(flags.mean()), 4) if len(flags) else None


def _weigh_phones(example: DecisionExample) -> NDArray[np.float64]:
    if example.is_rated:
        return np.full(len(example.correctness), _RATED_WEIGHT)
    weight = 1 if len(example.alignment.words) == 1 else _SENTENCE_WEIGHT
    weight *= _SPANISH_WEIGHT if base_language(example.alignment.language) == "es" else 1
    return weight * np.where(example.correctness == 0, _PLANTED_ERROR_WEIGHT, 1)


def _compute_error_loss(
    logits: Tensor, correctness: Tensor, accent_weights: Tensor, true_errors: Tensor
) -> Tensor:
    """Cross-entropy between being correct, and being one of the errors that the label allows."""
    posteriors = functional.pad(logits, (1, 0)).softmax(dim=1)
    correct = (posteriors * accent_weights).sum(dim=1)
    wrong = (posteriors * (1 - accent_weights) * true_errors).sum(dim=1)
    return -(correctness * (correct + 1e-4).log() + (1 - correctness) * (wrong + 1e-4).log()).mean()


def _fit_network(
    features: Floats,
    targets: Sequence[NDArray[np.generic]],
    row_weights: NDArray[np.floating],
    compute_loss: Callable[..., Tensor],
) -> dict[str, Floats]:
    """An ensemble of perceptrons, merged into one that takes unstandardised features."""
    if not row_weights.any():
        raise VhError("the rows gave no candidate errors to calibrate on: give more speech")
    columns = features.reshape(-1, features.shape[-1])
    mean, deviation = columns.mean(axis=0), np.maximum(columns.std(axis=0), 0.3)
    inputs = torch.from_numpy((features - mean) / deviation)
    labels = [torch.from_numpy(each.astype(np.float32)) for each in targets]
    members = []
    for _ in range(_ENSEMBLE_SIZE):
        hidden, output = nn.Linear(len(mean), _HIDDEN_UNITS), nn.Linear(_HIDDEN_UNITS, 1)
        network = nn.Sequential(hidden, nn.ReLU(), output)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, _STEPS)
        rows = torch.multinomial(torch.from_numpy(row_weights), _STEPS * _BATCH_SIZE, True)
        for batch in rows.split(_BATCH_SIZE):
            optimiser.zero_grad()
            loss = compute_loss(network(inputs[batch])[..., 0], *(each[batch] for each in labels))
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
        parameters = (hidden.weight.T, hidden.bias, output.weight[0], output.bias)
        members.append([each.detach().numpy() for each in parameters])
    hidden_weight, hidden_bias, output_weight, output_bias = (
        np.concatenate(parts, axis=-1) for parts in zip(*members, strict=True)
    )
    return {
        "hidden": hidden_weight / deviation[:, None],
        "hidden_bias": hidden_bias - mean / deviation @ hidden_weight,
        "output": output_weight / _ENSEMBLE_SIZE,
        "output_bias": output_bias.mean(keepdims=True),
    }


def _fit_rating_network(
    model: DecisionModel, examples: Sequence[DecisionExample]
) -> dict[str, Floats]:
    """Least squares to the ratings of sentences. Planted errors keep a clear error from passing."""
    sentences = [each for each in examples if each.is_rated or len(each.alignment.words) > 1]
    features, row_weights = [], []
    for example in sentences:
        probabilities, _ = model.compare_hypotheses(example.hypotheses, example.error_features)
        features.append(
            compute_rating_features(example.alignment, example.hypotheses, probabilities)
        )
        row_weights.append(np.full(len(probabilities), 1 if example.is_rated else _UNRATED_WEIGHT))
    correctness = np.concatenate([each.correctness for each in sentences])
    return _fit_network(
        np.concatenate(features),
        [correctness],
        np.concatenate(row_weights, dtype=float) * ~np.isnan(correctness),
        lambda logits, targets: functional.mse_loss(logits.sigmoid(), targets),
    )


def _fit_record_score(model: DecisionModel, rated: Sequence[DecisionExample]) -> Floats:
    """Logistic least squares, with slopes that are not negative."""
    rows = [_decide_example(model, each).record_features for each in rated]
    table = np.column_stack([rows, np.ones(len(rows))])
    targets = np.array([each.record_rating for each in rated])

    def compute_residuals(slopes: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.append(sigmoid(table @ slopes) - targets, 0.02 * slopes[:-1])

    lower_bounds = np.append(np.zeros(table.shape[1] - 1), -np.inf)
    solution = least_squares(
        compute_residuals, np.ones(table.shape[1]), bounds=(lower_bounds, np.inf)
    )
    return np.asarray(solution.x, np.float32)
