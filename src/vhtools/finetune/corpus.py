"""Reading and checking the rows to learn from."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import WINDOW, log_mel
from vhtools.errors import InputError
from vhtools.finetune.style import without_marks
from vhtools.formats.audio import read_at_most, stream_audio
from vhtools.formats.items import Item, given_language
from vhtools.formats.units import Samples, to_samples
from vhtools.scoring.sources import reference_value

TRAIN, VALIDATION, UNUSED = "train", "validation", "unused"
_SPECIAL_TOKENS = 8  # that a sequence has besides its text
_FASTEST = 50  # letters a second, which is three times a usual rate

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    item: Item
    mel: NDArray[np.float16]
    text: str
    language: str | None

    @property
    def is_copy(self) -> bool:
        return bool(self.item.record.get("augmentation"))

    @property
    def family(self) -> str:
        """The same for an original and its copies, also where --tier has divided them."""
        record = self.item.record
        source = ("augmentation" in record and record.get("source_id")) or self.item.id
        return f"{source} {record.get('text')}"


class _WrongLength(InputError):
    pass


def load_clips(items: Iterable[Item], checkpoint: Checkpoint, threads: int) -> list[Clip | Item]:
    """A clip for each row. Or else the row: failed, or unused if it is a copy that does not fit."""
    with ThreadPoolExecutor(threads) as pool:
        loaded = list(pool.map(partial(_load, checkpoint=checkpoint), items))
    if count := sum(isinstance(each, Item) and not each.failed for each in loaded):
        logger.warning("%d copies go unused, being too long for Whisper or too fast", count)
    return loaded


def check_test_row(item: Item, checkpoint: Checkpoint) -> Item:
    """A row that is only transcribed may have any length."""
    reference_value(item.record, "text")
    checkpoint.language_of(given_language(item.record))
    for _ in stream_audio(item.required_audio):
        pass
    return item


def _load(item: Item, checkpoint: Checkpoint) -> Clip | Item:
    if item.failed:
        return item
    try:
        text = without_marks(str(reference_value(item.record, "text")))
        language = checkpoint.language_of(given_language(item.record))
        samples = _window(item)
        if not (letters := sum(map(str.isalnum, text))):
            raise InputError("the text has no words")
        if to_samples(letters / _FASTEST) > len(samples):
            raise _WrongLength(f"the audio is too short to hold the {letters} letters of its text")
        count, limit = len(checkpoint.encode(text.lower())), checkpoint.context - _SPECIAL_TOKENS
        if count > limit:
            raise InputError(f"the text has {count} tokens; the limit is {limit}")
    except InputError as error:
        if isinstance(error, _WrongLength) and item.record.get("augmentation"):
            return item.add(split=UNUSED)
        return item.fail(error)
    return Clip(item, log_mel(samples, checkpoint.bands).astype(np.float16), text, language)


def _window(item: Item) -> Samples:
    refusal = _WrongLength(
        f"longer than the {WINDOW:g} s that Whisper hears at once; "
        "divide it and its text, with start and end or with --tier"
    )
    return read_at_most(item.required_audio, WINDOW, refusal)
