"""Times every subcommand on the CPU, through the shell and the Python API, beside its peer.

Each runs as a whole process on one clip, on many clips and on one long recording. Whisper is
whisper-tiny. A dash means that the job does not take that input, or has no peer.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from timing import VH, clips, joined, peer, race, write_rows

TINY = "openai/whisper-tiny"
SIZES = ("one", "many", "long")


class Job(NamedTuple):
    """In its fields, IN is the manifest and OUT a new path."""

    command: str
    call: str
    peer: str = ""
    sizes: tuple[str, ...] = SIZES
    after: str = ""
    """The command whose output is this one's input."""
    corpus: str = "test/librispeech-clean"


_EFFECTS = "white=(15,), pink=(15,), tempo=(0.9,), pitch=(2,)"
_CHILDREN = "test/speechocean762"
JOBS = {
    "posteriogram": Job("posteriogram IN", "posteriogram(IN, cpu)", "charsiu IN"),
    "rate": Job("rate IN", "rate(IN, model=cpu)", "praat IN"),
    "align": Job("align IN", "align(IN, model=cpu)", "pocketsphinx align IN"),
    "gop": Job("gop IN", "gop(IN, model=cpu)", "pocketsphinx align IN"),
    "phonegraph": Job("phonegraph IN", "phonegraph(IN, model=cpu)", "pocketsphinx phones IN"),
    "spot": Job(
        "spot -w remember IN", "spot(IN, api.SpotOptions(['remember']), cpu)",
        "pocketsphinx spot IN WORDS",
    ),
    "asr": Job(f"asr --model {TINY} IN", "asr(IN, whisper)", f"faster_whisper WAY {TINY} 1 IN"),
    "augment": Job(
        "augment --white 15 --pink 15 --tempo 0.9 --pitch 2 IN -o OUT/",
        f"augment(IN, OUT, api.AugmentOptions({_EFFECTS}))", "audiomentations IN OUT",
    ),
    "finetune": Job(
        f"finetune --model {TINY} --epochs 1 --holdout 0 IN -o OUT",
        f"finetune(IN, OUT, api.FinetuneOptions('{TINY}', epochs=1, holdout=0, device='cpu'))",
        f"trainer {TINY} IN", ("many",), corpus=_CHILDREN,
    ),
    "explain": Job(
        f"explain --model {TINY} --masks 40 IN",
        "explain(IN, api.ExplainOptions(masks=40), whisper)", f"generate {TINY} 40 IN", ("one",),
    ),
    "plot": Job("plot IN -o OUT.png", "plot(IN, OUT + '.png')", "", ("one", "long"), "gop"),
    "score asr": Job("score asr IN", "score_asr(IN)", "jiwer IN", after=f"asr --model {TINY}"),
    "score rate": Job("score rate IN", "score_rate(IN)", after="rate"),
    "score phones": Job("score phones IN", "score_phones(IN)", after="phonegraph"),
    "score align": Job(
        "score align IN", "score_align(IN)", "", SIZES[:2], "align", "test/timit-sample"
    ),
    "score gop": Job("score gop IN", "score_gop(IN)", "", SIZES[:2], "gop", _CHILDREN),
    "score spot": Job("score spot IN", "score_spot(IN, model=cpu)"),
    "train phones": Job(
        "train phones --epochs 0.5 IN -o OUT",
        "train_phones(IN, OUT, api.PhoneTraining(epochs=0.5, device='cpu'))", "", ("many",),
    ),
    "train rate": Job("train rate IN -o OUT", "train_rate(IN, OUT, model=cpu)", "", ("many",)),
    "train gop": Job(
        "train gop IN -o OUT", "train_gop(IN, OUT, model=cpu)", "", ("many",), corpus=_CHILDREN
    ),
    "train graph": Job("train graph IN -o OUT", "train_graph(IN, OUT, cpu)", "", ("many",)),
}  # fmt: skip
_SETUP = (
    "from vhtools import api; cpu = api.ModelOptions(device='cpu'); "
    f"whisper = api.AsrOptions('{TINY}', device='cpu')"
)


def manifest(job, size, folder):
    rows = clips(arguments.speech, arguments.minutes, job.corpus, spread=True)
    if size == "one":
        rows = [min(rows, key=lambda row: abs(row["duration"] - 5))]
    elif size == "long":
        rows = [joined(rows, folder / "long.wav")]
    path = write_rows(rows, folder / "rows.jsonl")
    if job.after:
        race({"before": [*VH, *job.after.split(), path, "-o", path := folder / "results.jsonl"]}, 1)
    return path


def commands(job, size, folder):
    (folder / "kws.txt").write_text("remember /1e-20/\n")
    names = {"IN": manifest(job, size, folder), "WORDS": folder / "kws.txt"}
    names["WAY"] = "long" if size == "long" else "workers"

    def words(line, out):
        return [
            str(names.get(word, word.replace("OUT", str(folder / out)))) for word in line.split()
        ]

    given = f"IN, OUT = {str(names['IN'])!r}, {str(folder / 'api')!r}"
    found = {
        "shell": [*VH, *words(job.command, "shell"), "--device", "cpu"],
        "api": [sys.executable, "-c", f"{_SETUP}; {given}; [*(api.{job.call} or ())]"],
    }
    if job.peer:
        found["peer"] = peer(*words(job.peer, "peer"))
        if job.peer.startswith("audiomentations"):
            found["peer"][0] = arguments.audiomentations
    return {way: command for way, command in found.items() if command[0]}


def report(name, size, results, against=""):
    seconds = {way: result["wall"] for way, result in results.items()}
    cells = [
        f"{seconds[way]:7.2f}" if way in seconds else "      -" for way in ("shell", "api", "peer")
    ]
    ratio = f"{seconds['peer'] / seconds['shell']:6.1f} x {against}" if "peer" in seconds else ""
    if failures := "peer" in results and results["peer"]["output"].count(b'"error"'):
        ratio += f", which failed on {failures}"
    print(f"{name:13}{size:5}", *cells, ratio, flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("speech", type=Path, help="holds test/")
parser.add_argument("jobs", nargs="*", help=f"some of: {shlex.join(JOBS)}")
parser.add_argument("--minutes", type=float, default=3, help="of the many clips, and the long one")
parser.add_argument("--audiomentations", metavar="PYTHON", help="of an environment that has it")
arguments = parser.parse_args()

print(f"{'seconds':18}   shell     api    peer")
typer = [sys.executable, "-c", "import typer"]
report("--help", "", race({"shell": [*VH, "--help"], "peer": typer}, 5), "import typer")
report("models list", "", race({"shell": [*VH, "models", "list"]}, 2))
for name in arguments.jobs or JOBS:
    for size in (job := JOBS[name]).sizes:
        with tempfile.TemporaryDirectory() as scratch:
            # One clip runs twice, since its first run may compile or export.
            results = race(commands(job, size, Path(scratch)), 2 if size == "one" else 1)
            report(name, size, results, job.peer.partition(" ")[0])
