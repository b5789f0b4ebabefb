"""The times of words, from where the decoder looked while it wrote them, and their segments."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vhtools.asr.activity import LEAST_RISE
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import POSITION_STEP
from vhtools.asr.recogniser import Recognition
from vhtools.formats.units import FRAME_STEP, Decibels, Interval, Seconds

_UNSPACED = ("ja", "km", "lo", "my", "th", "yue", "zh")
_PAUSE_FRAMES = 25  # a word holds no silence as long
_WORD_RANGE: Decibels = 25.0  # from its strongest sound to its weakest
_SEGMENT_PAUSE: Seconds = 1.0
_SEGMENT_LENGTH: Seconds = 7.0
_SEGMENT_CHARACTERS = 84  # two lines of a subtitle
_SENTENCE_ENDS = (".", "?", "!", "…", "。", "？", "！")


def timed_words(
    recognition: Recognition, rise: NDArray[np.float32], checkpoint: Checkpoint
) -> list[Interval]:
    """The words, each with the space before it, in the time of the clip and its `rises`."""
    tokens = recognition.best.tokens
    looks = np.stack(recognition.best.looks, axis=1)
    looks /= np.maximum(np.linalg.norm(looks, axis=2, keepdims=True), 1e-12)
    looks = (looks - looks.mean(axis=1, keepdims=True)) / (looks.std(axis=1, keepdims=True) + 1e-6)
    starts = monotonic_path(looks.mean(axis=0)) * round(POSITION_STEP / FRAME_STEP)
    words = []
    for first, last in pairwise(word_starts(tokens, recognition.language, checkpoint)):
        start, end = _longest_sound(rise, starts[first], starts[last])
        text = checkpoint.decode(tokens[first:last])
        if not first and recognition.language not in _UNSPACED:  # some tuned models omit the space
            text = f" {text.lstrip()}"
        words.append(Interval(text, start * FRAME_STEP, end * FRAME_STEP))
    return words


def monotonic_path(gains: NDArray[np.floating]) -> NDArray[np.int64]:
    """The column at which each row starts, when the rows share out the columns in order.

    The sharing has the highest sum of `gains`. Each row gets a column, if there are enough.
    """
    rows, columns = gains.shape
    if rows > columns:
        return np.arange(rows) * columns // rows
    sums = np.pad(gains.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    best = np.r_[0.0, np.full(columns, -np.inf)]  # of the rows so far, ending before each column
    entries = []
    for row in sums:
        entries.append(best - row)
        best = row + np.r_[-np.inf, np.maximum.accumulate(entries[-1])[:-1]]
    starts = [columns]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1]].argmax()))
    return np.array(starts[:0:-1])


def segments(words: Sequence[Interval]) -> Iterator[list[Interval]]:
    """Runs of words that suit a subtitle: sentences, split at long pauses and where too long."""
    first = 0
    for last, word in enumerate(words, 1):
        after = words[last] if last < len(words) else None
        ends_sentence = word.label.rstrip("\"'”»").endswith(_SENTENCE_ENDS)
        is_title = word.label.strip() in ("Mr.", "Mrs.", "Ms.", "Dr.", "Sr.", "Sra.", "Dra.")
        if not after or (ends_sentence and not is_title) or after.start - word.end > _SEGMENT_PAUSE:
            yield from _short_runs(list(words[first:last]))
            first = last


def _short_runs(words: list[Interval]) -> Iterator[list[Interval]]:
    is_brief = words[-1].end - words[0].start <= _SEGMENT_LENGTH
    if len(words) < 2 or (is_brief and sum(len(w.label) for w in words) <= _SEGMENT_CHARACTERS):
        yield words
        return

    def fitness(place: int) -> float:
        before, pause = words[place - 1], words[place].start - words[place - 1].end
        return pause + 0.3 * before.label.endswith((",", ";", ":")) - abs(place / len(words) - 0.5)

    cut = max(range(1, len(words)), key=fitness)
    yield from _short_runs(words[:cut])
    yield from _short_runs(words[cut:])


def word_starts(tokens: Sequence[int], language: str, checkpoint: Checkpoint) -> list[int]:
    starts = [0]
    for place in range(1, len(tokens)):
        piece, before = (
            checkpoint.decode(tokens[place:][:3]),
            checkpoint.decode(tokens[starts[-1] : place]),
        )
        is_whole = not before.endswith("\N{REPLACEMENT CHARACTER}")
        begins = piece.startswith(" ") or (
            language in _UNSPACED and is_whole and piece[:1].isalnum()
        )
        if begins and any(map(str.isalnum, before)):
            starts.append(place)
    return [*starts, len(tokens)]


def _longest_sound(rise: NDArray[np.float32], start: int, end: int) -> tuple[int, int]:
    """Attention gives a pause to one of its neighbours; this takes it back."""
    least = np.maximum(LEAST_RISE, rise[start:end].max(initial=0) - _WORD_RANGE)
    sounding = start + np.flatnonzero(rise[start:end] > least)
    if not len(sounding):
        return start, end
    run = max(np.split(sounding, np.flatnonzero(np.diff(sounding) > _PAUSE_FRAMES) + 1), key=len)
    return int(run[0]), int(run[-1]) + 1
