"""`vh rate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs, PhoneModel
from vhtools.rate.options import RateOptions

app = new_app()


@command(app)
def rate(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Give a contour: a record for each window of this length."),
    ] = RateOptions.window,
    hop: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Time from one window's start to the next.",
            show_default="the window's length",
        ),
    ] = RateOptions.hop,
    min_pause: Annotated[
        float, Option(metavar="SECONDS", help="The shortest silence that counts as a pause.")
    ] = RateOptions.min_pause,
    model: Annotated[
        Path | None,
        Option(metavar="DIR", help="A model from vh train rate.", show_default="the bundled model"),
    ] = RateOptions.model,
    phone_model: PhoneModel = None,
) -> None:
    """Measure speech rate, from audio or posteriograms.

    fps and sps are the phones and the syllables per second, from the first phone's start
    (speech_start) to the last one's end (speech_end), pauses included. articulation_fps and
    articulation_sps leave the pauses out. Records also get duration, phone_count, syllable_count,
    pause_count and pause_duration. With no speech, counts are 0 and rates are null.

    Counts are those of a pronouncing dictionary. They are estimates, and need not be whole
    numbers. rate_method names the estimator: it is "decoded", a plain count of the phones heard,
    for posteriograms of a phone model that is not bundled.

    The output formats are jsonl (the default on a pipe), table (the default on a terminal), csv,
    tsv, xlsx, and textgrid, with a tier of speech and one of pauses.

    \b
    vh posteriogram in.wav | vh rate
    vh rate corpus.csv -o rates.xlsx
    vh rate interview.wav --tier child
    vh rate talk.wav --window 10 --hop 2 -o contour.csv
    """
    from vhtools.acoustic.calibration import choose_phone_model
    from vhtools.acoustic.options import ModelOptions
    from vhtools.acoustic.stage import model_identity, posteriograms
    from vhtools.cli.runner import Job, run
    from vhtools.formats.writers import RECORD_FORMATS, TEXTGRID
    from vhtools.rate.stage import rates

    phones = ModelOptions(phone_model, compute.device, compute.threads)
    options = RateOptions(window=window, hop=hop, min_pause=min_pause, model=model)
    phones = choose_phone_model(phones, options.model, "rate")
    job = Job(
        stage=lambda items: rates(posteriograms(items, phones), options),
        settings=lambda: (options, model_identity(phones)),
        files=[model] if model else [],
        formats=[*RECORD_FORMATS, TEXTGRID],
        gives="one" if window is None else "several",
        columns=["start", "end", "duration", "fps", "sps", "articulation_sps", "pause_count"],
    )
    run(job, inputs, outputs)
