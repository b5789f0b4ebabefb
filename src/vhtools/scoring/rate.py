"""Estimated speech rates against true ones."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item, Record, map_items
from vhtools.formats.text import parse_number
from vhtools.phonetics.references import alignment_file
from vhtools.rate.options import RateOptions
from vhtools.rate.stage import rates
from vhtools.rate.targets import Truth, find_truth
from vhtools.scoring.sources import reference_file, reference_value, with_results
from vhtools.scoring.summary import Values, group_of, summarise

# A longer name comes before those that it contains.
MEASURES = (
    "articulation_fps", "articulation_sps", "fps", "sps", "phone_count", "syllable_count",
    "pause_count", "pause_duration",
)  # fmt: skip


def regression_metrics(table: Values) -> dict[str, float]:
    """`table` has the columns truth, estimate and the model's number of predictors (or NaN)."""
    truth, estimate, predictors = table.T
    mse = np.mean((estimate - truth) ** 2)
    variance = truth.var() if np.ptp(truth) else np.nan
    covariance = np.mean((truth - truth.mean()) * (estimate - estimate.mean()))
    freedom = len(table) - predictors.max() - 1
    relative = np.abs(estimate / truth - 1)[truth > 0] if truth.any() else np.array([np.nan])
    return {
        "mse": mse,
        "r2": 1 - mse / variance,
        "adjusted_r2": 1 - mse / variance * (len(table) - 1) / freedom if freedom > 0 else np.nan,
        "pearson": covariance / np.sqrt(variance * estimate.var()) if np.ptp(estimate) else np.nan,
        "ccc": 2 * covariance / (variance + estimate.var() + (truth - estimate).mean() ** 2),
        "bias": np.mean(estimate - truth),
        "mean_relative_error": relative.mean(),
        "median_relative_error": np.median(relative),
    }


def score_rate(
    items: Iterable[Item],
    reference: Sequence[str],
    by: Sequence[str],
    model: ModelOptions,
    points: bool = False,
) -> Iterator[Item]:
    """Score records of `vh rate`, or rows to measure first."""

    def measure(unmeasured: Iterable[Item]) -> Iterator[Item]:
        return rates(posteriograms(unmeasured, model), RateOptions())

    return score_records(with_results(items, MEASURES, measure, reference), reference, by, points)


def score_records(
    items: Iterable[Item],
    reference: Sequence[str] = (),
    by: Sequence[str] = (),
    points: bool = False,
) -> Iterator[Item]:
    """Score records of `vh rate`. A row in which no speech was found counts as a rate of 0.

    Each of `reference` is a column of numbers named for its measure (`true_sps`), or
    `MEASURE=COLUMN`, or a column of transcripts or alignments. `points` gives each row's truth
    and estimate instead of the metrics.
    """
    for name in reference:
        if "=" in name and name.partition("=")[0] not in MEASURES:
            raise UsageError(f"--reference {name}: the measures are {', '.join(MEASURES)}")

    def observe(item: Item) -> dict[str | None, Sequence[float]]:
        record = item.record
        predictors = parse_number(record.get("rate_predictors") or 0) or np.nan
        truths = {} if reference else _default_truths(record)
        for name in reference:
            truths |= _truths(record, name)
        if missing := truths.keys() - record.keys():
            raise InputError(f"the row has no {min(missing)} to score")
        return {
            measure: (truth, parse_number(record[measure] or 0), predictors)
            for measure, truth in truths.items()
        }

    def pairs(item: Item) -> Iterator[Item]:
        for measure, (truth, estimate, _) in observe(item).items():
            row = {"id": f"{item.id}_{measure}", **group_of(item.record, by), "measure": measure}
            yield Item(row | {"truth": truth, "estimate": estimate})

    if points:
        return map_items(pairs, items)
    return summarise(items, observe, regression_metrics, by)


def _default_truths(record: Record) -> dict[str, float]:
    if columns := [f"true_{each}" for each in MEASURES[2:] if f"true_{each}" in record]:
        return {
            name: value for column in columns for name, value in _truths(record, column).items()
        }
    alignment = alignment_file(record, ".wrd", ".phn")
    if not (alignment or record.get("text") or record.get("pronunciation")):
        raise InputError("the row has no reference: true_fps, true_sps, an alignment or a text")
    return _measures(find_truth(record, alignment))


def _truths(record: Record, name: str) -> dict[str, float]:
    measure, _, column = name.rpartition("=")
    value = reference_value(record, f"input_{column}" if column in MEASURES else column)
    if measure := measure or next((each for each in MEASURES if each in column.lower()), ""):
        return {measure: parse_number(value)}
    if path := reference_file(record, column):
        return _measures(find_truth(record, path))
    if not any(letter.isalpha() for letter in str(value)) and column != "text":
        raise UsageError(f"say what {column} measures, as in --reference sps={column}")
    field = "pronunciation" if column == "pronunciation" else "text"
    return _measures(find_truth({field: value, "language": record.get("language")}, None))


def _measures(truth: Truth) -> dict[str, float]:
    if truth.span:
        return {"fps": truth.phones / truth.span, "sps": truth.syllables / truth.span}
    return {"phone_count": truth.phones, "syllable_count": truth.syllables}
