"""The examples, run as cron, Make and Slurm run them: in an almost empty environment."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from runs import AUDIO, ENGLISH, QUESTIONS, SPANISH, TINY, manifest, records, run, text_of

EXAMPLES = AUDIO.parent


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(AUDIO, tmp_path / "archive/audio")
    (tmp_path / "archive/terms.txt").write_text("morning\nkitchen table\n")
    run("models", "fetch", "--device", "cpu")
    environment = {
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "VH_CACHE": os.environ["VH_CACHE"],
        "CUDA_VISIBLE_DEVICES": "",
    }

    def call(line, **variables):
        options = {"env": environment | variables, "cwd": tmp_path / "archive"}
        result = subprocess.run(line, shell=True, capture_output=True, **options)
        assert (result.returncode, result.stderr) == (0, b"")
        return result.stdout

    return call


def rows(path):
    return list(openpyxl.load_workbook(path).active.values)[1:]


def test_batch_script(tmp_path, shell):
    shell(f"'{EXAMPLES}/batch.sh' audio out")
    assert len(rows(tmp_path / "archive/out/rates.xlsx")) == 3
    assert len(rows(tmp_path / "archive/out/words.xlsx")) == 16 + 17 + 12


def test_makefile(tmp_path, shell):
    shell(f"make -j3 -f '{EXAMPLES}/pipeline.mk'")
    assert len((tmp_path / "archive/out/hits.csv").read_text().splitlines()) == 3
    shell(f"make -q -f '{EXAMPLES}/pipeline.mk'")


def test_cron_job_is_silent_and_repeats(tmp_path, shell):
    line = (EXAMPLES / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    for _ in range(2):
        assert shell(line) == b""
        assert len(rows(tmp_path / "archive/hits.xlsx")) == 2


def test_slurm_shards_add_up_to_one_run(shell):
    for task in "12":
        array = {"SLURM_ARRAY_TASK_ID": task, "SLURM_ARRAY_TASK_COUNT": "2"}
        shell(f"'{EXAMPLES}/rates.sbatch' audio out", SLURM_CPUS_PER_TASK="1", **array)
    merged, single = (shell(line).splitlines() for line in ("cat out/rates-*", "vh rate audio"))
    assert sorted(merged) == sorted(single) and json.loads(single[0])["sps"]


def test_models_removes_only_what_is_named(tmp_path):
    (tmp_path / "whisper-a-1-ort1.onnx").write_bytes(b"x" * 100_000)
    (tmp_path / "notes.txt").touch()
    environment = os.environ | {"VH_CACHE": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    assert records("models", "list", env=environment)[0]["megabytes"] == 0.1
    run("models", "remove", "../notes.txt", status=2, env=environment)
    run("models", "remove", "--exports", env=environment)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_adaptation_experiment(tmp_path):
    variables = {
        "VH": f"{sys.executable} -m vhtools", "MODEL": TINY, "RUNS": "base white+speed",
        "TRAIN": ENGLISH, "TEST": QUESTIONS, "FINETUNE": f"--epochs 1 --rehearse {SPANISH}",
    }  # fmt: skip
    settings = [f"{name}={value}" for name, value in variables.items()]
    make = ["make", "-f", EXAMPLES / "adaptation/Makefile", *settings]
    subprocess.run(make, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    with (tmp_path / "results/results.csv").open() as file:
        base, tuned = csv.DictReader(file)
    assert (base["run"], tuned["run"]) == ("base", "white+speed")
    assert float(tuned["baseline_wer"]) == float(base["wer"]) < 0.2 > float(tuned["wer"])


def test_languages_experiment(tmp_path):
    for language, clips in (("en", (ENGLISH, QUESTIONS)), ("es", (SPANISH,) * 3)):
        rows = [
            {"id": f"{language}{index}", "audio": clip, "text": text_of(clip), "language": language}
            for index, clip in enumerate(clips)
        ]
        manifest(tmp_path / f"{language}.jsonl", rows)
    words = text_of(SPANISH).split()
    rows = [
        {"id": errors, "audio": SPANISH, "language": "es", "errors": errors}
        | {"text": " ".join(["chichi"] * errors + words[errors:])}
        for errors in range(0, 10, 2)
    ]
    variables = {
        "VH": f"{sys.executable} -m vhtools", "SETS": "es en+es",
        "TRAIN": "--encoder mfcc-gmm --no-hold-out --threads 1",
        "CORPORA": tmp_path, "RATED": manifest(tmp_path / "rated.jsonl", rows),
        "REFERENCE": "errors",
    }  # fmt: skip
    settings = [f"{name}={value}" for name, value in variables.items()]
    make = ["make", "-f", EXAMPLES / "languages/Makefile", *settings]
    subprocess.run(make, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    with (tmp_path / "results/results.csv").open() as file:
        scores = [row for row in csv.DictReader(file) if row["measure"] == "score"]
    assert [row["languages"] for row in scores] == ["es", "en+es"]
    assert all(float(row["kendall"]) < -0.5 for row in scores)
