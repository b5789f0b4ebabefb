"""Running a phone model on windows of audio, several at a time."""

import functools
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from vhtools.acoustic.spec import WHISPER, ModelSpec
from vhtools.acoustic.windows import Scores
from vhtools.formats.units import Samples

ScoreBatch = Callable[[Sequence[Samples]], list[Scores]]
GPU_BATCH = 64


class Runner:
    """Scores windows in the background.

    On a CPU each core takes one window, which is faster than sharing one among cores and keeps
    int8 scales to a single clip. A GPU takes all that are waiting as a batch.
    """

    def __init__(self, spec: ModelSpec, device: str, threads: int) -> None:
        if device == "cpu" and spec.kind == WHISPER:
            self._score, workers = _onnx_scorer(spec), threads
        else:
            self._score, workers = _torch_scorer(spec, device, threads), 1
        self._batch = 1 if device == "cpu" else GPU_BATCH
        self.lookahead = 2 * max(workers, self._batch)
        self._waiting: deque[tuple[Samples, Future[Scores]]] = deque()
        self._pool = ThreadPoolExecutor(workers)

    def submit(self, window: Samples) -> Future[Scores]:
        future: Future[Scores] = Future()
        self._waiting.append((window, future))
        self._pool.submit(self._work)
        return future

    def score_windows(self, windows: Sequence[Samples]) -> list[Scores]:
        return [future.result() for future in [self.submit(window) for window in windows]]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _work(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(self._batch, len(self._waiting)))]
        try:
            scores = self._score([window for window, _ in taken])
        except Exception as error:
            for _, future in taken:
                future.set_exception(error)
        else:
            for (_, future), result in zip(taken, scores, strict=True):
                future.set_result(result)


@functools.lru_cache(maxsize=2)
def _onnx_scorer(spec: ModelSpec) -> ScoreBatch:
    from vhtools.acoustic.onnx_runner import OnnxRunner

    return OnnxRunner(spec)


@functools.lru_cache(maxsize=2)
def _torch_scorer(spec: ModelSpec, device: str, threads: int) -> ScoreBatch:
    import torch

    from vhtools.acoustic.networks import load_network
    from vhtools.acoustic.torch_runner import Scorer, TorchRunner

    torch.set_num_threads(threads)
    return TorchRunner(Scorer(load_network(spec)).eval(), device)
