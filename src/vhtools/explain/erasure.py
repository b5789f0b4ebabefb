"""Representation erasure: silence each band of the log-mel, and see how the errors change."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from vhtools.acoustic.mel_scale import band_centres
from vhtools.asr.features import Mel, silence
from vhtools.asr.recogniser import Recogniser
from vhtools.explain.clips import Clip
from vhtools.explain.options import ExplainOptions, Metric
from vhtools.formats.items import Record
from vhtools.scoring.asr import counts, error_rates

METRICS = get_args(Metric)


def reference_of(clip: Clip) -> str:
    """The row's text, or else what Whisper hears with every band."""
    return clip.normal(str(clip.item.record.get("text") or clip.transcript))


def erasure(clips: Sequence[Clip], recogniser: Recogniser, options: ExplainOptions) -> Record:
    """The fields of the explanation, from errors pooled over `clips`.

    An importance is the rise in a metric, or the fall in WIP; it is negative where erasing helps.
    """
    centres = band_centres(recogniser.checkpoint.bands)
    groups = np.split(np.arange(len(centres)), range(options.group, len(centres), options.group))
    removed: list[int] = []

    def measure(erasures: Sequence[Sequence[int]]) -> list[dict[str, float]]:
        table = []
        for clip in clips:
            copies = (_erased(clip.mel, [*removed, *bands]) for bands in erasures)
            table.append(
                [counts(reference_of(clip), t) for t in clip.transcribe(copies, recogniser)]
            )
        return [error_rates(rows) for rows in np.array(table, float).swapaxes(0, 1)]

    rounds: list[Record] = []
    while groups and len(rounds) < options.rounds:
        before, *after = measure([[], *(group.tolist() for group in groups)])
        bands = []
        for group, rates in zip(groups, after, strict=True):
            rises = {name: rates[name] - before[name] for name in METRICS}
            rises = {n: round(-rise if n == "wip" else rise, 5) + 0.0 for n, rise in rises.items()}
            place = {"band": int(group[0]), "last_band": int(group[-1])}
            hertz = round(float(centres[group].mean()), 1)
            bands.append(place | {"hz": hertz, "importance": rises[options.metric]} | rises)
        top = max(range(len(bands)), key=lambda at: (bands[at]["importance"], bands[at]["cer"]))
        baseline = {name: round(before[name], 5) for name in METRICS}
        rounds.append({"removed": list(removed), "baseline": baseline, "bands": bands})
        removed += groups.pop(top).tolist()
    fields = {
        "metric": options.metric,
        "baseline": rounds[0]["baseline"],
        "bands": rounds[0]["bands"],
    }
    return fields | ({"rounds": rounds} if options.rounds > 1 else {})


def _erased(mel: Mel, bands: Sequence[int]) -> Mel:
    copy = mel.copy()
    copy[list(bands)] = silence(mel)
    return copy
