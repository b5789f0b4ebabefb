"""Explanations of a real Whisper, and pictures of every kind of result."""

import matplotlib.image
import numpy as np
import pytest
from runs import AUDIO, ENGLISH, TINY, records, run, samples_of, save

from vhtools import api
from vhtools.explain.slime import distance, draw_masks

WHISPER = api.AsrOptions(TINY)


def explained(clip=ENGLISH, **options):
    (result,) = api.explain(clip, api.ExplainOptions(**options), WHISPER)
    return result


def top(item):
    return max(item.record["regions"], key=lambda region: region["importance"])


def test_masks_are_balanced():
    assert (draw_masks(40, 7, 5, np.random.default_rng(0)).sum(axis=0) == 8).all()


def test_distance_counts_characters():
    assert (distance("kitten on", "sitting on"), distance("a b", "")) == (3, 3)
    assert distance("the cat the dog", "a cat the", 0, 4) == 3


def test_silence_is_unimportant_and_a_seed_repeats(tmp_path):
    clip = save(tmp_path / "a.wav", np.zeros(32000), samples_of(ENGLISH)[:32000])
    options = ("--model", TINY, "--length", 0.5, "--masks", 60, "--listen", tmp_path / "heard")
    (record,) = records("explain", clip, *options)
    importances = [region["importance"] for region in record["regions"]]
    assert max(np.abs(importances[:4])) < max(importances[4:]) / 2 and record["fit_r2"] > 0.5
    assert explained(clip, length=0.5, masks=60).record["regions"] == record["regions"]
    parts = [samples_of(record[f"audio_{name}"]) for name in ("important", "without")]
    np.testing.assert_allclose(sum(parts), samples_of(clip), atol=1e-4)
    assert not parts[0][:31000].any() and parts[0].any()


@pytest.mark.parametrize(("measure", "surrogate"), [("likelihood", "linear"), ("distance", "tree")])
def test_a_word_depends_most_on_its_own_sound(measure, surrogate):
    options = {"measure": measure, "surrogate": surrogate, "masks": 30, "radius": 0.4}
    item = explained(word="train", segments="words", **options)
    assert top(item)["label"] == "train" and len(item.record["regions"]) < 7


def test_what_cannot_be_explained(tmp_path):
    with pytest.raises(api.InputError, match="not in the transcript"):
        explained(word="elephant")
    with pytest.raises(api.InputError, match="limit of 30 s"):
        explained(save(tmp_path / "long.wav", np.zeros(16000 * 31)))
    assert explained(save(tmp_path / "silence.wav", np.zeros(16000))).record["regions"] == []


def test_erasure_removes_the_most_important_bands_in_turn():
    options = ("--model", TINY, "--method", "erasure", "--group", 40, "--rounds", 2, "--pool")
    (record,) = records("explain", AUDIO / "english.wav", AUDIO / "english-questions.wav", *options)
    first, second = record["rounds"]
    worst = max(first["bands"], key=lambda band: band["importance"])
    assert record["n"] == 2 and [band["band"] for band in record["bands"]] == [0, 40]
    assert second["removed"] == list(range(worst["band"], worst["band"] + 40))
    assert second["baseline"]["wer"] == pytest.approx(
        first["baseline"]["wer"] + worst["wer"], abs=1e-4
    )
    assert second["bands"][0]["wip"] == second["bands"][0]["wil"] >= 0


def scores(**options):
    rated = [item.add(rating=number) for number, item in enumerate(api.gop(AUDIO))]
    return api.score_gop(rated, api.GopScoring(**options))


@pytest.mark.parametrize(
    ("results", "label"),
    [
        (lambda: ENGLISH, "ð"),
        (lambda: api.rate(AUDIO), "Syllables per second"),
        (lambda: api.rate(ENGLISH, api.RateOptions(window=1)), "Time (s)"),
        (lambda: api.align(ENGLISH), "morning"),
        (lambda: api.gop(ENGLISH), "Score"),
        (lambda: api.phonegraph(ENGLISH), "Time of each node (s)"),
        (lambda: api.best_phones(ENGLISH), "phones"),
        (lambda: api.spot(AUDIO, api.SpotOptions(["morning", "kitchen"])), "kitchen"),
        (lambda: explained(masks=10), "Importance (characters)"),
        (lambda: explained(method="erasure", group=40), "WER"),
        (lambda: api.score_rate(AUDIO), "mse"),
        (lambda: api.score_spot(ENGLISH, options=api.SpotScoring(curve=True)), "Recall"),
        (lambda: scores(reference=["rating"]), "Within Tukey's fences"),
        (lambda: scores(by=["phone"]), "ɹ"),
    ],
)
def test_each_kind_of_result_has_its_picture(tmp_path, results, label):
    api.plot(results(), tmp_path / "a.svg")
    assert f"<!-- {label} -->" in (tmp_path / "a.svg").read_text("utf-8")


def test_pipe_to_picture_keeps_users_text_as_text(tmp_path):
    points = run("score", "rate", AUDIO, "--points").stdout
    run("plot", "--title", r"$\oops$ ñ", "--dpi", 50, "-o", tmp_path / "a.png", input=points)
    assert matplotlib.image.imread(tmp_path / "a.png").shape[1] == 500
    assert run("plot", "--format", "pdf", ENGLISH).stdout.startswith(b"%PDF")


def test_a_word_that_is_said_again_elsewhere_still_matters_where_it_is():
    options = {"word": "the", "measure": "distance", "masks": 30, "length": 0.2, "radius": 0.3}
    assert top(explained(**options))["importance"] > 0


def test_no_fit_is_claimed_from_masks_that_it_has_seen():
    assert explained(length=3, masks=20).record["fit_r2"] is None


@pytest.mark.parametrize(
    ("results", "label"),
    [
        (lambda: api.rate(api.gop(ENGLISH), api.RateOptions(window=2)), "Phones per second"),
        (lambda: api.rate(each.add(source_id="a") for each in api.read(AUDIO)), "spanish"),
        (
            lambda: api.gop(ENGLISH, api.GopOptions(level="phone")),
            "Score of each phone, and the mean",
        ),
        (lambda: api.gop(ENGLISH, api.GopOptions(level="word")), "morning"),
        (lambda: explained(api.from_samples(np.zeros(8000), 16000)), "No speech"),
    ],
)
def test_the_latest_result_in_a_record_is_drawn(tmp_path, results, label):
    api.plot(results(), tmp_path / "a.svg")
    assert f"<!-- {label} -->" in (tmp_path / "a.svg").read_text("utf-8")


def test_a_picture_that_cannot_be_drawn_fails_alone(tmp_path):
    aligned = run("align", AUDIO).stdout
    found = records("plot", "--start", 5.1, "-o", f"{tmp_path}/", input=aligned, status=1)
    assert {row["id"] for row in found if "error" not in row} == {
        p.stem for p in tmp_path.glob("*.png")
    }
    assert len(found) == 3 and "english" in {path.stem for path in tmp_path.glob("*.png")}
