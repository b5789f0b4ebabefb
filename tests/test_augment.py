import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
import textgrid
from runs import AUDIO, ENGLISH, TINY, manifest, parse, records, run, samples_of, save

from vhtools import api
from vhtools.augment.effects import Sound, apply
from vhtools.augment.options import Effect
from vhtools.formats.textgrids import read_textgrid


def tone(seconds, rate, level=0.3):
    return (level * np.sin(2 * np.pi * 220 * np.arange(int(seconds * rate)) / rate)).astype("f")


def ratio(clean, noisy):
    return 10 * np.log10(np.mean(clean**2.0) / np.mean((noisy - clean) ** 2.0))


def test_each_value_makes_a_copy_at_the_same_sample_rate(tmp_path):
    clip = save(tmp_path / "tone.wav", tone(2, 22050), rate=22050)
    rows = manifest(tmp_path / "rows.jsonl", [{"audio": clip, "code": "007", "duration": 2}])
    effects = ["--speed", "0.8,1.25", "--tempo", 0.5, "--pitch", "-12", "--pad", 1]
    found = records("augment", rows, *effects, "-o", tmp_path / "out")
    expected = {
        None: (2, 220), "speed0.8": (2.5, 176), "speed1.25": (1.6, 275), "tempo0.5": (4, 220),
        "pitch-12": (2, 110), "pad1": (4, 220),
    }  # fmt: skip
    assert [each["augmentation"] for each in found] == list(expected)
    for record in found:
        samples, rate = soundfile.read(record["audio"])
        hertz = np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
        assert (len(samples) / rate, hertz) == pytest.approx(
            expected[record["augmentation"]], rel=0.01
        )
        assert (rate, record["source_id"], record["code"]) == (22050, "tone", "007")
        assert record["duration"] == pytest.approx(len(samples) / rate, abs=1e-3)
    saved = parse((tmp_path / "out/manifest.jsonl").read_text())
    assert [each["audio"] for each in saved[:2]] == ["../tone.wav", "tone_speed0.8.wav"]


@pytest.mark.parametrize("seed", range(30))
def test_the_ratio_is_the_measured_one_and_nothing_clips(seed):
    rng = np.random.default_rng(seed)
    rate, wanted = int(rng.choice([8000, 16000, 44100])), rng.uniform(-10, 50)
    clean = tone(rng.uniform(0.1, 2), rate, rng.choice([0.003, 0.1, 1]))
    made = apply(
        (Effect(rng.choice(["white", "pink", "noise"]), wanted),),
        Sound(clean, rate),
        [ENGLISH],
        rng,
    )
    noisy = soundfile.read(io.BytesIO(made.wav()))[0]
    assert np.abs(noisy).max() < 0.995
    assert ratio(clean * made.gain, noisy) == pytest.approx(wanted, abs=0.05)


@pytest.mark.parametrize(("colour", "slope"), [("--white", 0), ("--pink", -3)])
def test_noise_on_standard_output_has_its_colour(colour, slope):
    wav = run("augment", colour, 10, input=ENGLISH.read_bytes()).stdout
    clean, noisy = samples_of(ENGLISH), samples_of(io.BytesIO(wav))
    clean = clean * (noisy @ clean) / (clean @ clean)
    assert ratio(clean, noisy) == pytest.approx(10, abs=0.1)
    power = np.abs(np.fft.rfft(noisy - clean, 16000 * 8)) ** 2
    low, high = (10 * np.log10(power[8 * hertz : 16 * hertz].mean()) for hertz in (400, 3200))
    assert (high - low) / 3 == pytest.approx(slope, abs=0.3)


def test_copies_depend_on_the_seed_but_not_on_order_or_shard(tmp_path):
    def made(name, *arguments):
        run("augment", *arguments, "--pink", 5, "--noise", AUDIO, "-o", tmp_path / name)
        return {path.name: path.read_bytes() for path in (tmp_path / name).glob("*.wav")}

    backwards = sorted(AUDIO.glob("*.wav"), reverse=True)
    made("shards", *backwards, "--shard", "2/2")
    whole = made("whole", AUDIO)
    assert len(whole) == 6 and made("shards", *backwards, "--shard", "1/2") == whole
    assert len(list((tmp_path / "shards").glob("*.jsonl"))) == 2
    assert not set(made("other", AUDIO, "--seed", 1).values()) & set(whole.values())


