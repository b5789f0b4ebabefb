"""Records as JSON, in which a value that does not exist is null and never NaN."""

import json
import math
import os
from collections.abc import Mapping
from typing import Any

from vhtools.errors import InputError
from vhtools.formats.items import Record


def plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(name): plain(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return plain(value.tolist())  # numpy's arrays and scalars


def to_json(value: Any, compact: bool = False) -> str:
    options: dict[str, Any] = {"ensure_ascii": False, "separators": (",", ":") if compact else None}
    try:
        return json.dumps(value, allow_nan=False, default=_plain_object, **options)
    except ValueError, TypeError:  # rare, and looking for the NaN beforehand takes far longer
        return json.dumps(plain(value), **options)


def _plain_object(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else plain(value)


def to_line(record: Record, compact: bool = False) -> bytes:
    # A file name that is not UTF-8 holds lone surrogates, which this turns into JSON's escapes.
    return to_json(record, compact).encode(errors="backslashreplace") + b"\n"


def parse_record(text: str | bytes) -> Record:
    try:
        record = json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise InputError(f"not valid JSON, or it stops in mid-record ({cause})") from error
    if not isinstance(record, dict):
        raise InputError("not a JSON object; JSONL holds one object on each line")
    return record


def nested(value: Any) -> Any:
    """A list or an object, also from the JSON that a table's cell holds."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{value[:30]!r} is not valid JSON") from error
    return value
