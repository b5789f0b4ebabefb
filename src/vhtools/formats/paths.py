"""Finding the files that arguments and manifests name."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

AUDIO_SUFFIXES = frozenset(
    f".{name}"
    for group in (
        "wav wave w64 rf64 bwf aif aiff aifc au caf sph nist flac wv ape",
        "ogg oga opus mp2 mp3 aac ac3 amr wma m4a m4b mka weba",
        "3gp avi mkv mov mp4 mpg webm wmv",
    )
    for name in group.split()
)
TEXTGRID_SUFFIXES = (".TextGrid", ".textgrid", ".Textgrid")
MANIFEST_SUFFIXES = frozenset({".csv", ".tsv", ".jsonl", ".xlsx"})


def absolute(path: Path) -> Path:
    """An absolute path that keeps symbolic links, since sidecars lie beside the link."""
    path = path.absolute()
    return Path(os.path.realpath(path.parent), path.name) if ".." in path.parts else path


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, which raises for a name that is too long or cannot be reached."""
    return os.path.isfile(path)  # noqa: PTH113


def locate(cell: str, folder: Path) -> Path:
    """The file that a manifest names, even with Windows' slashes or macOS's split accents."""
    slashed = cell.strip().replace("\\", "/")
    spellings = (cell, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD")))
    found = next((name for name in spellings if is_file(folder / name)), cell.strip())
    return absolute(folder / found)


def default_name(path: Path, folder: Path | None) -> str:
    """The path below the folder, or else the file's name, without its extension."""
    for root in [folder, Path(os.path.realpath(folder))] if folder else []:
        if root in path.parents:
            return (path.parent / path.stem).relative_to(root).as_posix()
    return path.stem


def sidecars(audio: Path, *suffixes: str) -> tuple[Path, ...]:
    """The files beside a recording that have its name and one of these extensions."""
    return tuple(filter(is_file, (audio.parent / (audio.stem + suffix) for suffix in suffixes)))


def walk(folder: Path, skip: Path | None = None) -> Iterator[Path | OSError]:
    """The visible files below a folder, in sorted order, and an error for each unreadable folder.

    Links are followed, except back up the tree. The subfolder `skip` is left out.
    """
    return _walk(folder, {os.path.realpath(skip)} if skip else set())


def _walk(folder: Path, closed: set[str]) -> Iterator[Path | OSError]:
    closed = closed | {os.path.realpath(folder)}
    try:
        with os.scandir(folder) as entries:
            names = sorted((entry.name, entry.is_dir()) for entry in entries)
    except OSError as error:
        yield error
        return
    for name, is_folder in names:
        if name.startswith((".", "~$")):  # the second is Excel's lock file
            continue
        if not is_folder:
            yield folder / name
        elif os.path.realpath(folder / name) not in closed:
            yield from _walk(folder / name, closed)
