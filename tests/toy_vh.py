"""A small command-line program on the shared machinery, with stages that need no model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Inputs, Outputs
from vhtools.cli.runner import Job, run
from vhtools.errors import ModelError
from vhtools.formats.audio import read_audio
from vhtools.formats.items import Item, map_items, span_id
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import FRAME_SAMPLES, SAMPLE_RATE, Interval
from vhtools.formats.writers import NPY, RECORD_FORMATS, TEXTGRID

app = new_app("Toy commands.")


def hear(item: Item) -> Item:
    if item.posteriogram is not None:
        return item
    samples = read_audio(item.audio)
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    loud = (frames.std(axis=1) > 0.01).astype(np.float32)
    heard = Posteriogram(
        np.stack([1 - loud, loud], axis=1),
        ("sil", "a"),
        start=item.audio.start,
        duration=len(samples) / SAMPLE_RATE,
    )
    return replace(item, posteriogram=heard)


def measure(item: Item) -> Item:
    heard = item.posteriogram
    measured = item.add(duration=heard.duration, loud=heard.probabilities[:, 1].sum())
    return measured.with_tiers(sound=[Interval("ɲ", heard.start, heard.start + heard.duration)])


def whole_seconds(item: Item) -> Iterator[Item]:
    for start in range(int(item.posteriogram.duration)):
        part = replace(item, record=item.record | {"id": span_id(item.id, start, start + 1)})
        yield part.add(source_id=item.id, start=start, end=start + 1)


def in_batches(items: Iterable[Item]) -> Iterator[Item]:
    """Read ahead, as a stage on a GPU does."""
    items = iter(items)
    while batch := list(islice(items, 3)):
        yield from batch


@command(app)
def post(inputs: Inputs, outputs: Outputs, model: str = "a", stop_after: int | None = None) -> None:
    def stage(items: Iterable[Item]) -> Iterator[Item]:
        yield from islice(map_items(hear, items), stop_after)
        if stop_after is not None:
            raise ModelError("the model is gone")

    run(Job(stage, settings=lambda: model, formats=[NPY]), inputs, outputs)


@command(app)
def loud(inputs: Inputs, outputs: Outputs, lexicon: Path | None = None) -> None:
    job = Job(
        lambda items: map_items(measure, map_items(hear, items)),
        files=[lexicon] if lexicon else [],
        formats=[*RECORD_FORMATS, TEXTGRID],
        columns=["loud"],
    )
    run(job, inputs, outputs)


@command(app)
def seconds(inputs: Inputs, outputs: Outputs) -> None:
    job = Job(
        lambda items: map_items(whole_seconds, map_items(hear, in_batches(items))), gives="several"
    )
    run(job, inputs, outputs)


@command(app)
def count(inputs: Inputs, outputs: Outputs) -> None:
    def stage(items: Iterable[Item]) -> Iterator[Item]:
        yield Item({"count": sum(not item.failed for item in items)})

    run(Job(stage, gives="summary", records_only=True), inputs, outputs)


if __name__ == "__main__":
    app(prog_name="toy")
