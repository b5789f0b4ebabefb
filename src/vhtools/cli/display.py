"""Standard error: the `vhtools` logger's messages, and a progress bar on a terminal.

Library code logs a warning for what users must know, and information for what they may like to
see on a terminal. Information with `extra={"progress": (done, total)}` moves the bar instead;
`total` may be None.
"""

import logging
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

ERASE_LINE = "\r\x1b[K"
BAR_DELAY = 0.7
"""Seconds before the bar first appears, so that a quick run never pays for importing rich."""

log = logging.getLogger("vhtools")


def is_terminal(stream: object) -> bool:
    return stream is not None and stream.isatty()  # type: ignore[attr-defined]


def one_line(text: str) -> str:
    """The text without line breaks or other characters that would control a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


@contextmanager
def showing_messages(program: str, quiet: bool) -> Iterator[None]:
    is_watched = is_terminal(sys.stderr) and not quiet
    display = _Display(program)
    log.setLevel(logging.ERROR if quiet else logging.INFO if is_watched else logging.WARNING)
    log.addHandler(display)
    log.propagate = False
    finished = threading.Event()
    painter = threading.Thread(target=display.keep_drawing, args=(finished,), daemon=True)
    if is_watched:
        painter.start()
    try:
        yield
    finally:
        finished.set()
        if is_watched:
            painter.join()
        log.removeHandler(display)
        log.propagate = True


class _Display(logging.Handler):
    def __init__(self, program: str) -> None:
        super().__init__()
        self._program = program
        self._progress: tuple[str, float, float | None] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        message = one_line(f"{self._program}: {record.getMessage()}")
        if progress := getattr(record, "progress", None):
            self._progress = (message, progress[0], progress[1])
        else:
            # The line may hold a bar: this process's, or that of another stage of the pipe.
            self._write(f"{ERASE_LINE if is_terminal(sys.stderr) else ''}{message}\n")

    def keep_drawing(self, finished: threading.Event) -> None:
        started = time.monotonic()
        has_drawn = False
        finished.wait(BAR_DELAY)
        while not finished.wait(0.15):
            if self._progress:
                self._write(ERASE_LINE + _bar(*self._progress, time.monotonic() - started) + "\r")
                has_drawn = True
        if has_drawn:
            self._write(ERASE_LINE)

    def _write(self, text: str) -> None:
        if sys.stderr is not None:
            with suppress(OSError):
                sys.stderr.write(text)
                sys.stderr.flush()


def _bar(message: str, done: float, total: float | None, elapsed: float) -> str:
    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    share = f"{done / total:4.0%} " if total else ""
    status = f"{share}{int(elapsed) // 60}:{int(elapsed) % 60:02d} {message}"
    console = Console(stderr=True)
    line = Table.grid(padding=(0, 1))
    label = Text(status[: max(console.width - 23, 0)], no_wrap=True)
    line.add_row(ProgressBar(total or None, done, width=20), label)
    with console.capture() as captured:
        console.print(line)
    return captured.get().split("\n")[0]
