"""Pronunciation scores, their training and their analysis."""

import os
import pty
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from planted import random_words, say
from runs import ENGLISH, VH, manifest, records, run, text_of

from vhtools import api
from vhtools.acoustic.spec import find_model
from vhtools.formats.textgrids import format_textgrid, read_textgrid
from vhtools.formats.units import Interval
from vhtools.gop.decision import load_decision_model
from vhtools.gop.options import METHODS, method_field
from vhtools.phonetics.inventory import PHONE_NUMBERS
from vhtools.scoring.gop import tukey_interval


def scored(item, **options):
    (result,) = api.gop(item, api.GopOptions(**options))
    return result.record


def phones_of(record):
    return [phone for word in record["words"] for phone in word["phones"]]


def test_a_wrong_phone_in_real_speech_scores_lowest_and_says_what_was_heard():
    (good,) = records("gop", ENGLISH)
    (bad,) = records("gop", ENGLISH, "--text", text_of(ENGLISH).replace("late", "fate"))
    assert good["score"] > max(0.8, bad["score"]) and good["score_method"] == "learned"
    worst = min(phones_of(bad), key=lambda phone: phone["score"])
    assert (worst["phone"], worst["heard"]) == ("f", "l") and worst["score"] < 0.5
    values = [phone["gop"] for phone in phones_of(good)]
    assert good["gop_sum"] == pytest.approx(sum(values), abs=0.01)
    assert good["gop_mean"] == pytest.approx(np.mean(values), abs=0.001)


def test_a_phone_left_out_of_real_speech_scores_zero():
    (record,) = records("gop", ENGLISH, "--text", text_of(ENGLISH).replace("train", "strain"))
    first = record["words"][2]["phones"][0]
    assert (first["phone"], first["heard"], first["score"]) == ("s", None, 0)


def test_a_lost_final_consonant_is_an_error_but_a_fluent_elision_is_none():
    assert phones_of(scored(say("the /n.ɛ.s/", "the nest")[0]))[-1]["heard"] is None
    assert phones_of(scored(say("/n.ɛ.k.s/ day", "next day")[0]))[4]["score"] > 0.5


@pytest.mark.parametrize(("language", "heard"), [("es", ["θ", "s"]), ("es-ES", ["θ", "θ"])])
def test_both_spanish_norms_are_right_unless_one_is_asked_for(language, heard):
    said = [scored(say(f"/k.a.{sound}.a/", "caza", language)[0]) for sound in "θs"]
    assert [phones_of(record)[2]["phone"] for record in said] == heard
    assert (phones_of(said[1])[2]["score"] > 0.5) == (language == "es")


def test_a_lisp_is_an_error_in_either_norm():
    phone = phones_of(scored(say("/m.e.θ.a/", "mesa", "es")[0]))[2]
    assert phone["heard"] == "θ" and phone["score"] < 0.5


def test_all_15_variants_follow_their_formulas():
    (item,) = api.posteriogram(ENGLISH)
    scorer, gram = load_decision_model(find_model(None).folder), item.posteriogram
    phone = next(each for each in phones_of(scored(item, method="all")) if each["phone"] == "m")
    frames, p = slice(round(phone["start"] * 100), round(phone["end"] * 100)), PHONE_NUMBERS["m"]
    logits = np.log(gram.probabilities[frames]) + gram.tracks["log_normaliser"][frames, None]
    means = gram.probabilities[frames].mean(axis=0)
    expected = {
        "gmm": np.log(gram.probabilities[frames, p]).mean(),
        "nn": np.log(means[p] / means.max()),
        "dnn": means[p] / scorer.priors[p],
    }
    forms = {
        "": logits,
        "prior-": logits - np.log(scorer.priors),
        "scaled-": logits / scorer.temperature,
    }
    for form, values in forms.items():
        z, P = values.mean(0), (np.exp(values) / np.exp(values).sum(1, keepdims=True)).mean(0)
        expected[f"{form}entropy"] = -(P * np.log(P)).sum()
        expected[f"{form}margin"] = P[p] - np.delete(P, p).max()
        expected[f"{form}max-logit"] = z[p]
        expected[f"{form}logit-margin"] = z[p] - np.delete(z, p).max()
    assert {name: phone[method_field(name)] for name in METHODS} == pytest.approx(
        expected, abs=2e-3
    )


def test_another_phone_model_gets_a_model_free_score():
    record = scored(say("big dog")[0], method="max-logit")
    assert (record["score_method"], record["gop_mean"]) == ("probability", None)
    assert record["score"] > 0.9


def test_users_textgrid_is_scored_as_it_stands(tmp_path):
    (own,) = records("gop", ENGLISH, "--alphabet", "arpabet")
    phones = [Interval(p["phone"], p["start"] + 1e-4, p["end"] + 1e-4) for p in phones_of(own)]
    phones[3] = replace(phones[3], label="spn")
    words = [Interval(w["word"], w["start"], w["end"]) for w in own["words"]]
    grid = format_textgrid({"Palabras": words, "mi capa": phones}).decode()
    (tmp_path / "a.TextGrid").write_text(grid, "utf-16")
    (record,) = records("gop", ENGLISH, "--alignment", tmp_path / "a.TextGrid")
    assert [p["start"] for p in phones_of(record)] == [round(p.start, 6) for p in phones]
    assert [word["word"] for word in record["words"]] == [word.label for word in words]
    assert phones_of(record)[3]["score"] is None and record["text_source"] == "alignment"
    assert record["score"] == pytest.approx(own["score"], abs=0.05)


