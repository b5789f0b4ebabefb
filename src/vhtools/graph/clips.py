"""Cutting hits out of their recordings, to listen to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.audio import read_audio, sample_rate
from vhtools.formats.excerpts import ExcerptFolder
from vhtools.formats.items import Item, map_items
from vhtools.formats.units import Seconds

CONTEXT: Seconds = 0.25


def with_clips(hits: Iterable[Item], folder: Path) -> Iterator[Item]:
    """Save each hit as a wav file named by its id, and add its path as `clip`."""
    excerpts = ExcerptFolder(folder)

    def cut(hit: Item) -> Item:
        if hit.audio is None or hit.audio.end is None:
            raise InputError("--clips needs the audio, and this row names none")
        start, end = max(hit.audio.start - CONTEXT, 0), hit.audio.end + CONTEXT
        rate = sample_rate(hit.audio)
        samples = read_audio(replace(hit.audio, start=start, end=end), rate)
        return hit.add(clip=str(excerpts.save(hit, samples, rate)))

    return map_items(cut, hits)
