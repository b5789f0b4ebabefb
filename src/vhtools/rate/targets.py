"""The true counts of a recording, from its transcript or its alignment."""

from dataclasses import dataclass
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.items import Record
from vhtools.formats.units import Seconds
from vhtools.phonetics.inventory import VOWELS
from vhtools.phonetics.references import row_phones, row_words, timed_row_words
from vhtools.phonetics.words import count_units


@dataclass(frozen=True)
class Truth:
    """`span` runs from the first word's start to the last one's end; a transcript gives none."""

    phones: int
    syllables: int
    span: Seconds | None = None


def find_truth(record: Record, alignment: Path | None) -> Truth:
    """Count the dictionary's phones of the alignment's words, or else of the row's text.

    Only a row with neither is counted by its `pronunciation` or its phone labels, which tell what
    was said and are usually fewer.
    """
    words = timed_row_words(alignment, record) if alignment else []
    phones = row_phones(alignment, record) if alignment and not words else []
    timed = words or phones
    if alignment and not (timed or record.get("text")):
        raise InputError(f"{alignment} has no words or phones for this row")
    span = max(each.end for each in timed) - timed[0].start if timed else None
    text = " ".join(word.label for word in words) or record.get("text")
    if phones and not text:
        return Truth(len(phones), sum(phone.label in VOWELS for phone in phones), span)
    spoken = row_words(
        record | {"text": text, "pronunciation": None} if text else record, record.get("language")
    )
    return Truth(*count_units(spoken), span)
