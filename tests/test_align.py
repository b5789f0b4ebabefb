"""Alignment: planted paths that must come back, and the real command."""

import itertools

import numpy as np
import pytest
from planted import random_words, say
from runs import (
    ENGLISH,
    QUESTIONS,
    SPANISH,
    manifest,
    records,
    run,
    samples_of,
    save,
    text_of,
)

from vhtools import api
from vhtools.align.viterbi import EMPTY, Network, best_path
from vhtools.errors import InputError
from vhtools.formats.textgrids import format_textgrid, read_textgrid
from vhtools.formats.units import Interval
from vhtools.phonetics.user_lexicon import read_lexicon

PROMPT = "my dog ran under a big brown table"


def aligned(item, **options):
    (result,) = api.align(item, api.AlignOptions(**options))
    return result.record


def spans(record):
    return [(word["start"], word["end"]) for word in record["words"]]


def close(times, seconds=0.011):
    return [pytest.approx(pair, abs=seconds) for pair in times]


@pytest.mark.parametrize("seed", range(30))
def test_viterbi_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    scores, network, arcs = rng.normal(size=(4, 3)).astype("f4"), Network(), []
    network.states = 4
    for source, target in itertools.product(range(4), repeat=2):
        if rng.random() < 0.5:
            column = int(rng.integers(-1 if source < target else 0, 3))
            arcs.append((source, target, column, rng.random()))
            network.arc(*arcs[-1])

    def best(state, frame):
        ways = [0.0] if (state, frame) == (3, 4) else [-np.inf]
        for _, target, column, cost in (arc for arc in arcs if arc[0] == state):
            if column == EMPTY:
                ways.append(best(target, frame) - cost)
            elif frame < 4:
                ways.append(best(target, frame + 1) + scores[frame, column] - cost)
        return max(ways)

    if np.isfinite(best(0, 0)):
        assert best_path(scores, network)[2] == pytest.approx(best(0, 0), abs=1e-5)
    else:
        with pytest.raises(InputError):
            best_path(scores, network)


@pytest.mark.parametrize("stretch", [1, 6])
@pytest.mark.parametrize("seed", range(4))
def test_planted_words_come_back_at_any_tempo(seed, stretch):
    item, times = say("my dog _ ran under a big brown ___ table", seed=seed, stretch=stretch)
    record = aligned(item)
    assert spans(record) == close(times)
    assert (record["readings"], record["warning"], record["unlabelled_speech"]) == (1, None, 0)


def test_fillers_and_false_starts_stay_unlabelled():
    item, times = say("my _ my dog _ /ʌ.m/ _ ran under a big /b.ɹ/ _ brown table", PROMPT)
    record = aligned(item)
    assert spans(record) == close(times[1:3] + times[4:8] + times[9:])
    assert record["readings"] == 1 and record["unlabelled_speech"] > 0.3


def test_a_pause_inside_a_word_is_in_no_phone():
    item, times = say("/t.eɪ/ _ /b.ʌ.l/", "table")
    (word,) = aligned(item)["words"]
    assert (word["phones"][1]["end"], word["phones"][2]["start"]) == (times[0][1], times[1][0])


def test_the_last_reading_counts_even_if_it_is_the_worst():
    item, times = say("say _ rabbit _ /w.æ.b.ɪ/ _ very good", "rabbit")
    record = aligned(item)
    assert (record["readings"], record["reading"]) == (2, 2)
    assert spans(record) == close(times[2:3])
    assert spans(aligned(item, reading=1)) == close(times[1:2])
    with pytest.raises(InputError, match="no reading 3"):
        aligned(item, reading=3)


def test_an_echo_of_the_ending_is_no_reading_but_a_last_attempt_is():
    echo, times = say(f"{PROMPT} _ brown table", PROMPT)
    assert spans(aligned(echo)) == close(times[:8])
    given_up, times = say(f"{PROMPT} _ my dog ran under a", PROMPT)
    assert spans(aligned(given_up)) == [*close(times[8:]), *[(None, None)] * 3]


