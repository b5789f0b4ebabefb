"""`vh finetune`"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.cli.asr import WhisperModel
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs
from vhtools.cli.score_asr import Normalise
from vhtools.errors import UsageError
from vhtools.finetune.options import FinetuneOptions, Split
from vhtools.formats.items import Item

app = new_app()


@command(app)
def finetune(
    inputs: Inputs,
    compute: Compute,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", file_okay=False, help="Where to save the model."),
    ] = None,
    model: WhisperModel = FinetuneOptions.model,
    tests: Annotated[
        list[str] | None,
        Option("--eval", metavar="INPUT", help="Also report WER on these rows. May be repeated."),
    ] = None,
    lora: Annotated[
        bool, Option("--lora", help="Train low-rank changes, in less memory, and merge them in.")
    ] = FinetuneOptions.lora,
    rank: Annotated[int, Option(metavar="N", help="The rank for --lora.")] = FinetuneOptions.rank,
    split: Annotated[
        Split,
        Option(
            help="What validation rows do not share with the others; auto is speaker if there are "
            "five, else sentence."
        ),
    ] = FinetuneOptions.split,
    holdout: Annotated[
        float, Option(metavar="SHARE", help="How much of the original rows to validate on.")
    ] = FinetuneOptions.holdout,
    epochs: Annotated[
        float | None,
        Option(
            metavar="N",
            help="Most passes over the rows.",
            show_default="2, or up to 12 for few rows",
        ),
    ] = FinetuneOptions.epochs,
    learning_rate: Annotated[
        float | None,
        Option(
            "--learning-rate",
            "--lr",
            metavar="X",
            help="The peak rate.",
            show_default="by the model's size",
        ),
    ] = FinetuneOptions.learning_rate,
    weight_decay: Annotated[
        float, Option(metavar="X", help="AdamW's weight decay.")
    ] = FinetuneOptions.weight_decay,
    batch_size: Annotated[
        int, Option(metavar="N", help="Rows in a step, over all processes.")
    ] = FinetuneOptions.batch_size,
    patience: Annotated[
        int, Option(metavar="N", help="Stop after this many checks, two an epoch, without a gain.")
    ] = FinetuneOptions.patience,
    search: Annotated[
        int,
        Option(
            metavar="N",
            help="Try N settings of learning rate, weight decay and epochs; keep the best.",
        ),
    ] = FinetuneOptions.search,
    guard: Annotated[
        float, Option(metavar="X", help="Strength of the guard against forgetting; 0 turns it off.")
    ] = FinetuneOptions.guard,
    blend: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="How much of the change to the weights to keep.",
            show_default="0.5, or 1 with --guard 0",
        ),
    ] = FinetuneOptions.blend,
    rehearse: Annotated[
        list[str] | None,
        Option(
            metavar="INPUT",
            help="Typical speech with text, if you have any, for the guard to use too.",
        ),
    ] = None,
    normalise: Normalise = FinetuneOptions.normalisation,
    skip_bad: Annotated[
        bool,
        Option(
            "--skip-bad", help="Train even if some rows are unusable. The exit status is still 1."
        ),
    ] = False,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Only check the rows, and print each with its side of the split."),
    ] = False,
    seed: Annotated[
        int, Option(metavar="N", help="Seed of the random choices.")
    ] = FinetuneOptions.seed,
    format: Annotated[
        str | None, Option(metavar="NAME", help="Of the report: jsonl, table, csv, tsv or xlsx.")
    ] = None,
) -> None:
    """Adapt Whisper to your speakers, without ruining it for others.

    Each row needs a text and at most 30 s of audio. All rows are checked first, and nothing is
    trained if any is unusable. Copies from vh augment stay with their originals, and only
    originals validate. The report has wer_before and wer_after for the validation rows and for
    each --eval.

    The result is a standard checkpoint, for vh asr --model and for transformers. An interrupted
    run goes on when it is started again. For several GPUs, start it with
    torchrun --nproc-per-node N -m vhtools finetune, on a manifest rather than a pipe.

    \b
    vh finetune train.csv --model openai/whisper-base --eval typical.csv -o tuned/
    vh augment train.csv --pink 15 -o aug/ | vh finetune --lora -o tuned/
    vh asr --model tuned/ test.csv | vh score asr
    """
    from vhtools.cli.runner import Job, run
    from vhtools.formats.inputs import resolve_inputs
    from vhtools.formats.items import map_items
    from vhtools.formats.rows import tier_items

    options = FinetuneOptions(
        model, lora, rank, split, holdout, epochs, learning_rate, weight_decay, batch_size,
        patience, search, guard, blend, normalise, seed, compute.device, compute.threads,
    )  # fmt: skip
    if output is None and not dry_run:
        raise UsageError("give -o DIR, the folder for the tuned model")
    if rehearse and not guard:
        raise UsageError("--rehearse is for the guard, which --guard 0 turns off")

    def further(paths: list[str]) -> Iterator[Item]:
        """Rows besides those to learn from. --tier divides only those that have no text."""
        reading = replace(inputs.options(), shard=None, text=None, alignment=None, tier=None)
        return map_items(
            lambda row: (
                tier_items(row, inputs.tier) if inputs.tier and not row.record.get("text") else row
            ),
            resolve_inputs(paths, reading),
        )

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        from vhtools.finetune import stage

        sets = {name: further([name]) for name in tests or ()}
        typical = further(rehearse) if rehearse else ()
        if dry_run or output is None:
            return stage.planned(items, options, sets, typical)
        return stage.finetune(items, output, options, sets, typical, skip_bad)

    columns = [
        "set",
        "n",
        "wer_before",
        "wer_after",
        "wer_difference_low",
        "wer_difference_high",
        "split",
    ]
    run(Job(stage, gives="summary", columns=columns), inputs, Outputs(format=format))
