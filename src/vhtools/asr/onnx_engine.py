"""Running Whisper on a CPU with ONNX Runtime, from an export in the user's cache."""

import platform
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from vhtools.acoustic.exports import cache_folder, export_once, opened
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.engine import Floats, Memory, Tokens
from vhtools.asr.features import ABSENT, POSITIONS, Mel, layout, make_batch

_EXPORT_VERSION = 2  # raise it when the same weights would be exported differently
_GRAPHS = ("encode", "decode", "predict")  # in the order that they are written
_KEPT_EXPORTS = 8
_BLOCK = 32  # positions; sums over whole blocks round alike, however many empty ones follow


class OnnxEngine:
    def __init__(self, checkpoint: Checkpoint, cores: int) -> None:
        onnxruntime.disable_telemetry_events()
        self.workers = min(cores, max(2, cores // 4))
        self.batch_positions = 4 * POSITIONS
        threads = cores - self.workers + 1
        sessions = opened(lambda: _exported(checkpoint), lambda folder: _open(folder, threads))
        self._encode, self._decode, self._predict = sessions

    def encode(self, mels: Sequence[Mel], stride: int) -> Memory:
        """One clip at a time, which wastes nothing on evening out their lengths."""
        longest = max(len(layout(mel.shape[1], stride)[0]) for mel in mels)
        bias = np.full((len(mels), -(-longest // _BLOCK) * _BLOCK), ABSENT, np.float32)
        cache: list[Floats] = []
        for row, mel in enumerate(mels):
            batch = make_batch([mel], stride)
            length = batch.bias.shape[1]
            bias[row, :length] = batch.bias[0]
            parts = _run(self._encode, batch)
            _, heads, _, size = parts[0].shape
            shape = (len(mels), heads, bias.shape[1], size)
            cache = cache or [np.zeros(shape, np.float32) for _ in parts]
            for joined, part in zip(cache, parts, strict=True):
                joined[row, :, :length] = part[0]
        return Memory(cache, bias)

    def decode(
        self, tokens: Tokens, memory: Memory, past: Sequence[Floats] = ()
    ) -> tuple[Floats, Floats, Sequence[Floats]]:
        _, heads, _, size = memory.cache[0].shape
        past = past or [np.zeros((len(tokens), heads, 0, size), np.float32)] * len(memory.cache)
        hidden, looks, *present = _run(self._decode, [tokens, memory.bias, *memory.cache, *past])
        return hidden, looks, present

    def predict(self, hidden: Floats, mask: Floats, asked: Tokens) -> Sequence[NDArray[Any]]:
        return _run(self._predict, [hidden, mask, asked])


def _run(session: onnxruntime.InferenceSession, inputs: Sequence[Any]) -> list[Any]:
    return list(session.run(None, {f"input{number}": each for number, each in enumerate(inputs)}))


def _open(folder: Path, threads: int) -> list[onnxruntime.InferenceSession]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it plans, and remembers, each input length
    options.log_severity_level = 4
    return [
        onnxruntime.InferenceSession(folder / f"{name}.onnx", options, ["CPUExecutionProvider"])
        for name in _GRAPHS
    ]


def _exported(checkpoint: Checkpoint) -> Path:
    levels = _weight_levels()
    folder = cache_folder() / "whisper" / f"{checkpoint.identity}-{levels}-{_EXPORT_VERSION}"
    if not (last := folder / f"{_GRAPHS[-1]}.onnx").exists():
        export_once(last, checkpoint.name, "vhtools.asr.export", checkpoint.name, folder, levels)
        with suppress(OSError):  # Every fine-tuned model would otherwise leave a copy for good.
            by_use = sorted(folder.parent.iterdir(), key=lambda each: each.stat().st_mtime)
            for stale in by_use[:-_KEPT_EXPORTS]:
                shutil.rmtree(stale)
    with suppress(OSError):
        folder.touch()
    return folder


def _weight_levels() -> int:
    """Without VNNI instructions, x86 overflows in sums of 8-bit products, so weights get 7 bits."""
    if platform.machine().lower() in ("arm64", "aarch64"):
        return 127
    with suppress(OSError):
        if "vnni" in Path("/proc/cpuinfo").read_text():
            return 127
    return 63
