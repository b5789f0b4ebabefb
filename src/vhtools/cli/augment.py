"""`vh augment`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from vhtools.augment.options import AugmentOptions
from vhtools.cli.commands import command, new_app
from vhtools.cli.options import Compute, Inputs, Outputs, comma_list
from vhtools.errors import UsageError

app = new_app()

_USUAL_RATIO = "15"


def _amounts(metavar: str, description: str, **more: Any) -> Any:
    return Option(metavar=f"{metavar},...", help=description, **more)


@command(app)
def augment(
    inputs: Inputs,
    outputs: Outputs,
    compute: Compute,
    white: Annotated[
        str | None, _amounts("DB", "White noise, at this signal-to-noise ratio.")
    ] = None,
    pink: Annotated[
        str | None, _amounts("DB", "Pink noise, at this signal-to-noise ratio.")
    ] = None,
    speed: Annotated[
        str | None, _amounts("X", "Play X times as fast; the pitch moves too.")
    ] = None,
    tempo: Annotated[str | None, _amounts("X", "Play X times as fast at the same pitch.")] = None,
    pitch: Annotated[
        str | None, _amounts("SEMITONES", "Move the pitch; keep the duration.")
    ] = None,
    pad: Annotated[str | None, _amounts("SECONDS", "Add silence at each end.")] = None,
    noise: Annotated[
        list[str] | None,
        Option(
            metavar="FILE|DIR", help="Mix in a random stretch of these sounds. May be repeated."
        ),
    ] = None,
    snr: Annotated[
        str | None, _amounts("DB", "Signal-to-noise ratio for --noise.", show_default=_USUAL_RATIO)
    ] = None,
    chain: Annotated[
        bool, Option("--chain", help="Apply all effects to one copy, in every mix of their values.")
    ] = AugmentOptions.chain,
    seed: Annotated[int, Option(metavar="N", help="Seed of the noise.")] = AugmentOptions.seed,
) -> None:
    """Make altered copies of recordings, for training.

    Each value of each effect makes its own copy. With -o DIR/, the copies are saved there as mono
    wav files at their own sample rate, with their alignments retimed, and a record is printed for
    each original and each copy, with source_id and augmentation. DIR/manifest.jsonl gets the same
    records. One input and one effect may instead go to standard output, or to -o FILE.wav.

    A copy depends only on its audio, its id, the effect and the seed. One that would clip is scaled
    down, and its record gets the factor as gain.

    The output formats of the records are jsonl, table, csv, tsv and xlsx.

    \b
    vh augment train.csv --pink 15 --speed 0.9,1.1 -o aug/ | vh finetune -o tuned/
    vh augment clip.wav --tempo 0.7 | vh rate
    vh augment clips/ --noise canteen.wav --snr 5,15 --pitch 2 --chain -o aug/
    """
    from vhtools.augment.stage import MANIFEST, WAV, Destination, augmented, single_copy
    from vhtools.cli.runner import Job, run
    from vhtools.formats.inputs import list_input_files

    lists = {
        "white": white,
        "pink": pink,
        "speed": speed,
        "tempo": tempo,
        "pitch": pitch,
        "pad": pad,
    }
    amounts: dict[str, Any] = {name: _numbers(name, text) for name, text in lists.items()}
    options = AugmentOptions(
        **amounts,
        noise=_numbers("snr", snr or (_USUAL_RATIO if noise else None)),
        noise_files=_sounds(noise) if noise else (),
        chain=chain,
        seed=seed,
        threads=compute.threads,
    )
    name = outputs.output or "-"
    is_file = name in ("-", "/dev/stdout") or Path(name).suffix
    if is_file and not outputs.is_folder:
        job = Job(
            lambda items: single_copy(items, options), lambda: options, options.noise_files, [WAV]
        )
        run(job, inputs, outputs)
        return
    reading = replace(inputs.options(), skip_folder=Path(name))
    manifest = (
        MANIFEST.replace(".", "-{}-of-{}.".format(*reading.shard)) if reading.shard else MANIFEST
    )
    to = Destination(
        Path(name),
        manifest,
        outputs.skip_existing,
        lambda: list_input_files(inputs.paths or [], reading),
    )
    columns = ["source_id", "augmentation", "audio"]
    job = Job(lambda items: augmented(items, options, to), columns=columns, own_folder=to.folder)
    run(job, inputs, Outputs(format=outputs.format))


def _numbers(option: str, text: str | None) -> tuple[float, ...]:
    try:
        return tuple(map(float, comma_list(text)))
    except ValueError:
        raise UsageError(f"--{option} takes numbers separated by commas, not {text!r}") from None


def _sounds(paths: list[str]) -> tuple[Path, ...]:
    from vhtools.formats.inputs import resolve_inputs

    files = set()
    for item in (item for path in paths for item in resolve_inputs([path])):
        if item.audio is None or item.audio.spool or not item.audio.path.is_file():
            raise UsageError(
                f"--noise {item.id}: {item.record.get('error') or 'not an audio file'}"
            )
        files.add(item.audio.path)
    return tuple(sorted(files))
