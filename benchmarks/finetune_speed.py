"""Clips a second in the training steps of vh finetune and of the stock Seq2SeqTrainer recipe.

Both get the same clips, batch size and mixed precision, with features made beforehand. The first
steps are not timed. Rehearsed clips are not counted.
"""

import argparse
import time
from pathlib import Path

import torch
import trainer_peer
import transformers

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.asr.checkpoint import Checkpoint
from vhtools.finetune.corpus import load_clips
from vhtools.finetune.descent import Descent, Settings
from vhtools.finetune.options import FinetuneOptions
from vhtools.finetune.rehearsal import rehearsal
from vhtools.finetune.syllabus import Syllabus
from vhtools.finetune.team import Team
from vhtools.finetune.trials import trainable_network
from vhtools.formats.inputs import resolve_inputs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("speech", type=Path, help="holds train/speechocean762")
parser.add_argument("--model", default="openai/whisper-tiny")
parser.add_argument("--batch-size", type=int, default=FinetuneOptions.batch_size)
parser.add_argument("--warm-up", type=int, default=1)
parser.add_argument("--steps", type=int, default=4)
arguments = parser.parse_args()
size, steps = arguments.batch_size, arguments.warm_up + arguments.steps
device, checkpoint = choose_device("auto"), Checkpoint(arguments.model)
items = list(resolve_inputs([arguments.speech / "train/speechocean762/manifest.jsonl"]))
items = items[:: max(len(items) // (size * steps), 1)][: size * steps]


class Clock(transformers.TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_end(self, *_, **__):
        if device == "cuda":
            torch.cuda.synchronize()
        self.times.append((time.perf_counter(), time.process_time()))

    def report(self, name):
        first, last = self.times[arguments.warm_up - 1], self.times[-1]
        wall, cpu = (size * arguments.steps / (b - a) for a, b in zip(first, last, strict=True))
        print(
            f"{name:22}{wall:7.2f} clips a second, {cpu:7.2f} a CPU second, on {device}", flush=True
        )


def ours(guarded):
    options = FinetuneOptions(arguments.model, batch_size=size)
    clips = list(load_clips(items, checkpoint, core_count()))
    rehearsed = rehearsal(60, ["en"], [], checkpoint, device, 0) if guarded else []
    syllabus = Syllabus(checkpoint, clips, [], rehearsed, size, 0)
    network, clock = trainable_network(syllabus, options, device), Clock()
    descent = Descent(network, syllabus, Settings(1e-5, 0.01, 1000), options, Team())
    for _ in range(steps):
        descent.descend()
        clock.on_step_end()
    clock.report("vh" if guarded else "vh --guard 0")


def stock():
    clock = Clock()
    trainer_peer.train(arguments.model, [item.record for item in items], size, device, [clock])
    clock.report("Seq2SeqTrainer")


ours(guarded=True)
stock()
ours(guarded=False)
