"""From a command's arguments to its items."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

from vhtools.errors import InputError
from vhtools.formats import streams
from vhtools.formats.items import AudioSource, Item, Record, map_items, span_id
from vhtools.formats.manifests import read_manifest
from vhtools.formats.options import InputOptions
from vhtools.formats.paths import (
    AUDIO_SUFFIXES,
    MANIFEST_SUFFIXES,
    absolute,
    default_name,
    is_file,
    sidecars,
    walk,
)
from vhtools.formats.rows import row_item, tier_items
from vhtools.formats.text import read_text

type Argument = str | os.PathLike[str]

STDIN = "-"

log = logging.getLogger(__name__)


def resolve_inputs(
    paths: Sequence[Argument], options: InputOptions | None = None
) -> Iterator[Item]:
    """Yield an item for each recording or part of one, in order, as soon as it is known.

    `paths` are files, folders and manifests; `-`, or no path at all, is standard input. An input
    that cannot be read is a failed item.
    """
    return _Reader(options or InputOptions()).items(paths)


def is_repeatable(argument: Argument) -> bool:
    """Whether the argument can be read twice: not standard input, and not a pipe."""
    path = Path(argument)
    if os.fspath(argument) == STDIN or _is_descriptor(path):
        return False
    return is_file(path) or os.path.isdir(path) or not os.path.exists(path)  # noqa: PTH110, PTH112


def list_input_files(paths: Sequence[Argument], options: InputOptions) -> Iterator[Path]:
    """Every file that the repeatable arguments lead to, in any shard."""
    reader = _Reader(replace(options, listing=True, shard=None, keep=None))
    for path in filter(is_repeatable, paths):
        for item in reader.items([path]):
            yield from item.files
    yield from reader.manifests


class _Reader:
    def __init__(self, options: InputOptions) -> None:
        self.options = options
        self.manifests: list[Path] = []
        # Consecutive rows are often spans of one posteriogram.
        self._load = lru_cache(maxsize=1)(self._load_posteriogram)

    def items(self, paths: Sequence[Argument]) -> Iterator[Item]:
        options = self.options
        items: Iterator[Item] = (item for path in paths or [STDIN] for item in self._argument(path))
        if options.tier is not None:
            items = map_items(partial(tier_items, tier_name=options.tier), items)
        items = _refuse_duplicates(items)
        if options.keep:
            items = _warn_of_missing_columns(items, options.keep)
        if options.shard:
            items = islice(items, options.shard[0] - 1, None, options.shard[1])
        return items

    def _argument(self, argument: Argument) -> Iterator[Item]:
        if os.fspath(argument) == STDIN:
            # A reader of its own: Python aborts if it exits while a thread waits on `sys.stdin`.
            stream = open(sys.stdin.fileno(), "rb", closefd=False) if sys.stdin else io.BytesIO()  # noqa: SIM115
            return self._stream(cast(io.BufferedIOBase, stream), None, "stdin")
        path = absolute(Path(argument))
        return self._folder(path) if os.path.isdir(path) else self._file(path)  # noqa: PTH112

    def _folder(self, folder: Path) -> Iterator[Item]:
        """A folder's recordings, each of them once; or its manifests, if it has no recordings."""
        found = list(walk(folder, self.options.skip_folder))
        for error in (entry for entry in found if isinstance(entry, OSError)):
            yield Item({"id": str(error.filename)}).fail(error.strerror)
        files = [entry for entry in found if isinstance(entry, Path)]
        audio = {path for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
        arrays = {path for path in files if path.suffix.lower() == ".npy"}
        if self.options.labels:
            audio = {path for path in audio if path.with_suffix(".npy") not in arrays}
        arrays -= {path.with_suffix(".npy") for path in audio}
        if self.options.graphs:
            arrays |= {path for path in files if path.suffix == ".jsonl" and _holds_graphs(path)}
        chosen = audio | arrays or {p for p in files if p.suffix.lower() in MANIFEST_SUFFIXES}
        if not chosen:
            yield Item({"id": str(folder)}).fail("no audio, posteriograms or manifests in it")
        for path in filter(chosen.__contains__, files):
            for item in self._file(path, folder):
                if path not in arrays or Path(item.record.get("audio") or "") not in audio:
                    yield item

    def _file(self, path: Path, folder: Path | None = None) -> Iterator[Item]:
        name = default_name(path, folder)
        if path.suffix.lower() in AUDIO_SUFFIXES and is_repeatable(path):
            yield self._audio_file(path, name)
            return
        try:
            stream = path.open("rb")
        except OSError as error:
            yield self._unreadable(path, name, error.strerror)
            return
        with stream:
            yield from self._stream(stream, path, name)

    def _stream(self, source: io.BufferedIOBase, path: Path | None, name: str) -> Iterator[Item]:
        stored = path if path and is_repeatable(path) else None
        try:
            head, stream = streams.peek(source)
            if not head:
                raise InputError("the file is empty" if stored else "the input is empty")
            content = streams.recognise(head)
            if content == "npy" or (stored and stored.suffix.lower() == ".npy"):
                yield from self._posteriograms(stream, stored, name)
            elif content == "manifest" or (stored and stored.suffix.lower() in MANIFEST_SUFFIXES):
                yield from self._manifest(stream, head, path, name)
            elif stored:
                yield self._audio_file(stored, name)
            else:
                yield self._piped_audio(stream, name)
        except InputError as error:
            yield self._unreadable(stored, name, error)
        except OSError as error:
            yield self._unreadable(stored, name, error.strerror)

    def _unreadable(self, path: Path | None, name: str, cause: object) -> Item:
        if path is None:
            return Item({"id": name}).fail(cause)
        if path.suffix.lower() == ".npy":
            return Item({"id": name, "posteriogram": str(path)}, files=(path,)).fail(cause)
        return Item({"id": str(path)}, files=(path,)).fail(cause)

    def _audio_file(self, path: Path, name: str) -> Item:
        row = {"id": span_id(name, channel=self.options.channel), "audio": str(path)}
        item = row_item(row, None, name, self.options)
        texts = sidecars(path, ".txt", ".lab")
        item = replace(item, files=(*item.files, *texts))
        if not texts or self.options.text is not None or self.options.tier is not None:
            return item
        try:
            return item.add(text=" ".join(read_text(texts[0]).split()) or None)
        except InputError as error:
            return item.fail(error)

    def _piped_audio(self, stream: BinaryIO, name: str) -> Item:
        item = row_item({"audio": None}, None, name, self.options)
        spool = streams.spool(stream)
        source = AudioSource(Path(spool.name), channel=self.options.channel, spool=spool)
        return replace(item, audio=source)

    def _posteriograms(self, stream: BinaryIO, path: Path | None, name: str) -> Iterator[Item]:
        from vhtools.formats.npy import read_npy

        options = replace(self.options, channel=None)
        for number, saved in enumerate(read_npy(stream, options.labels, options.frame_step), 1):
            item = row_item(
                saved.record, None, name if number == 1 else f"{name}_{number}", options
            )
            item = replace(item, files=(*item.files, path) if path else item.files)
            if item.failed:
                yield item
            elif self.options.channel is not None and item.record.get("channel") is None:
                yield item.fail("--channel needs audio; this posteriogram is of all channels mixed")
            else:
                # As for audio, --text takes the place of the text that lay beside it.
                if options.text not in (None, item.record.get("text")):
                    item = item.add(text=options.text)
                yield replace(item, posteriogram=saved.posteriogram)

    def _manifest(
        self, stream: BinaryIO, head: bytes, path: Path | None, name: str
    ) -> Iterator[Item]:
        folder = None
        if path and not _is_descriptor(path):
            folder, name = path.parent, str(path)
            self.manifests.append(path)
        number = 0
        for number, row in read_manifest(stream, head):
            place = f"{name}:{number}"
            if isinstance(row, InputError):
                yield Item({"id": place}).fail(row)
            else:
                stored = row.pop("graph") if _is_graph(row.get("graph")) else None
                item = row_item(row, folder, place, self.options)
                if self.options.listing:
                    yield item
                elif self.options.graphs and (stored or item.record.get("phonegraph")):
                    if self.options.channel is not None and row.get("channel") in (None, ""):
                        item = item.fail(
                            "--channel needs audio; this graph is of all channels mixed"
                        )
                    item = replace(item, files=(*item.files, path)) if path and folder else item
                    yield from map_items(partial(_with_graph, stored=stored), [item])
                elif self.options.records_only and not item.record.get("posteriogram"):
                    yield item
                else:
                    yield from map_items(self._attach, [item])
        if not number:
            raise InputError("the manifest has no rows")

    def _attach(self, item: Item) -> Item:
        """Make sure that a row has audio, or else load the posteriogram that it names."""
        record = item.record
        if record.get("posteriogram") is None:
            if item.audio is None:
                raise InputError("the row names no audio")
            return item
        saved = self._load(Path(record["posteriogram"]))
        if saved.posteriogram is None:
            raise InputError(saved.record["error"])
        if record.get("channel") not in (None, saved.record.get("channel")):
            raise InputError(f"the posteriogram is not of channel {record['channel']}")
        span = saved.posteriogram.cut(record.get("start"), record.get("end"))
        return replace(item, posteriogram=span)

    def _load_posteriogram(self, path: Path) -> Item:
        from vhtools.formats.npy import read_npy

        labels, step = self.options.labels, self.options.frame_step
        try:
            with path.open("rb") as stream:
                saved = list(islice(read_npy(stream, labels, step), 2))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if len(saved) > 1:
            raise InputError(f"{path} holds several posteriograms; give it as an argument")
        return saved[0]


def _is_graph(value: object) -> bool:
    return isinstance(value, dict) and value.get("format") == "vh-phonegraph"


def _holds_graphs(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return b'"vh-phonegraph"' in stream.readline(1 << 22)
    return False


def _with_graph(item: Item, stored: Record | None) -> Item:
    """Load the graph that a row holds, or else the one in the file that it names."""
    from vhtools.formats.graphs import parse_graph

    if stored is None:
        path = Path(item.record["phonegraph"])
        saved = list(
            islice(resolve_inputs([path], InputOptions(graphs=True, records_only=True)), 2)
        )
        if len(saved) != 1 or saved[0].graph is None:
            raise InputError(f"{path}: {saved[0].record.get('error', 'not a file of one graph')}")
        return replace(item, graph=saved[0].graph)
    return replace(item, graph=parse_graph(stored))


def _is_descriptor(path: Path) -> bool:
    """Whether this is a name like those that a shell gives to `<(...)`."""
    return str(path).startswith(("/dev/fd/", "/dev/stdin", "/proc/self/fd/"))


def _refuse_duplicates(items: Iterable[Item]) -> Iterator[Item]:
    seen: set[str] = set()

    def check(item: Item) -> Item:
        if item.id in seen:
            raise InputError(f"duplicate id {item.id!r}: an earlier input has the same one")
        seen.add(item.id)
        return item

    return map_items(check, items)


def _warn_of_missing_columns(items: Iterable[Item], columns: Sequence[str]) -> Iterator[Item]:
    missing = set(columns)
    for item in items:
        missing -= item.record.keys()
        yield item
    if missing:
        log.warning("--keep: no input has a column named %s", ", ".join(sorted(missing)))
