"""`vh train`"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.acoustic.options import ModelOptions
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Lexicon, PhoneModel
from vhtools.formats.items import Item
from vhtools.training.options import (
    PRETRAINED,
    Encoder,
    GopTraining,
    PhoneTraining,
    RateMethod,
    RateTraining,
)

app = new_app("Train a model on your own corpus.")

Folder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", file_okay=False, help="Where to save the model.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seed of the random choices.")]


@command(app)
def phones(
    inputs: Inputs,
    compute: Compute,
    output: Folder,
    encoder: Annotated[
        Encoder,
        Option(
            help="whisper adapts a Whisper encoder under a convolutional head; wav2vec2-conv is a "
            "linear layer on frozen convolutional features; mfcc-gmm is a Gaussian mixture on "
            "cepstra, and needs no download."
        ),
    ] = PhoneTraining.encoder,
    pretrained: Annotated[
        str | None,
        Option(
            metavar="DIR|NAME",
            help="The encoder's folder or hub name.",
            show_default=" or ".join(PRETRAINED.values()),
        ),
    ] = PhoneTraining.pretrained,
    layers: Annotated[
        int | None,
        Option(
            metavar="N", min=1, help="Use the N lowest layers of the encoder.", show_default="all"
        ),
    ] = PhoneTraining.layers,
    frozen_layers: Annotated[
        int, Option(metavar="N", min=0, help="Do not train the N lowest layers of the encoder.")
    ] = PhoneTraining.frozen_layers,
    learning_rate: Annotated[
        float, Option(metavar="RATE", min=0, help="The peak of the cosine schedule.")
    ] = PhoneTraining.learning_rate,
    init: Annotated[
        str | None,
        Option(metavar="DIR|NAME", help="Start from those weights of a phone model that fit."),
    ] = PhoneTraining.init,
    blend: Annotated[
        float, Option(metavar="SHARE", help="The share of the change from --init that is kept.")
    ] = PhoneTraining.blend,
    aligner: Annotated[
        str | None,
        Option(
            metavar="DIR|NAME",
            help="A phone model that aligns the transcripts.",
            show_default="the teacher, or else a flat start",
        ),
    ] = PhoneTraining.aligner,
    teacher: Annotated[
        str | None, Option(metavar="DIR|NAME", help="A phone model to distil into this one.")
    ] = PhoneTraining.teacher,
    hold_out: Annotated[
        bool, Option(help="Hold out about one speaker in eight for the report.")
    ] = PhoneTraining.hold_out,
    validation: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="More recordings for the report only. May be repeated."),
    ] = None,
    epochs: Annotated[
        float, Option(metavar="N", min=0.01, help="Hours of training for each hour of the corpus.")
    ] = PhoneTraining.epochs,
    seed: Seed = PhoneTraining.seed,
) -> None:
    """Train a phone model from audio and transcripts.

    Each row needs a language, and a text or pronunciation, which is aligned here. A row whose
    alignment has a tier of phones, or that has a TIMIT .phn file beside it, is used as labelled.
    About one speaker in eight is held out, and a report on them is printed for each language.
    An interrupted run goes on from its checkpoint when it is started again.

    \b
    vh train phones corpus.csv -o phones/
    vh posteriogram --model phones/ in.wav | vh rate
    """
    from vhtools.cli.runner import Job, run
    from vhtools.formats.inputs import resolve_inputs
    from vhtools.training.phones import train_phone_model

    options = PhoneTraining(
        encoder=encoder,
        pretrained=pretrained,
        epochs=epochs,
        seed=seed,
        device=compute.device,
        threads=compute.threads,
        layers=layers,
        frozen_layers=frozen_layers,
        learning_rate=learning_rate,
        init=init,
        blend=blend,
        aligner=aligner,
        teacher=teacher,
        hold_out=hold_out,
    )

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        extra = resolve_inputs(validation, inputs.options()) if validation else ()
        return train_phone_model(items, extra, output, options)

    run(Job(stage, gives="summary", columns=["language"]), inputs)


@command(app)
def rate(
    inputs: Inputs,
    compute: Compute,
    output: Folder,
    method: Annotated[
        RateMethod,
        Option(
            help="density calibrates counts that add up over time. statistics, onsets and combined "
            "are non-negative regressions on each phone's curve. The others are small networks."
        ),
    ] = RateTraining.method,
    epochs: Annotated[
        int, Option(metavar="N", min=1, help="Most epochs of a network, which also stops early.")
    ] = RateTraining.epochs,
    seed: Seed = RateTraining.seed,
    phone_model: PhoneModel = None,
) -> None:
    """Train a speech-rate model from audio or posteriograms.

    The true rates come from each row's alignment, from TIMIT's .wrd or .phn file beside its audio,
    or from its text. About one speaker in eight is held out, and their scores are printed. The
    model serves only the phone model whose posteriograms it was trained on.

    \b
    vh train rate corpus.csv -o rate/
    vh rate --model rate/ in.wav
    """
    from vhtools.acoustic.stage import posteriograms
    from vhtools.cli.runner import Job, run
    from vhtools.training.rate import train_rate_model

    model = ModelOptions(phone_model, compute.device, compute.threads)
    options = RateTraining(method, epochs, seed, compute.device, compute.threads)

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        return train_rate_model(posteriograms(items, model), output, options)

    columns = ["method", "measure", "n", "mse", "r2", "pearson", "ccc", "mean_relative_error"]
    run(Job(stage, gives="summary", columns=columns), inputs)


@command(app)
def gop(
    inputs: Inputs,
    compute: Compute,
    output: Folder,
    reference: Annotated[
        str,
        Option(
            metavar="COLUMN",
            help="The ratings: one for the row, or a list with one for each word or each phone.",
        ),
    ] = GopTraining.reference,
    overall: Annotated[
        str, Option(metavar="COLUMN", help="A rating of the whole row, if there is one as well.")
    ] = GopTraining.overall,
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="The ratings are severities.")
    ] = GopTraining.lower_is_better,
    lexicon: Lexicon = None,
    seed: Seed = GopTraining.seed,
    phone_model: PhoneModel = None,
) -> None:
    """Fit the pronunciation scorer to your own ratings.

    Ratings may be on any scale: the worst given becomes 0 and the best 1. The report is on about
    one speaker in eight, held out; the saved scorer is then fitted on all. It serves only the
    phone model whose posteriograms it was trained on.

    \b
    vh train gop rated.csv --reference intelligibility -o scorer/
    vh gop --model scorer/ child.wav --text "the cat"
    """
    from vhtools.acoustic.stage import posteriograms
    from vhtools.cli.runner import Job, run
    from vhtools.training.gop import train_scorer

    model = ModelOptions(phone_model, compute.device, compute.threads)
    options = GopTraining(reference, overall, lower_is_better, lexicon, seed)

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        return train_scorer(posteriograms(items, model), output, options)

    run(Job(stage, gives="summary", columns=["reference", "n", "pearson", "kendall"]), inputs)


@command(app)
def decision(
    inputs: Inputs, compute: Compute, output: Folder, seed: Seed = 0, phone_model: PhoneModel = None
) -> None:
    """Calibrate the status, heard phone and score of vh gop for a phone model.

    Give typical English or Spanish speech with its text, from speakers that the phone model was not
    trained on, and single words above all. Errors are planted in the prompts. Rows that have
    ratings.phones (0 to 2) and ratings.total (0 to 10) are learned from as rated. The report is on
    the calibration's own speakers.

    \b
    vh train decision words.csv --phone-model phones/ -o decision/
    vh gop --phone-model phones/ --model decision/ child.wav --text cat
    """
    from vhtools.acoustic.stage import posteriograms
    from vhtools.cli.runner import Job, run
    from vhtools.training.decision import train_decision_model

    model = ModelOptions(phone_model, compute.device, compute.threads)

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        return train_decision_model(posteriograms(items, model), output, seed)

    columns = ["language", "prompt", "n", "false_alarm_rate", "uncertain_rate", "recall"]
    run(Job(stage, gives="summary", columns=columns), inputs)


@command(app)
def graph(inputs: Inputs, compute: Compute, output: Folder, phone_model: PhoneModel = None) -> None:
    """Estimate what vh phonegraph and vh spot know, from English or Spanish transcribed speech.

    That is the phones' durations, bigrams and confusions, the competing vocabulary, and the
    calibration of scores, which serves only the phone model that it was made with. The model holds
    the pronunciations of the transcripts' words. The report is on the calibration's own speakers.

    \b
    vh train graph corpus.csv -o search/
    vh spot --model search/ -w Valladolid graphs/
    """
    from vhtools.cli.runner import Job, run
    from vhtools.training.graph import train_graph_model

    model = ModelOptions(phone_model, compute.device, compute.threads)
    job = Job(
        lambda items: train_graph_model(items, output, model),
        gives="summary",
        columns=["language", "queries", "precision", "recall", "atwv"],
    )
    run(job, inputs)
