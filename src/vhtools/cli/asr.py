"""`vh asr`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from vhtools.asr.options import AsrOptions
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs

app = new_app()

WhisperModel = Annotated[
    str, Option(metavar="NAME|DIR", help="A Whisper model's name on the hub, or its folder.")
]


@command(app)
def asr(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    model: WhisperModel = AsrOptions.model,
    beam: Annotated[
        int, Option(metavar="N", help="Width of the search; 1 is greedy.")
    ] = AsrOptions.beam,
    prompt: Annotated[
        str | None,
        Option(metavar="TEXT", help="Text to take as coming before the audio: names, or a style."),
    ] = AsrOptions.prompt,
    pad: Annotated[
        float, Option(metavar="SECONDS", help="Silence to add at each end of the audio.")
    ] = AsrOptions.pad,
    words: Annotated[
        bool, Option("--words", help="List the words of each segment, with their times.")
    ] = AsrOptions.words,
    full_window: Annotated[
        bool,
        Option("--full-window", help="Compute all of the padding to 30 s. Slower on short clips."),
    ] = AsrOptions.full_window,
) -> None:
    """Transcribe speech with Whisper.

    Records get transcript, language, segments (each with text, start and end) and loops, the
    number of stretches that were decoded again because the decoder began to loop. A repetition
    that was really spoken is kept. Silence and noise give an empty transcript. A row's text is
    never shown to the model.

    The output formats are jsonl (the default on a pipe), table (the default on a terminal), csv,
    tsv, xlsx, txt, srt, vtt, and textgrid, with a tier of segments and one of words.

    \b
    vh asr interview.mp3 -o interview.srt
    vh asr clips/ --language es --prompt "Valladolid, Pisuerga" -o transcripts.xlsx
    vh asr --model tuned/ test.csv | vh score asr --by speaker
    """
    from vhtools.asr.checkpoint import Checkpoint
    from vhtools.asr.stage import transcripts
    from vhtools.cli.runner import Job, run
    from vhtools.formats.subtitles import SRT, TXT, VTT
    from vhtools.formats.writers import RECORD_FORMATS, TEXTGRID

    options = AsrOptions(
        model, beam, prompt, pad, words, full_window, compute.device, compute.threads
    )
    job = Job(
        stage=lambda items: transcripts(items, options),
        settings=lambda: (beam, prompt, pad, words, full_window, Checkpoint(model).identity),
        files=[Path(model)] if Path(model).is_dir() else [],
        formats=[*RECORD_FORMATS, TXT, SRT, VTT, TEXTGRID],
        columns=["language", "transcript"],
    )
    run(job, inputs, outputs)
