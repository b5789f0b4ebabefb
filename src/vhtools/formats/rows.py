"""What the standard columns mean: from a row to an item, and from a tier to rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.items import (
    DETECTED,
    PATH_FIELDS,
    STANDARD_FIELDS,
    AudioSource,
    Item,
    Record,
    span_id,
)
from vhtools.formats.options import InputOptions
from vhtools.formats.paths import TEXTGRID_SUFFIXES, absolute, default_name, locate, sidecars
from vhtools.formats.text import parse_number
from vhtools.formats.textgrids import find_tier, read_textgrid
from vhtools.formats.units import Seconds


def row_item(row: Record, folder: Path | None, name: str, options: InputOptions) -> Item:
    """Check a row, fill in its defaults and make its paths absolute.

    `folder` is where relative paths start and default ids are counted from; None stands for the
    working folder, with ids from file names. `name` is the id of a row that names no file.
    """
    record = {"id": None} | {
        column: None if column in STANDARD_FIELDS and _is_blank(value) else value
        for column, value in row.items()
        if options.keep is None or column in options.keep or column in STANDARD_FIELDS
    }
    if not record.get("error"):
        record.pop("error", None)
        if options.language and record.pop("language_source", None) == DETECTED:
            record["language"] = None
        for column in ("text", "channel", "language", "alignment"):
            if (value := getattr(options, column)) is not None and record.get(column) is None:
                record[column] = str(absolute(value)) if column == "alignment" else value
    paths = {
        column: locate(str(record[column]), folder or Path.cwd())
        for column in PATH_FIELDS
        if record.get(column) is not None and "\0" not in str(record[column])
    }
    record |= {column: str(path) for column, path in paths.items()}
    if recording := paths.get("audio") or paths.get("posteriogram"):
        name = default_name(recording, folder)

    item = Item(record, files=tuple(paths.values()))
    try:
        record |= {} if item.failed else _parse_span(record)
    except InputError as error:
        return replace(item, record=record | {"id": item.id or name}).fail(error)
    start, end, channel = (record.get(column) for column in ("start", "end", "channel"))
    if record["id"] is None:
        record["id"] = name if item.failed else span_id(name, start, end, channel)
    if item.failed or "audio" not in paths:
        return item
    return replace(item, audio=AudioSource(paths["audio"], start or 0.0, end, channel))


def tier_items(item: Item, tier_name: str) -> Iterator[Item]:
    """An item for each labelled interval whose middle lies in the item's span."""
    path = _alignment_path(item)
    item = replace(item, files=(*item.files, path))
    low, high = item.record.get("start") or 0.0, item.record.get("end") or float("inf")
    try:
        intervals = [
            interval
            for interval in find_tier(read_textgrid(path), tier_name).intervals
            if interval.duration > 0 and low <= (interval.start + interval.end) / 2 < high
        ]
        if not intervals:
            raise InputError(f"tier {tier_name!r} of {path} has no labelled intervals")
    except InputError as error:
        yield item.fail(error)
        return
    # The record names the TextGrid, so that a later stage does not overwrite it either.
    source = {} if item.record.get("alignment") else {"tier_file": str(path)}
    for interval in intervals:
        start, end = max(interval.start, low), min(interval.end, high)
        part = replace(item, record=item.record | {"id": span_id(item.id, start, end)} | source)
        part = part.add(start=start, end=end, text=interval.label)
        if item.record.get("pronunciation") is not None:  # it was that of the whole text
            part = part.add(pronunciation=None)
        try:
            yield replace(
                part,
                audio=item.audio and replace(item.audio, start=start, end=end),
                posteriogram=item.posteriogram and item.posteriogram.cut(start, end),
                graph=None,
            )
        except InputError as error:
            yield part.fail(error)


def _alignment_path(item: Item) -> Path:
    if alignment := item.record.get("alignment"):
        return Path(alignment)
    if audio := item.record.get("audio"):
        for path in sidecars(Path(audio), *TEXTGRID_SUFFIXES):
            return path
    raise InputError("--tier needs an alignment, or a TextGrid beside the audio")


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


def _parse_span(record: Record) -> Record:
    span: Record = {}
    for column, parse in (
        ("start", _parse_time),
        ("end", _parse_time),
        ("channel", _parse_channel),
    ):
        if record.get(column) is not None:
            try:
                span[column] = parse(record[column])
            except InputError as error:
                raise InputError(f"{column}: {error}") from error
    if "end" in span and span["end"] <= span.get("start", 0):
        raise InputError(f"end ({span['end']:g}) is not after start ({span.get('start', 0):g})")
    return span


def _parse_time(value: object) -> Seconds:
    """Seconds, or hours:minutes:seconds."""
    if clock := re.fullmatch(r"(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)", str(value).strip()):
        return round(int(clock[1]) * 3600 + int(clock[2]) * 60 + parse_number(clock[3]), 6)
    if not 0 <= (seconds := parse_number(value)) < 1e9:
        raise InputError(f"{value} is not a time in a recording")
    return seconds


def _parse_channel(value: object) -> int:
    if (number := parse_number(value)) < 1 or not number.is_integer():
        raise InputError(f"{value} is not a channel; they count from 1")
    return int(number)
