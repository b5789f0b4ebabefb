"""Timing whole commands, ours and a peer's in turn."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import soundfile

VH = [sys.executable, "-m", "vhtools"]


def read_rows(folder: Path) -> list[dict]:
    """The rows of a corpus folder's manifest, with absolute paths."""
    rows = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    return [row | {"audio": str((folder / row["audio"]).absolute())} for row in rows]


def write_rows(rows: Iterable[dict], path: Path) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def clips(speech: Path, minutes: float, *sets: str, spread: bool = False) -> list[dict]:
    """The first rows of some sets; with `spread`, rows from all over them."""
    rows = [row for name in sets for row in read_rows(speech / name)]
    if spread:
        rows = rows[:: max(int(sum(row["duration"] for row in rows) / 60 / minutes), 1)]
    totals = accumulate(row["duration"] for row in rows)
    return [row for row, total in zip(rows, totals, strict=True) if total <= 60 * minutes]


def joined(rows: Sequence[dict], path: Path) -> dict:
    """The row of one recording, which is made of all those."""
    pieces = [soundfile.read(row["audio"], dtype="int16")[0] for row in rows]
    soundfile.write(path, np.concatenate(pieces), 16000)
    text = " ".join(row["text"] for row in rows)
    return {"id": path.stem, "audio": str(path), "text": text, "language": rows[0]["language"]}


def peer(name: str, *arguments: object) -> list[object]:
    return [sys.executable, Path(__file__).with_name(f"{name}_peer.py"), *arguments]


def race(commands: Mapping[str, Sequence[object]], rounds: int) -> dict[str, dict]:
    """For each command, the wall and CPU seconds of its fastest round, and what it printed."""
    best: dict[str, dict] = {}
    for _ in range(rounds):
        for name, command in commands.items():
            before, started = _cpu_seconds(), time.perf_counter()
            output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
            wall, cpu = time.perf_counter() - started, _cpu_seconds() - before
            if name not in best or wall < best[name]["wall"]:
                best[name] = {"wall": wall, "cpu": cpu, "output": output.stdout}
                best[name]["load"] = os.getloadavg()[0]
    return best


def describe(result: dict) -> str:
    return f"{result['wall']:7.2f} s wall {result['cpu']:7.2f} s CPU  load {result['load']:.1f}"


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
