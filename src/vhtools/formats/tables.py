"""Records as CSV, TSV and xlsx.

A header must name the columns of every record, so these wait in a temporary file for the last.
"""

import codecs
import csv
import functools
import io
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from vhtools.errors import VhError
from vhtools.formats.items import Item
from vhtools.formats.jsonl import parse_record, to_json, to_line

MAX_CELL_CHARACTERS = 32_767
MAX_SHEET_ROWS = 1_048_576

# A leading sign alone is left as it is (-3, a dash before dialogue): to do harm, a formula has to
# call a function or a program.
_FORMULA = re.compile(r"'*\s*(=|[-+@].*(\w\(|\|.*!))", re.DOTALL)


log = logging.getLogger(__name__)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def write_delimited(items: Iterable[Item], stream: BinaryIO, delimiter: str) -> None:
    text = codecs.getwriter("utf-8")(stream, "backslashreplace")
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    # Before Python 3.13 the csv module quotes only the line terminator's own characters.
    careful = csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in _rows(items):
        cells = [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
        (careful if any("\r" in str(cell) for cell in cells) else writer).writerow(cells)


def write_workbook(items: Iterable[Item], stream: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("results")
    sheet.freeze_panes = "A2"

    @functools.cache
    def _warn_of_long_lists() -> None:
        log.warning("lists too long for an xlsx cell are left out; use --level, CSV or JSONL")

    def text_cell(text: str) -> Any:
        if len(text) > MAX_CELL_CHARACTERS and text.startswith('[{"'):
            _warn_of_long_lists()
            text = "(too long for a cell)"
        elif len(text) > MAX_CELL_CHARACTERS:
            raise VhError(f"an xlsx cell holds {MAX_CELL_CHARACTERS} characters; use JSONL or CSV")
        legal = re.sub("[\0-\b\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
        cell = WriteOnlyCell(sheet, legal)
        cell.data_type = "s"  # openpyxl takes text that starts with = for a formula
        return cell

    try:
        for number, row in enumerate(_rows(items), 1):
            if number > MAX_SHEET_ROWS:
                raise VhError(f"an xlsx sheet holds {MAX_SHEET_ROWS} rows; use JSONL or CSV")
            sheet.append([text_cell(cell) if isinstance(cell, str) else cell for cell in row])
    finally:
        sheet.close()
    # If a write failed half way, openpyxl's open archive would complain when Python exits.
    workbook.save(archive := io.BytesIO())
    stream.write(archive.getbuffer())


def _rows(items: Iterable[Item]) -> Iterator[list[Any]]:
    """The header, then each record's cells, with lists and objects as JSON."""
    import tempfile

    columns: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:
        for item in items:
            columns |= dict.fromkeys(item.record)
            spool.write(to_line(item.record))
        if header := sorted(columns, key=lambda name: name == "error"):
            yield header
        spool.seek(0)
        for line in spool:
            cells = map(parse_record(line).get, header)
            yield [to_json(cell) if isinstance(cell, list | dict) else cell for cell in cells]
