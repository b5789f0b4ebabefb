"""Faithfulness and speed of SLIME: `explain_faithfulness.py CORPUS [WHISPER]`."""

import sys
import time
from pathlib import Path

import generate_peer
import numpy as np
from scipy.stats import spearmanr

from vhtools import api
from vhtools.asr.recogniser import Recogniser
from vhtools.explain.clips import hear_clip
from vhtools.explain.slime import distance, slime
from vhtools.formats.units import to_samples

_CLIPS, _LONGEST = 30, 4.0


def harm(clip, regions, recogniser):
    """Of silencing the samples themselves."""
    copy = clip.samples.copy()
    for region in regions:
        copy[to_samples(region["start"]) : to_samples(region["end"])] = 0
    (text,) = clip.transcribe([recogniser.features(copy)], recogniser)
    return distance(clip.normal(clip.transcript), text)


def faithfulness(clips, recogniser):
    rng, rows = np.random.default_rng(0), []
    for clip in clips:
        first, second = (slime(clip, recogniser, api.ExplainOptions(seed=n)) for n in (0, 1))
        regions = first["regions"]
        values = [[region["importance"] for region in each["regions"]] for each in (first, second)]
        levels = [
            clip.samples[to_samples(r["start"]) : to_samples(r["end"])].std() for r in regions
        ]
        orders = [values[0], levels, *rng.random((3, len(regions)))]
        fifths = [np.argsort(order)[-round(len(regions) / 5) :] for order in orders]
        top, loud, *chance = (harm(clip, [regions[at] for at in f], recogniser) for f in fifths)

        (aligned,) = api.align(clip.item.add(text=clip.transcript))
        names = [word["word"].lower() for word in aligned.record["words"]]
        words = [
            word
            for word, name in zip(aligned.record["words"], names, strict=True)
            if word["spoken"] and names.count(name) == 1 and name.isalpha()
        ]
        words = [word for word in words if len(word["word"]) > 3] or words
        overlaps = np.nan
        if words:
            word = words[rng.integers(len(words))]
            local = slime(clip, recogniser, api.ExplainOptions(word=word["word"]))["regions"]
            best = max(local, key=lambda region: region["importance"])
            overlaps = best["start"] < word["end"] and word["start"] < best["end"]
        else:
            print(f"{clip.item.id}: no word to explain in {clip.transcript!r}")
        rows.append((top, loud, np.mean(chance), spearmanr(*values)[0], overlaps, first["fit_r2"]))
    names = ("top fifth", "loudest fifth", "random fifth", "Spearman", "on the word", "fit R²")
    for name, mean in zip(names, np.nanmean(np.array(rows, float), axis=0), strict=True):
        print(f"{name}: {mean:.3f}")


def speed(clip, recogniser, count=20):
    """Seconds a mask. Neither side's start-up counts."""
    whisper, started = generate_peer.load(recogniser.options.model), time.perf_counter()
    generate_peer.transcribe_masked(*whisper, clip.samples, count)
    peer = (time.perf_counter() - started) / count
    print(f"generate: {peer:.3f} s a mask")
    for measure in ("likelihood", "distance"):
        started = time.perf_counter()
        masks = slime(clip, recogniser, api.ExplainOptions(measure=measure))["masks"]
        own = (time.perf_counter() - started) / masks
        print(f"{measure}: {own:.3f} s a mask, {peer / own:.1f} times as fast")


if __name__ == "__main__":
    whisper = Recogniser(api.AsrOptions(*sys.argv[2:] or ["openai/whisper-base"], device="cpu"))
    rows = api.read(Path(sys.argv[1], "test/librispeech-clean/manifest.jsonl"))
    short = [hear_clip(row, whisper) for row in rows if row.record["duration"] <= _LONGEST]
    faithfulness(short[:: len(short) // _CLIPS][:_CLIPS], whisper)
    speed(max(short, key=lambda clip: len(clip.samples)), whisper)
