"""The output formats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from vhtools.formats.items import Item
from vhtools.formats.jsonl import to_line
from vhtools.formats.tables import write_delimited, write_workbook
from vhtools.formats.textgrids import write_textgrid


@dataclass(frozen=True)
class Format:
    """A way to write items, failed ones included."""

    name: str
    extension: str
    write: Callable[[Iterable[Item], BinaryIO], None]
    binary: bool = False
    """Not fit for a terminal."""
    path_field: str = "output"
    """The field that names a file of this format in the record printed for it."""


def _write_jsonl(items: Iterable[Item], stream: BinaryIO) -> None:
    for item in items:
        stream.write(to_line(item.record))
        stream.flush()


def _write_npy(items: Iterable[Item], stream: BinaryIO) -> None:
    from vhtools.formats.npy import write_npy

    write_npy(items, stream)


def _write_graphs(items: Iterable[Item], stream: BinaryIO) -> None:
    from vhtools.formats.graphs import graph_record

    for item in items:
        record = {name: value for name, value in item.record.items() if name != "phonegraph"}
        if item.graph is not None:
            record = Item(record).add(graph=graph_record(item.graph)).record
        stream.write(to_line(record, compact=True))
        stream.flush()


def _write_dot(items: Iterable[Item], stream: BinaryIO) -> None:
    from vhtools.formats.graphs import write_dot

    write_dot(items, stream)


JSONL = Format("jsonl", ".jsonl", _write_jsonl)
CSV = Format("csv", ".csv", partial(write_delimited, delimiter=","))
TSV = Format("tsv", ".tsv", partial(write_delimited, delimiter="\t"))
XLSX = Format("xlsx", ".xlsx", write_workbook, binary=True)
TEXTGRID = Format("textgrid", ".TextGrid", write_textgrid)
NPY = Format("npy", ".npy", _write_npy, binary=True, path_field="posteriogram")
GRAPHS = Format("jsonl", ".jsonl", _write_graphs, binary=True, path_field="phonegraph")
DOT = Format("dot", ".dot", _write_dot)

RECORD_FORMATS = (JSONL, CSV, TSV, XLSX)
