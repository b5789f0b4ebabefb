"""The user's cache of networks that were exported for ONNX Runtime."""

import logging
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from vhtools.errors import ModelError

logger = logging.getLogger(__name__)


def cache_folder() -> Path:
    if folder := os.environ.get("VH_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vhtools"


def opened[Opened](exported: Callable[[], Path], open_: Callable[[Path], Opened]) -> Opened:
    """Open what `exported` finds or makes. If that is damaged, it is made again."""
    path = exported()
    try:
        return open_(path)
    except Exception:  # ONNX Runtime's errors have no common base
        logger.warning("%s is damaged, and is being made again", path)
        remove(path)
        return open_(exported())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def export_once(path: Path, what: str, module: str, *arguments: object) -> None:
    """Run the module that makes `path`. Of several first runs at once, the others wait for one."""
    import subprocess

    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if path.exists():
                return
            logger.info("preparing %s for this machine, which happens once", what)
            exported = subprocess.run(
                [sys.executable, "-P", "-m", module, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
    except OSError as error:
        raise ModelError(
            f"cannot write the cache {path.parent}: {error.strerror}; set VH_CACHE to another one"
        ) from error
    if exported.returncode:
        cause = exported.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(cause or f"preparing {what} was stopped")
