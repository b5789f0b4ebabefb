"""The main pipeline on real models: audio as people bring it, and rates that add up."""

import os
import subprocess

import av
import numpy as np
import pytest
import soundfile
import soxr
from runs import ENGLISH, QUESTIONS, SPANISH, VH, parse, records, run, samples_of, save

from vhtools import api
from vhtools.acoustic.edges import Edges
from vhtools.augment.noise import PINK, add_noise, coloured_noise
from vhtools.augment.timing import warp
from vhtools.formats.textgrids import format_textgrid, read_textgrid
from vhtools.formats.units import Interval

SPEECH = samples_of(ENGLISH)
PHONES, SYLLABLES = 59, 23  # of its sentence, by the CMU dictionary


def measure(samples, rate=16000):
    (result,) = api.rate(api.from_samples(samples, rate))
    return result.record


@pytest.fixture(scope="module")
def clean():
    return measure(SPEECH)


def test_pipeline_counts_the_sentence_and_equals_one_command():
    (piped,) = records("rate", input=run("posteriogram", ENGLISH).stdout)
    assert [piped] == records("rate", ENGLISH)
    assert piped["phone_count"] == pytest.approx(PHONES, rel=0.08)
    assert piped["syllable_count"] == pytest.approx(SYLLABLES, rel=0.08)
    span = piped["speech_end"] - piped["speech_start"]
    assert piped["sps"] == pytest.approx(piped["syllable_count"] / span, abs=0.01)
    assert (piped["language"], piped["rate_method"]) == ("en", "density")


def test_posteriogram_is_a_plain_array_every_10_ms(tmp_path):
    run("posteriogram", SPANISH, "-o", tmp_path / "a.npy")
    array = np.load(tmp_path / "a.npy")
    assert len(array) == round(len(samples_of(SPANISH)) / 160)
    np.testing.assert_allclose(array.sum(axis=1), 1, atol=1e-4)


def test_warm_pipeline_imports_no_torch_and_no_hub_client():
    run("rate", ENGLISH)
    log = run("rate", ENGLISH, "--device", "cpu", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in log.stderr.decode().splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "huggingface_hub", "numba", "scipy", "httpx", "ssl"}


def test_several_first_runs_share_one_cache_and_a_damaged_one_is_remade(tmp_path):
    environment = os.environ | {"VH_CACHE": str(tmp_path)}
    command = [*VH, "rate", ENGLISH, "--device", "cpu"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for _ in range(3)]
    (output,) = {process.communicate()[0] for process in started}
    assert [process.returncode for process in started] == [0, 0, 0]
    (export,) = tmp_path.glob("*.onnx")
    export.write_bytes(export.read_bytes()[:1000])
    assert run(*command[3:], env=environment).stdout == output


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "tolerance"),
    [
        ("a.wav", 44100, "PCM_24", 0.03),
        ("a.wav", 16000, "PCM_U8", 0.03),
        ("a.mp3", 44100, None, 0.03),
        ("a.ogg", 48000, "OPUS", 0.03),
        ("a.wav", 8000, "ULAW", 0.06),
    ],
)
def test_rate_is_the_same_in_any_format(tmp_path, clean, name, rate, subtype, tolerance):
    soundfile.write(tmp_path / name, 0.9 * soxr.resample(SPEECH, 16000, rate), rate, subtype)
    (result,) = api.rate(tmp_path / name)
    for field in ("fps", "sps"):
        assert result.record[field] == pytest.approx(clean[field], rel=tolerance)


