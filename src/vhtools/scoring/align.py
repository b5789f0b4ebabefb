"""Aligned boundaries against ones that were placed by other means."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.align.options import AlignOptions
from vhtools.errors import InputError
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import nested
from vhtools.formats.units import Interval
from vhtools.phonetics.inventory import FLAP, canonical_labels
from vhtools.phonetics.lexicon import tokens
from vhtools.phonetics.references import alignment_file, read_phones, read_words, within_row
from vhtools.scoring.sources import reference_file, with_results
from vhtools.scoring.summary import Values, summarise

_TOLERANCES = (10, 20, 25, 50)  # ms


def boundary_metrics(table: Values) -> dict[str, float]:
    """`table` has each reference's onset and offset errors in seconds; NaN if it has no partner."""
    paired = table[np.isfinite(table[:, 0])]
    onsets, offsets = np.abs(paired).T if len(paired) else np.full((2, 1), np.nan)
    return {
        "mean_onset_error": onsets.mean(),
        "median_onset_error": np.median(onsets),
        "onset_bias": paired[:, 0].sum() / len(onsets) if len(paired) else np.nan,
        "mean_offset_error": offsets.mean(),
        **{f"within_{ms}ms": np.mean(onsets <= ms / 1000 + 1e-9) for ms in _TOLERANCES},
        "paired": len(paired) / len(table),
    }


def score_align(
    items: Iterable[Item], reference: str | None, by: Sequence[str], model: ModelOptions
) -> Iterator[Item]:
    """Score the `phones` and the `words` of records of `vh align`, or of rows to align first."""

    def align(unaligned: Iterable[Item]) -> Iterator[Item]:
        from vhtools.align.stage import alignments

        return alignments(posteriograms(unaligned, model), AlignOptions())

    def observe(item: Item) -> dict[str | None, Values]:
        record = item.record
        column = reference or ("reference" if record.get("reference") else None)
        path = reference_file(record, column) if column else alignment_file(record, ".phn", ".wrd")
        if path is None:
            raise InputError(
                "the row has no reference: a TextGrid, or a .phn file beside the audio"
            )
        words, phones = _intervals(record)
        pairs = {"phones": (read_phones(path), phones), "words": (read_words(path), words)}
        errors = {
            name: _errors(within_row(true, record), own) for name, (true, own) in pairs.items()
        }
        if not any(map(len, errors.values())):
            raise InputError(f"{path} has no words or phones for this row")
        return {name: table for name, table in errors.items() if len(table)}

    return summarise(with_results(items, ["text_source"], align), observe, boundary_metrics, by)


def _intervals(record: Record) -> tuple[list[Interval], list[Interval]]:
    try:
        words = [word for word in nested(record["words"]) if word["start"] is not None]
        phones = [phone for word in words for phone in word["phones"]]
        labels = canonical_labels([phone["phone"] for phone in phones])
        return (
            [Interval(word["word"], word["start"], word["end"]) for word in words],
            [Interval(name, p["start"], p["end"]) for name, p in zip(labels, phones, strict=True)],
        )
    except (KeyError, TypeError) as error:
        raise InputError("words is not as vh align writes it") from error


def _errors(truth: list[Interval], found: list[Interval]) -> Values:
    """Pair equal labels, and differing ones where as many lie between them on both sides."""
    true, own_labels = (
        ["".join(tokens(each.label)).lower().replace(FLAP, "t") for each in side]
        for side in (truth, found)
    )
    errors = np.full((len(truth), 2), np.nan)
    for _, first, end, other, other_end in SequenceMatcher(
        None, true, own_labels, False
    ).get_opcodes():
        if end - first == other_end - other:
            for index, own in enumerate(found[other:other_end], first):
                errors[index] = own.start - truth[index].start, own.end - truth[index].end
    return errors
