import jiwer
import numpy as np
import pytest
from runs import ENGLISH, TINY, manifest, records, run

from vhtools.scoring.normalise import normalise


def random_rows(seed, count=30):
    rng = np.random.default_rng(seed)

    def sentence(least):
        return " ".join(rng.choice(["a", "bee", "sea", "dé"], rng.integers(least, 8)))

    return [
        {"id": row, "text": sentence(1), "transcript": sentence(0), "group": row % 2}
        for row in range(count)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_pooled_as_jiwer_pools_them(tmp_path, seed):
    rows = random_rows(seed)
    scores = records(
        "score",
        "asr",
        manifest(tmp_path / "rows.jsonl", rows),
        "--by",
        "group",
        "--normalise",
        "none",
    )
    assert [each["group"] for each in scores] == [0, 1]
    for score in scores:
        said, heard = (
            [row[name] for row in rows[score["group"] :: 2]] for name in ("text", "transcript")
        )
        for name in ("wer", "cer", "mer", "wil", "wip"):
            assert score[name] == pytest.approx(getattr(jiwer, name)(said, heard), abs=1e-5)
            assert score[f"{name}_low"] < score[name] < score[f"{name}_high"]


@pytest.mark.parametrize(
    ("text", "scheme", "language", "expected"),
    [
        (
            "Hola, <t><t> ¿tienes lupa? <#br> ¡El AÑO pasó!",
            "paper",
            "es",
            "hola t t tienes lupa br el año paso",
        ),
        ("an\u0303o pingüino São", "paper", "es", "año pinguino sao"),
        ("Sí, 21 años", "basic", "es", "sí 21 años"),
        ("Sí, 22 años", "paper", "es", "si 22 años"),
        ("Sí, 22 años", "standard", "es-ES", "si veintidos años"),
        (
            "Mr. O’Neil's 'twenty-one' & 21%",
            "standard",
            "en",
            "mister o'neil's twenty one and twenty one percent",
        ),
        ("हिंदी, мой 7", "standard", None, "हिंदी мой 7"),
        (" As  it IS. ", "none", "en", "As it IS."),
    ],
)
def test_normalisation(text, scheme, language, expected):
    assert normalise(text, scheme, language) == expected


def test_a_number_is_read_as_the_other_text_has_it():
    table = "id,text,transcript,language\na,TWO FOUR SEVEN,247.,en\nb,21 casas,veintiuna casas,es\n"
    assert records("score", "asr", input=table.encode())[0]["wer"] == 0


def test_a_paired_comparison_finds_a_small_steady_gain(tmp_path):
    worse = [row | {"transcript": row["transcript"] + " x" * 9} for row in random_rows(0)]
    better = [row | {"transcript": row["transcript"][:-2]} for row in worse]
    other = manifest(tmp_path / "worse.jsonl", [*reversed(worse), worse[0] | {"id": "extra"}])
    unpaired, score = records(
        "score", "asr", manifest(tmp_path / "better.jsonl", better), "--against", other, status=1
    )
    assert unpaired["id"] == "extra" and "error" in unpaired
    assert score["wer_difference"] == pytest.approx(-30 / score["words"], abs=1e-5)
    assert score["wer_high"] > score["baseline_wer"] and score["wer_difference_high"] < 0
    assert (score["rows_better"], score["rows_worse"]) == (30, 0)


def test_views_of_the_errors(tmp_path):
    rows = [
        {"text": "The cat sat down.", "transcript": "the bat sat"},
        {"text": "a cat", "transcript": "Oh, a bat"},
    ]
    path = manifest(tmp_path / "rows.jsonl", rows)
    shown = [each["differences"] for each in records("score", "asr", path, "--errors")]
    assert shown == ["the [cat > bat] sat [down > *]", "[* > oh] a [cat > bat]"]
    first = records("score", "asr", path, "--confusions")[0]
    assert first == {"kind": "substitution", "reference": "cat", "heard": "bat", "count": 2}


def test_an_empty_transcript_counts_and_a_missing_reference_fails():
    table = b"id,said,transcript\na,one two,\nb,,three\nc,four five,four five\n"
    failed, score = records("score", "asr", "--reference", "said", input=table, status=1)
    assert failed["id"] == "b" and (score["n"], score["wer"]) == (2, 0.5)


def test_audio_is_transcribed_first():
    spelled_out = records("score", "asr", input=run("asr", "--model", TINY, ENGLISH).stdout)
    assert records("score", "asr", "--model", TINY, ENGLISH) == spelled_out
    assert spelled_out[0]["words"] == 17


@pytest.mark.parametrize(
    ("said", "written", "language"),
    [
        ("room two forty seven", "Room 247.", "en"),
        ("a hundred years", "100 years", "en"),
        ("tengo una hermana y uno de ellos", "Tengo 1 hermana y uno de ellos", "es"),
        ("las dos y media", "las 2:30", "es"),
        ("tercer piso", "3.º piso", "es"),
    ],
)
def test_the_reading_of_a_number_follows_its_neighbours(said, written, language):
    assert normalise(written, "standard", language, said) == said


def test_bertscore_prefers_the_same_meaning(tmp_path):
    heard = ["the boy is happy", "the child is glad", "seven taxes fell over", ""]
    rows = [{"text": "The boy is happy.", "transcript": each} for each in heard]
    options = [
        "--bertscore",
        "--bert-model",
        "sentence-transformers/all-MiniLM-L6-v2",
        "--by",
        "transcript",
    ]
    same, near, far, empty = (
        each["bertscore_f1"]
        for each in records("score", "asr", manifest(tmp_path / "rows.jsonl", rows), *options)
    )
    assert same == pytest.approx(1, abs=1e-4) and same > near > far > empty == 0
