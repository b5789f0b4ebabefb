"""Text files, and numbers as people type them."""

import math
import re
from pathlib import Path
from typing import BinaryIO

from vhtools.errors import InputError

MAX_TEXT_BYTES = 256 << 20


def decode_text(stream: BinaryIO) -> str:
    """Read UTF-8, UTF-16 with a byte-order mark, or else Windows-1252."""
    import ftfy

    data = bytearray()
    while block := stream.read(1 << 20):
        data += block
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"more than the limit of {MAX_TEXT_BYTES >> 20} MiB of text")
    try:
        return ftfy.guess_bytes(bytes(data))[0].removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(f"not valid text ({error})") from error


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return decode_text(stream)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def parse_number(value: object) -> float:
    """A finite number from a cell, with a decimal point or a decimal comma."""
    text = str(value).strip()
    if re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text):
        number = float(text.replace(",", "."))
        if math.isfinite(number):
            return number
    raise InputError(f"{text!r} is not a number; write it like 1234.5")
