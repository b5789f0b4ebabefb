"""`vh score`"""

from typing import Annotated

from typer import Option

from vhtools.acoustic.options import ModelOptions
from vhtools.cli import score_asr, score_gop, score_spot
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import (
    By,
    Compute,
    DurationModel,
    GraphModel,
    Inputs,
    LanguageModel,
    Outputs,
    PhoneModel,
    comma_list,
)
from vhtools.graph.options import GraphOptions

app = new_app("Compare results with references, with bootstrap intervals.")

for function in (score_asr.asr, score_gop.gop, score_spot.spot):
    command(app)(function)


@command(app)
def rate(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    reference: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="Columns of numbers named for their measure (true_sps) or given as MEASURE=COLUMN "
            "(sps=manual), or a column of transcripts or alignments.",
            show_default="true_fps and true_sps, else the alignment, else the text",
        ),
    ] = None,
    by: By = None,
    points: Annotated[
        bool, Option("--points", help="Give each row's truth and estimate instead, as for vh plot.")
    ] = False,
    phone_model: PhoneModel = None,
) -> None:
    """Score speech rates: records of vh rate, or audio or posteriograms to measure first.

    There is a record for each measure, with mse, r2, adjusted_r2 (for a linear model of your own),
    pearson, ccc, bias, mean_relative_error and median_relative_error. Each has a 95 % interval in
    NAME_low and NAME_high. A transcript alone gives no rates, so its measures are phone_count and
    syllable_count. A row without a reference fails.

    The output formats are jsonl, table, csv, tsv and xlsx.

    \b
    vh rate corpus.csv | vh score rate --by speaker
    vh score rate rates.csv --reference sps=counted_by_hand
    """
    from vhtools.cli.runner import Job, run
    from vhtools.scoring.rate import score_rate

    model = ModelOptions(phone_model, compute.device, compute.threads)
    job = Job(
        lambda items: score_rate(items, comma_list(reference), comma_list(by), model, points),
        gives="summary",
        records_only=True,
        columns=[*comma_list(by), "measure", "n", "mse", "r2", "pearson", "mean_relative_error"],
    )
    run(job, inputs, outputs)


@command(app)
def phones(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    reference: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A column of phones, of TextGrid or .phn files, or text.",
            show_default="pronunciation, else the alignment, else text",
        ),
    ] = None,
    by: By = None,
    duration_model: DurationModel = GraphOptions.duration_model,
    language_model: LanguageModel = GraphOptions.language_model,
    model: GraphModel = None,
    phone_model: PhoneModel = None,
) -> None:
    """Score phone recognition: audio, posteriograms or graphs to decode, or records with phones.

    phone_error_rate is (S + D + I) / N and accuracy is H / (H + S + D + I), pooled over all rows,
    each with a 95 % interval in NAME_low and NAME_high. oracle_accuracy is the accuracy of the
    best path that the graph's detected arcs allow; records of phones alone have none.

    Silences are left out. English is scored on the 39 phones of the CMU dictionary, where a flap
    is T. Spanish merges /ʎ/ with /ʝ/, and /θ/ with /s/ unless its language is es-ES. A row without
    a reference fails.

    The output formats are jsonl, table, csv, tsv and xlsx.

    \b
    vh posteriogram corpus.csv | vh score phones --by language
    """
    from vhtools.cli.runner import Job, run
    from vhtools.scoring.phones import score_phones

    acoustic = ModelOptions(phone_model, compute.device, compute.threads)
    options = GraphOptions(
        model=model, duration_model=duration_model, language_model=language_model
    )
    job = Job(
        lambda items: score_phones(items, reference, comma_list(by), options, acoustic),
        files=[model] if model else [],
        gives="summary",
        records_only=True,
        graphs=True,
        columns=[*comma_list(by), "n", "phone_error_rate", "accuracy", "oracle_accuracy"],
    )
    run(job, inputs, outputs)


@command(app)
def align(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    reference: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A column of TextGrid, .phn or .wrd files.",
            show_default="reference, else alignment, else TIMIT's file beside the audio",
        ),
    ] = None,
    by: By = None,
    phone_model: PhoneModel = None,
) -> None:
    """Score boundaries: records of vh align, or audio or posteriograms to align first.

    There is a record for phones and one for words, if the references have them. Each has the mean
    and median onset error, its bias and the mean offset error, in seconds; the shares of onsets
    within 10, 20, 25 and 50 ms; and the share of the reference's units that could be paired with
    aligned ones. Each has a 95 % interval in NAME_low and NAME_high.

    The output formats are jsonl, table, csv, tsv and xlsx.

    \b
    vh align corpus.csv | vh score align --reference by_hand
    """
    from vhtools.cli.runner import Job, run
    from vhtools.scoring.align import score_align

    model = ModelOptions(phone_model, compute.device, compute.threads)
    job = Job(
        lambda items: score_align(items, reference, comma_list(by), model),
        gives="summary",
        records_only=True,
        columns=[*comma_list(by), "measure", "n", "mean_onset_error", "within_20ms", "paired"],
    )
    run(job, inputs, outputs)
