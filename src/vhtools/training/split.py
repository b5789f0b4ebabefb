"""Holding out validation speakers."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vhtools.formats.items import Item
from vhtools.formats.paths import sidecars

_ONE_IN = 8
_FEWEST_VOICES = 8  # a language with fewer keeps them all for training, if another can validate


def speaker_of(item: Item) -> str:
    """Where rows name no speaker, each recording counts as one; in TIMIT, each folder does."""
    audio = Path(item.record.get("audio") or item.id)
    is_timit = not item.record.get("speaker") and sidecars(audio, ".phn", ".PHN")
    return str(item.record.get("speaker") or (audio.parent if is_timit else audio).name)


def held_out(voices: Sequence[tuple[str, str]]) -> list[bool]:
    """Which rows, given as (language, speaker), belong to validation speakers.

    The choice depends on the names alone, so models trained on one corpus share their validation
    speakers whatever the order of the rows.
    """
    by_language = defaultdict(set)
    for language, speaker in voices:
        by_language[language].add(speaker)
    chosen = {
        speaker
        for speakers in by_language.values()
        if len(speakers) >= _FEWEST_VOICES
        for speaker in speakers
        if _rank(speaker) % _ONE_IN == 0
    }
    everyone = {speaker for _, speaker in voices}
    if len(everyone) > 1 and chosen in (set(), everyone):
        chosen = {min(everyone, key=_rank)}
    return [speaker in chosen for _, speaker in voices]


def held_out_rows[Row](
    rows: Sequence[Row], voices: Sequence[tuple[str, str]]
) -> tuple[list[Row], list[Row]]:
    """The rows for training and for validation. A single speaker lends every fifth recording."""
    is_held_out = held_out(voices)
    if not any(is_held_out):
        is_held_out = [index % 5 == 1 for index in range(len(rows))]
    pairs = list(zip(rows, is_held_out, strict=True))
    return [row for row, held in pairs if not held], [row for row, held in pairs if held]


def folds(speakers: Sequence[object], count: int) -> list[int]:
    """A fold for each row, such that no speaker is in two."""
    ranked = {name: place for place, name in enumerate(sorted(set(map(str, speakers)), key=_rank))}
    return [ranked[str(speaker)] % count for speaker in speakers]


def _rank(speaker: str) -> int:
    return int.from_bytes(hashlib.sha256(speaker.encode()).digest()[:8])
