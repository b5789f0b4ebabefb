"""Praat TextGrids."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item
from vhtools.formats.text import read_text
from vhtools.formats.units import Interval, Seconds

# Praat reads only the quoted strings and free-standing numbers, so that its long and short forms
# are one format. (The textgrid package reads neither Latin-1 nor point tiers in the short form.)
_TOKEN = re.compile(r'"(?:[^"]|"")*+"|(?<![^\s=])[-+]?[\d.][\d.eE+-]*(?!\S)|![^\n]*')


@dataclass(frozen=True)
class Tier:
    """The labelled intervals of a tier. Those of a point tier have no duration."""

    name: str
    intervals: tuple[Interval, ...]
    has_points: bool = False


def read_textgrid(path: Path) -> list[Tier]:
    text = read_text(path).replace("\r\n", "\n")
    tokens = (token for token in _TOKEN.findall(text) if not token.startswith("!"))
    try:
        if not _string(tokens).startswith("ooTextFile") or _string(tokens) != "TextGrid":
            raise ValueError
        _time(tokens), _time(tokens)
        return [_read_tier(tokens) for _ in range(int(next(tokens)))]
    except (StopIteration, ValueError) as error:
        raise InputError(f"{path} is not a TextGrid saved as text, or is cut off") from error


def find_tier(tiers: Sequence[Tier], name: str) -> Tier:
    """The tier with this name, or else the one at this position, counted from 1."""
    matches = [tier for tier in tiers if tier.name == name]
    if len(matches) == 1:
        return matches[0]
    if not matches and name.isdecimal() and 1 <= int(name) <= len(tiers):
        return tiers[int(name) - 1]
    listing = ", ".join(f"{number} {tier.name!r}" for number, tier in enumerate(tiers, 1))
    problem = "several tiers" if matches else "no tier"
    raise InputError(f"the TextGrid has {problem} named {name!r}; give a number from: {listing}")


def format_textgrid(tiers: Mapping[str, Iterable[Interval]], end: Seconds = 0.0) -> bytes:
    """A UTF-8 TextGrid from 0 to at least `end`. Intervals that overlap go on further tiers."""
    import textgrid

    lanes = {
        name if number == 1 else f"{name} {number}": lane
        for name, intervals in tiers.items()
        for number, lane in enumerate(_without_overlaps(intervals), 1)
    }
    end = max(round(end, 6), 0.001, *(lane[-1].end for lane in lanes.values() if lane))
    grid = textgrid.TextGrid(maxTime=end)
    for name, lane in lanes.items():
        tier = textgrid.IntervalTier(name.replace('"', '""'), maxTime=end)
        tier.intervals = [textgrid.Interval(i.start, i.end, i.label) for i in lane]
        grid.append(tier)
    return grid_bytes(grid)


def grid_bytes(grid: Any) -> bytes:
    """A TextGrid of the textgrid package, in UTF-8."""
    text = _OpenText()
    grid.write(text)
    return text.getvalue().encode(errors="replace")


def write_textgrid(items: Iterable[Item], stream: BinaryIO) -> None:
    """Write the tiers of items that are all parts of one recording."""
    tiers: dict[str, set[Interval]] = {}
    recordings = set()
    end = 0.0
    has_failure = False
    for item in items:
        if item.failed:
            has_failure = True
            continue
        record = item.record
        recordings.add(record.get("audio") or record.get("source_id") or item.id)
        if len(recordings) > 1:
            raise UsageError("a TextGrid describes one recording; use -o DIR/ --format textgrid")
        for name, intervals in item.tiers.items():
            tiers.setdefault(name, set()).update(intervals)
        end = max(end, _end_time(item))
    if recordings or not has_failure:
        stream.write(format_textgrid(tiers or {"results": []}, end))


def _end_time(item: Item) -> Seconds:
    if (analysis := item.posteriogram or item.graph) is not None:
        return analysis.start + analysis.duration
    start, end, duration = (item.record.get(name) for name in ("start", "end", "duration"))
    return end or (start or 0) + (duration if isinstance(duration, int | float) else 0)


def _without_overlaps(intervals: Iterable[Interval]) -> list[list[Interval]]:
    lanes: list[list[Interval]] = [[]]
    for interval in sorted(intervals, key=lambda i: (i.start, i.end, i.label)):
        start, end = round(max(float(interval.start), 0), 6), round(float(interval.end), 6)
        if start >= end:
            continue
        lane = next((lane for lane in lanes if not lane or lane[-1].end <= start), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append(Interval(interval.label, start, end))
    return lanes


def _read_tier(tokens: Iterator[str]) -> Tier:
    has_intervals = _string(tokens) == "IntervalTier"
    name = _string(tokens)
    _time(tokens), _time(tokens)
    intervals = []
    for _ in range(int(next(tokens))):
        start = _time(tokens)
        end = _time(tokens) if has_intervals else start
        if label := _string(tokens).strip():
            intervals.append(Interval(label, start, end))
    return Tier(name, tuple(intervals), not has_intervals)


def _string(tokens: Iterator[str]) -> str:
    if not (token := next(tokens)).startswith('"'):
        raise ValueError(token)
    return token[1:-1].replace('""', '"')


def _time(tokens: Iterator[str]) -> Seconds:
    return float(next(tokens)) + 0.0  # Praat writes -0


class _OpenText(io.StringIO):
    def close(self) -> None:
        """Stay readable: the textgrid package closes what it has written to."""
