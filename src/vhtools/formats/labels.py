"""The names of a bare array's columns, as `--labels` gives them."""

import json
import os
import re
from pathlib import Path

from vhtools.errors import InputError, UsageError
from vhtools.formats.text import read_text


def read_labels(argument: str) -> tuple[str, ...]:
    """Labels from a file, or from the argument itself.

    They are separated by commas or white space, or are a JSON list, or a JSON object from label
    to column such as a tokenizer's `vocab.json`.
    """
    try:
        text = read_text(Path(argument)) if os.path.exists(argument) else argument  # noqa: PTH110
        if re.match(r'\s*[\[{]\s*"', text):
            table = json.loads(text)
            labels = sorted(table, key=table.__getitem__) if isinstance(table, dict) else table
        else:
            labels = text.replace(",", " ").split()
    except (InputError, TypeError, ValueError) as error:
        raise UsageError(f"--labels: {error}") from error
    if len(labels) < 2:
        raise UsageError(f"--labels: {argument!r} is neither a list of labels nor a file of them")
    return tuple(map(str, labels))
