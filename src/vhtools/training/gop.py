"""Fitting the pronunciation scorer to ratings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, minimize, minimize_scalar
from scipy.special import log_softmax, logsumexp

from vhtools.acoustic.calibration import CalibratedModels
from vhtools.align.alignment import given_or_aligned
from vhtools.arrays import sigmoid
from vhtools.errors import InputError, UsageError, VhError
from vhtools.formats.items import Item
from vhtools.formats.text import parse_number
from vhtools.gop.decision import DecisionModel, Decisions, load_decision_model
from vhtools.gop.evidence import FLOOR, Evidence, Floats, gather
from vhtools.gop.features import phone_features, utterance_features
from vhtools.gop.ratings import find_rating, ratings_of
from vhtools.gop.scorer import Scorer
from vhtools.phonetics.inventory import PHONES
from vhtools.phonetics.lexicon import Lexicon
from vhtools.phonetics.likeness import distances
from vhtools.phonetics.user_lexicon import read_lexicon
from vhtools.scoring.gop import correlations
from vhtools.scoring.summary import with_intervals
from vhtools.training.options import GopTraining
from vhtools.training.split import held_out_rows, speaker_of

_HIDDEN, _NETWORKS = 8, 4  # units in each of several networks, whose logits are averaged
_DECAY = 1.0  # of the squared weights, beside the sum of squared errors
_SWAPPED_SHARE = 0.2  # of the utterances, the best, lend a phone that is wrong on purpose
_FEWEST_ROWS = 8
_MOST_FRAMES = 100_000  # for the temperature

Table = NDArray[np.float64]


@dataclass(frozen=True)
class RatedExample:
    speaker: str
    phone_model: str
    evidence: Evidence
    decisions: Decisions
    units: NDArray[np.int64]  # for each phone, which of `ratings` is about it
    ratings: Table
    overall: float  # NaN if there is none


def train_scorer(items: Iterable[Item], folder: Path, options: GopTraining) -> Iterator[Item]:
    """Yield the rows that cannot be used, then a report on held-out speakers.

    The scorer that is saved is fitted again on all speakers.
    """
    lexicon, examples = read_lexicon(options.lexicon), list[RatedExample]()
    decision_models = CalibratedModels(load_decision_model, None)
    for item in items:
        try:
            if item.failed:
                yield item
            elif example := _example(item, lexicon, decision_models, options):
                if examples and example.phone_model != examples[0].phone_model:
                    raise InputError("it is from another phone model than the first row")
                examples.append(example)
        except InputError as error:
            yield item.fail(error)
    if len(examples) < _FEWEST_ROWS:
        raise VhError(f"a scorer needs at least {_FEWEST_ROWS} rated recordings")
    examples = _rescaled(examples, options)
    training, validation = held_out_rows(examples, [("", each.speaker) for each in examples])
    scorer = fit_scorer(training, options.seed)
    fit_scorer(examples, options.seed).save(folder)
    yield from _report(scorer, validation, options)


def fit_scorer(examples: Sequence[RatedExample], seed: int) -> Scorer:
    """`examples` have ratings from 0 to 1."""
    features = np.concatenate([phone_features(each.evidence) for each in examples]).astype(float)
    offsets = np.cumsum([0, *(len(each.ratings) for each in examples)])
    units = np.concatenate([each.units + at for each, at in zip(examples, offsets, strict=False)])
    ratings = np.concatenate([each.ratings for each in examples])
    rng = np.random.default_rng(seed)
    if wrong := _wrong_phones(examples, rng):
        features = np.concatenate([features, wrong])
        units = np.append(units, len(ratings) + np.arange(len(wrong)))
        ratings = np.append(ratings, np.zeros(len(wrong)))
    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
    networks = [
        _fit_network((features - centre) / spread, units, ratings, rng) for _ in range(_NETWORKS)
    ]
    hidden, bias, output, offset = (
        np.concatenate(part, -1) for part in zip(*networks, strict=True)
    )
    evidence = [each.evidence for each in examples]
    weights = {
        "hidden": hidden / spread[:, None],
        "hidden_bias": bias - centre / spread @ hidden,
        "output": output / _NETWORKS,
        "output_bias": offset.mean(keepdims=True),
        "priors": estimate_priors(evidence),
    }
    scorer = Scorer(examples[0].phone_model, fit_temperature(evidence), weights)
    weights["utterance"] = _fit_utterance(scorer, examples)
    return replace(scorer, weights={name: each.astype("f4") for name, each in weights.items()})


def _wrong_phones(examples: Sequence[RatedExample], rng: np.random.Generator) -> list[Floats]:
    """The features of clear phones in good utterances, had the prompt asked for a neighbour.

    Raters seldom hear a good speaker say a wrong phone clearly, which is just what a child does.
    """
    rows, good = [], np.quantile([each.ratings.mean() for each in examples], 1 - _SWAPPED_SHARE)
    for evidence in (each.evidence for each in examples if each.ratings.mean() >= good):
        is_clear = (evidence.mean(evidence.right) > 0.5) & ~evidence.elidable
        swaps = np.argwhere(
            (distances()[evidence.phones] == 1) & ~evidence.accepted & is_clear[:, None]
        )
        if len(swaps):
            place, phone = swaps[rng.integers(len(swaps))]
            phones, accepted = evidence.phones.copy(), evidence.accepted.copy()
            phones[place], accepted[place] = phone, np.arange(len(PHONES)) == phone
            rows.append(phone_features(replace(evidence, phones=phones, accepted=accepted))[place])
    return rows


def _example(
    item: Item,
    lexicon: Lexicon,
    decision_models: CalibratedModels[DecisionModel],
    options: GopTraining,
) -> RatedExample | None:
    """None where nothing was said, which teaches nothing."""
    alignment = given_or_aligned(item, lexicon)
    sizes = [len(word.phones) for word in alignment.words]
    level, values = ratings_of(item.record, options.reference, sizes)
    overall = find_rating(item.record, options.overall)
    if (evidence := gather(alignment)) is None:
        return None
    words, positions = np.array(evidence.places).T
    phones = np.cumsum([0, *sizes])[words] + positions
    rated, units = np.unique(
        {"utterance": 0 * words, "word": words, "phone": phones}[level], return_inverse=True
    )
    return RatedExample(
        speaker_of(item),
        alignment.posteriogram.origin,
        evidence,
        decision_models.select(alignment.posteriogram.origin)[0].decide(alignment, evidence),
        units,
        np.array(list(map(parse_number, values)))[rated],
        np.nan if overall is None else parse_number(overall),
    )


def _rescaled(examples: list[RatedExample], options: GopTraining) -> list[RatedExample]:
    """With the worst rating given as 0, and the best as 1."""

    def scale(values: Table) -> tuple[float, float]:
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        if low == high:
            raise UsageError(f"every rating is {low:g}, so there is nothing to learn")
        return (high, low - high) if options.lower_is_better else (low, high - low)

    overall = np.array([each.overall for each in examples])
    worst, size = scale(np.concatenate([each.ratings for each in examples]))
    worst_overall, size_overall = scale(overall[~np.isnan(overall)])
    return [
        replace(e, ratings=(e.ratings - worst) / size, overall=(o - worst_overall) / size_overall)
        for e, o in zip(examples, overall, strict=True)
    ]


def _fit_network(
    features: Table, units: NDArray[np.int64], ratings: Table, rng: np.random.Generator
) -> list[Table]:
    """Least squares between each rating and the mean score of the phones that it is about."""
    sizes, width = np.bincount(units), features.shape[1]

    def unpack(flat: Table) -> list[Table]:
        hidden, *rest = np.split(flat, np.cumsum([width * _HIDDEN, _HIDDEN, _HIDDEN]))
        return [hidden.reshape(width, _HIDDEN), *rest]

    def loss(flat: Table) -> tuple[float, Table]:
        hidden, bias, output, offset = unpack(flat)
        active = np.tanh(features @ hidden + bias)
        scores = sigmoid(active @ output + offset)
        errors = np.bincount(units, scores) / sizes - ratings
        outer = (errors / sizes)[units] * scores * (1 - scores)
        inner = np.outer(outer, output) * (1 - active**2)
        slopes = [(features.T @ inner).ravel(), inner.sum(axis=0), outer @ active, [outer.sum()]]
        decayed = np.append(flat[:-1], 0) * _DECAY * min(1, 10 / sizes.mean() ** 2)
        return (errors @ errors + decayed @ flat) / 2, np.concatenate(slopes) + decayed

    start = rng.normal(0, 0.2, (width + 2) * _HIDDEN + 1)
    return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x)


def _fit_utterance(scorer: Scorer, examples: Sequence[RatedExample]) -> Table:
    """Where no row rates the whole utterance, its target is the mean of the other ratings."""
    rated = [each for each in examples if not np.isnan(each.overall)]
    targets = np.array([e.overall for e in rated] or [e.ratings.mean() for e in examples])
    rows = [
        utterance_features(e.evidence, scorer.score_phones(e.evidence, e.decisions))
        for e in rated or examples
    ]
    table = np.column_stack([rows, np.ones(len(rows))])

    def errors(slopes: Table) -> Table:
        return np.append(sigmoid(table @ slopes) - targets, 0.02 * slopes[:-1])

    return np.asarray(least_squares(errors, np.zeros(table.shape[1])).x)


def estimate_priors(evidence: Sequence[Evidence]) -> Table:
    """Each phone's share of the frames, half smoothed so that another language has priors too."""
    counts = np.sum([np.bincount(e.phones, e.lengths, len(PHONES)) for e in evidence], axis=0)
    return np.asarray((counts / counts.sum() + 1 / len(PHONES)) / 2)


