"""Audio to records with transcripts, in order, with the next recordings under way."""

import itertools
import queue
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from vhtools.ahead import read_ahead
from vhtools.asr.activity import LEAST_RISE, cut_at_pauses, is_active, rises
from vhtools.asr.batcher import Batcher
from vhtools.asr.features import WINDOW, Mel
from vhtools.asr.options import AsrOptions
from vhtools.asr.recogniser import Recogniser, Recognition
from vhtools.asr.words import segments, timed_words
from vhtools.errors import InputError
from vhtools.formats.audio import stream_audio
from vhtools.formats.items import Item, Record, given_language
from vhtools.formats.units import FRAME_SAMPLES, SAMPLE_RATE, Interval, Samples, Seconds, to_samples

_DETECTION_WINDOWS = 3  # of a long recording, which settle its language
_DETECTION_FRAMES = 1000  # of each, from its first sound


@dataclass(frozen=True)
class Window:
    """Up to 30 s of a recording, with its padding."""

    mel: Mel
    rise: NDArray[np.float32]
    start: Seconds
    end: Seconds
    """Those of the audio itself, in the time of the whole recording."""


@dataclass
class _Turn:
    """An input on its way. Its parts arrive as they are read, and then its outcome."""

    item: Item
    parts: queue.SimpleQueue[tuple[Window, Future[Recognition]] | Seconds | BaseException] = field(
        default_factory=queue.SimpleQueue
    )


def transcripts(
    items: Iterable[Item], options: AsrOptions, recogniser: Recogniser | None = None
) -> Iterator[Item]:
    """Add `transcript`, `language`, `segments` and `loops`. The model is loaded only if needed."""
    remaining = iter(items)
    for item in remaining:
        if item.failed:
            yield item
        else:
            yield from _run(itertools.chain([item], remaining), recogniser or Recogniser(options))


def windows(blocks: Iterable[Samples], start: Seconds, recogniser: Recogniser) -> Iterator[Window]:
    """Audio of any length that begins at `start`, in pieces that Whisper can take."""
    pad = to_samples(recogniser.options.pad) // FRAME_SAMPLES
    done = 0
    for samples in cut_at_pauses(blocks, to_samples(WINDOW) - 2 * pad * FRAME_SAMPLES):
        mel = recogniser.features(np.pad(samples, pad * FRAME_SAMPLES))
        rise = np.pad(rises(mel[:, pad : mel.shape[1] - pad]), pad)
        began, done = done, done + len(samples)
        yield Window(mel, rise, start + began / SAMPLE_RATE, start + done / SAMPLE_RATE)


def _run(items: Iterator[Item], recogniser: Recogniser) -> Iterator[Item]:
    batcher = Batcher(recogniser)

    def begun() -> Iterator[_Turn]:
        for item in items:
            yield (turn := _Turn(item))
            if not item.failed:
                _submit(turn, recogniser, batcher)

    turns = read_ahead(begun(), 2 * batcher.capacity)
    try:
        for turn in turns:
            try:
                yield turn.item if turn.item.failed else _collect(turn, recogniser)
            except InputError as error:
                yield turn.item.fail(error)
    finally:
        turns.close()
        batcher.close()


def _submit(turn: _Turn, recogniser: Recogniser, batcher: Batcher) -> None:
    try:
        source = turn.item.required_audio
        language = recogniser.checkpoint.language_of(given_language(turn.item.record))
        end = source.start

        def sounding() -> Iterator[Window]:
            nonlocal end
            for window in windows(stream_audio(source), source.start, recogniser):
                end = window.end
                if is_active(window.mel):
                    yield window

        later = sounding()
        first = list(itertools.islice(later, _DETECTION_WINDOWS))
        if language is None and len(first) > 1:
            starts = [
                w.mel[:, (w.rise > LEAST_RISE).argmax() :][:, :_DETECTION_FRAMES] for w in first
            ]
            language = recogniser.detect_language(starts)
        for window in itertools.chain(first, later):
            turn.parts.put((window, batcher.submit(window.mel, language)))
        turn.parts.put(end)
    except Exception as error:
        turn.parts.put(error)


def _collect(turn: _Turn, recogniser: Recogniser) -> Item:
    runs: list[list[Interval]] = []
    language, loops = None, 0
    while isinstance(part := turn.parts.get(), tuple):
        window, recognition = part[0], part[1].result()
        loops += recognition.redecoded
        if recognition.is_speech:
            language = recognition.language
            words = timed_words(recognition, window.rise, recogniser.checkpoint)
            runs += segments([_placed(word, window, recogniser.options.pad) for word in words])
    if isinstance(part, BaseException):
        raise part
    return _with_transcript(turn.item, runs, language, part, recogniser.options).add(loops=loops)


def _placed(word: Interval, window: Window, pad: Seconds) -> Interval:
    start, end = (
        round(min(window.start + max(time - pad, 0), window.end), 3)
        for time in (word.start, word.end)
    )
    return Interval(word.label, start, end)


def _with_transcript(
    item: Item, runs: list[list[Interval]], language: str | None, end: Seconds, options: AsrOptions
) -> Item:
    def joined(words: list[Interval]) -> Interval:
        text = " ".join("".join(word.label for word in words).split())
        return Interval(text, words[0].start, words[-1].end)

    def fields(name: str, words: list[Interval]) -> Record:
        whole = joined(words)
        return {name: whole.label, "start": whole.start, "end": whole.end}

    records = [
        fields("text", run)
        | ({"words": [fields("word", [w]) for w in run]} if options.words else {})
        for run in runs
    ]
    words = [word for run in runs for word in run]
    item = item.with_detected_language(language)
    rest = Interval("", words[-1].end if words else end - 0.001, end)  # a TextGrid reaches the end
    return item.add(transcript=joined(words).label if words else "", segments=records).with_tiers(
        segments=[*map(joined, runs), rest], words=[joined([word]) for word in words]
    )
