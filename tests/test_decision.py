"""The status, heard phone, score and insertions of `vh gop`, and their calibration."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from planted import random_words, say
from runs import ENGLISH, parse, records, run, text_of

from vhtools import api
from vhtools.acoustic.spec import find_model
from vhtools.formats.textgrids import format_textgrid, read_textgrid
from vhtools.formats.units import Interval
from vhtools.gop import lattice
from vhtools.phonetics.inventory import PHONES, SILENCE_NUMBER


def score_speech(speech, text, language="en", **options):
    (result,) = api.gop(say(speech, text, language, **options)[0])
    return result.record


def as_default_model(item):
    return replace(item, posteriogram=replace(item.posteriogram, model=find_model(None).identity))


def get_phones(record):
    return [phone for word in record["words"] for phone in word["phones"]]


def list_errors(record):
    phones = get_phones(record)
    return [(p["phone"], p["status"], p["heard"]) for p in phones if p["status"] != "correct"]


@pytest.mark.parametrize(
    ("speech", "text", "language", "deleted"),
    [
        ("pata", "plata", "es", ["l"]),
        ("pata", "prata", "es", ["ɾ"]),
        ("pata", "patan", "es", ["n"]),
        ("pata", "patas", "es", ["s"]),
        ("pay", "play", "en", ["l"]),
        ("bee", "bean", "en", ["n"]),
        ("top", "stop", "en", ["s"]),
        ("/h.æ.n/", "hand", "en", ["d"]),
        ("/p.u/", "spoon", "en", ["s", "n"]),
    ],
)
def test_omitted_consonants_are_deleted(speech, text, language, deleted):
    record = score_speech(speech, text, language)
    assert list_errors(record) == [(phone, "deleted", None) for phone in deleted]


@pytest.mark.parametrize(
    ("speech", "text", "language", "expected"),
    [
        ("tat", "cat", "en", [("k", "t")]),
        ("wed", "red", "en", [("ɹ", "w")]),
        ("/d.ɪ.t/", "fish", "en", [("f", "d"), ("ʃ", "t")]),
        ("pero", "perro", "es", [("r", "ɾ")]),
        ("bata", "pata", "es", [("p", "b")]),
    ],
)
def test_substitutions_name_the_phone_that_was_said(speech, text, language, expected):
    record = score_speech(speech, text, language)
    assert list_errors(record) == [(phone, "substituted", heard) for phone, heard in expected]
    assert record["words"][0]["inserted"] == []


@pytest.mark.parametrize(
    ("speech", "text", "inserted"),
    [("/b.ʌ.l.u/", "blue", "ʌ"), ("spot", "pot", "s"), ("cats", "cat", "s")],
)
def test_insertions_are_listed_with_their_times(speech, text, inserted):
    item, [(start, end)] = say(speech, text)
    (result,) = api.gop(item)
    (insertion,) = result.record["words"][0]["inserted"]
    assert insertion["phone"] == inserted and list_errors(result.record) == []
    assert start - 0.011 <= insertion["start"] < insertion["end"] <= end + 0.011
    assert [interval.label for interval in result.tiers["inserted"]] == [inserted]


@pytest.mark.parametrize(
    ("speech", "text"),
    [
        ("yellow _ cat _ window", "cat"),
        ("the cat", "cat"),
        ("a ball", "ball"),
        ("ball ball", "ball"),
        ("the cat can run", "cat"),
        ("big pig", "big"),
    ],
)
def test_a_neighbouring_word_is_not_an_insertion(speech, text):
    record = score_speech(speech, text)
    assert record["words"][0]["inserted"] == [] and list_errors(record) == []


@pytest.mark.parametrize(
    ("speech", "text", "language"),
    [
        ("/k.ɔ.t/", "cot", "en"),
        ("/p.ɪ.n/", "pen", "en"),
        ("/k.ɑ/", "car", "en-GB"),
        ("/e.h.t.a/", "esta", "es"),
        ("/p.a.ŋ/", "pan", "es"),
        ("/s.j.u.d.a/", "ciudad", "es"),
        ("/u.m/ beso", "un beso", "es"),
        ("/k.e.k/", "cake", "en"),
        ("/ʎ.i.f/", "leaf", "en"),
        ("/p.aɪ.t.a/", "pata", "es"),
    ],
)
def test_ordinary_accents_are_correct(speech, text, language):
    item, _ = say(speech, text, language)
    (result,) = api.gop(as_default_model(item))
    assert list_errors(result.record) == [] and result.record["score"] > 0.8


def test_an_accent_does_not_excuse_the_same_sound_elsewhere():
    assert list_errors(score_speech("/k.ɑ/", "car", "en-US")) == [("ɹ", "deleted", None)]
    assert list_errors(score_speech("/m.e.x.a/", "mesa", "es")) == [("s", "substituted", "x")]


def test_a_regional_vowel_shift_is_uncertain():
    assert list_errors(score_speech("head", "hid")) == [("ɪ", "uncertain", "ɪ")]


def test_score_status_and_heard_agree_on_any_evidence():
    """Each recording is a blend of the prompt and of other words."""
    statuses = set()
    for seed, weight in itertools.product(range(12), (0.1, 0.25, 0.5, 1)):
        item, _ = say(" ".join(random_words(3, seed)), seed=seed)
        prompted = item.posteriogram.probabilities
        other = say(" ".join(random_words(6, seed + 50)))[0].posteriogram.probabilities
        blend = weight * prompted + (1 - weight) * other[: len(prompted)]
        posteriogram = replace(item.posteriogram, probabilities=blend)
        (result,) = api.gop(replace(item, posteriogram=posteriogram))
        for phone in get_phones(result.record):
            score, is_heard = phone["score"], phone["heard"] == phone["phone"]
            statuses.add(phone["status"])
            assert {
                "correct": is_heard and score >= 0.8,
                "uncertain": is_heard and score < 0.8,
                "substituted": not is_heard and phone["heard"] and score < 0.5,
                "deleted": phone["heard"] is None and score == 0,
            }[phone["status"]]
    assert len(statuses) == 4


def test_real_speech_gets_statuses_in_every_output(tmp_path):
    text = text_of(ENGLISH).replace("train", "strain").replace("late", "fate")
    rows = records("gop", ENGLISH, "--text", text, "--level", "phone")
    errors = [(row["phone"], row["heard"]) for row in rows if row["heard"] != row["phone"]]
    assert errors == [("s", None), ("f", "l")]
    words = records("gop", ENGLISH, "--text", text, "--level", "word")
    assert words[2]["status"].split() == ["deleted", *["correct"] * 4]
    run("gop", ENGLISH, "--text", text, "-o", tmp_path / "a.TextGrid")
    (tier,) = (tier for tier in read_textgrid(tmp_path / "a.TextGrid") if tier.name == "status")
    assert [interval.label for interval in tier.intervals] == [row["status"] for row in rows]


def test_slowness_lowers_the_score_of_a_sentence_but_not_of_a_word():
    def score_at(stretch, text):
        return next(api.gop(as_default_model(say(text, stretch=stretch)[0]))).record["score"]

    assert score_at(3, "garden") == pytest.approx(score_at(1, "garden"), abs=0.01)
    sentence = " ".join(random_words(5))
    assert score_at(3, sentence) < score_at(1, sentence) - 0.05


def test_a_users_label_outside_the_inventory_is_not_an_insertion(tmp_path):
    item, _ = say("/k.æ.ɹ/", "car")
    phones = get_phones(next(api.align(item.add(pronunciation="k æ ɹ"))).record)
    intervals = [Interval(p["phone"].replace("ɹ", "ʁ"), p["start"], p["end"]) for p in phones]
    (tmp_path / "a.TextGrid").write_bytes(format_textgrid({"phones": intervals}))
    (result,) = api.gop(item.add(alignment=str(tmp_path / "a.TextGrid")))
    assert [phone["status"] for phone in get_phones(result.record)] == ["correct", "correct", None]
    assert result.record["words"][0]["inserted"] == []


def enumerate_paths(log_probabilities, prompted, labels, slot_index=0, frame=0):
    """Yield the fillings and the score of every way to fill the slots from `slot_index` on."""
    if slot_index == 2 * len(prompted) + 1:
        yield (), log_probabilities[frame:, SILENCE_NUMBER].sum()
        return
    if slot_index % 2:
        own = prompted[slot_index // 2]
        options = [(each, each, lattice.SUBSTITUTION_COST) for each in labels if each != own]
        options += [(lattice.PROMPTED, own, 0), (lattice.EMPTY, None, lattice.DELETION_COST)]
    else:
        options = [(each, each, lattice.INSERTION_COST) for each in labels]
        options += [(SILENCE_NUMBER, SILENCE_NUMBER, lattice.PAUSE_COST), (lattice.EMPTY, None, 0)]
    for filling, label, cost in options:
        for end in [frame] if label is None else range(frame + 2, len(log_probabilities) + 1):
            score = -cost if label is None else log_probabilities[frame:end, label].sum() - cost
            rest = enumerate_paths(log_probabilities, prompted, labels, slot_index + 1, end)
            yield from (((filling, *fillings), score + total) for fillings, total in rest)


@pytest.mark.parametrize("seed", range(5))
def test_max_marginals_equal_those_of_exhaustive_search(seed):
    rng, labels, frame_count = np.random.default_rng(seed), [1, 2, 3], 7
    probabilities = np.zeros((frame_count, len(PHONES)), np.float32)
    probabilities[:, :4] = rng.dirichlet(np.full(4, 0.3), frame_count)
    prompted = rng.choice(labels, 2)
    scores, _ = lattice.compute_max_marginals(
        probabilities,
        np.zeros(frame_count, np.float32),
        np.arange(len(PHONES)),
        prompted[:, None] == np.arange(len(PHONES)),
        np.array([0, 3, frame_count]),
        2,
    )
    log_probabilities = np.log(probabilities.astype(float) + lattice.PROBABILITY_FLOOR)
    expected = {}
    for start in range(frame_count + 1):
        leading = log_probabilities[:start, SILENCE_NUMBER].sum()
        for fillings, score in enumerate_paths(log_probabilities, prompted, labels, frame=start):
            for key in enumerate(fillings):
                expected[key] = max(expected.get(key, -np.inf), leading + score)
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-3)


def test_a_decision_is_calibrated_for_another_phone_model(tmp_path):
    items = [say(word, seed=seed)[0] for seed, word in enumerate(random_words(60))]
    items = [replace(item, record=item.record | {"id": index}) for index, item in enumerate(items)]
    api.write(items, tmp_path / "words.npy")
    training = run("train", "decision", tmp_path / "words.npy", "-o", tmp_path / "model")
    (report,) = parse(training.stdout)
    assert training.stderr == b""
    assert report["false_alarm_rate"] < 0.02 and report["recall"] > 0.9
    (result,) = api.gop(say("tat", "cat")[0], api.GopOptions(model=tmp_path / "model"))
    assert result.record["score_method"] == "learned"
    assert list_errors(result.record) == [("k", "substituted", "t")]
    with pytest.raises(api.VhError, match="gave 5 examples, and 50 are needed"):
        api.train_decision(items[:1], tmp_path / "small")
