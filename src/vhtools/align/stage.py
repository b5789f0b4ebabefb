"""Posteriograms and their texts to records of word and phone times."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from vhtools.align.alignment import Alignment, align_text
from vhtools.align.options import AlignOptions
from vhtools.arrays import ranges
from vhtools.formats.items import Item, Record, map_items
from vhtools.formats.units import Interval
from vhtools.phonetics.inventory import PHONE_NUMBERS, spelled
from vhtools.phonetics.lexicon import Lexicon
from vhtools.phonetics.likeness import allophones, in_inventory
from vhtools.phonetics.user_lexicon import read_lexicon

_LEAST_MATCH = 0.3
_ATTEMPT, _SHORT_PROMPT = 0.15, 3  # seconds, and words
_MARK = 0.01  # seconds that a TextGrid gives to a word that was not said


def alignments(items: Iterable[Item], options: AlignOptions) -> Iterator[Item]:
    """Add `words` to items with posteriograms."""
    lexicon = read_lexicon(options.lexicon)
    return map_items(functools.partial(_align, lexicon=lexicon, options=options), items)


def _align(item: Item, lexicon: Lexicon, options: AlignOptions) -> Item:
    alignment = align_text(item, lexicon, options.reading)
    return with_alignment(item, alignment, word_records(alignment, options.alphabet))


def word_records(alignment: Alignment, alphabet: str) -> list[Record]:
    """A word that was not said has null times, and so have its phones."""
    records = []
    for word in alignment.words:
        times: list[tuple[float | None, float | None]] = list(map(alignment.times, word.frames))
        times = times or [(None, None)] * len(word.phones)
        phones = [
            {"phone": spelled(phone, alphabet, alignment.language), "start": start, "end": end}
            for phone, (start, end) in zip(word.phones, times, strict=True)
        ]
        span = {"start": times[0][0], "end": times[-1][1]}
        records.append({"word": word.text, **span, "spoken": bool(word.frames), "phones": phones})
    return records


def with_alignment(item: Item, alignment: Alignment, words: list[Record]) -> Item:
    """The item with `words`, their tiers, and the fields that tell how far to trust them."""
    item = item.with_detected_language(alignment.language)
    match, unspoken = _match(alignment), sum(not word["spoken"] for word in words)
    warning = f"{unspoken} of {len(words)} words were not spoken" if unspoken else None
    if alignment.speech_after >= _ATTEMPT and len(words) <= _SHORT_PROMPT:
        warning = warning or "speech follows the reading, and may be another attempt"
    item = item.add(
        words=words,
        text_source=alignment.source,
        readings=alignment.readings,
        reading=alignment.reading,
        match=match,
        unspoken_words=unspoken,
        unlabelled_speech=alignment.unlabelled_speech,
        warning="the audio does not match the text" if match < _LEAST_MATCH else warning,
    )
    said = [word for word in words if word["spoken"]]
    tiers = {
        "words": [Interval(word["word"], word["start"], word["end"]) for word in said],
        "phones": [Interval(p["phone"], p["start"], p["end"]) for w in said for p in w["phones"]],
    }
    if unspoken:
        tiers["unspoken"] = _unspoken_marks(words, alignment.posteriogram.start)
    return item.with_tiers(**tiers)


def _match(alignment: Alignment) -> float:
    """The mean, over all the text's phones, of the highest probability that each reaches."""
    placed = [
        (PHONE_NUMBERS[phone], *frames)
        for word in alignment.words
        for phone, frames in zip(word.phones, word.frames, strict=False)
        if phone in PHONE_NUMBERS
    ]
    if not placed:
        return 0.0
    numbers, firsts, ends = np.array(placed).T
    frames, starts = ranges(firsts, ends)
    posteriogram = alignment.posteriogram
    probabilities = in_inventory(posteriogram.probabilities[frames], posteriogram.labels)
    accepted = allophones(alignment.language)[numbers.repeat(ends - firsts)]
    peaks = np.maximum.reduceat(np.einsum("fp,fp->f", probabilities, accepted), starts)
    return round(float(peaks.sum()) / sum(len(word.phones) for word in alignment.words), 3)


def _unspoken_marks(words: list[Record], time: float) -> list[Interval]:
    """Each run of missing words, marked where it should have come."""
    runs: dict[float, list[str]] = {}
    for word in words:
        if word["spoken"]:
            time = max(word["end"] - _MARK, 0)
        else:
            runs.setdefault(time, []).append(word["word"])
    return [Interval(" ".join(run), start, start + _MARK) for start, run in runs.items()]
