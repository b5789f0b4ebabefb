"""`vh explain`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.asr.options import AsrOptions
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs
from vhtools.explain.options import ExplainOptions, Measure, Method, Metric, Segments, Surrogate

app = new_app()


@command(app)
def explain(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    method: Annotated[
        Method, Option(help="slime masks stretches of time; erasure removes mel bands.")
    ] = ExplainOptions.method,
    model: Annotated[
        str, Option(metavar="DIR|NAME", help="The Whisper to explain, as for vh asr.")
    ] = AsrOptions.model,
    segments: Annotated[
        Segments, Option(help="Mask equal lengths of time, or the transcript's words or phones.")
    ] = ExplainOptions.segments,
    length: Annotated[
        float | None,
        Option(
            metavar="SECONDS", help="Of a segment of time.", show_default="0.06; 0.25 for --word"
        ),
    ] = ExplainOptions.length,
    masks: Annotated[
        int | None,
        Option(metavar="N", help="Random masks.", show_default="1 for each segment, at least 300"),
    ] = ExplainOptions.masks,
    measure: Annotated[
        Measure,
        Option(
            help="A mask's harm: the characters that the transcript is likely to lose, or the "
            "Levenshtein distance of a new one."
        ),
    ] = ExplainOptions.measure,
    surrogate: Annotated[
        Surrogate, Option(help="The model fitted to the harms.")
    ] = ExplainOptions.surrogate,
    word: Annotated[
        str | None, Option(metavar="TEXT", help="Explain this word, where it first occurs.")
    ] = ExplainOptions.word,
    radius: Annotated[
        float, Option(metavar="SECONDS", help="With --word: mask only this near it.")
    ] = ExplainOptions.radius,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="Seed of the masks.")
    ] = ExplainOptions.seed,
    listen: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            file_okay=False,
            help="Save there the most important fifth alone, and the clip without it.",
        ),
    ] = ExplainOptions.listen,
    group: Annotated[
        int, Option(metavar="N", help="Erase this many neighbouring bands at a time.")
    ] = ExplainOptions.group,
    metric: Annotated[
        Metric, Option(help="The one that a band's importance is.")
    ] = ExplainOptions.metric,
    rounds: Annotated[
        int, Option(metavar="N", help="Remove the most important band for good, and measure again.")
    ] = ExplainOptions.rounds,
    pool: Annotated[
        bool, Option("--pool", help="Give one erasure record for all the inputs together.")
    ] = ExplainOptions.pool,
) -> None:
    """Show which parts of a clip of up to 30 s Whisper's transcript depends on.

    slime gives regions, a list of {start, end, importance}, and fit_r2, the surrogate's R² on
    masks that it did not see. erasure gives bands, a list of {band, hz, importance} with the
    change in wer, cer, mer, wil and wip against the row's text, or else the transcript. Higher
    means that removing it hurts more; a negative importance means that removing it helps.

    The output formats are jsonl, table, csv, tsv, xlsx and textgrid.

    \b
    vh explain clip.wav | vh plot -o why.png
    vh explain clip.wav --word river --segments phones --listen heard/
    vh explain corpus.csv --method erasure --group 4 --pool | vh plot -o bands.png
    """
    from vhtools.asr.checkpoint import Checkpoint
    from vhtools.cli.runner import Job, run
    from vhtools.explain.stage import explanations
    from vhtools.formats.writers import RECORD_FORMATS, TEXTGRID

    whisper = AsrOptions(model, device=compute.device, threads=compute.threads)
    options = ExplainOptions(
        method, segments, length, masks, measure, surrogate, word, radius, seed, listen, group,
        metric, rounds, pool,
    )  # fmt: skip
    job = Job(
        stage=lambda items: explanations(items, options, whisper),
        settings=lambda: (options, Checkpoint(model).identity),
        files=[Path(model)] if Path(model).is_dir() else [],
        formats=[*RECORD_FORMATS, TEXTGRID],
        gives="summary" if pool else "one",
        columns=["fit_r2", "transcript"],
        own_folder=listen,
    )
    run(job, inputs, outputs)