def test_a_chain_retimes_the_alignment_of_a_span(tmp_path):
    clip = save(tmp_path / "tone.wav", tone(4, 16000))
    grid, words, marks = (
        textgrid.TextGrid(maxTime=4),
        textgrid.IntervalTier("words", 0, 4),
        textgrid.PointTier("marks", 0, 4),
    )
    for start, end, label in ((0.2, 0.6, "before"), (0.8, 1.5, "across"), (2, 2.5, 'sí "x"')):
        words.add(start, end, label)
    marks.add(2.25, "peak")
    grid.extend([words, marks])
    grid.write(str(tmp_path / "tone.TextGrid"))
    row = {"audio": clip, "start": 1, "end": 3, "words": [{"word": "sí", "start": 2, "end": 2.5}]}
    effects = ["--tempo", 0.5, "--pad", 1, "--white", 20, "--chain"]
    _, copy = records(
        "augment", manifest(tmp_path / "rows.jsonl", [row]), *effects, "-o", tmp_path / "out"
    )
    assert (copy["augmentation"], copy["start"], copy["end"]) == (
        "tempo0.5+pad1+white20",
        None,
        None,
    )
    assert copy["words"] == [{"word": "sí", "start": 3, "end": 4}]
    found = [
        (i.label, i.start, i.end)
        for tier in read_textgrid(Path(copy["alignment"]))
        for i in tier.intervals
    ]
    assert found == [("across", 1, 2), ('sí "x"', 3, 4), ("peak", 3.5, 3.5)]
    assert soundfile.info(copy["audio"]).duration == 6


def test_no_file_of_the_users_is_overwritten(tmp_path):
    clip, mine = (save(tmp_path / name, tone(1, 16000)) for name in ("a.wav", "a_white10.wav"))
    before = mine.read_bytes()
    run("augment", clip, "--white", 10, "-o", tmp_path, status=1)
    run("augment", clip, "--white", 10, "-o", clip, status=2)
    rows = manifest(tmp_path / "manifest.jsonl", [{"audio": "a.wav"}])
    run("augment", rows, "--pink", 10, "-o", tmp_path, status=2)
    assert mine.read_bytes() == clip.read_bytes() == before
    assert parse(rows.read_text()) == [{"audio": "a.wav"}]


def test_a_second_run_skips_its_own_copies_and_a_copy_of_a_copy_names_the_original(tmp_path):
    save(tmp_path / "a.wav", tone(1, 16000))
    command = ("augment", tmp_path, "--white", 10, "-o", tmp_path / "out", "--skip-existing")
    first = run(*command).stdout
    written = (tmp_path / "out/a_white10.wav").stat().st_mtime_ns
    assert run(*command).stdout == first
    assert (tmp_path / "out/a_white10.wav").stat().st_mtime_ns == written
    again = records("augment", "--pad", 1, "-o", tmp_path / "more", input=first)
    assert [(each["source_id"], each["augmentation"]) for each in again][-1] == (
        "a",
        "white10+pad1",
    )


def test_silence_fails_and_the_rest_is_done(tmp_path):
    quiet = save(tmp_path / "quiet.wav", np.zeros(1600))
    found = records("augment", quiet, ENGLISH, "--pink", 10, "-o", tmp_path / "out", status=1)
    assert "silent" in found[0]["error"] and found[2]["augmentation"] == "pink10"


@pytest.mark.parametrize(
    "options", ["", "--speed 0", "--pink nan", "--pink x", "--snr 5", "--pink 5,10"]
)
def test_wrong_usage(options):
    assert run("augment", ENGLISH, *options.split(), status=2).stdout == b""


def test_copies_go_on_through_the_python_functions(tmp_path):
    copies = api.augment(ENGLISH, tmp_path, api.AugmentOptions(pad=(2,)))
    original, padded = heard = list(api.asr(copies, api.AsrOptions(TINY)))
    starts = [each.record["segments"][0]["start"] for each in (original, padded)]
    assert starts[1] - starts[0] == pytest.approx(2, abs=0.15)
    assert api.score_asr(heard)[0].record["wer"] < 0.1
    api.write([padded], tmp_path / "padded.srt")
    assert (tmp_path / "padded.srt").read_text().startswith("1\n00:00:02,")
