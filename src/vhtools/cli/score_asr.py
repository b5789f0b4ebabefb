"""`vh score asr`"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.asr.options import AsrOptions
from vhtools.cli.options import By, Compute, Inputs, Outputs, comma_list
from vhtools.errors import UsageError
from vhtools.formats.items import Item
from vhtools.scoring.asr_options import BERT_MODEL, AsrScoring
from vhtools.scoring.normalise import Normalisation

Normalise = Annotated[
    Normalisation,
    Option(
        "--normalise",
        "--normalize",
        help="basic ignores case, punctuation and the marks <...> and #, but not their words; "
        "paper also folds accents, but keeps ñ; standard also spells out numbers.",
    ),
]


def asr(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    reference: Annotated[
        str, Option(metavar="COLUMN", help="The column of true transcripts.")
    ] = AsrScoring.reference,
    by: By = None,
    normalise: Normalise = AsrScoring.normalisation,
    against: Annotated[
        Path | None,
        Option(metavar="FILE", help="Compare with the records of another run, paired by id."),
    ] = None,
    errors: Annotated[
        bool, Option("--errors", help="Instead of a summary, show each row's errors.")
    ] = False,
    confusions: Annotated[
        bool, Option("--confusions", help="Instead of a summary, count each different error.")
    ] = False,
    bertscore: Annotated[bool, Option("--bertscore", help="Add BERTScore.")] = False,
    bert_model: Annotated[
        str, Option(metavar="NAME|DIR", help="The text encoder for --bertscore.")
    ] = BERT_MODEL,
    model: Annotated[
        str, Option(metavar="NAME|DIR", help="The Whisper model for rows with no transcript yet.")
    ] = AsrOptions.model,
) -> None:
    """Score transcripts: records of vh asr, or audio to transcribe first.

    wer, cer, mer, wil and wip are fractions, pooled over all rows, each with a 95 % interval in
    NAME_low and NAME_high. An empty transcript counts as deletions. A row without a reference
    fails. With --against, wer_difference is this run's WER less the other's: the runs differ at
    the 5 % level if its interval leaves out 0.

    The output formats are jsonl, table, csv, tsv and xlsx.

    \b
    vh asr corpus.csv | vh score asr --by speaker
    vh score asr tuned.jsonl --against base.jsonl
    vh score asr tuned.jsonl --errors
    """
    from vhtools.cli.runner import Job, run
    from vhtools.formats.inputs import resolve_inputs
    from vhtools.formats.options import InputOptions
    from vhtools.scoring.asr import score_asr

    if errors and confusions:
        raise UsageError("choose one of --errors and --confusions")
    whisper = AsrOptions(model, device=compute.device, threads=compute.threads)
    options = AsrScoring(
        reference=reference,
        by=comma_list(by),
        normalisation=normalise,
        view="errors" if errors else "confusions" if confusions else "summary",
        bert_model=bert_model if bertscore else None,
        device=compute.device,
    )

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        other = resolve_inputs([against], InputOptions(listing=True)) if against else None
        return score_asr(items, options, other, whisper)

    columns = [*options.by, "n", "wer", "wer_low", "wer_high", "baseline_wer", "wer_difference"]
    columns += ["wer_difference_low", "wer_difference_high", "cer", "bertscore_f1", "differences"]
    files = [against] if against else []
    job = Job(stage, files=files, gives="summary", records_only=True, columns=columns)
    run(job, inputs, outputs)
