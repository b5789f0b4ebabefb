"""Running the real commands on the example clips."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from vhtools.acoustic.devices import choose_device

TINY = "openai/whisper-tiny"
AUDIO = Path(__file__).parent.parent / "examples/audio"
ENGLISH, QUESTIONS, SPANISH = (
    AUDIO / f"{name}.wav" for name in ("english", "english-questions", "spanish")
)
VH = [sys.executable, "-m", "vhtools"]

needs_gpu = pytest.mark.skipif(choose_device("auto") != "cuda", reason="needs a GPU")


def run(*arguments, status=0, **options):
    options = {"stdin": subprocess.DEVNULL} | options if "input" not in options else options
    result = subprocess.run([*VH, *map(str, arguments)], capture_output=True, **options)
    assert result.returncode == status, result.stderr.decode()
    assert b"Traceback" not in result.stderr and b"internal error" not in result.stderr
    return result


def parse(output):
    return [json.loads(line) for line in output.splitlines()]


def records(*arguments, **options):
    return parse(run(*arguments, **options).stdout)


def manifest(path, rows):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return path


def text_of(clip):
    return clip.with_suffix(".txt").read_text(encoding="utf-8").strip()


def samples_of(clip):
    return soundfile.read(clip, dtype="float32")[0]


def save(path, *pieces, rate=16000):
    soundfile.write(path, np.concatenate(pieces), rate)
    return path
