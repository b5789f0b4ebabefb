"""Phone graphs: their format, their decoding and word spotting."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from planted import plant, random_words, say
from runs import AUDIO, ENGLISH, QUESTIONS, manifest, parse, records, run, text_of

from vhtools import api
from vhtools.errors import InputError
from vhtools.formats.graphs import graph_record, parse_graph
from vhtools.formats.items import Item
from vhtools.formats.jsonl import to_json
from vhtools.formats.textgrids import read_textgrid
from vhtools.graph.build import build_graph
from vhtools.graph.decoder import best_phones, phone_intervals
from vhtools.graph.queries import read_words
from vhtools.phonetics.inventory import ENGLISH as ENGLISH_PHONES


def planted_graph(seed):
    rng = np.random.default_rng(seed)
    phones = ["sil", *rng.permutation(ENGLISH_PHONES)[:20].tolist(), "sil"]
    lengths = rng.integers(3, 30, len(phones))
    return build_graph(plant(phones, lengths.tolist(), rng)), phones, np.cumsum(lengths) / 100


def hits(item, *words, **options):
    found = api.spot(item, api.SpotOptions(words, **options))
    return [(each.record["start"], each.record["end"]) for each in found]


@pytest.mark.parametrize("seed", range(10))
def test_planted_phones_are_decoded_after_a_trip_through_json(seed):
    graph, phones, ends = planted_graph(seed)
    again = parse_graph(json.loads(to_json(graph_record(graph))))
    assert to_json(graph_record(again)) == to_json(graph_record(graph))
    decoded = phone_intervals(again, best_phones(again))
    assert [each.label for each in decoded] == phones[1:-1]
    assert [each.end for each in decoded] == pytest.approx(ends[1:-1])


@pytest.mark.parametrize(
    "damage",
    [{"version": 2}, {"nodes": [0, 5, 3]}, {"costs": "AAAA"}, {"labels": ["sil"]}, {"arcs": None}],
)
def test_damaged_graph_is_refused(damage):
    fields = json.loads(to_json(graph_record(planted_graph(0)[0])))
    with pytest.raises(InputError):
        parse_graph(fields | damage)


def test_a_brief_silence_is_a_short_pause():
    phones, lengths = ["sil", "a", "sil", "o", "sil", "e", "sil"], [5, 9, 8, 9, 40, 9, 5]
    graph = build_graph(plant(phones, lengths, np.random.default_rng(0)))
    assert graph.arc_labels == ["sil", "a", "sp", "o", "sil", "e", "sil"]


def test_duration_model_removes_a_phone_that_is_too_short():
    gram = plant(["sil", "s", "ɑ", "t", "sil"], [9, 9, 1, 9, 9], np.random.default_rng(0))
    gram.probabilities[18] = (2 * gram.probabilities[18] + 0.05 * gram.probabilities[17]) / 2.05
    item = Item({"id": "a", "language": "en"}, posteriogram=gram)
    counts = [
        len(next(api.best_phones(item, api.GraphOptions(duration_model=each))).record["phones"])
        for each in (True, False)
    ]
    assert counts == [2, 3]


def test_best_path_of_real_speech(tmp_path):
    (score,) = records("score", "phones", ENGLISH)
    assert score["phone_error_rate"] < 0.3 and score["oracle_accuracy"] >= score["accuracy"]
    decoded = run("phonegraph", "--best", "--alphabet", "arpabet", ENGLISH).stdout
    (piped,) = records("score", "phones", input=decoded)
    assert (piped["accuracy"], piped["oracle_accuracy"]) == (score["accuracy"], None)
    run("phonegraph", "--best", ENGLISH, "-o", tmp_path / "a.TextGrid")
    assert len(read_textgrid(tmp_path / "a.TextGrid")[0].intervals) == len(
        parse(decoded)[0]["phones"]
    )


def test_phone_scores_count_each_kind_of_error(tmp_path):
    (tmp_path / "m.csv").write_text("id,pronunciation,phones,language\na,K AE T S,ɡ æ s ʌ ʌ,en\n")
    (score,) = records("score", "phones", tmp_path / "m.csv")
    assert score["phone_error_rate"] == 1 and score["reference_phones"] == 4


def test_dot_has_the_detected_arcs():
    graph = records("phonegraph", ENGLISH)[0]["graph"]
    dot = run("phonegraph", ENGLISH, "--format", "dot").stdout.decode()
    assert dot.startswith('digraph "english" {') and dot.count("->") == len(graph["arcs"]["phone"])


@pytest.mark.parametrize("stretch", [1, 4])
def test_planted_word_is_found_once_each_time(stretch):
    item, times = say("garden _ pencil pencil window _ river _ pencil", stretch=stretch)
    assert hits(item, "pencil", "Pencil") == [times[1], times[2], times[5]]


def test_phrase_is_found_across_a_pause_and_in_any_pronunciation():
    item, times = say("garden /aɪ.ð.ɝ/ _ /t.ʌ.m.ɑ.t.oʊ/ river", "x")
    assert hits(item, "either tomato") == [(times[1][0], times[2][1])]


def test_a_longer_word_of_the_vocabulary_hides_its_part():
    item, _ = say("the information _ a /f.ɔ.ɹ.m/ _ /ɪ.n.f.ɔ.ɹ.m.eɪ.ʃ.ʌ.n/", "x")
    assert len(hits(item, "form")) == 1
    assert len(hits(item, "form", partial=True, threshold=0.2)) == 2


def test_queries_compete_but_not_with_homophones_or_phrases():
    item, _ = say("the /f.l.ɝ.b.ɪ.n/ flower", "x")

    def scores(*words):
        found = api.spot(item, api.SpotOptions(words, threshold=0))
        return {each.record["query"]: each.record["score"] for each in found}

    assert scores("flurbin", "flurbim").get("flurbim", 0) < scores("flurbim")["flurbim"]
    assert scores("flower", "flour", "flurbin flower")["flower"] == scores("flower")["flower"]


def test_saved_graphs_give_the_same_hits_as_audio(tmp_path):
    query = ("-w", "kitchen table", "-w", "river", "-w", "elephant")
    direct = records("spot", *query, AUDIO)
    assert [(r["source_id"], r["text"]) for r in direct] == [
        ("english-questions", "kitchen table"),
        ("english", "river"),
    ]
    printed = run(
        "phonegraph", "-o", f"{tmp_path}/graphs/", input=run("posteriogram", AUDIO).stdout
    ).stdout
    assert records("spot", *query, tmp_path / "graphs") == direct
    assert records("spot", *query, input=printed) == direct
    size = sum(path.stat().st_size for path in (tmp_path / "graphs").glob("*.jsonl"))
    assert size / sum(soundfile.info(path).duration for path in AUDIO.glob("*.wav")) < 10e6 / 3600


def test_parts_of_real_words_only_when_asked():
    assert records("spot", "-w", "rain", ENGLISH) == []
    (part,) = records("spot", "-w", "rain", "--partial", "--threshold", 0.2, ENGLISH)
    (phones,) = records("spot", "--phones", "T R EY N", ENGLISH)
    assert phones["start"] < part["start"] < phones["end"]


def test_confusion_error_model_finds_words_too():
    graphs = run("phonegraph", "--error-model", "confusion", ENGLISH).stdout
    assert parse(graphs)[0]["graph"]["error_model"] == "confusion"
    assert len(records("spot", "-w", "morning", input=graphs)) == 1


def test_clips_and_textgrid(tmp_path):
    (tmp_path / "terms.csv").write_text("Word;Note\n../morning;a\nweather;b\n", "utf-16")
    found = records("spot", "--words", tmp_path / "terms.csv", ENGLISH, "--clips", tmp_path / "c")
    assert sorted(map(str, (tmp_path / "c").iterdir())) == [hit["clip"] for hit in found]
    length = found[0]["end"] - found[0]["start"] + 0.5
    assert soundfile.info(found[0]["clip"]).duration == pytest.approx(length, abs=0.01)
    run("spot", "-w", "weather", ENGLISH, "-o", tmp_path / "a.TextGrid")
    assert read_textgrid(tmp_path / "a.TextGrid")[0].intervals[0].start == found[1]["start"]


@pytest.mark.parametrize("query", [(), ("-w", "?!"), ("--phones", "QQ"), ("-w", "la " * 300)])
def test_unusable_query_is_wrong_usage(query):
    assert run("spot", *query, ENGLISH, status=2).stdout == b""


def test_score_spot_counts_misses_in_recordings_without_hits(tmp_path):
    rows = [{"audio": clip, "text": text_of(clip)} for clip in (ENGLISH, QUESTIONS)]
    corpus, query = manifest(tmp_path / "m.jsonl", rows), ("-w", "morning", "-w", "yellow")
    (hit,) = records("spot", "-w", "morning", corpus)
    given = manifest(tmp_path / "hits.jsonl", [hit, hit | {"id": "x", "start": 3, "end": 4}])
    (score,) = records("score", "spot", given, "--corpus", corpus, *query)
    assert (score["precision"], score["recall"]) == (0.5, 0.5)
    seconds = sum(soundfile.info(row["audio"]).duration for row in rows)
    assert score["false_alarms_per_hour"] == pytest.approx(3600 / seconds, 1e-3)
    assert score["atwv"] == pytest.approx((1 - 999.9 / (seconds - 1)) / 2, 1e-3)
    assert b"--corpus" in run("score", "spot", given, status=2).stderr
    curve = records("score", "spot", corpus, "--min-phones", 4, "--curve")
    assert len(curve) == 99 and curve[0]["recall"] == 1


def test_graph_model_is_trained_on_a_users_corpus(tmp_path):
    items = []
    for seed in range(40):
        item, _ = say(" ".join([*random_words(6, seed), "rabbit", "rapid", "rabbits"]), seed=seed)
        items.append(replace(item, record=item.record | {"id": str(seed), "speaker": seed}))
    (report,) = api.train_graph(items, tmp_path)
    assert min(report.record["precision"], report.record["recall"]) > 0.85
    (hit,) = api.spot(items[0], api.SpotOptions(["rapid"], model=tmp_path))
    assert hit.record["score_method"] == "calibrated"
    assert (
        next(api.spot(items[0], api.SpotOptions(["rapid"]))).record["score_method"]
        == "uncalibrated"
    )


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", "word\nSmith, John\nDoe, Jane\n", ["word", "Smith, John", "Doe, Jane"]),
        ("a.csv", "id,Keyword\n1,river\n\n2,train\n", ["river", "train"]),
        ("a.txt", "river, weather, train\n", None),
        ("a.csv", "id,thing\n1,river\n2,train\n", None),
    ],
)
def test_word_lists_are_read_whole_or_refused(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    if words:
        assert read_words(tmp_path / name) == words
    else:
        with pytest.raises(api.UsageError):
            read_words(tmp_path / name)


def test_scores_are_of_the_posteriogram_that_a_row_names(tmp_path):
    api.write([say("big dog")[0]], tmp_path / "a.npy")
    row = {"audio": ENGLISH, "posteriogram": "a.npy", "text": "big dog", "language": "en"}
    assert records("score", "phones", manifest(tmp_path / "m.jsonl", [row]))[0]["accuracy"] == 1


def test_saved_graphs_are_searched_beside_clips_and_again_when_they_change(tmp_path):
    search = ("spot", "-w", "garden", tmp_path / "g", "--skip-existing", "-o", f"{tmp_path}/hits/")
    for count in (1, 2):
        api.write(api.phonegraph(say("garden " * count, "x")[0]), tmp_path / "g/clip.jsonl")
        soundfile.write(tmp_path / "g/heard.wav", np.zeros(1600), 16000)
        run(*search)
        assert len((tmp_path / "hits/clip.jsonl").read_text().splitlines()) == count


def test_graphs_of_different_tools_bare_arrays_are_told_apart():
    bare = replace(say("garden")[0].posteriogram, model="")
    assert build_graph(bare).model != build_graph(replace(bare, step=0.02)).model
