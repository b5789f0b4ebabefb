"""Decoded phones against true ones."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.errors import InputError
from vhtools.formats.graphs import PhoneGraph
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import nested
from vhtools.graph.options import GraphOptions
from vhtools.phonetics.inventory import NEAREST, SILENCE, allows_seseo, base_language, parse_phones
from vhtools.phonetics.references import alignment_file, row_phones, row_words
from vhtools.scoring.edits import Edits, count_edits
from vhtools.scoring.sources import reference_file, reference_value, with_results
from vhtools.scoring.summary import Values, summarise

_MOST_ORACLE_CELLS = 200_000_000  # spans times reference phones
_EDIT = 1 << 24  # a path's cost is this for each edit, less 1 for each hit


def phone_metrics(table: Values) -> dict[str, float]:
    """`table` has the columns of `Edits`, then the oracle's hits and errors. All are pooled."""
    *sums, oracle_hits, oracle_errors = table.sum(axis=0)
    hits, substitutions, deletions, insertions = sums
    phones = hits + substitutions + deletions
    return {
        "phone_error_rate": (substitutions + deletions + insertions) / phones,
        "accuracy": hits / (phones + insertions),
        "oracle_accuracy": oracle_hits / (oracle_hits + oracle_errors),
        "reference_phones": int(phones),
        **dict(zip(Edits._fields, map(int, sums), strict=True)),
    }


def score_phones(
    items: Iterable[Item],
    reference: str | None,
    by: Sequence[str],
    options: GraphOptions,
    model: ModelOptions,
) -> Iterator[Item]:
    """Score records with `phones`, or rows to decode first, against phones, alignments or text."""

    def decode(undecoded: Iterable[Item]) -> Iterator[Item]:
        from vhtools.graph.stage import best_paths

        return best_paths(posteriograms(undecoded, model, graphs=True), options)

    def observe(item: Item) -> dict[str | None, Sequence[float]]:
        language = str(item.record.get("language") or "")
        truth = _comparable(_reference(item.record, reference), language)
        if not truth:
            raise InputError("the reference has no phones")
        edits = count_edits(truth, _comparable(_decoded(item.record), language))
        return {None: (*edits, *_oracle(item.graph, truth, language))}

    decoded = with_results(items, ["phones"], decode, [reference or ""])
    return summarise(decoded, observe, phone_metrics, by)


def _oracle(graph: PhoneGraph | None, truth: list[str], language: str) -> tuple[float, float]:
    """The hits and errors of the path along detected arcs that comes closest to `truth`."""
    if graph is None or len(graph.nodes) * len(truth) > _MOST_ORACLE_CELLS:
        return np.nan, np.nan
    names = {label: "".join(_comparable([label], language)) for label in graph.labels}
    steps, wanted = np.arange(len(truth) + 1) * _EDIT, np.array(truth)
    # The cheapest way to each place in `truth`: by any path, and by those that end in each phone.
    reached, ending = steps, dict[str, Any]()
    arcs = zip(graph.arc_spans.tolist(), graph.arc_labels, strict=True)
    for _, parallel in groupby(arcs, key=lambda arc: arc[0]):
        before, ending = ending, {}
        for phone in {names.get(label, "") for _, label in parallel}:
            costs = np.minimum(reached + _EDIT * bool(phone), before.get(phone, reached + _EDIT))
            if phone:
                costs[1:] = np.minimum(
                    costs[1:], reached[:-1] + np.where(wanted == phone, -1, _EDIT)
                )
            ending[phone] = costs
        reached = np.minimum.accumulate(np.min(list(ending.values()), axis=0) - steps) + steps
    errors = -(-int(reached[-1]) // _EDIT)
    return errors * _EDIT - int(reached[-1]), errors


def _comparable(phones: Sequence[str], language: str) -> list[str]:
    """In the language's inventory, without the contrasts that its speakers may merge."""
    base = base_language(language)
    merged = {"ʎ": "ʝ"} if base == "es" else {}
    merged |= {"θ": "s"} if allows_seseo(language) else {}
    nearest = (NEAREST.get(base, {}).get(phone, phone) for phone in phones if phone != SILENCE)
    return [merged.get(phone, phone) for phone in nearest]


def _decoded(record: Record) -> list[str]:
    phones = record["phones"]
    try:
        if isinstance(phones, str):  # as a spreadsheet holds them
            phones = nested(phones) if phones.startswith("[") else phones.split()
        symbols = [str(each["phone"] if isinstance(each, dict) else each) for each in phones or []]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("phones is not a list of phones") from error
    return parse_phones([symbol for symbol in symbols if symbol != "|"])


def _reference(record: Record, column: str | None) -> list[str]:
    if column is None:
        path = None if record.get("pronunciation") else alignment_file(record, ".phn")
        row = record
    else:
        column = "input_phones" if column == "phones" else column
        path = reference_file(record, column)
        row = {"text" if column == "text" else "pronunciation": reference_value(record, column)}
    if path:
        return [phone.label for phone in row_phones(path, record)]
    if not (row.get("text") or row.get("pronunciation")):
        raise InputError("the row has no reference: a pronunciation, an alignment or a text")
    words = row_words(row, record.get("language"))
    return [phone for word in words for phone in word.pronunciations[0].phones]
