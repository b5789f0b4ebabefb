"""What the search needs of a Whisper network, whichever library runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import Mel

Tokens = NDArray[np.int64]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Memory:
    """Encoded clips, in the engine's own kind of array."""

    cache: Sequence[Any]
    bias: Any

    def of(self, clips: Sequence[int]) -> Memory:
        return Memory([each[list(clips)] for each in self.cache], self.bias[list(clips)])


class Engine(Protocol):
    """The methods are those of `network.Whisper`. Several threads may call them at once."""

    workers: int
    """How many batches are best under way at a time."""
    batch_positions: int
    """How many encoder positions a batch should have at most, over all its clips."""

    def encode(self, mels: Sequence[Mel], stride: int) -> Memory: ...

    def decode(
        self, tokens: Tokens, memory: Memory, past: Sequence[Any] = ()
    ) -> tuple[Any, Floats, Sequence[Any]]: ...

    def predict(self, hidden: Any, mask: Floats, asked: Tokens) -> Sequence[NDArray[Any]]: ...


def open_engine(checkpoint: Checkpoint, device: str, threads: int | None) -> Engine:
    """ONNX Runtime on a CPU, which spares importing torch; torch on anything else."""
    if (device := choose_device(device)) == "cpu":
        from vhtools.asr.onnx_engine import OnnxEngine

        return OnnxEngine(checkpoint, core_count(threads))
    from vhtools.asr.torch_engine import load_engine

    return load_engine(checkpoint, device)
