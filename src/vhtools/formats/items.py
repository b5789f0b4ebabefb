"""The unit of work that flows through every stage."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vhtools.errors import InputError
from vhtools.formats.units import Interval, Seconds

if TYPE_CHECKING:
    from vhtools.formats.graphs import PhoneGraph
    from vhtools.formats.posteriograms import Posteriogram

type Record = dict[str, Any]

PATH_FIELDS = ("audio", "alignment", "posteriogram", "phonegraph", "tier_file")
STANDARD_FIELDS = (
    *PATH_FIELDS,
    *("id", "start", "end", "channel", "text", "pronunciation", "speaker", "language", "error"),
    *("language_source", "source_id", "augmentation"),
)
DETECTED = "detected"
_ACCOUNTS = ("text", "pronunciation", "transcript", "segments", "words", "phones")
_LONGEST_REPEATED = 1000  # characters; an hour's text on each of its phones would take gigabytes


@dataclass(frozen=True)
class AudioSource:
    """Where to find a recording, and which part of it is wanted."""

    path: Path
    start: Seconds = 0.0
    end: Seconds | None = None
    channel: int | None = None
    """From 1; None mixes all channels."""
    spool: object = field(default=None, compare=False, repr=False)
    """For audio that came down a pipe: keeps its temporary copy alive."""


@dataclass(frozen=True)
class Item:
    """A record, with the audio, the posteriogram or the graph that it describes, if any."""

    record: Record
    audio: AudioSource | None = None
    posteriogram: Posteriogram | None = None
    tiers: Mapping[str, Sequence[Interval]] = field(default_factory=dict)
    """What a TextGrid of this item shows, by tier name, in times of the whole recording."""
    files: tuple[Path, ...] = ()
    """The files that this input consists of: no output may replace one."""
    graph: PhoneGraph | None = None

    @property
    def id(self) -> str:
        value = self.record.get("id")
        return "" if value is None else str(value)

    @property
    def failed(self) -> bool:
        return bool(self.record.get("error"))

    @property
    def required_audio(self) -> AudioSource:
        if self.audio is None:
            raise InputError("the row names no audio")
        return self.audio

    def add(self, **fields: Any) -> Item:
        """Write fields; a value that the record already has moves to `input_NAME`."""
        record = dict(self.record)
        for name, value in fields.items():
            _move_aside(record, name)
            record[name] = value
        return replace(self, record=record)

    def with_detected_language(self, language: str | None) -> Item:
        """Report a guess, which a later stage may improve on. A given language stays."""
        if given_language(self.record):
            return self
        return replace(
            self, record=self.record | {"language": language, "language_source": DETECTED}
        )

    def with_tiers(self, **tiers: Sequence[Interval]) -> Item:
        return replace(self, tiers={**self.tiers, **tiers})

    def fail(self, cause: object) -> Item:
        """The record alone, with the cause on one line in its `error` field."""
        error = " ".join(str(cause).split()) or "failed"
        return Item({**self.record, "error": error}, files=self.files)


type Stage = Callable[[Iterable[Item]], Iterator[Item]]


def given_language(record: Record) -> str | None:
    """The row's language, unless it is unknown or a stage detected it."""
    language = str(record.get("language") or "und")
    return None if language == "und" or record.get("language_source") == DETECTED else language


def repeatable(record: Record) -> Record:
    """For each row about a part of the recording: all but the long accounts of what it says."""
    return {
        name: value
        for name, value in record.items()
        if name.rpartition("input_")[2] not in _ACCOUNTS or len(str(value)) <= _LONGEST_REPEATED
    }


def map_items(
    function: Callable[[Item], Item | Iterable[Item]], items: Iterable[Item]
) -> Iterator[Item]:
    """Apply a function that gives one item, or any number, to each item that has not failed.

    Failed items are passed on in their place, and an `InputError` fails its item.
    """
    for item in items:
        if item.failed:
            yield item
            continue
        try:
            result = function(item)
            yield from [result] if isinstance(result, Item) else result
        except InputError as error:
            yield item.fail(error)
        except MemoryError:
            yield item.fail("not enough memory")


def span_id(
    name: str, start: Seconds | None = None, end: Seconds | None = None, channel: int | None = None
) -> str:
    """The id of a part of a recording, such as `talk_1.500-3.000_ch2`."""
    if start is not None or end is not None:
        name += f"_{start or 0:.3f}-" + ("end" if end is None else f"{end:.3f}")
    return name if channel is None else f"{name}_ch{channel}"


def _move_aside(record: Record, name: str) -> None:
    if name in record:
        _move_aside(record, f"input_{name}")
        record[f"input_{name}"] = record.pop(name)
