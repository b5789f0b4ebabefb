"""People's ratings of a row: of the utterance, of each word, or of each phone."""

import re
from collections.abc import Sequence
from typing import Any

from vhtools.errors import InputError
from vhtools.formats.items import Record
from vhtools.formats.jsonl import nested
from vhtools.formats.text import parse_number
from vhtools.gop.options import Level

SPEECHOCEAN_COLUMNS = ("ratings.total", "ratings.words", "ratings.phones")


def find_rating(record: Record, column: str) -> Any:
    """The value of a column, in which a dot leads into an object; None if there is none."""
    name = f"input_{column}" if f"input_{column}" in record else column
    value: Any = record
    for part in [name] if name in record else name.split("."):
        value = nested(value).get(part) if isinstance(nested(value), dict) else None
    return None if value is None or not str(value).strip() else nested(value)


def ratings_of(record: Record, column: str, sizes: Sequence[int]) -> tuple[Level, list[Any]]:
    """The level and the values of a rating, for a text whose words have `sizes` phones.

    Several ratings are a list (for phones, also a list per word), or numbers with spaces between
    and `|` between words. A single one may be the name of a class.
    """
    value = find_rating(record, column)
    if value is None:
        raise InputError(f"the row has no reference in the column {column!r}")
    if isinstance(value, str) and re.fullmatch(r"[-\d.,|\s]+", value) and len(value.split()) > 1:
        value = [word.split() for word in value.split("|")] if "|" in value else value.split()
    if not isinstance(value, list):
        return "utterance", [value]
    if all(isinstance(word, list) for word in value):
        if list(map(len, value)) != list(sizes):
            raise InputError(f"{column} does not match the phones of the words")
        return "phone", [parse_number(rating) for word in value for rating in word]
    if len(value) not in (len(sizes), sum(sizes)):
        raise InputError(f"{column} has {len(value)} ratings for {sum(sizes)} phones")
    return "word" if len(value) == len(sizes) else "phone", list(map(parse_number, value))
