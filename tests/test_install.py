"""Unconstrained installs into new environments, each run outside the checkout with no export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest
from runs import ENGLISH, parse, records
from uv import find_uv_bin

ROOT = Path(__file__).parent.parent
PACKAGED_PATHS = ("src", "man", "pyproject.toml", "README.md", "LICENSE")


def run_program(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result


def commit_working_tree(repository):
    """Create a repository of the packaged files as they are now, less those that git ignores."""
    run_program("git", "init", repository)
    git = ("git", "--git-dir", repository / ".git", "--work-tree", ROOT)
    run_program(*git, "add", *PACKAGED_PATHS, cwd=ROOT)
    settings = ("user.name=test", "user.email=test@example.com", "commit.gpgsign=false")
    run_program(*git, *(part for each in settings for part in ("-c", each)), "commit", "-m", "Test")
    run_program("git", "checkout", ".", cwd=repository)


def transcode_audio(source, target, codec):
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream(codec, rate=44100, layout="mono")
        for frame in (*reader.decode(audio=0), None):
            writer.mux(stream.encode(frame))


@pytest.fixture(params=["wheel", "git"])
def environment_directory(request, tmp_path):
    uv, repository, directory = find_uv_bin(), tmp_path / "repository", tmp_path / "environment"
    commit_working_tree(repository)
    requirement = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run_program(uv, "build", "--python", sys.executable, "-o", tmp_path, cwd=repository)
        (requirement,) = tmp_path.glob("*.whl")
    run_program(uv, "venv", "--python", sys.executable, directory, cwd=tmp_path)
    run_program(uv, "pip", "install", "--python", directory, requirement, cwd=tmp_path)
    shutil.rmtree(repository)
    yield directory
    shutil.rmtree(directory)  # several gigabytes, and pytest keeps its last three runs


def test_installed_package_measures_wav_mp3_and_m4a(environment_directory, tmp_path):
    shutil.copy(ENGLISH, tmp_path / "a.wav")
    transcode_audio(ENGLISH, tmp_path / "b.mp3", "libmp3lame")
    transcode_audio(ENGLISH, tmp_path / "c.m4a", "aac")
    variables = {"PATH": str(environment_directory / "bin"), "VH_CACHE": str(tmp_path / "cache")}
    pipeline = "vh posteriogram --device cpu a.wav b.mp3 c.m4a | vh rate"
    result = run_program(pipeline, shell=True, cwd=tmp_path, env=os.environ | variables)
    (expected,) = records("rate", ENGLISH, "--device", "cpu")
    assert result.stderr == b""
    assert [record["id"] for record in parse(result.stdout)] == ["a", "b", "c"]
    for record in parse(result.stdout):
        assert record["rate_method"] == expected["rate_method"]
        assert record["fps"] == pytest.approx(expected["fps"], rel=0.03)
        assert record["sps"] == pytest.approx(expected["sps"], rel=0.03)

    (package,) = environment_directory.glob("lib/*/site-packages/vhtools")
    weights = {path.relative_to(package): path for path in package.rglob("*.safetensors")}
    source = ROOT / "src/vhtools"
    assert weights.keys() == {path.relative_to(source) for path in source.rglob("*.safetensors")}
    assert sum(path.stat().st_size for path in weights.values()) < 50e6
    assert (environment_directory / "share/man/man1/vh-rate.1").is_file()
    assert list(package.parent.glob("vhtools-*.dist-info/licenses/LICENSE"))
