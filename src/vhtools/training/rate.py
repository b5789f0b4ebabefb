"""Training a rate model on posteriograms and their true counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from vhtools.acoustic.stage import with_language
from vhtools.errors import InputError, VhError
from vhtools.formats.items import Item
from vhtools.formats.posteriograms import Posteriogram
from vhtools.phonetics.references import alignment_file
from vhtools.rate.features import linear_features
from vhtools.rate.models import LINEAR_METHODS, RateModel, pieces
from vhtools.rate.speech import find_speech
from vhtools.rate.targets import find_truth
from vhtools.scoring.rate import score_records
from vhtools.training.options import RateTraining
from vhtools.training.split import folds, held_out_rows, speaker_of

_THRESHOLDS = np.arange(1, 20) / 20
_FOLDS = 6
_MAX_VOWEL_DURATION, _MAX_ROUNDED_SYLLABLES = 0.4, 4.5
_FEWEST_ROWS = 3

Table = NDArray[np.float64]


@dataclass(frozen=True)
class RateExample:
    speaker: str
    language: str
    speech: Posteriogram  # cut to the speech that it shows
    rates: tuple[float, float]  # the true fps and sps


def train_rate_model(items: Iterable[Item], folder: Path, options: RateTraining) -> Iterator[Item]:
    """Yield the rows that cannot be used, train on the others, and yield the validation report."""
    examples: list[RateExample] = []
    for item in items:
        try:
            if item.failed:
                yield item
            else:
                examples.append(_example(item, examples[0].speech if examples else None))
        except InputError as error:
            yield item.fail(error)
    training, validation = held_out_rows(examples, [(e.language, e.speaker) for e in examples])
    if len(examples) < _FEWEST_ROWS:
        raise VhError(f"a rate model needs at least {_FEWEST_ROWS} usable recordings")
    model = fit_rate_model(training, validation, options)
    model.save(folder)
    records = (
        dict(zip(("fps", "sps"), model.rates(each.speech), strict=True))
        | dict(zip(("true_fps", "true_sps"), each.rates, strict=True))
        | {"speaker": each.speaker, "method": model.method, "rate_predictors": model.predictors}
        for each in validation
    )
    for result in score_records(map(Item, records), by=["method"]):
        if model.method in ("onsets", "combined"):
            target = ("fps", "sps").index(result.record["measure"])
            result = result.add(threshold=float(model.weights["thresholds"][target]))
        yield result


def fit_rate_model(
    training: list[RateExample], validation: list[RateExample], options: RateTraining
) -> RateModel:
    if options.method in LINEAR_METHODS:
        weights = _fit_linear(training, options.method)
    else:
        from vhtools.training.rate_network import fit_network

        seen, unseen = ([(each.speech, each.rates) for each in x] for x in (training, validation))
        weights = fit_network(seen, unseen, options)
    first = training[0].speech
    limits = (_MAX_VOWEL_DURATION, _MAX_ROUNDED_SYLLABLES) if options.method == "density" else ()
    return RateModel(options.method, first.origin, first.labels, weights, *limits)


def _example(item: Item, like: Posteriogram | None) -> RateExample:
    record, posteriogram = with_language(item).record, item.posteriogram
    assert posteriogram is not None
    if like and like.origin != posteriogram.origin:
        raise InputError("its posteriogram is from another phone model than the first row's")
    truth = find_truth(record, alignment_file(record, ".wrd", ".phn"))
    if not len(runs := find_speech(posteriogram)):
        raise InputError("no speech was found in it")
    speech = posteriogram.cut(runs[0, 0], runs[-1, 1])
    span = truth.span or speech.duration
    rates = (truth.phones / span, truth.syllables / span)
    return RateExample(speaker_of(item), str(record.get("language")), speech, rates)


def _fit_linear(examples: list[RateExample], method: str) -> dict[str, NDArray[np.floating]]:
    def features(kind: str, threshold: float) -> Table:
        return np.array(
            [
                np.mean(
                    [
                        linear_features(piece, kind, threshold, _MAX_VOWEL_DURATION)
                        for piece in pieces(each.speech)
                    ],
                    0,
                )
                for each in examples
            ]
        )

    rates = np.array([example.rates for example in examples])
    thresholds = np.full(2, 0.5)
    if method in ("onsets", "combined"):
        speakers = [example.speaker for example in examples]
        fold = np.array(folds(speakers if len(set(speakers)) > 1 else range(len(rates)), _FOLDS))
        errors = [_cross_validate(features("onsets", each), rates, fold) for each in _THRESHOLDS]
        thresholds = _THRESHOLDS[np.argmin(errors, axis=0)]
    tables = {threshold: features(method, threshold) for threshold in set(thresholds)}
    fit = _through_origin if method == "density" else _with_intercept
    fits = [fit(tables[each], target) for each, target in zip(thresholds, rates.T, strict=True)]
    coefficients, intercepts = map(np.array, zip(*fits, strict=True))
    return {"thresholds": thresholds, "coefficients": coefficients, "intercepts": intercepts}


def _cross_validate(features: Table, rates: Table, fold: NDArray[np.int64]) -> Table:
    """The squared error of each rate, summed over folds that the fit did not see."""
    errors = np.zeros(2)
    for unseen in (fold == each for each in np.unique(fold) if fold.any()):
        for column, target in enumerate(rates.T):
            coefficients, intercept = _with_intercept(features[~unseen], target[~unseen])
            errors[column] += np.sum(
                (features[unseen] @ coefficients + intercept - target[unseen]) ** 2
            )
    return errors


def _with_intercept(features: Table, target: Table) -> tuple[Table, float]:
    """Least squares with coefficients that are not negative, and a free intercept."""
    means = features.mean(axis=0)
    coefficients, _ = nnls(features - means, target - target.mean(), maxiter=100 * len(means))
    return coefficients, target.mean() - means @ coefficients


def _through_origin(features: Table, target: Table) -> tuple[Table, float]:
    """The same for relative errors and with no intercept, so that half the tempo is half the rate.

    The fit is then scaled to be right in the median, which a few wrong transcripts cannot move.
    """
    relative = features[target > 0] / target[target > 0, None]
    if not relative.any():
        return np.zeros(features.shape[1]), 0.0
    coefficients, _ = nnls(relative, np.ones(len(relative)))
    return coefficients / np.median(relative @ coefficients), 0.0