def test_words_that_were_not_spoken_are_kept_and_marked():
    record = aligned(say("my dog ran under a table", PROMPT)[0])
    assert [word["word"] for word in record["words"] if not word["spoken"]] == ["big", "brown"]
    assert record["warning"] == "2 of 8 words were not spoken"


def test_text_that_covers_part_of_the_audio_leaves_the_rest():
    before, after = (" ".join(random_words(60, seed)) for seed in (1, 2))
    item, times = say(f"{before} _ {PROMPT} {after}", PROMPT)
    assert spans(aligned(item)) == close(times[60:68])


def test_long_recording_with_a_passage_missing_on_each_side():
    words = random_words(2400)
    spoken, written = words[:1500] + words[1700:], words[:400] + words[700:]
    item, times = say(" ".join(spoken), " ".join(written))
    expected = [*times[:400], *times[700:1500], *[(None, None)] * 200, *times[1500:]]
    wrong = [
        found != true
        for found, true in zip(spans(aligned(item)), close(expected, 0.12), strict=True)
    ]
    assert sum(wrong) <= 20


def test_command_aligns_real_speech_to_a_textgrid(tmp_path):
    (record,) = records("align", ENGLISH)
    assert [word["word"] for word in record["words"]][:3] == ["The", "morning", "train"]
    edges = [
        p[side] for word in record["words"] for p in word["phones"] for side in ("start", "end")
    ]
    assert edges == sorted(edges) and record["match"] > 0.7 and record["warning"] is None
    run("align", ENGLISH, "--alphabet", "arpabet", "-o", tmp_path / "a.TextGrid")
    words, phones = read_textgrid(tmp_path / "a.TextGrid")
    assert [(each.start, each.end) for each in words.intervals] == spans(record)
    assert [each.label for each in phones.intervals[:3]] == ["DH", "AH", "M"]


def test_wrong_transcript_and_silence_show_plainly(tmp_path):
    silence = save(tmp_path / "silence.wav", np.zeros(32000))
    for record in records("align", ENGLISH, silence, "--text", text_of(QUESTIONS)):
        assert record["warning"] == "the audio does not match the text"
        assert len(record["words"]) == 16


def test_text_decides_the_language():
    assert [each["language"] for each in records("align", SPANISH, ENGLISH)] == ["es", "en"]


def test_real_speech_read_twice(tmp_path):
    speech = samples_of(ENGLISH)
    (record,) = records(
        "align", save(tmp_path / "a.wav", speech, speech), "--text", text_of(ENGLISH)
    )
    assert record["readings"] == 2 and record["words"][0]["start"] > len(speech) / 16000


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (";;; comment\nR2-D2  AA1 R T UW1\n", "utf-8"),
        ("r2-d2\t0.99\t0.1\tɑ ɹ t u\r\n", "utf-16"),
        ("Léxico\n\nPalabra;Fonemas;Notas\nR2-D2;AA R T UW;robot\n", "cp1252"),
    ],
)
def test_lexicon_as_people_save_it(tmp_path, content, encoding):
    (tmp_path / "own.txt").write_text(content, encoding)
    item, _ = say("hello /ɑ.ɹ.t.u/", "Hello,  R2-D2!")
    word = aligned(item, lexicon=tmp_path / "own.txt")["words"][1]
    assert (word["word"], [each["phone"] for each in word["phones"]]) == ("R2-D2", list("ɑɹtu"))


def test_bad_lexicon_names_its_line(tmp_path):
    (tmp_path / "own.txt").write_text("cat K AE T\ndog QQ\n")
    assert b"line 2" in run("align", ENGLISH, "--lexicon", tmp_path / "own.txt", status=2).stderr


def test_the_spoken_reading_of_a_number_is_chosen():
    item, times = say("by nineteen ninety five yes", "by 1995,yes")
    assert spans(aligned(item)) == close([times[0], (times[1][0], times[3][1]), times[4]])


