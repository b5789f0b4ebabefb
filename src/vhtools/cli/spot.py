"""`vh spot`"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs, PhoneModel
from vhtools.cli.search import Search
from vhtools.formats.items import Item

app = new_app()


@command(app)
def spot(
    inputs: Inputs,
    search: Search,
    outputs: Outputs,
    compute: Compute,
    phones: Annotated[
        list[str] | None,
        Option(
            "--phones",
            metavar="PHONES",
            help="IPA or ARPAbet phones with spaces between, to find anywhere. May be repeated.",
        ),
    ] = None,
    clips: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="Save each hit there as a wav file."),
    ] = None,
    phone_model: PhoneModel = None,
) -> None:
    """Find words, phrases or phones in speech, whether or not any dictionary has them.

    It takes audio, posteriograms or graphs; saved graphs are by far the fastest. There is a record
    for each hit, with source_id, query, start, end and score: the probability that it is right.
    A query is pronounced in each recording's language. Finding nothing is a success.

    The output formats are jsonl, table, csv, tsv, xlsx and textgrid.

    \b
    vh spot -w Valladolid -w "buenos días" talk.mp3
    vh phonegraph archive/ -o graphs/ && vh spot --words terms.txt graphs/ --clips heard/
    vh spot --phones "s t ɹ" graphs/
    """
    from vhtools.acoustic.calibration import choose_phone_model
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity, posteriograms
    from vhtools.cli.runner import Job, run
    from vhtools.formats.writers import RECORD_FORMATS, TEXTGRID
    from vhtools.graph.spot import spot

    model = ModelOptions(phone_model, compute.device, compute.threads)
    options = search.options(phones or ())
    model = choose_phone_model(model, options.model, "graph")

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        return spot(posteriograms(items, model, graphs=True), options, clips)

    job = Job(
        stage,
        settings=lambda: (options, clips, model_identity(model)),
        files=search.files(),
        formats=[*RECORD_FORMATS, TEXTGRID],
        gives="several",
        graphs=True,
        columns=["query", "start", "end", "score"],
        own_folder=clips,
    )
    run(job, inputs, outputs)
