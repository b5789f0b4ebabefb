"""The real commands as cron and clusters treat them: killed, sharded, and with nowhere to write."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from runs import AUDIO, ENGLISH, VH, manifest, records, run, text_of

from vhtools.acoustic.exports import cache_folder
from vhtools.formats import stamps


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize(
    "command", ["posteriogram", "align --format textgrid", "phonegraph", "augment --pink 9,8,7"]
)
def test_a_rerun_after_a_kill_gives_the_same_files(tmp_path, command):
    rows = [{"id": number, "audio": ENGLISH, "text": text_of(ENGLISH)} for number in range(30)]
    line = [*command.split(), manifest(tmp_path / "rows.jsonl", rows), "--skip-existing"]
    line += ["--threads", "1", "-o", f"{tmp_path}/out/"]
    printed, whole = records(*line), files_in(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    with subprocess.Popen([*VH, *line], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.glob("out/[!.]*")):
            time.sleep(0.001)
        process.kill()
    assert files_in(tmp_path / "out").items() < whole.items()
    assert records(*line) == printed and files_in(tmp_path / "out") == whole


def test_a_textgrid_whose_stamp_was_cut_short_is_redone_but_an_edited_one_is_kept(tmp_path):
    line = ("align", ENGLISH, "--format", "textgrid", "--skip-existing", "-o", f"{tmp_path}/")
    printed = records(*line)
    stamps.unstamp(grid := tmp_path / "english.TextGrid")
    assert records(*line) == printed
    grid.write_text(edited := grid.read_text("utf-8").replace("morning", "evening"), "utf-8")
    stamps.unstamp(grid)
    assert b"was edited" in run(*line, status=1).stderr and grid.read_text("utf-8") == edited


def test_kernels_run_where_they_cannot_be_cached(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
    }
    line = ("augment", ENGLISH, "--tempo", 0.8)
    assert run(*line, env=os.environ | nowhere).stdout == run(*line).stdout


def test_no_library_starts_its_telemetry(tmp_path):
    """ONNX Runtime's would keep a device's id and a queue of reports in the home folder."""
    run("rate", ENGLISH, "--device", "cpu")
    environment = {"HOME": str(tmp_path), "VH_CACHE": str(cache_folder())}
    assert run("rate", ENGLISH, "--device", "cpu", env=environment).stderr == b""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not shutil.which("parallel"), reason="needs GNU parallel")
def test_shards_under_gnu_parallel_add_up_to_one_run():
    shards = ["parallel", "--will-cite", "-q", *VH, "gop", AUDIO, "--shard", "{}/3", ":::", *"123"]
    merged = subprocess.run(shards, capture_output=True, check=True, stdin=subprocess.DEVNULL)
    assert sorted(merged.stdout.splitlines()) == sorted(run("gop", AUDIO).stdout.splitlines())


def test_only_its_own_untouched_annotation_beside_a_recording_is_replaced(tmp_path):
    rows = manifest(tmp_path / "rows.jsonl", [{"audio": shutil.copy(ENGLISH, tmp_path)}])
    line = ("rate", rows, "-o", grid := tmp_path / "english.TextGrid")
    run(*line), run(*line)
    grid.write_text("corrected")
    assert b"recording's own" in run(*line, status=2).stderr
    shutil.rmtree(tmp_path / ".vh")
    run(*line, status=2), run("rate", rows, "--format", "textgrid", "-o", tmp_path, status=1)
    assert grid.read_text() == "corrected"


def test_a_copy_keeps_its_corrected_textgrid_and_no_analysis_of_its_original(tmp_path):
    run("align", ENGLISH, "-o", grid := tmp_path / "a.TextGrid")
    rows = run("phonegraph", ENGLISH, "--alignment", grid, "-o", f"{tmp_path}/graphs/").stdout
    line = ("augment", "--speed", 0.5, "-o", f"{tmp_path}/copies/")
    _, copy = records(*line, input=rows)
    assert copy["phonegraph"] is None
    Path(copy["alignment"]).write_text("corrected")
    assert b"was edited" in run(*line, input=rows, status=1).stderr


def test_stamps_hold_no_column_of_the_users(tmp_path):
    rows = manifest(tmp_path / "rows.jsonl", [{"audio": ENGLISH, "diagnosis": "aphasia"}])
    line = ("rate", rows, "--format", "textgrid", "--skip-existing", "-o", f"{tmp_path}/out/")
    assert records(*line) == records(*line)
    assert not any(b"aphasia" in path.read_bytes() for path in tmp_path.glob("out/.vh/*"))


def test_scores_follow_a_changed_reference(tmp_path):
    run("align", ENGLISH, "-o", grid := tmp_path / "a.TextGrid")
    rows = manifest(
        tmp_path / "rows.jsonl", [{"audio": ENGLISH, "text": text_of(ENGLISH), "hand": grid}]
    )
    line = (
        "score",
        "align",
        rows,
        "--reference",
        "hand",
        "--skip-existing",
        "-o",
        tmp_path / "s.jsonl",
    )
    run(*line)
    grid.write_text("broken")
    run(*line, status=1)
