"""Pronunciation scores against ratings or classes, and summaries of them without any."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import nested
from vhtools.formats.text import parse_number
from vhtools.gop.options import ALL, METHODS, GopOptions, method_field
from vhtools.gop.ratings import SPEECHOCEAN_COLUMNS, find_rating, ratings_of
from vhtools.phonetics.inventory import ENGLISH, PHONES, SPANISH, base_language, find_phone
from vhtools.scoring.options import GopScoring
from vhtools.scoring.sources import with_results
from vhtools.scoring.summary import Values, group_key, group_of, with_intervals

MEASURES = ("score", *METHODS)
_MOST_CLASSES = 12  # more distinct ratings than this are rounded to whole numbers
_SEVERITIES = (
    "typical normal control none típico mild leve moderate moderado moderada severe grave severo "
    "severa profound profundo"
).split()


@dataclass
class _Scored:
    """One utterance. Tables have a column for each of `MEASURES`, NaN where it is not given."""

    record: Record
    phones: list[str]
    heard: list[str | None]
    sizes: list[int]
    table: Values
    ratings: dict[str, tuple[str, list[Any]]] = field(default_factory=dict)

    def at(self, level: str) -> Values:
        if level == "phone":
            return self.table
        starts = np.cumsum([0, *self.sizes[:-1]]) if level == "word" else [0]
        known = np.isfinite(self.table)
        with np.errstate(invalid="ignore"):
            means = np.add.reduceat(np.where(known, self.table, 0), starts)
            means /= np.add.reduceat(known, starts, dtype=float)
        if level == "utterance":
            means[0, 0] = _value(self.record.get("score"))
        return np.asarray(means)


def score_gop(items: Iterable[Item], options: GopScoring, model: ModelOptions) -> Iterator[Item]:
    """Yield the rows that fail, then records whose `report` names the analysis."""

    def score(unscored: Iterable[Item]) -> Iterator[Item]:
        from vhtools.gop.stage import pronunciation_scores

        return pronunciation_scores(posteriograms(unscored, model), GopOptions(method=ALL))

    by = [column for column in options.by if column != "phone"]
    references = list(options.reference) or None
    groups: dict[str, list[_Scored]] = defaultdict(list)
    for item in with_results(items, ["score_method"], score):
        try:
            if item.failed:
                yield item
                continue
            if references is None:
                columns = () if "phone" in options.by else SPEECHOCEAN_COLUMNS
                references = [c for c in columns if find_rating(item.record, c) is not None]
            scored = _read(item.record, references)
            groups[group_key(group_of(item.record, by))].append(scored)
        except InputError as error:
            yield item.fail(error)
    tables = (each.table[:, _column(options)] for own in groups.values() for each in own)
    if groups and not any(np.isfinite(table).any() for table in tables):
        raise UsageError(f"the records have no {options.measure}; make them with --method all")
    reports = {
        "correlation": _correlation, "classes": _classes, "means": _means, "phones": _phones,
        "agreement": _agreement, "inventory": _inventory,
    }  # fmt: skip
    usual = ["phones"] if "phone" in options.by else ["means", "phones"]
    for name in options.report or (reports if references else usual):
        for members in groups.values():
            for record in reports[name](members, options):
                yield Item({"report": name} | group_of(members[0].record, by) | record)


def correlations(table: Values) -> dict[str, float]:
    """Between the two columns of `table`."""
    from scipy.stats import kendalltau

    if not np.ptp(table, axis=0).all():
        return {"pearson": np.nan, "kendall": np.nan}
    kendall = kendalltau(*table.T, method="asymptotic").statistic if len(table) > 2 else np.nan
    return {"pearson": np.ravel(np.corrcoef(table.T))[1], "kendall": kendall}


def tukey_interval(values: Values) -> tuple[float, float]:
    """The range of `values`, narrowed to within 1.5 interquartile ranges of their quartiles."""
    first, third = np.quantile(values, [0.25, 0.75])
    reach = 1.5 * (third - first)
    return float(max(first - reach, values.min())), float(min(third + reach, values.max()))


def _read(record: Record, references: Sequence[str]) -> _Scored:
    if "words" not in record:
        raise InputError("the row has no words; score the records of vh gop without --level")
    fields = ["score"] + [
        "gop" if method == record.get("gop_method") else method_field(method) for method in METHODS
    ]
    try:
        words = [word["phones"] for word in nested(record["words"])]
        phones = [phone for word in words for phone in word]
        table = np.array([[phone.get(name) for name in fields] for phone in phones], float)
        labels, heard = ([phone[name] for phone in phones] for name in ("phone", "heard"))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError("words is not as vh gop writes it") from error
    if not words or not all(words):
        raise InputError("words is not as vh gop writes it")
    sizes = list(map(len, words))
    ratings = {column: ratings_of(record, column, sizes) for column in references}
    return _Scored(record | {"words": None}, labels, heard, sizes, table, dict(ratings))


def _value(cell: object) -> float:
    return np.nan if cell in (None, "") else parse_number(cell)


def _rated(
    members: Sequence[_Scored], options: GopScoring
) -> Iterator[tuple[Record, list[Any], Values, list[Any]]]:
    """For each reference and measure: its names, the classes, (rank, value) rows and speakers."""
    for column in members[0].ratings:
        for level in dict.fromkeys(each.ratings[column][0] for each in members):
            some = [each for each in members if each.ratings[column][0] == level]
            labels = [label for each in some for label in each.ratings[column][1]]
            ranks, values = _ranks(labels, options), np.concatenate([e.at(level) for e in some])
            speakers = np.array([e.record.get("speaker") for e in some], object)
            speakers = speakers.repeat([len(each.ratings[column][1]) for each in some])
            for measure, own in zip(MEASURES, values.T, strict=True):
                if (known := np.isfinite(own)).any():
                    names = {"reference": column, "level": level, "measure": measure}
                    kept = np.array(labels, object)[known].tolist()
                    yield names, kept, np.stack([ranks, own], 1)[known], speakers[known].tolist()


def _ranks(labels: Sequence[Any], options: GopScoring) -> Values:
    """Numbers as they are. Classes are ranked by `--order`, a leading number, or severity."""
    names = [str(label).strip().lower() for label in labels]
    if not options.order:
        leading = [re.match(r"-?\d+([.,]\d+)?", name) for name in names]
        if all(leading):
            return np.array([parse_number(match[0]) for match in leading if match])
    order = [name.lower() for name in options.order] or [n for n in _SEVERITIES if n in names]
    if unknown := set(names) - set(order):
        listed = ",".join(sorted(set(names)))
        raise UsageError(f"the class {min(unknown)!r} has no rank; give --order for {listed}")
    return np.array([order.index(name) for name in names], float)


def _correlation(members: Sequence[_Scored], options: GopScoring) -> Iterator[Record]:
    for names, _, table, speakers in _rated(members, options):
        yield names | with_intervals(table, speakers, correlations)


def _classes(members: Sequence[_Scored], options: GopScoring) -> Iterator[Record]:
    """Each class of utterances, and how many lie in their own class's interval and no other."""
    for names, labels, table, _ in _rated(members, options):
        if names["level"] != "utterance":
            continue
        ranks, values = table.T
        if len(set(ranks)) > _MOST_CLASSES:
            scale = _MOST_CLASSES / np.ptp(ranks) if not 2 <= np.ptp(ranks) <= _MOST_CLASSES else 1
            ranks = (ranks * scale).round() / scale
            labels = ranks.round(3).tolist()
        classes = {rank: ranks == rank for rank in np.unique(ranks)}
        intervals = {rank: tukey_interval(values[own]) for rank, own in classes.items()}
        inside = {
            rank: (low <= values) & (values <= high) for rank, (low, high) in intervals.items()
        }
        alone = np.sum(list(inside.values()), axis=0) == 1
        unique = np.any([alone & inside[rank] & own for rank, own in classes.items()], axis=0)
        for rank, own in (*classes.items(), (None, np.ones(len(ranks), bool))):
            low, high = intervals.get(rank) or tukey_interval(values)
            yield names | {
                "class": "all" if rank is None else labels[int(own.argmax())],
                "n": int(own.sum()),
                "mean": round(float(values[own].mean()), 5),
                "fence_low": round(low, 5),
                "fence_high": round(high, 5),
                "unique": int(unique[own].sum()),
                "unique_share": round(float(unique[own].mean()), 5),
            }


