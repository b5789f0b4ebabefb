"""Choosing a device and a thread count, with simulated GPUs and control groups."""

import os
import subprocess
import sys

import pytest
import torch
from runs import ENGLISH, parse

from vhtools import api
from vhtools.acoustic import cpu_quota, devices, runners
from vhtools.acoustic.devices import Portion, choose_device, core_count

PYPI_ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
MEMORY_ERRORS = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB, other allocations: 1 MB)"),
]
VH_WITH_V100 = f"""
import torch
from vhtools.acoustic import devices
from vhtools.cli.main import main
devices._has_cuda_driver = torch.cuda.is_available = lambda: True
torch.version.cuda = "13.0"
torch.cuda.get_device_capability = lambda: (7, 0)
torch.cuda.get_arch_list = lambda: {PYPI_ARCHITECTURES}
main()
"""


def test_auto_uses_the_cpu_with_a_notice_on_a_gpu_without_kernels():
    command = [sys.executable, "-c", VH_WITH_V100, "rate", ENGLISH]
    result = subprocess.run(command, capture_output=True, check=True)
    (notice,) = result.stderr.decode().splitlines()
    assert notice.startswith("vh rate: using the CPU") and "(sm_70)" in notice
    assert parse(result.stdout)[0]["sps"] > 0


@pytest.mark.parametrize(
    ("architectures", "capability", "is_supported"),
    [
        (PYPI_ARCHITECTURES, (6, 1), False),
        (PYPI_ARCHITECTURES, (7, 0), False),
        (PYPI_ARCHITECTURES, (7, 5), True),
        (PYPI_ARCHITECTURES, (8, 9), True),
        (PYPI_ARCHITECTURES, (13, 0), False),
        (["sm_120", "compute_120"], (13, 0), True),
        (["sm_100a"], (10, 3), False),
        (["sm_100f"], (10, 3), True),
    ],
)
def test_cuda_requires_compatible_kernels(monkeypatch, architectures, capability, is_supported):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)
    if is_supported:
        assert choose_device("cuda") == "cuda"
    else:
        with pytest.raises(api.UsageError, match="has no kernels for this GPU"):
            choose_device("cuda")


@pytest.mark.parametrize("error", MEMORY_ERRORS, ids=["cuda", "mps"])
def test_a_memory_error_halves_the_batch(error):
    batch = Portion(8)

    def run_batch():
        if batch.size > 2:
            raise error
        return batch.size

    assert batch.fitted(run_batch) == 2


@pytest.mark.parametrize("function", [api.rate, api.score_rate])
@pytest.mark.parametrize("error", MEMORY_ERRORS, ids=["cuda", "mps"])
def test_api_raises_model_error_when_one_clip_does_not_fit(monkeypatch, function, error):
    def raise_error(_windows):
        raise error

    monkeypatch.setattr(runners, "_onnx_scorer", lambda _spec: raise_error)
    with pytest.raises(api.ModelError, match="not enough GPU memory"):
        list(function(ENGLISH, model=api.ModelOptions(device="cpu")))


def test_other_runtime_errors_are_not_translated():
    with pytest.raises(RuntimeError, match="shape"), devices.translate_gpu_memory_error():
        raise RuntimeError("shape mismatch")


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        (None, {}, 16),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/pod/job", {"pod/cpu.max": "200000 100000", "pod/job/cpu.max": "400000 100000"}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        # Without a cgroup namespace, Docker mounts the container's cgroup as the root.
        (
            "2:cpuset:/\n1:cpu,cpuacct:/docker/abc",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            4,
        ),
    ],
)
def test_default_thread_count_respects_the_quota(
    monkeypatch, tmp_path, membership, files, expected
):
    for name, content in (files | ({"cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(cpu_quota, "_MEMBERSHIP_FILE", tmp_path / "cgroup")
    monkeypatch.setattr(cpu_quota, "_MOUNT_DIRECTORY", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    assert (core_count(), core_count(5)) == (expected, 5)
