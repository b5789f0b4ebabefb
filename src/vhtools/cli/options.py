"""The options that commands share, each declared once.

A command takes a whole group by having a parameter of the group's type.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from vhtools.errors import UsageError
from vhtools.formats.options import InputOptions
from vhtools.phonetics import inventory


@dataclass(frozen=True)
class Inputs:
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT]...",
            help="Files, folders or manifests. With - or none, standard input.",
        ),
    ] = None
    text: Annotated[
        str | None, Option("--text", metavar="TEXT", help="What is said, for inputs with no text.")
    ] = None
    language: Annotated[
        str | None,
        Option(
            metavar="CODE",
            help="Language of the rows that have none, such as en, es or es-ES.",
            show_default="detected",
        ),
    ] = None
    channel: Annotated[
        int | None,
        Option(metavar="N", help="Channel to use, from 1.", show_default="all, mixed"),
    ] = None
    alignment: Annotated[
        Path | None, Option(metavar="FILE", help="TextGrid for the rows that have none.")
    ] = None
    tier: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Make a row of each labelled interval of this tier, from the alignment or the "
            "TextGrid beside the audio.",
        ),
    ] = None
    labels: Annotated[
        str | None,
        Option(metavar="FILE|LIST", help="The phones of a bare npy array's columns, in order."),
    ] = None
    frame_step: Annotated[
        float, Option(metavar="SECONDS", help="Time between the rows of a bare npy array.")
    ] = InputOptions.frame_step
    keep: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="Of your own columns, keep only these (a comma list).",
            show_default="all",
        ),
    ] = None
    shard: Annotated[
        str | None,
        Option(metavar="K/N", help="Take every Nth input, starting with the Kth (from 1)."),
    ] = None
    quiet: Annotated[
        bool, Option("--quiet", "-q", help="Show no progress and no notices, only failures.")
    ] = False

    def options(self) -> InputOptions:
        from vhtools.formats.labels import read_labels

        shard = keep = None
        if self.shard is not None:
            if not (match := re.fullmatch(r"(\d+)/(\d+)", self.shard)):
                raise UsageError(f"--shard takes K/N, such as 1/4, not {self.shard!r}")
            shard = (int(match[1]), int(match[2]))
        if self.keep is not None:
            keep = comma_list(self.keep)
        return InputOptions(
            text=self.text,
            channel=self.channel,
            language=self.language,
            alignment=self.alignment,
            tier=self.tier,
            shard=shard,
            keep=keep,
            labels=None if self.labels is None else read_labels(self.labels),
            frame_step=self.frame_step,
        )


@dataclass(frozen=True)
class Outputs:
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE|DIR/",
            help="Write to this file, or to a file per input in this folder.",
            show_default="standard output",
        ),
    ] = None
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="One of the output formats named above.",
            show_default="from the extension of -o",
        ),
    ] = None
    skip_existing: Annotated[
        bool,
        Option(
            "--skip-existing",
            help="Keep the outputs whose input, options and model have not changed.",
        ),
    ] = False

    @property
    def is_folder(self) -> bool:
        name = self.output or "-"
        return name != "-" and (name.endswith(("/", os.sep)) or Path(name).is_dir())


@dataclass(frozen=True)
class Compute:
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"],
        Option(help="Where models run; auto uses a GPU when there is one."),
    ] = "auto"
    threads: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Most CPU threads to use.", show_default="automatic"),
    ] = None

    def __post_init__(self) -> None:
        if self.threads:  # Libraries read these when they are imported, which is later.
            for library in ("OMP", "MKL", "NUMBA"):
                os.environ[f"{library}_NUM_THREADS"] = str(self.threads)


By = Annotated[
    str | None,
    Option(metavar="COLUMNS", help="Score each group of rows apart (a comma list of columns)."),
]
PhoneModel = Annotated[
    str | None,
    Option(
        metavar="DIR|NAME",
        help="The phone model for inputs that are audio, as for vh posteriogram --model.",
        show_default="fast",
    ),
]

Lexicon = Annotated[
    Path | None,
    Option(metavar="FILE", help="Your own pronunciations: a word and its phones on each line."),
]
Reading = Annotated[
    int,
    Option(
        metavar="N",
        help="Which reading counts, if the text is read more than once: from 1, or back from -1.",
    ),
]
Alphabet = Annotated[inventory.Alphabet, Option(help="How English phones are written.")]
GraphModel = Annotated[
    Path | None,
    Option(metavar="DIR", help="A model from vh train graph.", show_default="the bundled model"),
]
DurationModel = Annotated[bool, Option(help="When decoding, penalise phones that are too short.")]
LanguageModel = Annotated[bool, Option(help="When decoding, favour common pairs of phones.")]


def comma_list(value: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, (value or "").split(","))))
