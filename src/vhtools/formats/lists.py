"""Word lists and lexicons, saved as plain text or from a spreadsheet."""

import csv
import io
from collections.abc import Callable
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.manifests import TITLE_ROWS, read_sheets
from vhtools.formats.text import read_text

HEADINGS = frozenset(
    "word words term terms query queries keyword keywords name names "
    "palabra palabras término términos nombre nombres".split()
)

NumberedCells = tuple[int, list[str]]


def read_list(
    path: Path, is_header: Callable[[list[str]], bool], marks: str = "\t;,"
) -> list[NumberedCells]:
    """The line number and the cells of each row that is neither empty nor a comment.

    A header has one of `HEADINGS`, and passes `is_header`. It and any title above it are left out,
    and that heading's column comes first. Any of `marks` may separate the cells.
    """
    rows = [
        (number, [cell.strip() for cell in cells])
        for number, cells in enumerate(_read_cells(path, marks), 1)
        if "".join(cells).strip() and not cells[0].lstrip().startswith("#")
    ]
    for index, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        named = [column for column, cell in enumerate(cells) if cell.lower() in HEADINGS]
        # In a plain list, a heading further down is just one of the words.
        if named and (index == 0 or len(cells) > 1) and is_header(cells):
            below = rows[index + 1 :]
            return [
                (number, row[named[0] :] + row[: named[0]]) for number, row in below if row != cells
            ]
    return rows


def _read_cells(path: Path, marks: str) -> list[list[str]]:
    if path.suffix.lower() == ".xlsx":
        try:
            with path.open("rb") as stream:
                sheet = next(read_sheets(stream), [])
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        return [["" if cell is None else str(cell) for cell in row] for row in sheet]
    lines = io.StringIO(read_text(path), newline=None).read().split("\n")
    lines = ["" if line.startswith(";;;") else line for line in lines]  # CMUdict's comments
    filled = [line for line in lines if line.strip()]
    used = [mark for mark in marks if 2 * sum(mark in line for line in filled) > len(filled)]
    try:
        if used and path.suffix.lower() == ".csv":  # a quoted cell may hold a line break
            return list(csv.reader((f"{line}\n" for line in lines), delimiter=used[0], strict=True))
        return [next(csv.reader([line], delimiter=[*used, "\t"][0]), []) for line in lines]
    except csv.Error as error:
        raise InputError(f"{path} is not a list in plain text: {error}") from error
