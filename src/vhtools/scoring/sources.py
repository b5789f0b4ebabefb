"""Finding a row's result and its reference."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.items import Item, Record, Stage
from vhtools.formats.paths import is_file

_ALIGNMENT_SUFFIXES = (".textgrid", ".phn", ".wrd")


def with_results(
    items: Iterable[Item], results: Sequence[str], stage: Stage, references: Sequence[str] = ()
) -> Iterator[Item]:
    """Run `stage` on the items that have none of the fields `results`. The others come last.

    A column that `references` names is no result, unless it has already been moved aside for one.
    """
    finished = []

    def unfinished() -> Iterator[Item]:
        for item in items:
            fields = (f"input_{name}" if name in references else name for name in results)
            # In a saved posteriogram or graph, a field with a result's name is the user's own.
            is_named = item.record.get("posteriogram") or item.record.get("phonegraph")
            is_fresh = (item.posteriogram or item.graph) and not (item.tiers or is_named)
            if not is_fresh and any(field in item.record for field in fields):
                finished.append(Item(item.record, graph=item.graph))
            else:
                yield item

    yield from stage(unfinished())
    yield from finished


def reference_value(record: Record, column: str) -> object:
    value = record.get(column)
    if value is None or not str(value).strip():
        raise InputError(f"the row has no reference in the column {column!r}")
    return value


def reference_file(record: Record, column: str) -> Path | None:
    """The TextGrid, .phn or .wrd file that a column names, or None if it holds something else.

    A column that only passed through is still relative to its manifest's folder, which is taken
    to be the nearest folder above the audio that has the file, or else the working folder.
    """
    name = Path(str(reference_value(record, column)))
    if name.suffix.lower() not in _ALIGNMENT_SUFFIXES:
        return None
    for folder in (*Path(record.get("audio") or "").parents, Path()):
        if is_file(folder / name):
            return folder / name
    raise InputError(f"cannot find the reference {name}")
