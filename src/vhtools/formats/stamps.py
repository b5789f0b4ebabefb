"""What each output was made from, so that `--skip-existing` can tell whether it still holds."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import parse_record, to_line
from vhtools.formats.paths import TEXTGRID_SUFFIXES, is_file

STAMP_FOLDER = ".vh"
ANNOTATIONS = (*TEXTGRID_SUFFIXES, ".txt", ".lab")
"""Extensions of the files that people write or correct by hand."""
_TEXTS = (*ANNOTATIONS, ".csv", ".tsv", ".jsonl", ".srt", ".vtt")


def fingerprint(settings: str, items: Iterable[Item]) -> str:
    """A digest of the settings and of each input: its record, its files, and what was piped."""
    digest = hashlib.sha256(settings.encode(errors="backslashreplace"))
    for item in items:
        digest.update(to_line({"record": item.record, "files": file_states(item.files)}))
        if item.posteriogram is not None:
            digest.update(item.posteriogram.model.encode())
            digest.update(item.posteriogram.probabilities.ravel().data)
        elif item.graph is not None:
            digest.update(item.graph.nodes.tobytes() + item.graph.costs.tobytes())
        elif item.audio is not None and item.audio.spool is not None:
            with item.audio.path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def file_states(paths: Iterable[Path]) -> list[tuple[int, int]]:
    """The size and the time of change of each file that exists."""
    states = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            states.append((status.st_size, status.st_mtime_ns))
    return states


def stamp(output: Path, made_from: str, record: Record, source: Record) -> None:
    """Note that `output` is finished, and what its printed record added to the input's."""
    added = {name: own for name, own in record.items() if name not in source or source[name] != own}
    note = {"made_from": made_from, "size": output.stat().st_size}
    note |= {"fields": list(record), "added": added}
    if not is_claimed(output):
        claim(output)
        unstamp(output, output)
    # Written in place: half a note is no JSON, and so counts as unfinished.
    _stamp_path(output).write_bytes(to_line(note))


def claim(output: Path) -> None:
    """Note that `output` is vh's, though it is not finished yet."""
    _stamp_path(output).parent.mkdir(parents=True, exist_ok=True)
    _stamp_path(output).touch()


def is_claimed(output: Path) -> bool:
    return is_file(_stamp_path(output))


def is_foreign(output: Path) -> bool:
    return output.exists() and not is_claimed(output)


def is_edited(output: Path) -> bool:
    """Whether this is an annotation of vh's that now holds someone's corrections."""
    if output.suffix not in ANNOTATIONS or not (output.is_file() and is_claimed(output)):
        return False
    versions = _versions_path(output)
    return not versions.exists() or _digest(output) not in versions.read_text()


def unstamp(output: Path, replacement: Path | None = None) -> None:
    """Call this before replacing an output, so that no kill leaves it with the old stamp."""
    if not is_claimed(output):
        return
    _stamp_path(output).write_bytes(b"")
    if replacement and output.suffix in ANNOTATIONS:
        with _versions_path(output).open("a") as versions:
            versions.write(_digest(replacement))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() + "\n"


def _versions_path(output: Path) -> Path:
    """It lists the digest of each version that vh wrote, before that version is in place."""
    return _stamp_path(output).with_suffix(".versions")


def stamped_record(output: Path, made_from: str, source: Record) -> Record | None:
    """The record noted for `output`, if the file is there and was made from the same things."""
    try:
        note = parse_record(_stamp_path(output).read_bytes())
        size = output.stat().st_size
    except OSError, InputError:
        return None
    # A text file may have been corrected by hand; any other of another size is damaged.
    is_intact = size == note.get("size") or (size > 0 and output.suffix in _TEXTS)
    if not is_intact or note.get("made_from") != made_from:
        return None
    known = source | note["added"]
    return {name: known[name] for name in note["fields"]}


def _stamp_path(output: Path) -> Path:
    return output.parent / STAMP_FOLDER / f"{output.name}.stamp"
