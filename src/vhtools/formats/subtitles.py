"""Transcripts as plain text, SubRip and WebVTT."""

import html
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from vhtools.errors import UsageError
from vhtools.formats.items import Item
from vhtools.formats.units import Seconds, to_samples
from vhtools.formats.writers import Format


def _write_text(items: Iterable[Item], stream: BinaryIO) -> None:
    """A line for each input, empty if it failed, so that the lines still match the inputs."""
    for item in items:
        stream.write(f"{'' if item.failed else item.record['transcript']}\n".encode())
        stream.flush()


def _write_cues(items: Iterable[Item], stream: BinaryIO, is_web: bool) -> None:
    """The segments of items that are all parts of one recording."""
    cues, recordings = [], set()
    for item in (item for item in items if not item.failed):
        recordings.add(item.record.get("audio") or item.id)
        if len(recordings) > 1:
            name = "vtt" if is_web else "srt"
            raise UsageError(f"subtitles are for one recording; use -o DIR/ --format {name}")
        cues += [(each["start"], each["end"], each["text"]) for each in item.record["segments"]]
    blocks = ["WEBVTT"] if is_web else []
    for number, (start, end, text) in enumerate(sorted(cues), 1):
        times = " --> ".join(_clock(time, "." if is_web else ",") for time in (start, end))
        text = html.escape(text, quote=False) if is_web else text.replace("-->", "->")
        blocks.append(f"{times}\n{text}" if is_web else f"{number}\n{times}\n{text}")
    stream.write("".join(f"{block}\n\n" for block in blocks).encode())


def _clock(time: Seconds, mark: str) -> str:
    seconds, thousandths = divmod(to_samples(time, 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{thousandths:03}"


TXT = Format("txt", ".txt", _write_text)
SRT = Format("srt", ".srt", partial(_write_cues, is_web=False))
VTT = Format("vtt", ".vtt", partial(_write_cues, is_web=True))
