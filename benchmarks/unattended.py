"""Each command on 1,000 and on 10,000 files, one in a hundred broken: results, time and memory.

The files hold one word. For Whisper's commands most are silent, to save hours.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from timing import VH

TINY = "openai/whisper-tiny"
WORD = soundfile.read(Path(__file__).parent.parent / "examples/audio/english.wav")[0][4800:10400]
COMMANDS = (
    "posteriogram words -o post/", "rate post broken", "rate words -o rates.xlsx",
    "align post broken", "gop post broken", "phonegraph post broken -o graphs/",
    "spot -w morning --threshold 0.01 graphs broken", "score rate post broken",
    "augment words --pink 15 -o copies/", f"asr --model {TINY} quiet",
    f"explain --model {TINY} --masks 10 quiet",
)  # fmt: skip


def make_files(folder, count):
    for name in ("words", "quiet", "broken"):
        (folder / name).mkdir()
    for number in range(count):
        paths = [folder / name / f"{number:05}.wav" for name in ("words", "quiet", "broken")]
        if number % 100 == 99:
            for path in paths:
                path.write_bytes(b"RIFF" * (number % 3))
        else:
            soundfile.write(paths[0], WORD, 16000)
            soundfile.write(paths[1], WORD if number % 200 == 0 else np.zeros(800), 16000)
            paths[0].with_suffix(".txt").write_text("morning")


for count in map(int, sys.argv[1:] or (1000, 10_000)):
    with tempfile.TemporaryDirectory() as scratch:
        make_files(folder := Path(scratch), count)
        for line in COMMANDS:
            started = time.perf_counter()
            with (folder / "out").open("wb") as out, (folder / "err").open("wb") as err:
                command = [*VH, *line.split(), "--device", "cpu", "--language", "en"]
                process = subprocess.Popen(command, stdout=out, stderr=err, cwd=folder)
                _, status, usage = os.wait4(process.pid, 0)
            records, named = ((folder / name).read_bytes().count(b"\n") for name in ("out", "err"))
            print(
                f"{count:6} {line[:28]:29} exit {os.waitstatus_to_exitcode(status)}, {records:5} "
                f"records, {named:3} named, {time.perf_counter() - started:5.1f} s, "
                f"{usage.ru_maxrss // 1024:4} MB",
                flush=True,
            )