def _mean(table: Values) -> dict[str, float]:
    return {"mean": table.mean()}


def _means(members: Sequence[_Scored], options: GopScoring) -> Iterator[Record]:
    values = np.concatenate([each.at("utterance") for each in members])[:, _column(options)]
    if (known := np.isfinite(values)).any():
        speakers = [e.record.get("speaker") for e, ok in zip(members, known, strict=True) if ok]
        yield {"measure": options.measure} | with_intervals(values[known, None], speakers, _mean)


def _column(options: GopScoring) -> int:
    return MEASURES.index(options.measure)


def _by_phone(members: Sequence[_Scored]) -> dict[str, list[tuple[_Scored, int]]]:
    places = defaultdict(list)
    for each in members:
        for position, phone in enumerate(each.phones):
            places[phone].append((each, position))
    return places


def _worst_first(means: dict[str, float], measure: str) -> list[str]:
    return sorted(means, key=means.__getitem__, reverse=measure.endswith("entropy"))


def _phones(members: Sequence[_Scored], options: GopScoring) -> Iterator[Record]:
    """The phones from worst to best, with what each was most often heard as instead."""
    records: dict[str, Record] = {}
    for phone, places in _by_phone(members).items():
        places = [(e, at) for e, at in places if np.isfinite(e.table[at, _column(options)])]
        if places:
            table = np.array([[each.table[at, _column(options)]] for each, at in places])
            speakers = [each.record.get("speaker") for each, _ in places]
            heard = [each.heard[at] for each, at in places]
            others = [each for each in heard if each not in (phone, None)]
            records[phone] = with_intervals(table, speakers, _mean) | {
                "left_out": heard.count(None),
                "replaced": len(others),
                "mostly_by": max(sorted(set(others)), key=others.count, default=None),
            }
    order = _worst_first({phone: each["mean"] for phone, each in records.items()}, options.measure)
    for rank, phone in enumerate(order, 1):
        yield {"phone": phone, "measure": options.measure, "rank": rank} | records[phone]


