"""audiomentations on a manifest, a process to a core: audiomentations_peer.py MANIFEST FOLDER"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import audiomentations as effects
import soundfile

EFFECTS = {
    "white": effects.AddGaussianSNR(15, 15, p=1),
    "pink": effects.AddColorNoise(15, 15, -3.01, -3.01, p=1),
    "slow": effects.TimeStretch(0.9, 0.9, leave_length_unchanged=False, p=1),
    "high": effects.PitchShift(2, 2, p=1),
}


def augment(row):
    samples, rate = soundfile.read(row["audio"], dtype="float32")
    for name, effect in EFFECTS.items():
        soundfile.write(Path(sys.argv[2], f"{row['id']}_{name}.wav"), effect(samples, rate), rate)


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(exist_ok=True)
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(augment, map(json.loads, Path(sys.argv[1]).read_text().splitlines()))
