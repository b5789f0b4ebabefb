"""The rows of CSV, TSV, JSONL and xlsx files, as people save them."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO

from vhtools.errors import InputError
from vhtools.formats.items import STANDARD_FIELDS, Record
from vhtools.formats.jsonl import parse_record
from vhtools.formats.tables import unescape_formula
from vhtools.formats.text import decode_text

type NumberedRow = tuple[int, Record | InputError]
"""A line number, with its row or the reason why the line is not one."""

MAX_LINE_BYTES = 64 << 20
MAX_WORKBOOK_BYTES = 1 << 30
TITLE_ROWS = 20
_NO_HEADER = "not audio, and not a manifest either: no header row has a column named audio"


def read_manifest(stream: BinaryIO, head: bytes) -> Iterator[NumberedRow]:
    """Yield the rows of a manifest whose first bytes, still to be read from it, are `head`."""
    if head.startswith(b"PK\x03\x04"):
        return _read_workbook(stream)
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return _read_json_lines(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b""))
    text = decode_text(stream)
    if text.lstrip().startswith("{"):
        return _read_json_lines(io.StringIO(text))
    if re.match(r"\s*\[\s*\{", text):
        raise InputError("a JSON array is not a manifest; write JSONL, one object on each line")
    return _read_delimited(text)


def _read_json_lines(lines: Iterable[bytes | str]) -> Iterator[NumberedRow]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"line {number} is longer than {MAX_LINE_BYTES >> 20} MiB")
        if line.strip():
            try:
                yield number, parse_record(line)
            except InputError as error:
                yield number, error


def _read_delimited(text: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(MAX_LINE_BYTES)
    lines = list(io.StringIO(text.removesuffix("\x1a"), newline=""))
    skipped, dialect = _find_header(lines)
    reader = csv.reader(lines[skipped:], strict=True, **dialect)
    header = _column_names(next(reader))
    while True:
        number = skipped + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(f"line {number} has unbalanced quotes, or is cut off") from error
        if cells is None:
            return
        if not _holds_data(cells, header):
            continue
        is_unfinished = not lines[skipped + reader.line_num - 1].endswith(("\n", "\r"))
        if any(cell.strip() for cell in cells[len(header) :]):
            cause = f"{len(cells)} cells under {len(header)} columns; quote those that contain "
            yield number, InputError(cause + repr(dialect["delimiter"]))
        elif is_unfinished and len(cells) < len(header):
            yield number, InputError("the last row stops in mid-record")
        else:
            row = _pair(header, [unescape_formula(cell) for cell in cells])
            yield number, _refuse_ambiguous_times(row) if dialect["delimiter"] == "," else row


def _find_header(lines: Sequence[str]) -> tuple[int, dict[str, Any]]:
    """The number of lines above the header, and the csv module's options for the file."""
    for index, line in enumerate(lines[:TITLE_ROWS]):
        splits = {mark: next(csv.reader([line], delimiter=mark), []) for mark in "\t;,|"}
        if marks := [mark for mark, cells in splits.items() if _is_header(cells)]:
            delimiter = max(marks, key=lambda mark: len(splits[mark]))
            dialect = {"delimiter": delimiter, "skipinitialspace": f"{delimiter} " in line}
            if delimiter == "\t" and not _is_quoted_correctly(lines[index:]):
                dialect["quoting"] = csv.QUOTE_NONE
            return index, dialect
    raise InputError(_NO_HEADER)


def _is_quoted_correctly(lines: Sequence[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file; most corpora leave quotation marks bare."""
    try:
        for _ in csv.reader(lines, delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True


def _refuse_ambiguous_times(row: Record) -> Record | InputError:
    for name in ("start", "end"):
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", value := (row.get(name) or "").strip()):
            return InputError(f"{name} {value!r} has two readings; write it like 1234.5")
    return row


def _read_workbook(stream: BinaryIO) -> Iterator[NumberedRow]:
    for rows in read_sheets(stream):
        for index, cells in enumerate(rows[:TITLE_ROWS]):
            if _is_header(cells):
                header = _column_names(cells + [None] * (max(map(len, rows)) - len(cells)))
                for number, row in islice(enumerate(rows, 1), index + 1, None):
                    if _holds_data(row, header):
                        yield number, _pair(header, row)
                return
    raise InputError(_NO_HEADER)


def read_sheets(stream: BinaryIO) -> Iterator[list[list[Any]]]:
    """The cells of each visible sheet."""
    import zipfile

    import openpyxl

    data = io.BytesIO(stream.read())
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MiB")
        # openpyxl warns about styles and extensions, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(data, read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some writers state them wrongly
                with warnings.catch_warnings(action="ignore"):
                    rows = [[_cell_value(cell) for cell in row] for row in sheet.iter_rows()]
                yield rows
    except Exception as error:  # openpyxl lets zip, XML and look-up errors through
        raise InputError(f"not a readable xlsx workbook ({error})") from error


def _cell_value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # shown, and typed, as 007
    return value


def _is_header(cells: Sequence[Any]) -> bool:
    names = {str(cell).strip().strip('"').lower() for cell in cells}
    return bool(names & {"audio", "posteriogram"}) or ("id" in names and len(names) > 1)


def _column_names(cells: Sequence[Any]) -> list[str]:
    names = [_column_name(cell) for cell in cells]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"two columns are named {name!r}")
    return names


def _column_name(cell: Any) -> str:
    name = "" if cell is None else unescape_formula(str(cell)).strip().removeprefix("\ufeff")
    # Only vh writes `error`; a column headed Error is the user's own.
    return name.lower() if name.lower() in {*STANDARD_FIELDS} - {"error"} else name


def _holds_data(cells: Sequence[Any], header: Sequence[str]) -> bool:
    """False for an empty row, and for the header where joined files repeat it."""
    names = [_column_name(cell) for cell in cells]
    return any(names) and names != list(header)


def _pair(header: Sequence[str], cells: Sequence[Any]) -> Record:
    padded = [*cells, *[None] * (len(header) - len(cells))]
    return {
        name or f"column_{number}": cell
        for number, (name, cell) in enumerate(zip(header, padded, strict=False), 1)
        if name or cell not in (None, "")
    }
