"""Words and phones, for people to read on a terminal."""

import io
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

from vhtools.cli.display import ERASE_LINE, one_line
from vhtools.formats.items import Item, Record
from vhtools.formats.writers import Format

_STATUS_STYLES = {"correct": "green", "uncertain": "yellow"}
_ERROR_STYLE = "bold red underline"


def _write(items: Iterable[Item], stream: BinaryIO, show: Callable[[Any, Record], None]) -> None:
    from rich.console import Console

    text = io.TextIOWrapper(stream, "utf-8", "replace", write_through=True)
    console = Console(file=text, markup=False, highlight=False, emoji=False)
    try:
        for item in (item for item in items if not item.failed):
            text.write(ERASE_LINE)
            console.print(one_line(_heading(item)), style="bold")
            if "match" in item.record and (warning := item.record.get("warning")):
                console.print(warning, style="red")
            show(console, item.record)
            console.print()
    finally:
        text.detach()


def _heading(item: Item) -> str:
    record = item.record
    if item.graph is not None:
        return item.id
    figure = "score" if "score_method" in record else "match"
    repeats = f", reading {record['reading']} of {record['readings']}"
    return f"{item.id}: {figure} {record[figure]:.2f}" + repeats * ((record["readings"] or 0) > 1)


def _show_times(console: Any, record: Record) -> None:
    for word in record["words"]:
        times = f"{word['start']:8.2f}{word['end']:8.2f}" if word["spoken"] else "      not spoken"
        phones = " ".join(phone["phone"] for phone in word["phones"])
        console.print(one_line(f"{times}  {word['word']:14} {phones}"))


def _show_scores(console: Any, record: Record) -> None:
    """A line for each word. A phone that was heard as another has that after an arrow.

    A question mark follows an uncertain phone, and a plus precedes an inserted one.
    """
    from rich.text import Text

    for word in record["words"]:
        score = "   -" if word["score"] is None else f"{word['score']:.2f}"
        line = Text(one_line(f"  {score}  {word['word']:14}"))
        for phone in word["phones"]:
            label, heard = one_line(phone["phone"]), phone["heard"]
            if phone["score"] is None:
                line.append(f" {label}", "dim")
                continue
            if heard != phone["phone"]:
                label += f"→{heard or '∅'}"
            label += "?" * (phone["status"] == "uncertain")
            line.append(" ").append(label, _STATUS_STYLES.get(phone["status"], _ERROR_STYLE))
        for phone in word["inserted"]:
            line.append(" ").append(f"+{phone['phone']}", _ERROR_STYLE)
        console.print(line)


def _show_phones(console: Any, record: Record) -> None:
    console.print(" ".join(phone["phone"] for phone in record["phones"]))


PHONE_STRINGS = Format("display", "", partial(_write, show=_show_phones))
WORD_TIMES = Format("display", "", partial(_write, show=_show_times))
COLOURED_PHONES = Format("display", "", partial(_write, show=_show_scores))
