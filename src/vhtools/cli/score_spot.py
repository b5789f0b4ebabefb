"""`vh score spot`"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.acoustic.options import ModelOptions
from vhtools.cli.options import By, Compute, Inputs, Outputs, PhoneModel, comma_list
from vhtools.cli.search import Search
from vhtools.formats.items import Item
from vhtools.scoring.options import SpotScoring


def spot(
    inputs: Inputs,
    search: Search,
    outputs: Outputs,
    compute: Compute,
    corpus: Annotated[
        Path | None,
        Option(metavar="INPUT", help="What was searched, when the inputs are hits of vh spot."),
    ] = None,
    reference: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A column of transcripts, or of TextGrid or .wrd files with the words' times.",
            show_default="alignment, else text",
        ),
    ] = None,
    by: By = None,
    min_phones: Annotated[
        int,
        Option(metavar="N", min=1, help="With no query given: the shortest word to search for."),
    ] = SpotScoring.min_phones,
    max_phones: Annotated[
        int | None, Option(metavar="N", min=1, help="With no query given: the longest word.")
    ] = SpotScoring.max_phones,
    min_letters: Annotated[
        int, Option(metavar="N", min=1, help="With no query given: the shortest, in letters.")
    ] = SpotScoring.min_letters,
    curve: Annotated[
        bool, Option("--curve", help="Give a record for each threshold instead.")
    ] = SpotScoring.curve,
    phone_model: PhoneModel = None,
) -> None:
    """Score word spotting: a transcribed corpus to search, or hits and their --corpus.

    A hit is right if it overlaps a time when its query was said, and no better hit took that. The
    record has precision, recall and false_alarms_per_hour at the threshold, with 95 % intervals;
    atwv there and mtwv at the best threshold; and equal_point, where precision equals recall.

    With no query given, a corpus is searched for all of its words. Hits are scored for their own
    queries, so give the list again to count those that were never found; and make hits with
    --threshold 0 for the whole curve. The output formats are jsonl, table, csv, tsv and xlsx.

    \b
    vh score spot corpus.csv --min-phones 7
    vh spot --words terms.txt graphs/ | vh score spot --corpus corpus.csv --words terms.txt
    """
    from vhtools.cli.runner import Job, run
    from vhtools.formats.inputs import resolve_inputs
    from vhtools.scoring.spot import score_spot

    model, queries = ModelOptions(phone_model, compute.device, compute.threads), search.options()
    options = SpotScoring(reference, comma_list(by), min_phones, max_phones, min_letters, curve)

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        if corpus is None:
            return score_spot(items, None, queries, options, model)
        recordings = resolve_inputs([corpus], replace(inputs.options(), shard=None))
        return score_spot(recordings, items, queries, options, model)

    job = Job(
        stage,
        files=[*search.files(), *filter(None, [corpus])],
        gives="summary",
        records_only=corpus is not None,
        columns=[*options.by, "threshold", "precision", "recall", "false_alarms_per_hour", "atwv"],
    )
    run(job, inputs, outputs)
