"""Manual pages, made from the commands' own help and from docs/formats.md.

`python -m vhtools.cli.manual docs/formats.md man/` writes them.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from vhtools.cli.main import app

_EXIT_STATUS = (
    "0 if every input was done; 1 if at least one failed, in which case each is named on standard "
    "error and the others are finished; 2 for wrong usage."
)


def manual_pages(formats_markdown: str) -> dict[str, str]:
    """The roff source of each page, by file name."""
    root = typer.main.get_command(app)
    pages = dict(_command_pages(typer.Context(root, info_name="vh", **root.context_settings)))
    return pages | {"vh-formats.5": _formats_page(formats_markdown)}


def _command_pages(context: Any) -> Iterator[tuple[str, str]]:
    command, name = context.command, context.command_path.replace(" ", "-")
    names = command.list_commands(context) if hasattr(command, "list_commands") else []
    children = [
        typer.Context(command.get_command(context, child), parent=context, info_name=child)
        for child in names
    ]
    summary, *paragraphs = inspect.cleandoc(command.help).split("\n\n")
    usage = " ".join(command.collect_usage_pieces(context))
    lines = [*_heading(name, 1, summary), ".SH SYNOPSIS", f".B {context.command_path}"]
    lines += [_escape(usage), ".SH DESCRIPTION", _escape(summary)]
    for paragraph in paragraphs:
        is_example = paragraph.startswith("\b")
        lines += _example(paragraph[2:]) if is_example else [".PP", _escape(paragraph)]
    if children:
        lines.append(".SH COMMANDS")
        for child in children:
            lines += _entry(child.info_name or "", (child.command.help or "").split("\n\n")[0])
    lines.append(".SH OPTIONS")
    for parameter in command.get_params(context):
        lines += _entry(*parameter.get_help_record(context))
    related = [
        other.command_path.replace(" ", "-") for other in (context.parent, *children) if other
    ]
    see_also = ", ".join([*(f"{page}(1)" for page in related), "vh-formats(5)"])
    lines += [".SH EXIT STATUS", _EXIT_STATUS, ".SH SEE ALSO", _escape(see_also)]
    yield f"{name}.1", "\n".join(lines) + "\n"
    for child in children:
        yield from _command_pages(child)


def _formats_page(markdown: str) -> str:
    title, *blocks = SyntaxTreeNode(MarkdownIt().enable("table").parse(markdown)).children
    lines = [*_heading("vh-formats", 5, title.children[0].content), ".SH DESCRIPTION"]
    for block in blocks:
        if block.type == "heading":
            text = _inline(block)
            lines.append(f".SH {text.upper()}" if block.tag == "h2" else f".SS {text}")
        elif block.type == "fence":
            lines += _example(block.content.rstrip())
        elif block.type == "bullet_list":
            lines += [line for entry in block.children for line in (r".IP \(bu 2", _inline(entry))]
        elif block.type == "table":
            for row in block.children[1].children:
                term, *cells = map(_inline, row.children)
                lines += [".TP", term, "; ".join(cells)]
        else:
            lines += [".PP", _inline(block)]
    return "\n".join([*lines, ".SH SEE ALSO", "vh(1)"]) + "\n"


def _inline(node: SyntaxTreeNode) -> str:
    if node.type == "softbreak":
        return " "
    text = "".join(map(_inline, node.children)) if node.children else _escape(node.content)
    return rf"\fB{text}\fR" if node.type in ("code_inline", "strong") else text


def _heading(name: str, section: int, summary: str) -> list[str]:
    summary = summary[0].lower() + summary[1:].rstrip(".")
    title = f'.TH {name.upper()} {section} "" vhtools "vh manual"'
    return [title, ".nh", ".ad l", ".SH NAME", rf"{_escape(name)} \- {_escape(summary)}"]


def _entry(term: str, description: str) -> list[str]:
    return [".TP", rf"\fB{_escape(term)}\fR", _escape(description)]


def _example(text: str) -> list[str]:
    return [".PP", ".RS 4", ".nf", _escape(text), ".fi", ".RE"]


def _escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    text = re.sub(r"[^\0-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)
    return re.sub(r"(?m)^\.", r"\&.", text)


if __name__ == "__main__":
    source, folder = map(Path, sys.argv[1:])
    folder.mkdir(exist_ok=True)
    for file_name, page in manual_pages(source.read_text(encoding="utf-8")).items():
        (folder / file_name).write_text(page, encoding="ascii")
