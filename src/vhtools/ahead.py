"""Reading inputs ahead, so that waiting for one never holds back a finished result."""

import queue
import threading
from collections.abc import Generator, Iterable


def read_ahead[Thing](things: Iterable[Thing], depth: int) -> Generator[Thing]:
    """`things`, taken by a thread of their own until `depth` are waiting or this is closed."""
    waiting: queue.Queue[tuple[Thing] | BaseException | None] = queue.Queue(depth)
    closed = threading.Event()

    def take_all() -> None:
        try:
            for thing in things:
                waiting.put((thing,))
                if closed.is_set():
                    return
            waiting.put(None)
        except BaseException as error:
            waiting.put(error)

    threading.Thread(target=take_all, daemon=True).start()
    try:
        while (entry := waiting.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        closed.set()
        while not waiting.empty():
            waiting.get()
