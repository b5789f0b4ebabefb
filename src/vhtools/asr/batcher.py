"""Threads that gather clips into batches as they arrive."""

import threading
from concurrent.futures import CancelledError, Future
from typing import NamedTuple

from vhtools.asr.features import POSITIONS, Mel
from vhtools.asr.recogniser import Recogniser, Recognition
from vhtools.formats.units import Seconds

_PATIENCE: Seconds = 0.05  # for the next clip, before a batch starts without it
_SHORT_CLIP = POSITIONS // 5


class _Request(NamedTuple):
    mel: Mel
    language: str | None
    result: Future[Recognition]


class Batcher:
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser, engine = recogniser, recogniser.engine
        self.capacity = (engine.workers + 1) * max(engine.batch_positions // _SHORT_CLIP, 1)
        """How many clips keep every worker busy."""
        self._waiting: list[_Request] = []
        self._changed = threading.Condition()
        self._closed = False
        self._workers = [
            threading.Thread(target=self._work, daemon=True) for _ in range(engine.workers)
        ]
        for worker in self._workers:
            worker.start()

    def submit(self, mel: Mel, language: str | None) -> Future[Recognition]:
        """Waits while enough clips are waiting already."""
        request = _Request(mel, language, Future())
        with self._changed:
            self._changed.wait_for(lambda: len(self._waiting) < self.capacity or self._closed)
            if self._closed:
                raise CancelledError
            self._waiting.append(request)
            self._changed.notify_all()
        return request.result

    def close(self) -> None:
        """Waits for the batches under way: Python cannot exit safely while a library computes."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _work(self) -> None:
        while batch := self._take():
            mels, languages, results = zip(*batch, strict=True)
            try:
                found = self._recogniser.recognise(mels, languages)
            except Exception as error:
                for result in results:
                    result.set_exception(error)
            else:
                for result, recognition in zip(results, found, strict=True):
                    result.set_result(recognition)

    def _take(self) -> list[_Request]:
        """The oldest clips: a full batch, or this worker's share if no more are coming."""
        workers = len(self._workers)
        with self._changed:
            while not self._closed:
                waiting = len(self._waiting)
                size = self._recogniser.batch_size([each.mel for each in self._waiting])
                if size * workers >= waiting and waiting < self.capacity:
                    if self._changed.wait(_PATIENCE if waiting else None):
                        continue
                    size = min(size, -(-waiting // workers))
                batch, self._waiting = self._waiting[:size], self._waiting[size:]
                self._changed.notify_all()
                if batch:
                    return batch
        return []
