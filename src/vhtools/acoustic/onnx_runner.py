"""Running a phone network on a CPU with ONNX Runtime, from an export in the user's cache."""

from collections.abc import Sequence
from pathlib import Path

import onnxruntime

from vhtools.acoustic.exports import cache_folder, export_once, opened
from vhtools.acoustic.spec import ModelSpec
from vhtools.acoustic.windows import Scores
from vhtools.formats.units import Samples

_EXPORT_VERSION = 2  # raise it when the same weights would be exported differently


class OnnxRunner:
    """Scores windows one by one on the calling thread. Several threads may call it at once."""

    def __init__(self, spec: ModelSpec) -> None:
        onnxruntime.disable_telemetry_events()
        self._session = opened(lambda: _exported(spec), _open)

    def __call__(self, windows: Sequence[Samples]) -> list[Scores]:
        batches = (self._session.run(None, {"samples": window[None]}) for window in windows)
        # Copies, since the outputs themselves would keep ONNX Runtime's arena from reusing them.
        return [Scores(*(output[0].copy() for output in outputs)) for outputs in batches]


def _open(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it plans, and remembers, each input length
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _exported(spec: ModelSpec) -> Path:
    path = cache_folder() / f"{spec.identity}-{_EXPORT_VERSION}-ort{onnxruntime.__version__}.onnx"
    if not path.exists():
        from vhtools.acoustic.hub import PRETRAINED_FILES, fetch

        assert spec.encoder is not None
        fetch(spec.encoder, *PRETRAINED_FILES)
        folder = spec.folder.absolute()
        export_once(path, "the phone model", "vhtools.acoustic.export", folder, path)
    return path
