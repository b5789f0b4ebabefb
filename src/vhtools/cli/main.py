"""The `vh` command. It imports only the subcommand that is asked for."""

import atexit
import gc
import os
import sys
import threading
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

COMMANDS = {
    "posteriogram": "Turn audio into phone probabilities",
    "rate": "Measure speech rate",
    "align": "Find the times of a text's words and phones",
    "gop": "Score how a prompt was pronounced",
    "phonegraph": "Build a lattice of phones, to search or decode",
    "spot": "Find words, phrases or phones in speech",
    "asr": "Transcribe speech with Whisper",
    "augment": "Make altered copies of recordings",
    "finetune": "Adapt Whisper to your speakers",
    "explain": "Show what a transcript depends on",
    "score": "Compare results with references",
    "train": "Train a model on your own corpus",
    "plot": "Draw the output of any other command",
    "models": "List, fetch or remove cached models",
}
"""Each is a module of this package with a typer `app` of one command, or of a group of them."""


class _Subcommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        command = typer.main.get_command(import_module(f"vhtools.cli.{cmd_name}").app)
        command.name = cmd_name
        return command


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"vh {version('vhtools')}")
        raise typer.Exit


app = typer.Typer(
    name="vh",
    cls=_Subcommands,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def vh(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Speech analysis commands that work in pipes.

    Every command takes files, folders or manifests, or reads standard input. It accepts its own
    kind of input or anything upstream of it.

    \b
    vh posteriogram in.wav | vh rate
    vh rate corpus.csv -o rates.xlsx
    """


def _skip_final_collection() -> None:
    # Triton, which torch's optimisers import, prints leak warnings unless it is collected.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # numpy's BLAS would start a thread per core on import, for work that is too small to share.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them for it, on the way and again at exit,
    # would take a fifth of a short run. After start-up, garbage is collected as usual.
    usual = threading.Timer(1.5, gc.set_threshold, gc.get_threshold())
    usual.daemon = True
    usual.start()
    gc.set_threshold(100_000)
    atexit.register(_skip_final_collection)
    app(prog_name="vh")
