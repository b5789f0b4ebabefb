"""`vh gop`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Alphabet, Compute, Inputs, Lexicon, Outputs, PhoneModel, Reading
from vhtools.gop.options import GopOptions, Level

app = new_app()

_COLUMNS = {
    "utterance": ["score", "gop_mean", "match", "readings", "warning"],
    "word": ["word", "start", "end", "score", "phones", "heard", "inserted"],
    "phone": ["word", "phone", "status", "heard", "start", "end", "score", "gop"],
}


@command(app)
def gop(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The raw value in gop: gmm, nn, dnn, entropy, margin, max-logit or logit-margin; "
            "the last four also with prior- or scaled- before them. all gives each a column.",
        ),
    ] = GopOptions.method,
    level: Annotated[Level, Option(help="What each row is about.")] = GopOptions.level,
    lexicon: Lexicon = None,
    reading: Reading = GopOptions.reading,
    alphabet: Alphabet = GopOptions.alphabet,
    model: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="A model from vh train gop or vh train decision.",
            show_default="the bundled one",
        ),
    ] = GopOptions.model,
    phone_model: PhoneModel = None,
) -> None:
    """Score how a prompt was pronounced, from audio or posteriograms.

    The prompt is aligned as by vh align, unless the row's alignment has a tier of phones. The
    record, each word and each phone get a score from 0 to 1. One decision gives a phone's score,
    its status (correct, substituted, deleted or uncertain) and heard: the phone itself, the one
    said instead, or null if it was deleted. Each word lists its inserted phones. A phone also has
    gop, the method's raw value, and the record has gop_mean and gop_sum.

    A terminal shows the phones coloured by status. The output formats are jsonl, table, csv, tsv,
    xlsx and textgrid.

    \b
    vh gop child.wav --text "el gato está debajo de la mesa"
    vh gop corpus.csv --level phone --method all -o phones.xlsx
    vh gop child.wav --alignment child.TextGrid
    """
    from vhtools.acoustic.calibration import choose_phone_model
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity, posteriograms
    from vhtools.cli.prompts import COLOURED_PHONES
    from vhtools.cli.runner import Job, run
    from vhtools.formats.writers import RECORD_FORMATS, TEXTGRID
    from vhtools.gop.stage import pronunciation_scores

    phones = ModelOptions(phone_model, compute.device, compute.threads)
    options = GopOptions(lexicon, reading, alphabet, method, level, model)
    phones = choose_phone_model(phones, options.model, "gop", "decision")
    job = Job(
        stage=lambda items: pronunciation_scores(posteriograms(items, phones), options),
        settings=lambda: (options, model_identity(phones)),
        files=[path for path in (lexicon, model) if path],
        formats=[*RECORD_FORMATS, TEXTGRID],
        gives="one" if level == "utterance" else "several",
        display=COLOURED_PHONES if level == "utterance" else None,
        columns=_COLUMNS[level],
    )
    run(job, inputs, outputs)
