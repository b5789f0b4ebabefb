import json
import os
import sys
import tempfile
import threading

import numpy as np
import pytest
from recordings import npy_bytes, random_posteriogram, write_wav

from vhtools.formats.audio import read_audio
from vhtools.formats.inputs import resolve_inputs
from vhtools.formats.items import AudioSource, Item
from vhtools.formats.options import InputOptions
from vhtools.formats.textgrids import format_textgrid
from vhtools.formats.units import Interval


@pytest.fixture(autouse=True)
def work_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pipe(monkeypatch):
    def connect(data):
        file.write(data)
        file.seek(0)
        monkeypatch.setattr(sys, "stdin", file)

    with tempfile.TemporaryFile() as file:
        yield connect


def resolve(*paths, **options):
    return list(resolve_inputs(paths, InputOptions(**options)))


def ids(*paths, **options):
    return [item.id for item in resolve(*paths, **options)]


def saved(**record):
    return npy_bytes(Item(record, posteriogram=random_posteriogram(np.random.default_rng(0))))


def test_folder_is_searched_in_order_without_hidden_files_or_loops(tmp_path):
    for name in ("z.wav", "sub/niño 1.v2.WAV", "a.wav", "._a.wav", ".cache/b.wav", "out/c.wav"):
        write_wav(tmp_path / "talks" / name, 0.1)
    (tmp_path / "talks/sub/loop").symlink_to(tmp_path / "talks")
    assert ids("talks", skip_folder=tmp_path / "talks/out") == ["a", "sub/niño 1.v2", "z"]
    assert ids("talks/sub/niño 1.v2.WAV", channel=1) == ["niño 1.v2_ch1"]


def test_folder_gives_each_recording_once(tmp_path):
    audio = write_wav(tmp_path / "a.wav")
    (tmp_path / "post").mkdir()
    for name in ("a.npy", "post/a.npy"):
        (tmp_path / name).write_bytes(saved(id="a", audio=str(audio)))
    (tmp_path / "post/b.npy").write_bytes(saved(id="b"))
    (tmp_path / "manifest.csv").write_text("audio\na.wav\n")
    assert [(i.id, i.posteriogram is None) for i in resolve(".")] == [("a", True), ("b", False)]


def test_folder_without_recordings_gives_its_manifests(tmp_path):
    (tmp_path / "results").mkdir()
    assert "no audio" in resolve("results")[0].record["error"]
    (tmp_path / "results/a.jsonl").write_text('{"id": 7, "fps": 9}\n')
    assert resolve("results", records_only=True)[0].record == {"id": 7, "fps": 9}
    assert resolve("results")[0].record["error"] == "the row names no audio"


def test_text_comes_from_the_option_or_else_from_beside_the_audio(tmp_path):
    audio = write_wav(tmp_path / "a.wav")
    (tmp_path / "a.lab").write_bytes("el niño\r\ncomió\r\n".encode("cp1252"))
    assert resolve(audio)[0].record == {"id": "a", "audio": str(audio), "text": "el niño comió"}
    (tmp_path / "a.npy").write_bytes(saved(id="a", text="el niño comió"))
    for name in ("a.wav", "a.npy"):
        assert resolve(name, text="hola")[0].record["text"] == "hola"


def test_manifest_rows(tmp_path):
    audio = write_wav(tmp_path / "corpus/sub/a.wav")
    (tmp_path / "corpus/m.csv").write_text(
        "audio;start;end;channel;language;group\n"
        "sub\\a.wav;0,25;0:00:01.5;2;;007\n"
        "../b.wav;;;;en;\n"
    )
    first, second = resolve("corpus/m.csv", language="es")
    assert first.audio == AudioSource(audio, 0.25, 1.5, 2)
    assert first.record == {
        **{"id": "sub/a_0.250-1.500_ch2", "audio": str(audio), "start": 0.25, "end": 1.5},
        **{"channel": 2, "language": "es", "group": "007"},
    }
    assert (second.id, second.audio.path) == ("b", tmp_path / "b.wav")
    assert (second.record["language"], second.record["group"]) == ("en", "")


