"""Records as a table for people to read, printed a row at a time."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, BinaryIO

from vhtools.cli.display import ERASE_LINE, one_line
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import plain, to_json
from vhtools.formats.writers import Format

_GAP = "  "
_NUMBER_WIDTH = 6
_ID_WIDTH = 16
_TEXT_WIDTH = 40


def table_format(leading: Sequence[str] = ()) -> Format:
    """A table whose first columns, after the id, are `leading`. Others follow if they fit."""
    return Format("table", ".txt", partial(_write_table, leading=leading))


def _write_table(items: Iterable[Item], stream: BinaryIO, leading: Sequence[str]) -> None:
    is_terminal = stream.isatty()
    room = (os.get_terminal_size(stream.fileno()).columns or 80) if is_terminal else None

    def show(line: str) -> None:
        text = f"{ERASE_LINE if is_terminal else ''}{line.rstrip()}\n"
        stream.write(text.encode(errors="replace"))
        stream.flush()

    widths: dict[str, int] = {}
    left_out: Record = {}
    count, report = 0, None
    for item in items:
        if item.failed:
            if not is_terminal:  # where the message on standard error does not show it already
                show(one_line(f"{item.id}{_GAP}error: {item.record['error']}"))
            continue
        record = plain(item.record)
        if "report" in leading and record.get("report") != report:  # each has its own columns
            if widths:
                show("")
            report, widths = record.get("report"), {}
        if not widths:
            widths = _choose_columns(record, leading, room)
            numeric = {name for name in widths if not isinstance(record[name], str | list | dict)}
            show(_row({name: name for name in widths}, widths, numeric))
        show(_row(record, widths, numeric))
        left_out |= {name: value for name, value in record.items() if name not in widths}
        count += 1
    if left_out and count == 1:
        show("")
        for name, value in left_out.items():
            show(f"{one_line(name):{max(map(len, left_out))}}{_GAP}{_cell(value)}")
    elif left_out:
        show(one_line(f"Not shown: {', '.join(left_out)}. Use --format csv or jsonl."))


def _choose_columns(record: Record, leading: Sequence[str], room: int | None) -> dict[str, int]:
    widths: dict[str, int] = {}
    for name in filter(record.__contains__, dict.fromkeys(("id", *leading, *record))):
        least = _ID_WIDTH if name == "id" else _NUMBER_WIDTH
        width = max(len(name), len(_cell(record[name])), least)
        used = sum(widths.values()) + len(_GAP) * len(widths)
        is_wanted = name in leading or width <= _TEXT_WIDTH
        if room is None or not widths or (is_wanted and used + width <= room):
            widths[name] = width
    return widths


def _row(record: Record, widths: dict[str, int], numeric: set[str]) -> str:
    return _GAP.join(
        f"{_cell(record.get(name)):{'>' if name in numeric else '<'}{width}}"
        for name, width in widths.items()
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if value == 0 or abs(value) >= 0.1 else f"{value:.2g}"
    return "-" if value is None else one_line(value if isinstance(value, str) else to_json(value))
