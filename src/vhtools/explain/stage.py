"""Audio to records that explain its transcript."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from vhtools.asr.options import AsrOptions
from vhtools.asr.recogniser import Recogniser
from vhtools.errors import InputError
from vhtools.explain.clips import Clip, hear_clip
from vhtools.explain.erasure import erasure, reference_of
from vhtools.explain.options import ExplainOptions
from vhtools.explain.slime import slime
from vhtools.formats.excerpts import ExcerptFolder
from vhtools.formats.items import Item, Record, map_items
from vhtools.formats.units import SAMPLE_RATE, Interval, to_samples

_MOST_POOLED = 2000  # clips, which are held in memory
_FADE = np.hanning(161) / np.hanning(161).sum()


def explanations(
    items: Iterable[Item], options: ExplainOptions, whisper: AsrOptions
) -> Iterator[Item]:
    """Add `transcript`, and `regions` or `bands`. With `pool`, give one item for all instead."""
    recogniser = functools.cache(lambda: Recogniser(whisper))
    folder = ExcerptFolder(options.listen) if options.listen else None
    pooled: list[Clip] = []

    def explain(item: Item) -> Iterator[Item]:
        clip = hear_clip(item, recogniser())
        item = clip.described().add(method=options.method)
        if options.method == "slime":
            fields = slime(clip, recogniser(), options)
            fields |= _listen(clip, fields["regions"], folder) if folder else {}
            tier = [
                Interval(f"{r['importance']:.3g}", r["start"], r["end"]) for r in fields["regions"]
            ]
            yield item.add(measure=options.measure, **fields).with_tiers(importance=tier)
        elif not options.pool:
            fields = erasure([clip], recogniser(), options) if reference_of(clip) else {"bands": []}
            yield item.add(**fields)
        elif len(pooled) == _MOST_POOLED:
            raise InputError(f"--pool takes at most {_MOST_POOLED} clips")
        elif reference_of(clip):
            pooled.append(clip)

    yield from map_items(explain, items)
    if options.pool:
        fields = erasure(pooled, recogniser(), options) if pooled else {"bands": []}
        yield Item({"id": "all", "n": len(pooled), "method": options.method} | fields)


def _listen(clip: Clip, regions: list[Record], folder: ExcerptFolder) -> Record:
    """Save the most important fifth of the regions alone, and the clip without them."""
    gate = np.zeros(len(clip.samples) + len(_FADE) - 1)
    for region in sorted(regions, key=lambda each: -each["importance"])[: -(-len(regions) // 5)]:
        first, end = (to_samples(region[side] - clip.start) for side in ("start", "end"))
        gate[first + len(_FADE) // 2 : end + len(_FADE) // 2] = 1
    kept = (clip.samples * np.convolve(gate, _FADE, "valid")).astype(np.float32)
    return {
        f"audio_{name}": str(folder.save(clip.item, samples, SAMPLE_RATE, f".{name}"))
        for name, samples in (("important", kept), ("without", clip.samples - kept))
    }
