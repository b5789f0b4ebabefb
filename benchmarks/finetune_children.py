"""Tune on the children of speechocean762, and measure on its test children and on LibriSpeech.

Further options go to vh finetune.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from timing import VH, read_rows, write_rows

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("speech", type=Path, help="holds train/ and test/")
parser.add_argument("output", help="the folder for the tuned model")
arguments, options = parser.parse_known_args()

with tempfile.TemporaryDirectory() as scratch:
    train, test = (
        write_rows(
            (
                row
                for row in read_rows(arguments.speech / part / "speechocean762")
                if row["age"] < 16
            ),
            Path(scratch, f"{part}-children.jsonl"),
        )
        for part in ("train", "test")
    )
    typical = arguments.speech / "test/librispeech-clean/manifest.jsonl"
    command = [*VH, "finetune", train, "--eval", test, "--eval", typical, "-o", arguments.output]
    subprocess.run([*command, *options], check=True)
