"""Whole processes beside their peers, on the CPU: `speed.py CORPUS [rate|gop|spot|long]...`."""

import shlex
import sys
import tempfile
from pathlib import Path

from timing import VH, clips, describe, joined, peer, race, write_rows

CORPUS, HERE = Path(sys.argv[1]), Path(__file__).parent
SHELL_VH = shlex.join(VH)


def vh(line):
    """A pipeline in which every `vh` runs on the CPU."""
    stages = (f"{SHELL_VH} {stage} --device cpu" for stage in line.split(" | "))
    return ["sh", "-c", " | ".join(stages)]


def python(call):
    setup = "from vhtools import api; cpu = api.ModelOptions(device='cpu')"
    return [sys.executable, "-c", f"{setup}; [item.record for item in api.{call}]"]


def compare(title, commands, rounds=1):
    """The first command is the peer."""
    results = race(commands, rounds)
    first = next(iter(results.values()))
    print(title)
    for name, result in results.items():
        print(f"  {name:42}{describe(result)} {first['wall'] / result['wall']:6.1f} x", flush=True)
    return results


def rate(folder):
    rows = clips(CORPUS, 30, "test/librispeech-clean")
    short = min(rows, key=lambda row: abs(row["duration"] - 5))
    for title, some, rounds in (("One 5 s clip", [short], 3), ("30 min of clips", rows, 1)):
        path = write_rows(some, folder / "rows.jsonl")
        commands = {
            "Charsiu's architecture": peer("charsiu", path),
            "vh posteriogram | vh rate": vh(f"posteriogram {path} | rate"),
            "vh rate": vh(f"rate {path}"),
            "api.rate": python(f"rate('{path}', model=cpu)"),
        }
        compare(title, commands, rounds)


def gop(folder):
    path = write_rows(clips(CORPUS, 80, "test/speechocean762"), folder / "rows.jsonl")
    race({"save": vh(f"posteriogram {path} -o {folder}/saved.npy")}, 1)
    commands = {
        "PocketSphinx alignment": peer("pocketsphinx", "align", path),
        "vh gop, audio": vh(f"gop {path}"),
        "vh gop, posteriograms": vh(f"gop {folder}/saved.npy"),
        "vh align, posteriograms": vh(f"align {folder}/saved.npy"),
        "api.gop, posteriograms": python(f"gop('{folder}/saved.npy')"),
    }
    for name, result in compare("80 min of prompts", commands).items():
        print(f"  {name}:", result["output"].count(b'"error":'), "failed")


def spot(folder):
    rows = clips(CORPUS, 60, "test/librispeech-clean", "train/librispeech")
    path = write_rows(rows, folder / "rows.jsonl")
    words = sorted({word.lower() for row in rows for word in row["text"].split() if len(word) > 4})
    (folder / "words.txt").write_text("\n".join(words[:: len(words) // 1000][:1000]))
    (folder / "kws.txt").write_text("remember /1e-20/\n")
    commands = {
        "PocketSphinx, one query": peer("pocketsphinx", "spot", path, folder / "kws.txt"),
        "vh posteriogram": vh(f"posteriogram {path} -o {folder}/saved.npy"),
        "vh phonegraph, posteriograms": vh(f"phonegraph {folder}/saved.npy -o {folder}/graphs/"),
        "vh spot, one query": vh(f"spot -w remember {folder}/graphs"),
        "vh spot, 1000 queries": vh(f"spot --words {folder}/words.txt {folder}/graphs"),
        "api.spot, one query": python(f"spot('{folder}/graphs', api.SpotOptions(['remember']))"),
    }
    compare("An hour of clips", commands)
    print(f"  graphs: {sum(p.stat().st_size for p in folder.glob('graphs/*.jsonl')) / 1e6:.1f} MB")


def long(folder):
    """Time and peak memory on single long recordings. It needs GNU time."""
    rows = clips(CORPUS, 60, "test/librispeech-clean", "train/librispeech")
    (folder / "1.txt").write_text(joined(rows, folder / "1.wav")["text"])
    joined(rows * 3, folder / "3.wav")
    timed = f"cd {folder}; env time -f '%M kB  %e s  %C' {SHELL_VH}"
    for line in (
        "posteriogram 3.wav -o 3.npy", "rate 3.npy", "phonegraph 3.npy -o 3.jsonl",
        "spot -w remember 3.jsonl", "align 1.wav",
    ):  # fmt: skip
        race({line: ["sh", "-c", f"{timed} {line} --device cpu"]}, 1)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (rate, gop, spot, long)}
    race({"warm": vh(f"gop {HERE.parent}/examples/audio/english.wav | spot -w morning")}, 1)
    for section in sys.argv[2:] or sections:
        with tempfile.TemporaryDirectory() as scratch:
            sections[section](Path(scratch))
