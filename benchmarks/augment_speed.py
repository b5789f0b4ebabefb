"""vh augment against audiomentations: white and pink noise, tempo and pitch, file to file.

audiomentations needs an older soxr than vhtools does, so it gets an environment of its own.
"""

import argparse
import tempfile
from pathlib import Path

from timing import VH, describe, peer, race, read_rows, write_rows

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("speech", type=Path, help="holds train/speechocean762")
parser.add_argument("--clips", type=int, default=500)
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--peer-python", required=True, help="has audiomentations")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    rows = read_rows(arguments.speech / "train/speechocean762")[: arguments.clips]
    manifest = write_rows(rows, Path(scratch, "rows.jsonl"))
    effects = ["--white", 15, "--pink", 15, "--tempo", 0.9, "--pitch", 2]
    theirs = peer("audiomentations", manifest, f"{scratch}/theirs")
    commands = {
        "vh": [*VH, "augment", manifest, *effects, "-o", f"{scratch}/ours/"],
        "audiomentations": [arguments.peer_python, *theirs[1:]],
    }
    for name, result in race(commands, arguments.rounds).items():
        print(f"{len(rows)} clips {name:16}{describe(result)}")
