"""Writing files so that a reader sees all of one or none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `target` only if the block finishes.

    The temporary file is hidden and has an extension of its own, so neither a shell pattern nor
    a folder search takes the remains of a killed process for a result.
    """
    target = target.resolve() if target.is_symlink() else target
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".vh-{os.urandom(8).hex()}.part")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            temporary.chmod(target.stat().st_mode & 0o777 | 0o200)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    """Open `target` for binary writing through `atomic_path`; a device or FIFO opens directly."""
    if target.exists() and not target.is_file():
        with target.open("wb") as stream:
            yield stream
    else:
        with atomic_path(target) as temporary, temporary.open("wb") as stream:
            yield stream
