"""`vh models`"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vhtools.cli.commands import command, new_app
from vhtools.cli.display import is_terminal
from vhtools.cli.options import Compute
from vhtools.errors import UsageError
from vhtools.formats.items import Item, Record

app = new_app("List, fetch or remove the models that vh keeps on this machine.")


@command(app)
def list_() -> None:
    """List the downloaded encoders and Whispers, and their exports for the CPU.

    \b
    vh models list
    """
    from vhtools.acoustic.cache import cached_models

    _show(cached_models())


@command(app)
def fetch(
    compute: Compute,
    whispers: Annotated[
        list[str] | None,
        Argument(metavar="[WHISPER]...", help="Hub names or folders, for vh asr and vh explain."),
    ] = None,
) -> None:
    """Download and prepare the default phone model and any Whispers, to work offline later.

    \b
    vh models fetch openai/whisper-small
    """
    from vhtools.acoustic.cache import cached_models
    from vhtools.acoustic.devices import choose_device
    from vhtools.acoustic.runners import Runner
    from vhtools.acoustic.spec import find_model
    from vhtools.asr.options import AsrOptions
    from vhtools.asr.recogniser import Recogniser

    Runner(find_model(None), choose_device(compute.device), 1).close()
    for name in whispers or ():
        Recogniser(AsrOptions(name, device=compute.device, threads=compute.threads))
    _show(cached_models())


@command(app)
def remove(
    names: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="As vh models list gives them.")
    ] = None,
    exports: Annotated[bool, Option("--exports", help="Remove every export.")] = False,
) -> None:
    """Delete cached models. A download is in Hugging Face's cache, which other programs share.

    \b
    vh models remove openai/whisper-small --exports
    """
    from vhtools.acoustic import cache
    from vhtools.acoustic.exports import remove as delete

    known, wanted = list(cache.cached_models()), set(names or ())
    if unknown := wanted - {each["id"] for each in known}:
        raise UsageError(f"{min(unknown)} is not cached; vh models list shows what is")
    if not (wanted or exports):
        raise UsageError("name what to remove, or give --exports")
    chosen = [e for e in known if e["id"] in wanted or (exports and e["kind"] == "export")]
    for record in chosen:
        delete(Path(record["path"]))
    _show(chosen)


def _show(records: Iterable[Record]) -> None:
    from vhtools.cli.table import table_format
    from vhtools.formats.writers import JSONL

    chosen = table_format(["kind", "megabytes"]) if is_terminal(sys.stdout) else JSONL
    chosen.write(map(Item, records), sys.stdout.buffer)
