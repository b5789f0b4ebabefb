"""`vh plot`"""

from typing import Annotated

from typer import Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs, PhoneModel
from vhtools.plots.options import PlotOptions

app = new_app()


@command(app)
def plot(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    start: Annotated[float | None, Option(metavar="SECONDS", help="Draw from this time.")] = None,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Draw up to this time.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="A title above the picture.")] = None,
    width: Annotated[float, Option(metavar="INCHES", help="Of the picture.")] = PlotOptions.width,
    dpi: Annotated[int, Option(metavar="N", help="Dots per inch.")] = PlotOptions.dpi,
    phone_model: PhoneModel = None,
) -> None:
    """Draw the output of any other command.

    Audio and posteriograms give a heat map of phones; alignments and scores go under the
    spectrogram; a graph shows its first nodes, or those from --start to --end. Rates, contours,
    hits, explanations and the results of vh score each have a picture of their own. Up to six
    recordings share a file, and -o DIR/ gives each its own.

    The output formats are png, svg and pdf.

    \b
    vh gop child.wav --text "el gato" | vh plot -o child.png
    vh rate talk.wav --window 10 --hop 2 | vh plot -o contour.pdf
    vh score rate corpus.csv --points | vh plot -o rates.svg
    """
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity
    from vhtools.cli.runner import Job, run
    from vhtools.plots.pictures import drawable, picture_formats

    options = PlotOptions(start, end, title, width, dpi)
    model = ModelOptions(phone_model, compute.device, compute.threads)
    job = Job(
        stage=lambda items: drawable(items, model, outputs.is_folder),
        settings=lambda: (options, model_identity(model)),
        formats=picture_formats(options),
        records_only=True,
        graphs=True,
    )
    run(job, inputs, outputs)