def _agreement(members: Sequence[_Scored], _: GopScoring) -> Iterator[Record]:
    """How alike the measures rank the phones: each phone's mean rank, and Kendall's W for all."""
    tables = {p: np.array([e.table[at] for e, at in own]) for p, own in _by_phone(members).items()}
    given = np.any([np.isfinite(table).any(axis=0) for table in tables.values()], axis=0)
    tables = {p: t[np.isfinite(t[:, given]).all(axis=1)] for p, t in tables.items()}
    means = {phone: table.mean(axis=0) for phone, table in tables.items() if len(table)}
    orders = [
        _worst_first({phone: row[column] for phone, row in means.items()}, MEASURES[column])
        for column in np.flatnonzero(given)
    ]
    if len(orders) < 2 or len(means) < 2:
        return
    ranks = {phone: np.array([order.index(phone) + 1 for order in orders]) for phone in means}
    centres = {phone: float(own.mean()) for phone, own in ranks.items()}
    deviations = {phone: float(np.abs(own - own.mean()).mean()) for phone, own in ranks.items()}
    for phone in sorted(centres, key=centres.__getitem__):
        spread = {"mean_rank": round(centres[phone], 3), "deviation": round(deviations[phone], 3)}
        yield {"phone": phone, "measures": len(orders)} | spread
    concordance = np.var(list(centres.values())) * 12 / (len(means) ** 2 - 1)
    yield {
        "phone": "all",
        "measures": len(orders),
        "deviation": round(float(np.mean(list(deviations.values()))), 3),
        "kendall_w": round(float(concordance), 5),
    }


def _inventory(members: Sequence[_Scored], _: GopScoring) -> Iterator[Record]:
    """The phones that the model knows, against those that the prompts use."""
    used = {find_phone(phone) or phone for each in members for phone in each.phones}
    languages = {base_language(str(each.record.get("language"))) for each in members}
    expected = {*(ENGLISH if "en" in languages else ()), *(SPANISH if "es" in languages else ())}
    yield {
        "known": len(PHONES) - 1,
        "used": len(used),
        "unused": " ".join(phone for phone in PHONES[1:] if phone not in used),
        "untested": " ".join(phone for phone in PHONES if phone in expected - used),
        "unknown": " ".join(sorted(used - set(PHONES))),
    }
