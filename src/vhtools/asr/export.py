"""Exporting Whisper for ONNX Runtime, with 8-bit weights.

`python -m vhtools.asr.export MODEL FOLDER LEVELS` runs as a process of its own, so that torch's
memory is given back before any audio is read.
"""

import gc
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser
import torch
from onnxscript import ir
from torch import Tensor, nn
from torch.onnx.ops import symbolic

from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import make_batch
from vhtools.asr.network import SelfAttention, Whisper, load_whisper
from vhtools.errors import ModelError
from vhtools.formats.atomic import atomic_path

_OPSET_VERSION = 20
# Each row is scaled to 8 bits alone, so a clip's result does not depend on its batch.
# As an ONNX function it is one operator to torch.export, whose time grows with the operator count.
_MULTIPLY_INT8 = f"""
<domain: "vh", opset_import: ["": {_OPSET_VERSION}, "com.microsoft": 1]>
MultiplyInt8 (rows, weight, scales) => (product) {{
    step = Constant <value_float = {1 / 127}> ()
    zero_point = Constant <value = uint8 {{128}}> ()
    smallest_peak = Constant <value_float = 1e-9> ()
    last_axis = Constant <value_ints = [-1]> ()
    magnitudes = Abs (rows)
    maxima = ReduceMax (magnitudes, last_axis)
    peaks = Max (maxima, smallest_peak)
    normalised = Div (rows, peaks)
    quantised = QuantizeLinear (normalised, step, zero_point)
    unscaled = com.microsoft.MatMulIntegerToFloat (quantised, weight, step, scales, zero_point)
    product = Mul (unscaled, peaks)
}}
"""


class _IntegerLinear(nn.Module):
    weight: Tensor
    scales: Tensor

    def __init__(self, weight: Tensor, bias: Tensor | None, levels: int) -> None:
        super().__init__()
        weight = weight.float()
        scales = weight.abs().amax(dim=1).clamp(min=1e-9) / levels
        self.register_buffer("weight", (weight.T / scales).round().to(torch.int8).contiguous())
        self.register_buffer("scales", scales)
        self.bias = bias

    def forward(self, rows: Tensor) -> Tensor:
        product = symbolic(
            "vh::MultiplyInt8",
            (rows, self.weight, self.scales),
            dtype=torch.float32,
            shape=(*rows.shape[:-1], len(self.scales)),
            version=1,
        )
        return product if self.bias is None else product + self.bias


class _EncoderAttention(nn.Module):
    """ONNX Runtime's fast kernel takes no bias, so that rides in one more column of each key."""

    def __init__(self, plain: SelfAttention) -> None:
        super().__init__()
        self.plain = plain

    def attend(self, hidden: Tensor, bias: Tensor) -> Tensor:
        plain, heads, size = self.plain, self.plain.heads, self.plain.size
        column = bias.reshape(1, -1, 1, 1).expand(-1, -1, heads, -1)

        def widened(rows: Tensor, extra: Tensor) -> Tensor:
            joined = torch.cat([rows.reshape(1, -1, heads, size), extra], dim=3)
            return joined.reshape(1, -1, heads * (size + 1))

        query = widened(plain.q_proj(hidden), torch.full_like(column, size**0.5))
        key = widened(plain.k_proj(hidden), column)
        mixed = symbolic(
            "com.microsoft::MultiHeadAttention",
            (query, key, plain.v_proj(hidden)),
            {"num_heads": heads, "scale": size**-0.5},
            dtype=torch.float32,
            shape=hidden.shape,
            version=1,
        )
        output: Tensor = plain.out_proj(mixed)
        return output


class _Method(nn.Module):
    def __init__(self, network: Whisper, method: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, *inputs: Tensor) -> Any:
        return self.method(*inputs)


def export(checkpoint: Checkpoint, folder: Path, levels: int) -> None:
    """Write the three graphs that `OnnxEngine` runs. Weights get `levels` steps to each side."""
    network = _for_export(load_whisper(checkpoint, None), levels)

    def encode(*batch: Tensor) -> list[Tensor]:
        return network.memory(network.encode(*batch))

    def decode(tokens: Tensor, bias: Tensor, *caches: Tensor) -> list[Tensor]:
        half = len(caches) // 2
        hidden, looks, present = network.decode(tokens, caches[:half], bias, caches[half:])
        return [hidden, looks, *present]

    def save(
        name: str, method: Callable[..., Any], inputs: list[Tensor], free: Mapping[int, list[int]]
    ) -> None:
        """`free` gives the axes that vary, by the number of an input's dimensions."""
        names = [f"input{number}" for number in range(len(inputs))]
        shapes = tuple(
            dict.fromkeys(free.get(each.ndim, []), torch.export.Dim.DYNAMIC) for each in inputs
        )
        program = torch.onnx.export(
            _Method(network, method).eval(), tuple(inputs), input_names=names,
            dynamic_shapes=(shapes,), opset_version=_OPSET_VERSION, optimize=False,
        )  # fmt: skip
        assert program is not None
        function = ir.serde.deserialize_function(onnx.parser.parse_function(_MULTIPLY_INT8))
        program.model.functions[function.identifier()] = function
        program.optimize()  # also inlines the function
        with atomic_path(folder / f"{name}.onnx") as path:
            program.save(path, external_data=False)

    silence = np.zeros((checkpoint.bands, 20), np.float32)
    batch = [torch.from_numpy(each) for each in make_batch([silence])]
    # torch.export specialises a dimension whose example size is 0 or 1.
    config, position_count = checkpoint.config, batch[3].shape[1]
    head_count = config["decoder_attention_heads"]
    head_width = config["d_model"] // head_count

    def create_cache(row_count: int, length: int) -> list[Tensor]:
        shape = (row_count, head_count, length, head_width)
        return [torch.zeros(shape) for _ in range(2 * config["decoder_layers"])]

    tokens, bias = torch.zeros(4, 3, dtype=torch.int64), torch.zeros(2, position_count)
    memory, past = create_cache(2, position_count), create_cache(4, 5)
    hidden = torch.zeros(4, config["d_model"])
    mask = torch.zeros(config["vocab_size"])
    save("encode", encode, batch, {2: [1], 3: [2]})
    save("decode", decode, [tokens, bias, *memory, *past], {2: [0, 1], 4: [0, 2]})
    save("predict", network.predict, [hidden, mask, tokens], {2: [0, 1]})


def _for_export(network: Whisper, levels: int) -> Whisper:
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, _IntegerLinear(child.weight, child.bias, levels))
    for layer in network.encoder.layers:
        layer.self_attn = _EncoderAttention(layer.self_attn)
    network.output = _IntegerLinear(network.decoder.embed_tokens.weight, None, levels)
    network.__dict__["logits"] = network.output
    network.float()
    network.decoder.embed_tokens.half()  # the largest table; the hub's values fit 16 bits
    return network


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    gc.disable()  # collections would take a quarter of this short-lived process's time
    try:
        export(Checkpoint(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
    except (ModelError, OSError) as error:
        sys.exit(str(error))
