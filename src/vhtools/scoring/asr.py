"""Transcripts against references."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

import jiwer
import numpy as np

from vhtools.asr.options import AsrOptions
from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item, Record, map_items
from vhtools.scoring.asr_options import AsrScoring
from vhtools.scoring.edits import count_edits
from vhtools.scoring.normalise import normalise
from vhtools.scoring.sources import reference_value, with_results
from vhtools.scoring.summary import Values, group_of, summarise

_COUNTS = 6  # hits, substitutions, deletions, insertions, character errors and characters
_KINDS = {"substitute": "substitution", "delete": "deletion", "insert": "insertion"}


def error_rates(table: Values) -> dict[str, float]:
    """Pooled over the rows of `table`, which are what `counts` gives. The formulas are jiwer's."""
    hits, substitutions, deletions, insertions, wrong, characters = table[:, :_COUNTS].sum(axis=0)
    errors, words = substitutions + deletions + insertions, hits + substitutions + deletions
    preserved = hits / words * hits / max(hits + substitutions + insertions, 1)
    return {
        "wer": errors / words,
        "cer": wrong / characters,
        "mer": errors / (hits + errors),
        "wil": 1 - preserved,
        "wip": preserved,
        "words": int(words),
        "substitutions": int(substitutions),
        "deletions": int(deletions),
        "insertions": int(insertions),
    }


def counts(reference: str, transcript: str) -> list[float]:
    """A row for `error_rates`, from normalised texts."""
    letters = jiwer.process_characters(reference, transcript)
    wrong = letters.substitutions + letters.deletions + letters.insertions
    return [*count_edits(reference.split(), transcript.split()), wrong, len(reference)]


def score_asr(
    items: Iterable[Item],
    options: AsrScoring,
    baseline: Iterable[Item] | None = None,
    model: AsrOptions | None = None,
) -> Iterator[Item]:
    """Score records of `vh asr`; with a `baseline`, against another run on the same rows.

    Rows with no transcript yet get one from `model`.
    """

    def transcribe(rows: Iterable[Item]) -> Iterator[Item]:
        if (first := next(rows := iter(rows), None)) is not None:
            from vhtools.asr.stage import transcripts

            yield from transcripts(chain([first], rows), model or AsrOptions())

    items = with_results(items, ["transcript"], transcribe, [options.reference])
    if options.view == "summary":
        return _summary(items, options, baseline)
    if baseline is not None:
        raise UsageError(f"--against compares summaries, and does not go with --{options.view}")
    rows = map_items(partial(_with_errors, options=options), items)
    return rows if options.view == "errors" else _confusions(rows, options.by)


def _texts(record: Record, options: AsrScoring) -> tuple[str, str]:
    if "transcript" not in record:
        raise InputError("the row has no transcript to score")
    said = str(reference_value(record, _column(options.reference)))
    heard = "" if record["transcript"] is None else str(record["transcript"])
    clean = partial(
        normalise, scheme=options.normalisation, language=str(record.get("language") or "")
    )
    transcript = clean(heard, other=clean(said))
    return clean(said, other=transcript), transcript


def _column(reference: str) -> str:
    """A reference that was called "transcript" has been moved aside for the recogniser's."""
    return "input_transcript" if reference == "transcript" else reference


def _summary(
    items: Iterable[Item], options: AsrScoring, baseline: Iterable[Item] | None
) -> Iterator[Item]:
    others = {item.id: item for item in baseline or ()}
    similarity = None
    if options.bert_model:
        from vhtools.scoring.bertscore import BertScore

        similarity = BertScore(options.bert_model, options.device)

    def observe(item: Item) -> dict[str | None, Sequence[float]]:
        other = others.pop(item.id, None)
        reference, transcript = _texts(item.record, options)
        values = counts(reference, transcript)
        if baseline is not None:
            if other is None or other.failed or "transcript" not in other.record:
                raise InputError("the run given with --against has no transcript for this id")
            values += counts(
                *_texts(item.record | {"transcript": other.record["transcript"]}, options)
            )
        return {None: values + (similarity(reference, transcript) if similarity else [])}

    def metrics(table: Values) -> dict[str, float]:
        found = error_rates(table)
        if baseline is not None:
            found |= _comparison(table, found)
        if similarity:
            names = ("bertscore_precision", "bertscore_recall", "bertscore_f1")
            scored = table[np.isfinite(table[:, -1]), -3:]
            found |= dict(zip(names, scored.sum(axis=0) / len(scored), strict=True))
        return found

    def with_unpaired() -> Iterator[Item]:
        for item in items:
            if item.failed:
                others.pop(item.id, None)
            yield item
        for other in list(others.values()):
            yield other if other.failed else other.fail("only the run given with --against has it")

    for result in summarise(with_unpaired(), observe, metrics, options.by):
        yield result if result.failed else result.add(normalisation=options.normalisation)


def _comparison(table: Values, own: dict[str, float]) -> dict[str, float]:
    """Both runs are resampled together, so the interval of a difference is a paired one."""
    other = error_rates(table[:, _COUNTS:])
    change = table[:, 1:4].sum(axis=1) - table[:, _COUNTS + 1 : _COUNTS + 4].sum(axis=1)
    return {
        "baseline_wer": other["wer"],
        "wer_difference": own["wer"] - other["wer"],
        "wer_relative_change": own["wer"] / other["wer"] - 1,
        "baseline_cer": other["cer"],
        "cer_difference": own["cer"] - other["cer"],
        "rows_better": int((change < 0).sum()),
        "rows_worse": int((change > 0).sum()),
    }


def _with_errors(item: Item, options: AsrScoring) -> Item:
    aligned = jiwer.process_words(*_texts(item.record, options))
    said, heard = aligned.references[0], aligned.hypotheses[0]
    edits, shown = [], []
    for chunk in aligned.alignments[0]:
        old = said[chunk.ref_start_idx : chunk.ref_end_idx]
        new = heard[chunk.hyp_start_idx : chunk.hyp_end_idx]
        if chunk.type == "equal":
            shown += old
            continue
        shown.append(f"[{' '.join(old) or '*'} > {' '.join(new) or '*'}]")
        edits += [
            {"kind": _KINDS[chunk.type], "reference": one, "heard": other}
            for one, other in zip_longest(old, new)
        ]
    wer = round(len(edits) / len(said), 5) if said else None
    return replace(item, tiers={}).add(
        wer=wer, differences=" ".join(shown), edits=edits, normalisation=options.normalisation
    )


def _confusions(rows: Iterable[Item], by: Sequence[str]) -> Iterator[Item]:
    tally: Counter[tuple[tuple[str, object], ...]] = Counter()

    def count_in(row: Item) -> Iterator[Item]:
        group = [(column, str(value)) for column, value in group_of(row.record, by).items()]
        tally.update((*group, *edit.items()) for edit in row.record["edits"])
        yield from ()

    yield from map_items(count_in, rows)
    for fields, count in tally.most_common():
        yield Item(dict(fields) | {"count": count})