def test_m4a_from_a_phone(tmp_path, clean):
    with av.open(str(tmp_path / "a.m4a"), "w") as container:
        stream = container.add_stream("aac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(SPEECH[None], "flt", "mono")
        frame.rate, frame.pts = 16000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert records("rate", tmp_path / "a.m4a")[0]["sps"] == pytest.approx(clean["sps"], rel=0.03)


@pytest.mark.parametrize("gain", [0.001, 10])
def test_very_quiet_or_clipped_speech(clean, gain):
    assert measure((SPEECH * gain).clip(-1, 1))["sps"] == pytest.approx(clean["sps"], rel=0.03)


@pytest.mark.parametrize("tempo", [0.5, 2])
def test_rate_follows_the_tempo(clean, tempo):
    ends = np.array([0, len(SPEECH)])
    result = measure(warp(SPEECH, ends, ends / tempo))
    assert result["fps"] == pytest.approx(clean["fps"] * tempo, rel=0.1)


def test_noise_does_not_change_the_rate(clean):
    noise = coloured_noise(len(SPEECH), PINK, np.random.default_rng(0))
    assert measure(add_noise(SPEECH, noise, 10))["sps"] == pytest.approx(clean["sps"], rel=0.08)


def test_silence_around_speech_changes_no_rate(clean):
    result = measure(np.pad(SPEECH, (16000 * 11, 16000 * 20)))
    assert result["speech_start"] == pytest.approx(clean["speech_start"] + 11, abs=0.05)
    for field in ("fps", "sps", "articulation_sps"):
        assert result[field] == pytest.approx(clean[field], rel=0.02)


def test_digital_silence_at_the_ends_only_moves_the_posteriogram():
    plain, padded = (
        next(api.posteriogram(api.from_samples(samples, 16000))).posteriogram
        for samples in (SPEECH, np.pad(SPEECH, (320_000, 480_000)))
    )
    assert len(padded.probabilities) == len(plain.probabilities) + 5000
    assert np.array_equal(padded.probabilities[2000:-3000], plain.probabilities)
    assert (padded.probabilities[np.r_[:2000, -3000:0], padded.labels.index("sil")] == 1).all()


@pytest.mark.parametrize("seed", range(20))
def test_only_the_silence_at_the_ends_is_trimmed(seed):
    rng, edges = np.random.default_rng(seed), Edges()
    runs = [rng.integers(2) * rng.uniform(1, 2, rng.integers(1, 30_000)) for _ in range(6)]
    samples = np.concatenate(runs)
    blocks = np.split(samples, np.unique(rng.integers(1, len(samples), 8)))
    kept = np.concatenate([[], *edges.trimmed(blocks)])
    assert np.array_equal(kept, np.trim_zeros(samples))
    assert np.array_equal(np.pad(kept, (edges.leading, edges.trailing)), samples)


def test_joined_clips_add_up_across_the_seams_of_windows(clean):
    other = samples_of(QUESTIONS)
    expected = 6 * (clean["phone_count"] + measure(other)["phone_count"])
    assert measure(np.tile(np.append(SPEECH, other), 6))["phone_count"] == pytest.approx(
        expected, rel=0.02
    )


def chords():
    time = np.arange(8000) / 16000
    notes = [[261.6, 329.6, 392], [220, 261.6, 329.6], [174.6, 220, 261.6], [196, 246.9, 293.7]]
    tones = [
        sum(np.sin(2 * np.pi * hertz * k * time) / k for hertz in chord for k in (1, 2, 3, 4))
        for chord in notes * 3
    ]
    return np.concatenate([0.1 * tone * np.exp(-3 * time) for tone in tones])


@pytest.mark.parametrize(
    "sound",
    [np.zeros(48000), np.zeros(800), np.random.default_rng(0).normal(0, 0.1, 80000), chords()],
    ids=["silence", "50 ms", "noise", "music"],
)
def test_no_speech_gives_zero_counts_and_null_rates(sound):
    result = measure(sound)
    assert (result["phone_count"], result["syllable_count"], result["pause_count"]) == (0, 0, 0)
    assert result["fps"] is result["articulation_sps"] is result["speech_start"] is None


def test_pauses_windows_and_tiers(tmp_path, clean):
    path = save(tmp_path / "two.wav", SPEECH, np.zeros(16000), SPEECH)
    (whole,) = records("rate", path, "--min-pause", 1)
    gap = 1 + clean["duration"] - clean["speech_end"] + clean["speech_start"]
    assert (whole["pause_count"], whole["pause_duration"]) == (1, pytest.approx(gap, abs=0.08))
    assert whole["articulation_sps"] == pytest.approx(clean["sps"], rel=0.03)

    contour = records("rate", path, "--window", 3)
    assert [each["start"] for each in contour] == [0, 3, 6, 9, 12]
    total = sum(each["syllable_count"] for each in contour)
    assert total == pytest.approx(whole["syllable_count"], rel=0.05)

    run("rate", path, "--min-pause", 1, "-o", tmp_path / "out.TextGrid")
    speech, pauses = read_textgrid(tmp_path / "out.TextGrid")
    assert (len(speech.intervals), len(pauses.intervals)) == (2, 1)

    second = clean["duration"] + 1
    turn = Interval("turn", second, second + clean["duration"])
    path.with_suffix(".TextGrid").write_bytes(format_textgrid({"child": [turn]}))
    (result,) = records("rate", path, "--tier", "child")
    assert result["speech_start"] == pytest.approx(second + clean["speech_start"], abs=0.03)


def test_bad_files_get_one_line_each_and_the_rest_is_finished(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    (tmp_path / "cut.wav").write_bytes(ENGLISH.read_bytes()[:50000])
    soundfile.write(tmp_path / "nan.wav", np.full(1600, np.nan), 16000, "FLOAT")
    first = run("posteriogram", tmp_path, ENGLISH, status=1)
    second = run("rate", input=first.stdout, status=1)
    assert [bool(each.get("error")) for each in parse(second.stdout)] == [True] * 4 + [False]
    lines = first.stderr.decode().splitlines()
    assert len(lines) == 4
    assert all(
        name in line for name, line in zip(("cut", "empty", "nan", "text"), lines, strict=True)
    )


def test_closed_pipe_ends_quietly_while_the_input_stays_open():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*VH, "rate"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(f'{{"audio": "{ENGLISH}"}}\n'.encode())
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


def test_bare_array_of_another_tool_is_counted_without_the_rate_model(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3)[np.repeat([0, 1, 2, 1, 2, 0], 10)])
    (result,) = records("rate", tmp_path / "a.npy", "--labels", "sil,T,AA")
    assert (result["phone_count"], result["syllable_count"], result["fps"]) == (4, 2, 10)
    assert result["rate_method"] == "decoded"


def test_score_rate_has_the_textbook_values(tmp_path):
    (tmp_path / "r.csv").write_text("id;sps;true_sps\na;1;1\nb;3;2\nc;2;3\nd;5;4\n")
    (result,) = records("score", "rate", tmp_path / "r.csv")
    assert (result["mse"], result["r2"]) == (0.75, 0.4)
    assert result["pearson"] == pytest.approx(np.corrcoef([1, 3, 2, 5], [1, 2, 3, 4])[0, 1], 1e-4)
    assert result["ccc"] == pytest.approx(2 * 1.375 / (1.25 + 2.1875 + 0.0625), 1e-4)
    assert result["mse_low"] <= result["mse"] <= result["mse_high"]
