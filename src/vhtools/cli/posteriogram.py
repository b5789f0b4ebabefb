"""`vh posteriogram`"""

from functools import partial
from typing import Annotated

from typer import Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs

app = new_app()


@command(app)
def posteriogram(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    model: Annotated[
        str | None,
        Option(
            metavar="DIR|NAME",
            help="A phone model: the bundled fast or v1, a directory from vh train phones, or the "
            "directory or hub name of a wav2vec2 frame classifier such as "
            "charsiu/en_w2v2_fc_10ms.",
            show_default="fast",
        ),
    ] = None,
) -> None:
    """Turn audio into phone probabilities, every 10 ms.

    For each input it writes a standard npy array of shape (frames, phones), followed by a second
    array that holds the IPA labels and the input's record. Pipe them to another command, or save
    them with -o to analyse them many times. The output format is npy.

    \b
    vh posteriogram in.wav | vh rate
    vh posteriogram talks/ -o post/ --skip-existing
    """
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity, posteriograms
    from vhtools.cli.runner import Job, run
    from vhtools.formats.writers import NPY

    options = ModelOptions(model, compute.device, compute.threads)
    job = Job(
        stage=partial(posteriograms, options=options),
        settings=partial(model_identity, options),
        formats=[NPY],
    )
    run(job, inputs, outputs)
