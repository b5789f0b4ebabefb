"""Metrics for each group of rows, with bootstrap intervals."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.formats.items import Item, Record

type Values = NDArray[np.float64]
# From a table with a row for each observation to named numbers; NaN where one does not exist.
type Metrics = Callable[[Values], Mapping[str, float]]

_RESAMPLES, _RESAMPLED_ROWS = (200, 1000), 2_000_000  # fewer resamples of a large table
_COVERAGE = (0.025, 0.975)
_FEWEST_SPEAKERS = 5


def summarise(
    items: Iterable[Item],
    observe: Callable[[Item], Mapping[str | None, Any]],
    metrics: Metrics,
    by: Sequence[str] = (),
) -> Iterator[Item]:
    """Yield the rows that fail, then a record for each group and each measure that `observe` names.

    For each measure, `observe` gives a row of numbers or a table of them.
    """
    groups: dict[str, tuple[Record, list[Values], list[object]]] = {}
    for item in items:
        try:
            if item.failed:
                yield item
                continue
            group = group_of(item.record, by)
            for measure, values in observe(item).items():
                names = group | ({"measure": measure} if measure else {})
                _, tables, speakers = groups.setdefault(group_key(names), (names, [], []))
                tables.append(np.array(values, np.float64, ndmin=2))
                speakers += [item.record.get("speaker")] * len(tables[-1])
        except InputError as error:
            yield item.fail(error)
    for names, tables, speakers in groups.values():
        yield Item(names | with_intervals(np.concatenate(tables), speakers, metrics))


def group_of(record: Record, by: Sequence[str]) -> Record:
    if missing := [column for column in by if column not in record]:
        raise InputError(f"the row has no column {missing[0]!r} to group by")
    return {column: record[column] for column in by}


def group_key(group: Record) -> str:
    """Hashable, whatever the columns hold."""
    return json.dumps(group, default=str)


def with_intervals(table: Values, speakers: Sequence[object], metrics: Metrics) -> Record:
    """The metrics of `table`, whose rows are from `speakers`.

    Speakers are resampled whole where enough are named, since one speaker's errors are not
    independent.
    """
    rows: dict[str, list[int]] = defaultdict(list)
    for row, speaker in enumerate(speakers):
        rows[str(speaker)].append(row)
    by_speaker = len(rows) >= _FEWEST_SPEAKERS and "None" not in rows
    clusters = [np.array(own) for own in rows.values()]
    rng = np.random.default_rng(0)
    count = int(np.clip(_RESAMPLED_ROWS // len(table), *_RESAMPLES)) if len(table) > 1 else 0

    def resample() -> Values:
        if not by_speaker:
            return table[rng.integers(len(table), size=len(table))]
        chosen = rng.integers(len(clusters), size=len(clusters))
        return table[np.concatenate([clusters[each] for each in chosen])]

    with np.errstate(all="ignore"):
        whole = metrics(table)
        samples = [metrics(resample()) for _ in range(count)]
    record: Record = {"n": len(table)}
    for name, value in whole.items():
        record[name] = _number(value)
        if not isinstance(value, int):
            finite = [sample[name] for sample in samples if np.isfinite(sample[name])]
            bounds = (
                np.quantile(finite, _COVERAGE) if finite and np.isfinite(value) else [np.nan] * 2
            )
            record[f"{name}_low"], record[f"{name}_high"] = map(_number, bounds)
    return record | {"resampled": "speakers" if by_speaker else "rows"}


def _number(value: float) -> float | None:
    return (
        value if isinstance(value, int) else round(float(value), 5) if np.isfinite(value) else None
    )
