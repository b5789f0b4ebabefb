"""Posteriograms to records of speech rate."""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.calibration import CalibratedModels
from vhtools.acoustic.stage import with_language
from vhtools.errors import InputError
from vhtools.formats.items import Item, Record, map_items, repeatable, span_id
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import Interval, Seconds
from vhtools.phonetics.inventory import VOWELS, canonical_labels
from vhtools.rate.models import RateModel, load_rate_model
from vhtools.rate.options import RateOptions
from vhtools.rate.speech import clip_runs, find_speech, speech_and_pauses

MODEL_FREE = "decoded"


def rates(items: Iterable[Item], options: RateOptions) -> Iterator[Item]:
    """Add the rate fields to items with posteriograms, or give an item for each window."""
    models = CalibratedModels(load_rate_model, options.model)
    return map_items(functools.partial(_measure, models=models, options=options), items)


def _measure(
    item: Item, models: CalibratedModels[RateModel], options: RateOptions
) -> Iterator[Item]:
    item, posteriogram = with_language(item), item.posteriogram
    if posteriogram is None:
        raise InputError("the row has no posteriogram")
    model, is_calibrated = models.select(posteriogram.origin)
    suited = model if is_calibrated else None
    runs = find_speech(posteriogram)
    speech, pauses = speech_and_pauses(runs, options.min_pause)
    start, end = posteriogram.start, posteriogram.start + posteriogram.duration

    def fields(start: Seconds, end: Seconds) -> Record:
        return _fields(posteriogram, clip_runs(runs, start, end), end - start, suited, options)

    if options.window is None:
        yield item.add(**fields(start, end)).with_tiers(speech=speech, pauses=pauses)
        return
    tiers = {"speech": speech, "pauses": pauses}  # of the whole recording, so only given once
    shared = repeatable(item.record)
    for first, last in _windows(start, end, options.window, options.hop or options.window):
        measured = fields(first, last)
        contour = [Interval(f"{measured['sps']:.2f}", first, last)] if measured["sps"] else []
        window = replace(item, record=shared | {"id": span_id(item.id, first, last)})
        window = window.add(source_id=item.id, start=first, end=last, **measured)
        yield window.with_tiers(**tiers, sps=contour)
        tiers = {}


def _windows(
    start: Seconds, end: Seconds, length: Seconds, hop: Seconds
) -> Iterator[tuple[Seconds, Seconds]]:
    """Windows until one reaches the end, where it may be cut short."""
    count = 1 + max(0, math.ceil(round((end - start - length) / hop, 6)))
    for first in (start + number * hop for number in range(count)):
        if first == start or end - first >= 0.001:
            yield round(first, 6), round(min(first + length, end), 6)


def _fields(
    posteriogram: Posteriogram,
    runs: NDArray[np.float64],
    duration: Seconds,
    model: RateModel | None,
    options: RateOptions,
) -> Record:
    start, end = (float(runs[0, 0]), float(runs[-1, 1])) if len(runs) else (0.0, 0.0)
    span = end - start if end - start > posteriogram.step * 1.5 else 0.0
    phones, syllables = _counts(posteriogram.cut(start, end), model) if span else (0, 0)
    # A window may cut a syllable, but a whole word has a whole number of them.
    is_short = model and syllables is not None and syllables < model.max_rounded_syllables
    if span and is_short and options.window is None:
        syllables = max(float(round(syllables or 0)), 1.0)
    pauses = speech_and_pauses(runs, options.min_pause)[1]
    paused = sum(pause.duration for pause in pauses)

    def rate(count: float | None, seconds: Seconds) -> float | None:
        return round(count / seconds, 3) if span and count is not None else None

    fields = {
        "duration": round(duration, 3),
        "speech_start": round(start, 3) if span else None,
        "speech_end": round(end, 3) if span else None,
        "phone_count": phones,
        "syllable_count": syllables,
        "fps": rate(phones, span),
        "sps": rate(syllables, span),
        "articulation_fps": rate(phones, span - paused),
        "articulation_sps": rate(syllables, span - paused),
        "pause_count": len(pauses),
        "pause_duration": round(paused, 3),
        "rate_method": model.method if model else MODEL_FREE,
    }
    if model and options.model and model.predictors:
        fields["rate_predictors"] = model.predictors
    return fields


def _counts(speech: Posteriogram, model: RateModel | None) -> tuple[float, float | None]:
    """The phones and syllables: a model's expected counts, or else those of the decoded phones."""
    if model:
        phones, syllables = (model.rates(speech) * speech.duration).round(2).tolist()
        return phones, syllables
    from vhtools.graph.build import build_graph
    from vhtools.graph.decoder import best_phones, phone_intervals

    decoded = phone_intervals(graph := build_graph(speech), best_phones(graph))
    has_vowels = not VOWELS.isdisjoint(canonical_labels(speech.labels))
    return len(decoded), sum(phone.label in VOWELS for phone in decoded) if has_vowels else None
