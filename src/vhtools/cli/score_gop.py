"""`vh score gop`"""

from typing import Annotated

from typer import Option

from vhtools.acoustic.options import ModelOptions
from vhtools.cli.options import By, Compute, Inputs, Outputs, PhoneModel, comma_list
from vhtools.scoring.options import GOP_REPORTS, GopScoring

_COLUMNS = (
    "reference", "measure", "phone", "class", "n", "pearson", "kendall", "mean", "mean_low",
    "mean_high", "fence_low", "fence_high", "unique_share", "mostly_by", "mean_rank", "deviation",
)  # fmt: skip


def gop(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    reference: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="Ratings or classes: one for the row, or a list for its words or its phones.",
            show_default="ratings.total, ratings.words and ratings.phones, if they exist",
        ),
    ] = None,
    by: By = None,
    report: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help=f"Any of {', '.join(GOP_REPORTS)}.",
            show_default="all; without ratings, means and phones",
        ),
    ] = None,
    measure: Annotated[
        str, Option(metavar="NAME", help="For means and phones: score, or a method of vh gop.")
    ] = GopScoring.measure,
    order: Annotated[
        str | None,
        Option(metavar="CLASSES", help="Named classes, from lowest to highest (a comma list)."),
    ] = None,
    phone_model: PhoneModel = None,
) -> None:
    """Analyse pronunciation scores: records of vh gop, or audio or posteriograms to score first.

    Each record names its report. correlation has Pearson's and Kendall's, for the score and each
    variant. classes has each class's mean, its interval within Tukey's fences, and the share of
    utterances that lie in that interval and no other. means has the mean score of utterances.
    phones ranks the phones from worst to best. agreement tells how alike the variants rank them.
    inventory compares the phones known with those used.

    --by may include phone, which makes a progress report. The output formats are jsonl, table,
    csv, tsv and xlsx.

    \b
    vh gop corpus.csv --method all | vh score gop --reference severity
    vh gop visits.csv | vh score gop --by speaker,visit,phone -o progress.xlsx
    """
    from vhtools.cli.runner import Job, run
    from vhtools.scoring.gop import score_gop

    model = ModelOptions(phone_model, compute.device, compute.threads)
    columns, groups, reports, classes = map(comma_list, (reference, by, report, order))
    options = GopScoring(columns, groups, reports, measure, classes)
    job = Job(
        lambda items: score_gop(items, options, model),
        gives="summary",
        records_only=True,
        columns=["report", *groups, *_COLUMNS],
    )
    run(job, inputs, outputs)
