"""`vh phonegraph`"""

from typing import Annotated

from typer import Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import (
    Alphabet,
    Compute,
    DurationModel,
    GraphModel,
    Inputs,
    LanguageModel,
    Outputs,
    PhoneModel,
)
from vhtools.graph.options import ErrorModel, GraphOptions

app = new_app()


@command(app)
def phonegraph(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    best: Annotated[
        bool, Option("--best", help="Give the phones of the best path instead of the graph.")
    ] = False,
    error_model: Annotated[
        ErrorModel,
        Option(help="Where the scores of the arcs that were not detected come from."),
    ] = GraphOptions.error_model,
    duration_model: DurationModel = GraphOptions.duration_model,
    language_model: LanguageModel = GraphOptions.language_model,
    alphabet: Alphabet = GraphOptions.alphabet,
    model: GraphModel = None,
    phone_model: PhoneModel = None,
) -> None:
    """Build a lattice of phones, to search with vh spot or to decode.

    It takes audio, posteriograms or graphs. A graph has a node wherever a phone starts or ends,
    and scored arcs between consecutive nodes. Saved as jsonl, graphs are an archive's index. The
    format dot draws their detected arcs with Graphviz.

    With --best, each record gets phones, a list of {phone, start, end} without the silences, and
    the output formats are jsonl, table, csv, tsv, xlsx and textgrid.

    \b
    vh phonegraph archive/ -o graphs/ --skip-existing
    vh phonegraph --best in.wav -o in.TextGrid
    vh phonegraph word.wav --format dot | dot -Tsvg > word.svg
    """
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity, posteriograms
    from vhtools.cli.prompts import PHONE_STRINGS
    from vhtools.cli.runner import Job, run
    from vhtools.formats.writers import DOT, GRAPHS, RECORD_FORMATS, TEXTGRID
    from vhtools.graph.stage import best_paths, phone_graphs

    phones = ModelOptions(phone_model, compute.device, compute.threads)
    options = GraphOptions(error_model, model, duration_model, language_model, alphabet)
    stage = best_paths if best else phone_graphs
    job = Job(
        stage=lambda items: stage(posteriograms(items, phones, graphs=True), options),
        settings=lambda: (best, options, model_identity(phones)),
        files=[model] if model else [],
        formats=[*RECORD_FORMATS, TEXTGRID] if best else [GRAPHS, DOT],
        graphs=True,
        display=PHONE_STRINGS,
    )
    run(job, inputs, outputs)
