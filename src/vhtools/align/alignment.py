"""The alignment of a row, from its text or from the user's TextGrid."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from vhtools.align.aligner import AlignedWord, align_reading, hear
from vhtools.align.matching import find_readings
from vhtools.align.prompts import Prompt, prompts
from vhtools.errors import InputError
from vhtools.formats.items import Item
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import SPAN_OVERRUN, Interval, Seconds
from vhtools.phonetics.inventory import SILENCE_NUMBER
from vhtools.phonetics.lexicon import Lexicon
from vhtools.phonetics.references import row_phones, timed_row_words

_OTHER_LANGUAGE_COST = 0.3  # nats for each phone, against the language that was detected


@dataclass(frozen=True)
class Alignment:
    words: list[AlignedWord]
    posteriogram: Posteriogram
    language: str
    source: str
    """The field that the words came from."""
    readings: int | None = None
    reading: int | None = None
    """The one that was aligned, from 1."""
    unlabelled_speech: Seconds | None = None
    speech_after: Seconds = 0.0
    """Since the end of the last reading, if that is the one aligned."""
    exact_times: dict[tuple[int, int], tuple[Seconds, Seconds]] | None = None
    """For a user's TextGrid: the times that its phones' frames were rounded from."""

    def times(self, frames: tuple[int, int]) -> tuple[Seconds, Seconds]:
        return self.exact_times[frames] if self.exact_times else self.convert_frames(frames)

    def convert_frames(self, frames: tuple[int, int]) -> tuple[Seconds, Seconds]:
        origin, step = self.posteriogram.start, self.posteriogram.step
        end = min(frames[1] * step, self.posteriogram.duration)
        return round(origin + frames[0] * step, 3), round(origin + end, 3)


def align_text(item: Item, lexicon: Lexicon, reading: int = -1) -> Alignment:
    """Align the row's text. `reading` counts from 1, or back from -1."""
    posteriogram = item.posteriogram
    assert posteriogram is not None
    candidates = list(prompts(item.record, posteriogram.language, lexicon))
    return align_prompts(posteriogram, candidates, reading)


def align_prompts(
    posteriogram: Posteriogram, candidates: Sequence[Prompt], reading: int = -1
) -> Alignment:
    """Align the one of `candidates`, a prompt in several languages, that fits best."""
    sounds = hear(posteriogram)
    found = [find_readings(sounds, prompt.words, prompt.language) for prompt in candidates]
    best = max(
        range(len(found)),
        key=lambda at: (
            found[at][1] - _OTHER_LANGUAGE_COST * (candidates[at].language != posteriogram.language)
        ),
    )
    prompt, readings = candidates[best], found[best][0]
    if abs(reading) > len(readings) and reading != -1:
        raise InputError(f"there is no reading {reading}: the text is read {len(readings)} time(s)")
    number = reading if reading > 0 else len(readings) + 1 + reading
    chosen = readings[number - 1] if readings else {}
    words = align_reading(
        posteriogram, sounds, chosen, prompt.words, prompt.variants, prompt.language
    )
    unlabelled = np.repeat(sounds.phones != SILENCE_NUMBER, np.diff(sounds.edges))
    for frames in (word.frames for word in words if word.frames):
        unlabelled[frames[0][0] : frames[-1][1]] = False
    seconds = round(float(unlabelled.sum() * posteriogram.step), 3)
    end = max((word.frames[-1][1] for word in words if word.frames), default=len(unlabelled))
    after = float(unlabelled[end:].sum() * posteriogram.step) if number == len(readings) else 0.0
    counts = (len(readings), number or None)
    return Alignment(words, posteriogram, prompt.language, prompt.source, *counts, seconds, after)


def given_or_aligned(item: Item, lexicon: Lexicon, reading: int = -1) -> Alignment:
    """The phones of the row's `alignment` if it has any; or else its text, aligned here."""
    if not item.record.get("alignment"):
        return align_text(item, lexicon, reading)
    path = Path(item.record["alignment"])
    words = timed_row_words(path, item.record)
    if phones := row_phones(path, item.record):
        return _from_intervals(item, phones, words)
    if not any(item.record.get(name) for name in ("text", "pronunciation", "transcript")):
        if not words:
            raise InputError(f"{path} has no tier of phones or words, and the row has no text")
        text = " ".join(word.label for word in words)
        item = replace(item, record=item.record | {"text": text})
    return align_text(item, lexicon, reading)


def _from_intervals(item: Item, phones: list[Interval], words: list[Interval]) -> Alignment:
    """Phones outside any word form words of their own, from one pause to the next."""
    posteriogram = item.posteriogram
    assert posteriogram is not None
    count, end = len(posteriogram.probabilities), posteriogram.start + posteriogram.duration
    if phones[-1].end > end + SPAN_OVERRUN or not count:
        raise InputError(f"the alignment ends at {phones[-1].end:g} s, but the audio at {end:g} s")
    starts, owners, times = [word.start for word in words], [], {}
    pauses = 0
    for index, phone in enumerate(phones):
        middle = (phone.start + phone.end) / 2
        word = bisect_right(starts, middle) - 1
        pauses += index > 0 and phone.start > phones[index - 1].end + 1e-6
        owners.append((word, 0) if word >= 0 and middle <= words[word].end else (-1, pauses))
    aligned = []
    for (word, _), members in groupby(zip(owners, phones, strict=True), lambda pair: pair[0]):
        own = [phone for _, phone in members]
        labels = [phone.label for phone in own]
        text = words[word].label if word >= 0 else "".join(labels)
        aligned.append(AlignedWord(text, labels, [{label: 0.0} for label in labels]))
        for phone in own:
            first, last = (
                round((time - posteriogram.start) / posteriogram.step)
                for time in (phone.start, phone.end)
            )
            first = min(max(first, 0), count - 1)
            aligned[-1].frames.append(frames := (first, min(max(last, first + 1), count)))
            times[frames] = (round(phone.start, 6), round(phone.end, 6))
    language = str(item.record.get("language") or posteriogram.language or "und")
    return Alignment(aligned, posteriogram, language, "alignment", exact_times=times)
