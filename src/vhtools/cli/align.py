"""`vh align`"""

from vhtools.align.options import AlignOptions
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Alphabet, Compute, Inputs, Lexicon, Outputs, PhoneModel, Reading

app = new_app()


@command(app)
def align(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    lexicon: Lexicon = None,
    reading: Reading = AlignOptions.reading,
    alphabet: Alphabet = AlignOptions.alphabet,
    phone_model: PhoneModel = None,
) -> None:
    """Find the times of a text's words and phones, in audio or posteriograms.

    Each record gets words, a list of {word, start, end, spoken, phones}. Pauses, fillers, false
    starts and speech that the text does not cover stay unlabelled (unlabelled_speech has their
    seconds). A word that was not said keeps its place, with null times. readings counts how often
    the text was read. match, from 0 to 1, is how well the audio fits it, and warning says when
    words are missing or the text is wrong.

    The output formats are jsonl, table, csv, tsv, xlsx and textgrid.

    \b
    vh align child.wav --text "el gato está debajo de la mesa" -o child.TextGrid
    vh align corpus.csv -o grids/ --format textgrid
    """
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity, posteriograms
    from vhtools.align.stage import alignments
    from vhtools.cli.prompts import WORD_TIMES
    from vhtools.cli.runner import Job, run
    from vhtools.formats.writers import RECORD_FORMATS, TEXTGRID

    phones = ModelOptions(phone_model, compute.device, compute.threads)
    options = AlignOptions(lexicon, reading, alphabet)
    job = Job(
        stage=lambda items: alignments(posteriograms(items, phones), options),
        settings=lambda: (options, model_identity(phones)),
        files=[lexicon] if lexicon else [],
        formats=[*RECORD_FORMATS, TEXTGRID],
        display=WORD_TIMES,
        columns=["match", "readings", "unspoken_words", "unlabelled_speech", "warning"],
    )
    run(job, inputs, outputs)