def test_score_align_measures_a_known_shift(tmp_path):
    (record,) = records("align", ENGLISH)
    phones = [phone for word in record["words"] for phone in word["phones"]]
    shifted = [Interval(p["phone"], p["start"] + 0.03, p["end"] + 0.03) for p in phones]
    (tmp_path / "true.TextGrid").write_bytes(format_textgrid({"phones": shifted}))
    rows = manifest(tmp_path / "m.jsonl", [record | {"truth": str(tmp_path / "true.TextGrid")}])
    (result,) = records("score", "align", rows, "--reference", "truth")
    assert (result["mean_onset_error"], result["onset_bias"]) == (0.03, -0.03)
    assert (result["within_25ms"], result["within_50ms"], result["paired"]) == (0, 1, 1)


@pytest.mark.parametrize(("word", "attempt"), [("cat", "t.æ"), ("sun", "d.ʌ"), ("spoon", "b.u")])
def test_a_childs_poor_attempt_is_not_passed_over_for_the_therapists(word, attempt):
    item, times = say(f"{word} __ /{attempt}/", word)
    assert spans(aligned(item))[0][0] == pytest.approx(times[1][0], abs=0.05)


def test_speech_after_a_short_prompt_is_pointed_out():
    assert "speech follows" in aligned(say("cat _ very good indeed", "cat")[0])["warning"]


@pytest.mark.parametrize(
    ("text", "language"), [("fish", "en"), ("the morning", "en"), ("niño", "es")]
)
def test_spelling_overrides_a_language_that_an_earlier_stage_detected(text, language):
    item, _ = say("/p.ɪ.t/", text, {"en": "es", "es": "en"}[language])
    assert aligned(item.add(language_source="detected"))["language"] == language


def test_lexicon_keeps_the_word_word_and_skips_the_aligners_noises(tmp_path):
    lines = ["<unk>\tspn", "bird\t1\tb ɝ d", "word\t0.9\tw ɝ d", "cat\tcʰ æ t"]
    (tmp_path / "own.dict").write_text("\n".join(lines), "utf-8")
    assert list(read_lexicon(tmp_path / "own.dict")) == ["bird", "word", "cat"]


def test_corrected_textgrids_and_turn_tiers_are_not_overwritten(tmp_path):
    command = ("align", ENGLISH, "-o", f"{tmp_path}/", "--format", "textgrid")
    run(*command), run(*command)
    grid = tmp_path / "english.TextGrid"
    grid.write_bytes(corrected := grid.read_bytes().replace(b"morning", b"evening"))
    assert b"was edited" in run(*command, status=1).stderr
    clip = save(tmp_path / "english.wav", samples_of(ENGLISH))
    run("rate", "-o", grid, input=run("posteriogram", clip, "--tier", "words").stdout, status=2)
    assert grid.read_bytes() == corrected


@pytest.mark.parametrize("text", ["pa-ta-ka", "pataka", "puh tuh kuh"])
@pytest.mark.parametrize("vowel", ["ɑ", "ʌ"])
def test_each_repetition_without_a_pause_is_a_reading(text, vowel):
    item, times = say(f"/p.{vowel}.t.{vowel}.k.{vowel}/ " * 7, text)
    (result,) = api.align(item, api.AlignOptions(reading=3))
    words = result.record["words"]
    assert result.record["readings"] == 7
    assert (words[0]["start"], words[-1]["end"]) == pytest.approx(times[2], abs=0.011)


@pytest.mark.parametrize(
    ("speech", "text", "expected"),
    [
        ("pa pa pa pa", "pa", 4),
        ("peep", "pea", 1),
        ("cat can", "cat", 1),
        ("pataka pataka pa", "pa-ta-ka", 2),
    ],
)
def test_only_a_close_match_without_a_pause_is_another_reading(speech, text, expected):
    assert next(api.align(say(speech, text)[0])).record["readings"] == expected