def fit_temperature(evidence: Sequence[Evidence]) -> float:
    """The temperature that gives the prompted phones their highest likelihood."""
    some = evidence[:: 1 + sum(len(each.right) for each in evidence) // _MOST_FRAMES]
    logs = np.log(np.concatenate([each.probabilities for each in some]) + FLOOR)
    accepted = np.concatenate([each.accepted.repeat(each.lengths, axis=0) for each in some])

    def loss(temperature: float) -> float:
        return -float(logsumexp(log_softmax(logs / temperature, 1), 1, accepted).mean())

    return round(minimize_scalar(loss, bounds=(0.5, 10), options={"xatol": 0.01}).x, 2)


def _report(scorer: Scorer, examples: list[RatedExample], options: GopTraining) -> Iterator[Item]:
    pairs: dict[str, list[tuple[float, float, str]]] = {options.reference: [], options.overall: []}
    for each in examples:
        scores = scorer.score_phones(each.evidence, each.decisions)
        means = np.bincount(each.units, scores) / np.bincount(each.units)
        pairs[options.reference] += [
            (*p, each.speaker) for p in zip(each.ratings, means, strict=True)
        ]
        if not np.isnan(each.overall):
            overall = scorer.utterance(each.evidence, scores)
            pairs[options.overall].append((each.overall, overall, each.speaker))
    for column, rows in pairs.items():
        if rows:
            table, speakers = np.array([row[:2] for row in rows]), [row[2] for row in rows]
            yield Item({"reference": column} | with_intervals(table, speakers, correlations))
