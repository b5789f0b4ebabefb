"""The runner as users meet it: real processes, pipes, terminals and signals."""

import json
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest
from recordings import write_wav

TOY = [sys.executable, str(Path(__file__).with_name("toy_vh.py"))]
ROW = b'{"audio": "a.wav"}\n'


@pytest.fixture(autouse=True)
def work_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "a.wav")
    write_wav(tmp_path / "b.wav", 2)
    (tmp_path / "bad.wav").write_text("not a recording")


def toy(*arguments, piped=b"", **options):
    options = {"stdout": PIPE, "stderr": PIPE, "input": piped, "timeout": 60} | options
    return subprocess.run([*TOY, *arguments], check=False, **options)


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_terminal(terminal, until):
    shown = b""
    with suppress(OSError):
        while until not in shown and select.select([terminal], [], [], 30)[0]:
            shown += os.read(terminal, 4096)
    return shown.decode(errors="replace")


def test_failure_travels_down_the_pipe_and_both_stages_exit_1(tmp_path):
    first = toy("post", "a.wav", "bad.wav", "b.wav")
    second = toy("loud", piped=first.stdout)
    assert [record.get("loud") for record in records(second)] == [100, None, 200]
    assert records(second) == records(toy("loud", "a.wav", "bad.wav", "b.wav"))
    for result in (first, second):
        (line,) = result.stderr.decode().splitlines()
        assert result.returncode == 1
        assert f"{tmp_path}/bad.wav: not audio" in line


def test_printed_records_lead_the_next_stage_to_the_saved_posteriograms(tmp_path):
    printed = toy("post", "a.wav", "-o", "post/").stdout
    (tmp_path / "a.wav").unlink()
    result = toy("loud", piped=printed)
    assert (records(result)[0]["loud"], result.returncode, result.stderr) == (100, 0, b"")


def test_stage_that_stops_early_fails_the_next_one():
    first = toy("post", "a.wav", "b.wav", "--stop-after", "1")
    assert (first.returncode, first.stderr) == (1, b"toy post: the model is gone\n")
    assert toy("loud", piped=first.stdout).returncode == 1


def test_summary_names_the_failures_that_it_leaves_out():
    result = toy("count", piped=b'{"id": "a"}\n{"id": "b", "error": "broken"}\n')
    assert (records(result), result.returncode) == ([{"count": 1}], 1)
    assert result.stderr == b"toy count: b: broken\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "loud a.wav --shard 0/2",
        "loud a.wav --format pdf",
        "loud a.wav --skip-existing",
        "loud a.wav b.wav -o both.TextGrid",
        "post a.wav -o a.csv",
        "count a.wav -o out/",
    ],
)
def test_wrong_usage_exits_2_with_one_line_and_no_output(tmp_path, arguments):
    result = toy(*arguments.split())
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == (2, b"", 1)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("arguments", "target"),
    [
        ("m.csv", "m.csv"),
        ("m.csv --shard 2/2", "a.wav"),
        ("a.wav", "a.txt"),
        ("-", "a.wav"),
        ("b.wav --lexicon a.txt", "a.txt"),
    ],
)
def test_inputs_are_never_overwritten(tmp_path, arguments, target):
    (tmp_path / "m.csv").write_text("audio\na.wav\nb.wav\n")
    (tmp_path / "a.txt").write_text("the prompt")
    before = (tmp_path / target).read_bytes()
    result = toy("loud", *arguments.split(), "--format", "csv", "-o", target, piped=ROW)
    assert (result.returncode, (tmp_path / target).read_bytes()) == (2, before)


def test_skip_existing_with_one_file(tmp_path):
    def inode(*arguments):
        assert toy("post", "a.wav", "-o", "a.npy", *arguments).returncode == 0
        return (tmp_path / "a.npy").stat().st_ino

    assert inode("--skip-existing") == inode("--skip-existing")
    assert inode("--model", "b") != inode("--skip-existing")


@pytest.mark.parametrize("stage", ["post", "loud"])
def test_each_result_flows_before_the_input_ends(stage):
    with (
        subprocess.Popen([*TOY, stage], stdin=PIPE, stdout=PIPE) as first,
        subprocess.Popen([*TOY, "loud"], stdin=first.stdout, stdout=PIPE) as second,
    ):
        first.stdin.write(ROW)
        first.stdin.flush()
        arrived = select.select([second.stdout], [], [], 30)[0]
        first.stdin.close()
        assert arrived
        assert json.loads(second.stdout.readline())["loud"] == 100


def test_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = toy("post", "a.wav", "b.wav", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_leaves_no_output(tmp_path, number):
    with subprocess.Popen(
        [*TOY, "loud", "-o", "out/r.jsonl"],
        stdin=PIPE,
        stderr=PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(ROW)
        process.stdin.flush()
        while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob("out/*")):
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.wait(30), process.stderr.read()) == (128 + number, b"")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("target", ["out/a.npy", "out/"])
def test_failed_write_leaves_no_output(tmp_path, target):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    result = toy("post", "a.wav", "-o", target, preexec_fn=limit)
    assert result.returncode == 1
    assert result.stderr.endswith(b"out/a.npy was not written: File too large\n")
    assert [path for path in (tmp_path / "out").iterdir() if path.is_file()] == []


def test_empty_environment_and_c_locale_with_awkward_names(tmp_path):
    write_wav(tmp_path / "-niño 1.wav")
    result = toy("loud", "--format", "tsv", "--", "-niño 1.wav", env={"LC_ALL": "C"})
    assert result.stdout.decode().splitlines()[1].startswith("-niño 1\t")


def test_terminal_gets_usage_a_table_and_no_binary():
    ours, theirs = pty.openpty()
    usage = toy("loud", piped=None, stdin=theirs)
    assert (usage.returncode, usage.stderr[:6]) == (2, b"Usage:")
    assert toy("post", "a.wav", stdout=theirs).returncode == 2
    assert toy("loud", "a.wav", "b.wav", stdout=theirs).returncode == 0
    lines = read_terminal(ours, b"200.00").replace("\x1b[K", "").split("\n")
    assert [line.split()[:2] for line in lines[:3]] == [
        ["id", "loud"],
        ["a", "100.00"],
        ["b", "200.00"],
    ]
    os.close(ours)
    os.close(theirs)


def test_slow_run_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    with subprocess.Popen([*TOY, "loud"], stdin=PIPE, stdout=PIPE, stderr=theirs) as process:
        process.stdin.write(ROW)
        process.stdin.flush()
        shown = read_terminal(ours, b"toy loud: a")
        process.communicate()
    assert "toy loud: a" in shown
    os.close(ours)
    os.close(theirs)
