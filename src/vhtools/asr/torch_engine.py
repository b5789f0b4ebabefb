"""Running Whisper with torch: on a GPU, and during training."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.engine import Floats, Memory, Tokens
from vhtools.asr.features import POSITIONS, Mel, make_batch
from vhtools.asr.network import Whisper, load_whisper

_SHARE_OF_GPU = 0.25  # of the free memory, for what the decoder attends to


def attention_kernels() -> Any:
    """All but cuDNN's, which plans anew, and slowly, for each length of input."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


class TorchEngine:
    workers = 1

    def __init__(self, network: Whisper, precision: torch.dtype = torch.float32) -> None:
        self.network, self._precision = network, precision
        table = network.decoder.embed_tokens.weight
        self._device = table.device
        self.batch_positions = 8 * POSITIONS
        if self._device.type == "cuda":
            position_bytes = 2 * len(network.decoder.layers) * table.shape[1] * precision.itemsize
            room = _SHARE_OF_GPU * torch.cuda.mem_get_info(self._device)[0] / position_bytes
            self.batch_positions = min(int(room), 32 * POSITIONS)

    def encode(self, mels: Sequence[Mel], stride: int) -> Memory:
        mel, sources, places, bias = map(self._tensor, make_batch(mels, stride))
        with self._running(), attention_kernels():
            cache = self.network.memory(self.network.encode(mel, sources, places, bias))
            return Memory([each.contiguous() for each in cache], bias)

    def decode(
        self, tokens: Tokens, memory: Memory, past: Sequence[Tensor] = ()
    ) -> tuple[Tensor, Floats, Sequence[Tensor]]:
        with self._running():
            hidden, looks, present = self.network.decode(
                self._tensor(tokens), memory.cache, memory.bias, past
            )
        return hidden, looks.cpu().numpy(), present

    def predict(self, hidden: Tensor, mask: Floats, asked: Tokens) -> Sequence[NDArray[Any]]:
        with self._running():
            outputs = self.network.predict(hidden, self._tensor(mask), self._tensor(asked))
        return [each.cpu().numpy() for each in outputs]

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @contextmanager
    def _running(self) -> Iterator[None]:
        is_mixed = self._precision != torch.float32
        precision = self._precision if is_mixed else None
        with torch.no_grad(), torch.autocast(self._device.type, precision, enabled=is_mixed):
            yield


def load_engine(checkpoint: Checkpoint, device: str) -> TorchEngine:
    precision = torch.float16 if device == "cuda" else torch.float32
    return TorchEngine(load_whisper(checkpoint, precision).to(device), precision)
