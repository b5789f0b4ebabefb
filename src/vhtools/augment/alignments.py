"""Moving a row's times to where they lie in an augmented copy."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vhtools.augment.effects import Sound
from vhtools.errors import InputError
from vhtools.formats.items import Record
from vhtools.formats.jsonl import nested
from vhtools.formats.textgrids import Tier, grid_bytes
from vhtools.formats.units import Seconds

_TIMED_FIELDS = ("words", "phones", "segments")  # as other commands write them


def retimed_fields(record: Record, sound: Sound) -> Record:
    def moved(value: Any, name: str = "") -> Any:
        if isinstance(value, list):
            return [moved(each) for each in value]
        if isinstance(value, dict):
            return {key: moved(each, key) for key, each in value.items()}
        is_time = name in ("start", "end") and isinstance(value, int | float)
        return sound.time(value) if is_time else value

    given = {name: _unpacked(record.get(name)) for name in _TIMED_FIELDS}
    return {name: new for name, old in given.items() if (new := moved(old)) != old}


def _unpacked(cell: Any) -> Any:
    """A user's own column of such a name may hold anything, as `[a b]`, and has no times."""
    with suppress(InputError):
        return nested(cell)


def retimed_textgrid(tiers: Sequence[Tier], start: Seconds, end: Seconds, sound: Sound) -> bytes:
    """The part of each tier from `start` to `end`. Point tiers stay point tiers."""
    import textgrid

    grid = textgrid.TextGrid(maxTime=(duration := round(sound.duration, 6)))
    for tier in tiers:
        name = tier.name.replace('"', '""')
        if tier.has_points:
            moved = textgrid.PointTier(name, maxTime=duration)
            inside = (each for each in tier.intervals if start <= each.start <= end)
            moved.points = [textgrid.Point(sound.time(each.start), each.label) for each in inside]
        else:
            moved = textgrid.IntervalTier(name, maxTime=duration)
            for each in tier.intervals:
                first, last = sound.time(max(each.start, start)), sound.time(min(each.end, end))
                if first < last:
                    moved.intervals.append(textgrid.Interval(first, last, each.label))
        grid.append(moved)
    return grid_bytes(grid)
