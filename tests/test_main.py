import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from vhtools.cli.main import COMMANDS
from vhtools.cli.manual import manual_pages

ROOT = Path(__file__).parent.parent


def vh(*arguments, **environment):
    command = [sys.executable, "-X", "importtime", "-m", "vhtools", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | environment
    )


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_imports_no_heavy_library(command):
    result = vh(*command, "--help")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.stdout.startswith("Usage: vh")
    assert "typer" in imported
    assert not imported & {"numpy", "rich", "pydantic", "torch", "onnxruntime"}


def test_version():
    assert vh("--version").stdout == f"vh {version('vhtools')}\n"


def test_shell_completes_options_of_subcommands():
    result = vh(_VH_COMPLETE="complete_bash", COMP_WORDS="vh rate --min", COMP_CWORD="2")
    assert result.stdout.split() == ["--min-pause"]


def test_manual_pages_are_current():
    expected = manual_pages((ROOT / "docs/formats.md").read_text(encoding="utf-8"))
    found = {path.name: path.read_text(encoding="ascii") for path in (ROOT / "man").iterdir()}
    assert found == expected, "run `make man`"
