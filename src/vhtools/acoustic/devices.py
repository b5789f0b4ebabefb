"""Choosing a device, and living within its memory.

Finding that there is no GPU does not import torch, which takes seconds.
"""

import ctypes
import functools
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from vhtools.acoustic.cpu_quota import read_cpu_quota
from vhtools.errors import ModelError, UsageError

logger = logging.getLogger(__name__)


def choose_device(requested: str) -> str:
    """`cpu`, `cuda` or `mps` for the value of `--device`."""
    if requested == "auto":
        return _choose_default_device()
    if requested == "cpu":
        return "cpu"
    import torch

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if not available.get(requested):
        raise UsageError(f"--device {requested}: torch finds no such device on this machine")
    if requested == "cuda" and (cause := _describe_missing_kernels()):
        raise UsageError(f"--device cuda: {cause}")
    return requested


def core_count(threads: int | None = None) -> int:
    """`threads`, or else the cores that this process's affinity and CPU quota allow."""
    if threads:
        return threads
    available_cores = os.process_cpu_count() or 1
    return min(available_cores, read_cpu_quota() or available_cores)


def is_out_of_gpu_memory(error: BaseException) -> bool:
    if "torch" in sys.modules and isinstance(error, sys.modules["torch"].OutOfMemoryError):
        return True
    # The MPS allocator raises a plain RuntimeError.
    return isinstance(error, RuntimeError) and "MPS backend out of memory" in str(error)


@contextmanager
def translate_gpu_memory_error() -> Iterator[None]:
    """Raise `ModelError` in place of torch's out-of-memory errors."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_gpu_memory(error):
            raise
        raise ModelError(
            "not enough GPU memory, even for one clip at a time; use --device cpu"
        ) from error


@dataclass
class Portion:
    """How much work a device is given at once."""

    size: int

    def fitted[Result](self, work: Callable[[], Result]) -> Result:
        """The result of `work`, begun again with half the size whenever a GPU's memory runs out."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if self.size == 1 or not is_out_of_gpu_memory(error):
                    raise
            self.size //= 2


@functools.cache  # so that the warning is logged once
def _choose_default_device() -> str:
    if not _has_cuda_driver():
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    if cause := _describe_missing_kernels():
        logger.warning("using the CPU: %s", cause)
        return "cpu"
    return "cuda"


def _describe_missing_kernels() -> str | None:
    """An error message if this build of torch has no CUDA kernels for the current GPU."""
    import torch

    if torch.version.cuda is None:  # ROCm builds name their architectures differently
        return None
    with warnings.catch_warnings(action="ignore"):  # torch reports the same in many lines
        major, minor = torch.cuda.get_device_capability()
    architectures = torch.cuda.get_arch_list()
    if any(_is_compatible(architecture, major, minor) for architecture in architectures):
        return None
    return (
        f"torch {torch.__version__} has no kernels for this GPU (sm_{major}{minor}), "
        f"only for {', '.join(architectures)}"
    )


def _is_compatible(architecture: str, major: int, minor: int) -> bool:
    """Whether code for an `architecture` such as sm_86 runs at compute capability `major.minor`."""
    kind, _, version = architecture.partition("_")
    target = divmod(int(version.rstrip("af")), 10)
    if version.endswith("a"):  # architecture-specific code
        return target == (major, minor)
    # The driver compiles PTX for any later GPU; binary and family code need the same major version.
    is_portable = kind == "compute" and not version.endswith("f")
    return target <= (major, minor) and (is_portable or target[0] == major)


def _has_cuda_driver() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)
