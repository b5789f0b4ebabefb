"""Declaring a subcommand, and turning whatever stops it into a message and an exit status."""

import dataclasses
import inspect
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from vhtools.acoustic.devices import translate_gpu_memory_error
from vhtools.cli.display import log, showing_messages
from vhtools.errors import UsageError, VhError

type Function = Callable[..., None]


class NoInputError(UsageError):
    """There is no argument, and standard input is a terminal."""


def new_app(description: str | None = None) -> typer.Typer:
    """The `app` of a subcommand's module. With a description it is a group, as in `vh train X`."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    if description is not None:
        app.callback(help=description, no_args_is_help=True)(lambda: None)
    return app


def command(app: typer.Typer) -> Callable[[Function], Function]:
    """Register a command, spreading each dataclass parameter into an option for each field."""

    def register(function: Function) -> Function:
        own = dict(inspect.signature(function).parameters)
        groups = {
            name: own.pop(name).annotation
            for name in list(own)
            if dataclasses.is_dataclass(own[name].annotation)
        }
        fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

        def call(context: typer.Context, **values: Any) -> None:
            quiet = values.get("quiet", False)
            with showing_messages(context.command_path, quiet), _exit_statuses(context):
                for name, group in groups.items():
                    values[name] = group(**{field: values.pop(field) for field in fields[name]})
                function(**values)

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in (
                inspect.signature(call).parameters["context"],
                *own.values(),
                *(parameter for group in fields.values() for parameter in group.values()),
            )
        ]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(function.__name__.strip("_").replace("_", "-"), help=inspect.getdoc(function))(
            call
        )
        return function

    return register


@contextmanager
def _exit_statuses(context: typer.Context) -> Iterator[None]:
    # As exceptions, these signals remove temporary files on their way out.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _exit_on_signal)
    try:
        with translate_gpu_memory_error():
            yield
    except typer.Exit:
        raise
    except NoInputError:
        typer.echo(context.get_help(), err=True)
        raise typer.Exit(2) from None
    except BrokenPipeError:
        raise typer.Exit(141) from None  # what a shell reports for `cat | head`
    except Exception as error:
        if os.environ.get("VH_TRACEBACK"):
            raise
        log.error("%s", _describe(error))
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def _exit_on_signal(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


def _describe(error: Exception) -> str:
    if isinstance(error, VhError):
        return str(error)
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, UnicodeEncodeError):
        return f"this locale cannot spell {error.object!r}; set PYTHONUTF8=1"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"internal error: {error!r} (VH_TRACEBACK=1 shows where)"
