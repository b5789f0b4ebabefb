"""Saving results in one file, or in a folder with a file for each input."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from vhtools.errors import InputError, UsageError, VhError
from vhtools.formats import stamps
from vhtools.formats.atomic import atomic_write
from vhtools.formats.items import PATH_FIELDS, Item, Record, Stage
from vhtools.formats.writers import Format

MAX_NAME_BYTES = 230


class InputFiles:
    """The files that a command reads, under whatever name or link."""

    def __init__(self, list_all: Callable[[], Iterable[Path]] = tuple) -> None:
        """`list_all` gives those of inputs yet to come. It is called only if an output exists."""
        self._list_all = list_all
        self._known: set[tuple[int, int]] = set()

    def add(self, paths: Iterable[Path]) -> None:
        self._known.update(filter(None, map(_identify, paths)))

    def __contains__(self, path: Path) -> bool:
        if (identity := _identify(path)) is None:
            return False
        self.add(self._list_all())
        self._list_all = tuple
        return identity in self._known


def protect_annotation(target: Path, item: Item) -> None:
    """Refuse a transcript or TextGrid beside the item's recording, unless it is as vh left it."""
    if _annotates(target, item):
        if stamps.is_foreign(target) or stamps.is_edited(target):
            raise UsageError(f"{target} is the recording's own and will not be overwritten")
        stamps.claim(target)


def _annotates(path: Path, item: Item) -> bool:
    audio = Path(item.record.get("audio") or "")
    is_named = path.suffix in stamps.ANNOTATIONS and path.stem == audio.stem
    return is_named and os.path.realpath(path.parent) == os.path.realpath(audio.parent)


def save_file(results: Iterable[Item], path: Path, file_format: Format) -> None:
    """Write all results to one file, unless every one failed."""
    outcomes = set()

    def noting(item: Item) -> Item:
        outcomes.add("failed" if item.failed else "done")
        return item

    with suppress(_NothingToSave), replacing(path) as stream:
        file_format.write(map(noting, results), stream)
        if outcomes == {"failed"}:
            raise _NothingToSave


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write an output whole or not at all, and void the stamp of the one before."""
    try:
        with atomic_write(path) as stream:
            yield stream
            stream.flush()
            stamps.unstamp(path, Path(stream.name))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise VhError(f"{path} was not written: {error.strerror or error}") from error


def relative_record(record: Record, folder: Path) -> Record:
    """The record as a manifest in `folder` holds it."""

    def relative(path: Path) -> str:
        if path.parent == folder:
            return path.name
        real = Path(os.path.realpath(path.parent), path.name)
        return os.path.relpath(real, os.path.realpath(folder))

    return record | {name: relative(Path(record[name])) for name in PATH_FIELDS if record.get(name)}


@dataclass
class _Turn:
    """An input on its way through the stage."""

    source: Item
    path: Path = Path()
    made_from: str = ""
    outcome: Item | None = None
    """Set from the start for an input that failed or is skipped."""
    results: list[Item] = field(default_factory=list)


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    file_format: Format
    input_files: InputFiles = field(default_factory=InputFiles)
    settings: str = ""
    """Everything but the input that decides a result: the command, its options and models."""
    skip_existing: bool = False

    def save(self, items: Iterable[Item], stage: Stage, several: bool = False) -> Iterator[Item]:
        """Run the stage, save each input's results under its id, and yield a record per input.

        With `several`, an input may give any number of results. Each must then have the input's
        id as its `id` or its `source_id`.
        """
        plans = map(self._plan, items)
        for turn, item in plans:  # Do not start the stage, and load a model, for nothing.
            if turn.outcome is None:
                first = iter([(turn, item)])
                break
            yield turn.outcome
        else:
            return
        del item  # a posteriogram can be large
        waiting: deque[_Turn] = deque()
        running: dict[str, _Turn] = {}

        def feed() -> Iterator[Item]:
            for turn, item in chain(first, plans):
                waiting.append(turn)
                if turn.outcome is None:
                    running[item.id] = turn
                    yield item

        for result in stage(feed()):
            owner = running.get(result.id) or running[str(result.record["source_id"])]
            owner.results.append(result)
            while waiting[0] is not owner:
                yield self._finish(waiting.popleft(), running, several)
            if not several:
                yield self._finish(waiting.popleft(), running, several)
        while waiting:
            yield self._finish(waiting.popleft(), running, several)

    def _plan(self, item: Item) -> tuple[_Turn, Item]:
        turn = _Turn(Item(item.record))
        self.input_files.add(item.files)
        if item.failed:
            return replace(turn, outcome=item), item
        try:
            turn.path = self.path_for(item)
        except InputError as error:
            return replace(turn, outcome=item.fail(error)), item
        turn.made_from = stamps.fingerprint(self.settings, [item])
        noted = (turn.path, turn.made_from, item.record)
        if self.skip_existing and (record := stamps.stamped_record(*noted)):
            turn.outcome = self._printed(record, turn.path)
        elif stamps.is_edited(turn.path):
            turn.outcome = item.fail(f"{turn.path} was edited, and will not be overwritten")
        return turn, item

    def path_for(self, item: Item) -> Path:
        name = item.id
        path = self.path / f"{name}{self.file_format.extension}"
        parts = name.split("/")
        if "\0" in name or {"", ".", "..", stamps.STAMP_FOLDER}.intersection(parts):
            raise InputError(f"the id {name!r} cannot name a file inside {self.path}")
        if any(len(part.encode(errors="replace")) > MAX_NAME_BYTES for part in parts):
            raise InputError("the id is too long for a file name")
        if not _is_inside(path, self.path):
            raise InputError(f"{path} is a link to somewhere outside {self.path}")
        if path in self.input_files:
            raise InputError(f"{path} is an input and will not be overwritten")
        if path.suffix in stamps.ANNOTATIONS and stamps.is_foreign(path):
            raise InputError(f"{path} is not from vh, and will not be overwritten")
        return path

    def _finish(self, turn: _Turn, running: dict[str, _Turn], several: bool) -> Item:
        if turn.outcome is not None:
            return turn.outcome
        del running[turn.source.id]
        if failures := [result for result in turn.results if result.failed]:
            return failures[0]
        results = turn.results
        record = turn.source.record if several else results[0].record
        if self.file_format.path_field != "posteriogram":
            folder = turn.path.parent
            results = [replace(r, record=relative_record(r.record, folder)) for r in results]
        try:
            stamps.claim(turn.path)
        except FileExistsError, NotADirectoryError:
            return turn.source.fail(f"a file is in the way of the folder {turn.path.parent}")
        try:
            save_file(results, turn.path, self.file_format)
        except InputError as error:
            return turn.source.fail(error)
        turn.results = []
        stamps.stamp(turn.path, turn.made_from, record, turn.source.record)
        return self._printed(record, turn.path)

    def _printed(self, record: Record, path: Path) -> Item:
        return Item(record).add(**{self.file_format.path_field: str(path)})


class _NothingToSave(Exception):
    pass


def _is_inside(path: Path, folder: Path) -> bool:
    if path.parent == folder and not path.is_symlink():
        return True
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _identify(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if path.is_file() else None
