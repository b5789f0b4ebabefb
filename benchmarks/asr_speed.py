"""vh asr against faster-whisper (int8): whole commands, with the same model, beam and cores."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from timing import VH, describe, joined, peer, race, read_rows, write_rows

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "speech", type=Path, help="holds test/librispeech-clean and test/commonvoice-es"
)
parser.add_argument("--model", default="openai/whisper-base")
parser.add_argument("--beam", type=int, default=1)
parser.add_argument("--clips", type=int, default=100)
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--sets", default="en,es,long")
parser.add_argument("--ways", default="loop,workers,batched")
arguments = parser.parse_args()


def theirs(way, manifest):
    return peer("faster_whisper", way, arguments.model, arguments.beam, manifest)


ours = [*VH, "asr", "--device", "cpu", "--model", arguments.model, "--beam", str(arguments.beam)]
with tempfile.TemporaryDirectory() as scratch:
    for name in arguments.sets.split(","):
        rows = read_rows(
            arguments.speech / "test" / ("commonvoice-es" if name == "es" else "librispeech-clean")
        )
        first = write_rows(rows[:1], Path(scratch, "rows.jsonl"))
        race({"export": [*ours, first], "convert": theirs("loop", first)}, 1)
        if name == "long":
            count = np.searchsorted(np.cumsum([row["duration"] for row in rows]), 1800) + 1
            rows = [joined(rows[:count], Path(scratch, "long.wav"))]
        else:
            rows = [row for row in rows if row["duration"] < 8]
            rows = rows[:: max(len(rows) // arguments.clips, 1)][: arguments.clips]
        manifest = write_rows(rows, Path(scratch, "rows.jsonl"))
        ways = ["long"] if name == "long" else arguments.ways.split(",")
        commands = {"vh": [*ours, manifest]}
        commands |= {way: theirs(way, manifest) for way in ways}
        for way, result in race(commands, arguments.rounds).items():
            score = subprocess.check_output([*VH, "score", "asr"], input=result["output"])
            wer = 100 * json.loads(score)["wer"]
            print(
                f"{name:4} {len(rows):3} rows {way:8}{describe(result)}  WER {wer:.2f}", flush=True
            )
