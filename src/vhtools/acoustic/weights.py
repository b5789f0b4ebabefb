"""Reading weights without running anything that their file contains."""

import io
import pickletools
import zipfile
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from vhtools.acoustic.hub import PRETRAINED_FILES, fetch
from vhtools.errors import ModelError

_STORAGES = {
    "torch FloatStorage": torch.float32,
    "torch HalfStorage": torch.float16,
    "torch BFloat16Storage": torch.bfloat16,
    "torch LongStorage": torch.int64,
}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


def pretrained_weights(model: str, part: str = "") -> dict[str, Tensor]:
    """The weights under the module `part` of a model from the hub, named from there on."""
    return read_weights(fetch(model, *PRETRAINED_FILES), part)


def read_weights(path: Path, part: str = "") -> dict[str, Tensor]:
    """The tensors of a safetensors file or a `torch.save` archive that lie under `part`."""

    def within(names: list[str]) -> dict[str, str]:
        return {
            f".{name}".split(f".{part}", 1)[1]: name for name in names if f".{part}" in f".{name}"
        }

    try:
        if path.suffix == ".bin":
            tensors = _read_archive(path)
            return {short: tensors[name] for short, name in within(list(tensors)).items()}
        with safe_open(path, "pt") as file:
            return {short: file.get_tensor(name) for short, name in within(file.keys()).items()}
    except (
        OSError,
        SafetensorError,
        zipfile.BadZipFile,
        LookupError,
        ValueError,
        TypeError,
    ) as error:
        raise ModelError(f"{path} is damaged or holds more than plain weights: {error}") from error


def _read_archive(path: Path) -> dict[str, Tensor]:
    """Older checkpoints, Charsiu's among them, list their tensors in a pickle."""
    tensors = {}
    with zipfile.ZipFile(path) as archive:
        root = archive.namelist()[0].partition("/")[0]
        for name, call in _listing(archive.read(f"{root}/data.pkl")).items():
            (_, storage, key, *_), offset, shape, strides, *_ = call["arguments"]
            values = bytearray(archive.read(f"{root}/data/{key}"))
            flat = torch.frombuffer(values, dtype=_STORAGES[storage])
            tensors[name] = flat.as_strided(shape, strides, offset)
    return tensors


def _listing(pickled: bytes) -> Any:
    """What a pickle describes, as plain data: nothing that it names is imported or called."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def pop(start: int) -> list[Any]:
        popped, stack[start:] = stack[start:], []
        return popped

    for opcode, argument, _ in pickletools.genops(io.BytesIO(pickled)):
        match opcode.name:
            case "MARK":
                marks.append(len(stack))
            case "BINPUT" | "LONG_BINPUT":
                memo[argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "TUPLE":
                stack.append(pop(marks.pop()))
            case name if name in _TUPLE_SIZES:
                stack.append(pop(len(stack) - _TUPLE_SIZES[name]))
            case "EMPTY_DICT":
                stack.append({})
            case "REDUCE":
                function, arguments = pop(-2)
                if function not in ("collections OrderedDict", "torch._utils _rebuild_tensor_v2"):
                    raise ValueError(f"it calls {function}")
                stack.append({"arguments": arguments} if arguments else {})
            case "SETITEM" | "SETITEMS":
                pairs = pop(-2 if opcode.name == "SETITEM" else marks.pop())
                stack[-1].update(zip(pairs[::2], pairs[1::2], strict=True))
            case "BUILD":
                stack.pop()
            case "PROTO" | "BINPERSID" | "STOP":
                pass
            case _:
                stack.append(argument)
    return stack[0]