@pytest.mark.parametrize(
    "cells", [{"start": "soon"}, {"start": -1}, {"start": 2, "end": 1}, {"channel": 0}]
)
def test_bad_span_fails_its_row_and_names_the_column(pipe, cells):
    pipe(json.dumps({"audio": "a.wav", **cells}).encode() + b'\n{"audio": "b.wav"}\n')
    bad, good = resolve()
    assert next(iter(cells)) in bad.record["error"]
    assert (bad.id, good.failed) == ("a", False)


def test_duplicate_ids_are_refused_whichever_shard_they_fall_in():
    paths = ["a.wav", "b.wav", "c.wav", "a.flac", "d.wav"]
    whole = resolve(*paths)
    assert [item.failed for item in whole] == [False, False, False, True, False]
    assert [resolve(*paths, shard=(k, 2)) for k in (1, 2)] == [whole[::2], whole[1::2]]


def test_keep_drops_other_columns_from_saved_posteriograms_too(pipe, caplog):
    pipe(saved(id="a", speaker="s", name="Ana", group="007"))
    assert resolve(keep=("group", "grup"))[0].record == {"id": "a", "speaker": "s", "group": "007"}
    assert "named grup" in caplog.text


def test_tier_makes_rows_from_audio_and_from_posteriograms(tmp_path):
    audio = write_wav(tmp_path / "a.wav")
    (tmp_path / "a.npy").write_bytes(saved(id="a", audio=str(audio)))
    turns = [Interval("hola", 0.1, 0.4), Interval("adiós", 0.6, 0.9)]
    (tmp_path / "a.TextGrid").write_bytes(format_textgrid({"child": turns}))
    from_audio, from_saved = resolve("a.wav", tier="child"), resolve("a.npy", tier="child")
    assert [item.record for item in from_audio] == [item.record for item in from_saved]
    assert (from_audio[1].id, from_audio[1].record["text"]) == ("a_0.600-0.900", "adiós")
    assert from_audio[1].audio == AudioSource(audio, 0.6, 0.9)
    assert from_saved[1].posteriogram.probabilities.shape == (30, 3)
    assert "1 'child'" in resolve("a.wav", tier="adult")[0].record["error"]


def test_row_that_names_a_posteriogram_gets_its_span_of_it(tmp_path, pipe):
    (tmp_path / "a.npy").write_bytes(saved(id="a"))
    pipe(b'{"posteriogram": "a.npy", "start": 0.5}\n{"posteriogram": "gone.npy"}\n')
    half, missing = resolve()
    assert (half.posteriogram.start, half.posteriogram.duration) == (0.5, 0.5)
    assert "No such file" in missing.record["error"]


def test_channel_cannot_be_taken_from_a_mixed_posteriogram(pipe):
    pipe(saved(id="a"))
    assert "--channel needs audio" in resolve(channel=2)[0].record["error"]


def test_piped_audio_is_kept_privately_and_only_while_needed(tmp_path, pipe):
    pipe(write_wav(tmp_path / "a.wav").read_bytes())
    (item,) = resolve("-")
    copy = item.audio.path
    assert item.record == {"id": "stdin", "audio": None}
    assert len(read_audio(item.audio)) == 16000
    assert copy.stat().st_mode & 0o077 == 0
    del item
    assert not copy.exists()


def test_audio_from_a_named_pipe(tmp_path):
    data = write_wav(tmp_path / "a.wav").read_bytes()
    os.mkfifo(fifo := tmp_path / "live.wav")
    threading.Thread(target=fifo.write_bytes, args=(data,), daemon=True).start()
    (item,) = resolve(fifo)
    assert (item.id, len(read_audio(item.audio))) == ("live", 16000)


def test_empty_or_unfinished_input_fails(pipe):
    pipe(b"")
    assert resolve()[0].record == {"id": "stdin", "error": "the input is empty"}
    pipe(saved(id="a") + saved(id="b")[:-9])
    assert [item.failed for item in resolve()] == [False, True]
