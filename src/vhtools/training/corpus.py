"""Reading the rows of a corpus into memory for training a phone model."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vhtools.errors import InputError, UsageError
from vhtools.formats.audio import read_at_most
from vhtools.formats.items import Item, Record
from vhtools.formats.units import FRAME_SAMPLES, FRAME_STEP, SAMPLE_RATE, Interval, Seconds
from vhtools.phonetics.inventory import PHONE_NUMBERS, SILENCE_NUMBER, VOWELS, base_language
from vhtools.phonetics.references import alignment_file, row_phones, row_words, timed_row_words
from vhtools.phonetics.variants import Variants, unaccented_spanish, variants_of
from vhtools.phonetics.words import Word
from vhtools.training.split import speaker_of
from vhtools.training.utterances import FULL_SCALE, SEGMENT, Segments, Utterance, silent_row

LONGEST_TRANSCRIBED: Seconds = 120
LONGEST_LABELLED: Seconds = 3600
MOST_HOURS = 100  # the corpus is held in memory, at 115 MB an hour and as much again to realign
_SHORTEST: Seconds = 0.1


def load_corpus(items: Iterable[Item], threads: int) -> Iterator[Utterance | Item]:
    """An utterance for each row, or the failed item."""

    def load(item: Item) -> Utterance | Item:
        try:
            return item if item.failed else load_utterance(item)
        except InputError as error:
            return item.fail(error)

    frames = 0
    pool = ThreadPoolExecutor(threads)
    try:
        for loaded in pool.map(load, items):
            frames += loaded.frames if isinstance(loaded, Utterance) else 0
            if frames * FRAME_STEP > MOST_HOURS * 3600:
                raise UsageError(f"the corpus is longer than the limit of {MOST_HOURS} hours")
            yield loaded
    finally:
        pool.shutdown(cancel_futures=True)


def load_utterance(item: Item) -> Utterance:
    record = item.record
    if not record.get("language"):
        raise InputError("the row has no language; give --language")
    language = base_language(str(record["language"]))
    speaker = speaker_of(item)
    path = alignment_file(record, ".phn")
    if path and (phones := row_phones(path, record)):
        pcm = _read_pcm(item, LONGEST_LABELLED)
        origin, frames = record.get("start") or 0, len(pcm) // FRAME_SAMPLES
        segments = _segments(phones, timed_row_words(path, record), origin, frames)
        return Utterance(item.id, speaker, language, pcm, [], segments=segments)
    words = row_words(record, str(record["language"]))
    pcm = _read_pcm(item, LONGEST_TRANSCRIBED)
    variants = _variants(record, words, language)
    if sum(len(word.pronunciations[0].phones) for word in words) > len(pcm) / FRAME_SAMPLES / 3:
        raise InputError("the audio is too short for its text")
    return Utterance(item.id, speaker, language, pcm, words, variants, _ratings(record, words))


def _read_pcm(item: Item, longest: Seconds) -> np.ndarray:
    refusal = InputError(f"longer than {longest} s; cut it with start and end, or --tier")
    samples = read_at_most(item.required_audio, longest, refusal)
    if len(samples) < _SHORTEST * SAMPLE_RATE:
        raise InputError(f"shorter than {_SHORTEST} s")
    samples = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES]
    return np.round(samples * (FULL_SCALE / max(np.abs(samples).max(), 1e-9))).astype(np.int16)


def _variants(record: Record, words: list[Word], language: str) -> Variants:
    exact = bool(record.get("pronunciation"))
    if not exact and language == "es" and str(record["text"]).isascii():
        return unaccented_spanish(words)
    return variants_of(words, language, exact)


def _ratings(record: Record, words: list[Word]) -> list[list[float]] | None:
    """`ratings.phones`: from 0 to 2 for each phone of `pronunciation`, a list per word."""
    ratings = record.get("ratings")
    if not (isinstance(ratings, dict) and ratings.get("phones") and record.get("pronunciation")):
        return None
    try:
        phones = [[float(rating) for rating in word] for word in ratings["phones"]]
    except (TypeError, ValueError) as error:
        raise InputError("ratings.phones must be a list of numbers for each word") from error
    if list(map(len, phones)) != [len(word.pronunciations[0].phones) for word in words]:
        raise InputError("ratings.phones does not match the phones of pronunciation")
    return phones


def _segments(
    phones: list[Interval], words: list[Interval], origin: Seconds, frames: int
) -> Segments:
    """The user's own labels. One outside the inventory marks speech of unknown content."""
    rows: list[tuple[float, ...]] = []
    reached = 0
    word_starts, word_ends = {word.start for word in words}, {word.end for word in words}
    for number, phone in enumerate(phones):
        start, end = (round((time - origin) / FRAME_STEP) for time in (phone.start, phone.end))
        if start > frames:
            raise InputError("the alignment is longer than the audio")
        start, end = max(start, reached), min(max(end, reached), frames)
        known = (1, 1, phone.label in VOWELS) if phone.label in PHONE_NUMBERS else (np.nan,) * 3
        rows.append(silent_row(start - reached))
        label = PHONE_NUMBERS.get(phone.label, SILENCE_NUMBER)
        edges = (phone.start in word_starts, phone.end in word_ends) if words else (np.nan,) * 2
        rows.append((end - start, label, number, *known, *edges))
        reached = end
    rows.append(silent_row(frames - reached))
    return np.array([row for row in rows if row[0] > 0], SEGMENT)
