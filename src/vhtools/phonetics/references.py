"""What a row says was spoken: its text, its pronunciation, or the labels of its alignment."""

import re
from pathlib import Path

from vhtools.errors import InputError
from vhtools.formats.items import DETECTED, Record
from vhtools.formats.paths import sidecars
from vhtools.formats.text import read_text
from vhtools.formats.textgrids import Tier, read_textgrid
from vhtools.formats.units import Interval
from vhtools.phonetics.inventory import SILENCE, canonical_labels, find_phone
from vhtools.phonetics.lexicon import Lexicon, parse_pronunciation, pronounce, tokens
from vhtools.phonetics.spelling import written_language
from vhtools.phonetics.words import Word

_TIMIT_RATE = 16000
_TIMIT_RELEASES = {
    "bcl": ("b",), "dcl": ("d", "jh"), "gcl": ("g",), "pcl": ("p",), "tcl": ("t", "ch"),
    "kcl": ("k",),
}  # fmt: skip
_WORD_TIER = re.compile(r"word|palabra|\bort(ho\w*|o\w*)?\b", re.IGNORECASE)
_PHONE_TIER = re.compile(r"(?<![^\W_])(phon|fon|segment)|^mau$", re.IGNORECASE)


def row_words(record: Record, language: str | None, lexicon: Lexicon | None = None) -> list[Word]:
    """The words of the row's `text`, with its `pronunciation` in place of the dictionary's."""
    text = str(record.get("text") or "")
    if not record.get("pronunciation"):
        if not text.strip():
            raise InputError("the row has no text")
        if record.get("language_source") == DETECTED or language in (None, "und"):
            language = written_language(tokens(text)) or language
        if language is None or language == "und":
            raise InputError("the row has no language; give --language")
        words = pronounce(text, language, lexicon)
    else:
        given = parse_pronunciation(str(record["pronunciation"]))
        spellings = (
            tokens(text),
            text.split(),
            [text] if text else [],
            ["".join(each.phones) for each in given],
        )
        names = next(each for each in spellings if len(each) == len(given))
        words = [Word(name, (each,)) for name, each in zip(names, given, strict=True)]
    if not words:
        raise InputError("the text has no words")
    return words


def alignment_file(record: Record, *suffixes: str) -> Path | None:
    """The row's `alignment`, or else TIMIT's file with one of `suffixes` beside its audio."""
    if record.get("alignment"):
        return Path(record["alignment"])
    both_cases = [case for suffix in suffixes for case in (suffix, suffix.upper())]
    found = sidecars(Path(record["audio"]), *both_cases) if record.get("audio") else []
    return found[0] if found else None


def read_phones(path: Path, speaker: object = None) -> list[Interval]:
    """The phones of a TextGrid or a .phn file, in IPA where known, without the silences."""
    if path.suffix.lower() == ".phn":
        intervals = _join_closures(_read_timit(path))
    elif path.suffix.lower() == ".wrd":
        return []
    else:
        tiers = read_textgrid(path)
        named = [
            tier for tier in tiers if _PHONE_TIER.search(tier.name) and _phone_share(tier) > 0.3
        ]
        fitting = named or [tier for tier in tiers if _phone_share(tier) > 0.8]
        intervals = list(_only(fitting, "phones", speaker))
    labels = canonical_labels([interval.label for interval in intervals])
    return [
        Interval(label, interval.start, interval.end)
        for label, interval in zip(labels, intervals, strict=True)
        if label != SILENCE and interval.duration > 0
    ]


def read_words(path: Path, speaker: object = None) -> list[Interval]:
    """The words of a .wrd file, or of a TextGrid's tier that is named for words."""
    if path.suffix.lower() in (".wrd", ".phn"):
        return _read_timit(path) if path.suffix.lower() == ".wrd" else []
    tiers = [
        tier for tier in read_textgrid(path) if _WORD_TIER.search(tier.name) and tier.intervals
    ]
    intervals = _only(tiers, "words", speaker)
    return [each for each in intervals if canonical_labels([each.label]) != [SILENCE]]


def row_phones(path: Path, record: Record) -> list[Interval]:
    """The phones of the row's speaker, in its span."""
    return _within_row(read_phones(path, record.get("speaker")), record)


def timed_row_words(path: Path, record: Record) -> list[Interval]:
    return _within_row(read_words(path, record.get("speaker")), record)


def _within_row(intervals: list[Interval], record: Record) -> list[Interval]:
    """The intervals whose middles lie in the row's span."""
    start, end = record.get("start") or 0, record.get("end") or float("inf")
    return [each for each in intervals if start <= (each.start + each.end) / 2 < end]


def _only(tiers: list[Tier], kind: str, speaker: object) -> tuple[Interval, ...]:
    """Of several speakers' tiers, such as "child - phones", the one that names the row's."""
    if len(tiers) > 1:
        name = rf"(?<![^\W_]){re.escape(str(speaker))}(?![^\W_])"
        own = [tier for tier in tiers if speaker and re.search(name, tier.name, re.IGNORECASE)]
        own = own or [tier for tier in tiers if tier.name.lower() == kind]
        if len(own) != 1:
            names = ", ".join(repr(tier.name) for tier in tiers)
            raise InputError(f"several tiers hold {kind} ({names}); give a speaker that names one")
        tiers = own
    return tiers[0].intervals if tiers else ()


def _phone_share(tier: Tier) -> float:
    phones = sum(
        find_phone(each.label) is not None and each.duration > 0 for each in tier.intervals
    )
    return phones / max(len(tier.intervals), 1)


def _read_timit(path: Path) -> list[Interval]:
    try:
        rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
        return [
            Interval(label, int(start) / _TIMIT_RATE, int(end) / _TIMIT_RATE)
            for start, end, label in rows
        ]
    except ValueError as error:
        raise InputError(f"{path} needs lines of first sample, last sample and label") from error


def _join_closures(intervals: list[Interval]) -> list[Interval]:
    """A closure joins its stop, and a glottal stop or an epenthetic silence the phone before."""
    joined: list[Interval] = []
    before = ""
    for interval in intervals:
        label = interval.label.lower()
        if label in _TIMIT_RELEASES.get(before, ()):
            joined[-1] = Interval(label.upper(), joined[-1].start, interval.end)
        elif label not in ("q", "epi"):
            stop = _TIMIT_RELEASES.get(label, (label,))[0]
            joined.append(Interval(stop.upper(), interval.start, interval.end))
        elif joined:
            joined[-1] = Interval(joined[-1].label, joined[-1].start, interval.end)
        before = label
    return joined