def test_a_transcript_stands_in_for_a_missing_text(tmp_path):
    rows = [{"audio": ENGLISH, "transcript": text_of(ENGLISH)}, {"id": "x", "audio": ENGLISH}]
    good, bad = records("gop", manifest(tmp_path / "m.jsonl", rows), status=1)
    assert good["text_source"] == "transcript" and "no text" in bad["error"]


def test_levels_and_textgrid(tmp_path):
    (record,) = records("gop", ENGLISH)
    rows = records("gop", ENGLISH, "--level", "phone")
    assert [row["score"] for row in rows] == [phone["score"] for phone in phones_of(record)]
    assert {row["utterance_score"] for row in rows} == {record["score"]}
    assert len({row["id"] for row in rows}) == len(rows)
    assert records("gop", ENGLISH, "--level", "word")[1]["word"] == "morning"
    run("gop", ENGLISH, "-o", tmp_path / "a.TextGrid")
    names = [tier.name for tier in read_textgrid(tmp_path / "a.TextGrid")]
    assert names == ["words", "phones", "score", "heard", "status"]


def test_terminal_shows_coloured_phones():
    screen, terminal = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([*VH, "gop", ENGLISH], stdout=terminal, check=True, env=environment)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    assert "morning" in shown and "\x1b[32m" in shown


@pytest.fixture(scope="module")
def rated():
    """Speakers who get 0 to 3 of four words wrong."""
    items = []
    for seed in range(48):
        words, wrong = random_words(4, seed), seed % 4
        said = ["/ʒ.u.ʒ.u.ʒ/"] * wrong + words[wrong:]
        item, _ = say(" ".join(said), " ".join(words), seed=seed)
        severity = ["typical", "Mild", "moderate", "severe"][wrong]
        own = {"id": str(seed), "speaker": f"s{seed % 16}", "errors": wrong, "severity": severity}
        items.append(replace(item, record=item.record | own | {"visit": seed // 16}))
    return items


def test_scorer_learns_a_users_own_scale(tmp_path, rated):
    api.write(rated, tmp_path / "rated.npy")
    options = ("--reference", "errors", "--lower-is-better", "-o", tmp_path / "own")
    assert records("train", "gop", tmp_path / "rated.npy", *options)[0]["reference"] == "errors"
    results = records("gop", tmp_path / "rated.npy", "--model", tmp_path / "own")
    pairs = np.array([(each["score"], each["errors"]) for each in results])
    assert np.corrcoef(pairs.T)[0, 1] < -0.9
    refusal = run("gop", ENGLISH, "--model", tmp_path / "own", status=1)
    assert b"is for the phone model toy" in refusal.stderr


def test_analysis_by_severity_also_from_a_spreadsheet(tmp_path, rated):
    api.write(api.gop(rated, api.GopOptions(method="all")), tmp_path / "scores.csv")
    report = records("score", "gop", tmp_path / "scores.csv", "--reference", "severity")
    correlations = {r["measure"]: r for r in report if r["report"] == "correlation"}
    assert len(correlations) == 13  # these posteriograms have no logits for the three max-logits
    assert correlations["score"]["kendall"] < -0.7
    classes = [r for r in report if r["report"] == "classes" and r["measure"] == "score"]
    assert [r["class"] for r in classes] == ["typical", "Mild", "moderate", "severe", "all"]
    assert classes[0]["unique_share"] > 0.7 and classes[0]["mean"] > classes[3]["mean"]
    assert classes[4]["unique"] == sum(r["unique"] for r in classes[:4])
    ranked = [r["mean"] for r in report if r["report"] == "phones"]
    assert ranked == sorted(ranked)
    assert 0 < report[-2]["kendall_w"] <= 1 and report[-1]["known"] == 48


def test_progress_report_needs_no_ratings(rated):
    scores = list(api.gop(rated))
    report = [
        r.record for r in api.score_gop(scores, api.GopScoring(by=["speaker", "visit", "phone"]))
    ]
    assert sum(row["n"] for row in report) == sum(len(phones_of(each.record)) for each in scores)
    first = report[0]
    own = [p["score"] for p in phones_of(scores[0].record) if p["phone"] == first["phone"]]
    assert (first["speaker"], first["visit"], first["mean"]) == (
        "s0",
        0,
        pytest.approx(np.mean(own)),
    )


def test_tukeys_fences_leave_out_an_outlier():
    assert tukey_interval(np.array([1.0, 2, 3, 4, 100])) == (1, 7)


def test_finished_results_are_scored_as_they_are():
    item, _ = say("cat _ /t.æ/", "cat")
    (first,) = api.gop(item, api.GopOptions(reading=1))
    assert api.score_gop(first)[0].record["mean"] == first.record["score"] > 0.9


def test_broad_english_ipa_is_english():
    item, _ = say("red")
    assert scored(item.add(pronunciation="r e d"))["score"] > 0.9


def test_the_speaker_chooses_among_tiers_of_phones(tmp_path):
    tiers = {
        f"{who} - phones": [Interval(p, 0.3, 0.4)] for who, p in (("SLP", "K"), ("child", "T"))
    }
    (tmp_path / "a.TextGrid").write_bytes(format_textgrid(tiers))
    item = say("cat")[0].add(alignment=str(tmp_path / "a.TextGrid"))
    assert phones_of(scored(item.add(speaker="Child")))[0]["phone"] == "t"
    with pytest.raises(api.InputError, match="several tiers"):
        scored(item)
