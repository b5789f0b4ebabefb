"""Exporting a phone network for ONNX Runtime: `python -m vhtools.acoustic.export FOLDER FILE`.

It runs as a process of its own, so that torch's memory is given back before any audio is read.
"""

import gc
import sys
import tempfile
from pathlib import Path

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from vhtools.acoustic.networks import load_network
from vhtools.acoustic.spec import ModelSpec, find_model
from vhtools.acoustic.torch_runner import Scorer
from vhtools.acoustic.windows import Scores
from vhtools.errors import ModelError
from vhtools.formats.atomic import atomic_path
from vhtools.formats.units import SAMPLE_RATE


def export(spec: ModelSpec, target: Path) -> None:
    """Save the network with its matrices in int8, optimised so that it opens quickly."""
    with tempfile.TemporaryDirectory(prefix="vh-") as folder, atomic_path(target) as optimised:
        traced, quantised = Path(folder, "traced.onnx"), Path(folder, "quantised.onnx")
        torch.onnx.export(
            Scorer(load_network(spec)).eval(),
            (torch.randn(1, SAMPLE_RATE),),
            traced,
            input_names=["samples"],
            output_names=list(Scores._fields),
            dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
            opset_version=20,
        )
        quantize_dynamic(
            traced,
            quantised,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,  # 8-bit weights overflow the 16-bit sums of AVX2
            weight_type=QuantType.QInt8,
        )
        options = onnxruntime.SessionOptions()
        # Higher levels tie the file to one processor, and a cluster shares its home folders.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(optimised)
        onnxruntime.InferenceSession(quantised, options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    gc.disable()  # collections would take a quarter of this short-lived process's time
    try:
        export(find_model(sys.argv[1]), Path(sys.argv[2]))
    except (ModelError, OSError) as error:
        sys.exit(str(error))
