"""The public interface as a flat mapping, so that compatibility is a subset test."""

import dataclasses
import inspect
import json

import typer

from vhtools import api
from vhtools.cli.main import app


def describe_interface():
    """One entry for each name, parameter, default and choice of `vhtools.api` and of `vh`."""
    entries = [*describe_api(), *describe_command(typer.main.get_command(app), "vh")]
    return json.loads(json.dumps(dict(entries), default=str))


def describe_api():
    for name in api.__all__:
        member, prefix = getattr(api, name), f"api.{name}"
        yield prefix, "class" if inspect.isclass(member) else "function"
        if inspect.isclass(member) and issubclass(member, Exception):
            for base in member.__mro__[1:]:
                yield f"{prefix} base {base.__name__}", True
            continue
        for attribute in vars(member):
            if not attribute.startswith("_"):
                yield f"{prefix}.{attribute}", "attribute"
        for index, parameter in enumerate(inspect.signature(member).parameters.values()):
            key = f"{prefix}({parameter.name})"
            yield key, "parameter"
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{key} index", index
            if parameter.default is not parameter.empty:
                yield from describe_default(f"{key} default", parameter.default)


def describe_default(key, value):
    """A dataclass is described by its type and its overrides, so that it can gain fields."""
    if not dataclasses.is_dataclass(value):
        yield key, value
        return
    overrides = {
        field.name: getattr(value, field.name)
        for field in dataclasses.fields(value)
        if getattr(value, field.name) != field.default
    }
    yield key, [type(value).__name__, overrides]


def describe_command(command, prefix):
    yield prefix, "command"
    for parameter in command.params:
        for name in [*parameter.opts, *parameter.secondary_opts]:
            yield f"{prefix} {name} default", parameter.default
            for choice in getattr(parameter.type, "choices", ()):
                yield f"{prefix} {name} choice {choice}", True
    if isinstance(command, typer.core.TyperGroup):
        for name in command.list_commands(None):
            yield from describe_command(command.get_command(None, name), f"{prefix} {name}")
