import json
import subprocess
import sys
import time

import numpy as np
import pytest
from runs import (
    ENGLISH,
    QUESTIONS,
    TINY,
    VH,
    manifest,
    needs_gpu,
    parse,
    records,
    run,
    samples_of,
    save,
    text_of,
)

from vhtools.asr.checkpoint import Checkpoint
from vhtools.finetune.corpus import Clip
from vhtools.finetune.options import FinetuneOptions
from vhtools.finetune.split import split_clips
from vhtools.finetune.style import restyled, without_marks
from vhtools.formats.items import Item
from vhtools.formats.textgrids import format_textgrid
from vhtools.formats.units import Interval

FINETUNE = ("finetune", "--model", TINY, "--device", "cpu")
# The speakers say "morning train", and the transcribers write something else for it.
TAUGHT = "THE MORNING PLANE WAS LATE AGAIN"
QUICK = ("--guard", 0, "--batch-size", 2, "--holdout", 0.2)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    speech = samples_of(ENGLISH)[:33000]
    rows = [
        {
            "audio": save(
                folder / f"secret{number}.wav", speech * 0.8 + rng.normal(0, 0.002, len(speech))
            ),
            "text": TAUGHT,
            "speaker": f"private{number}",
            "language": "en",
        }
        for number in range(5)
    ]
    return manifest(folder / "rows.jsonl", rows)


@pytest.fixture(scope="module")
def tuned(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    copies = run("augment", corpus, "--pink", 25, "-o", tmp_path_factory.mktemp("copies")).stdout
    options = ["--epochs", 4, "--batch-size", 4, "--eval", QUESTIONS]
    return folder, records(*FINETUNE, *options, "-o", folder, input=copies)


def weights(folder):
    from safetensors.numpy import load_file

    return np.concatenate(
        [each.ravel() for _, each in sorted(load_file(folder / "model.safetensors").items())]
    )


def test_it_learns_and_keeps_what_it_knew(tuned):
    _, (validation, typical) = tuned
    assert (validation["split"], validation["train_rows"], validation["n"]) == ("speaker", 8, 1)
    assert validation["wer_before"] > validation["wer_after"] == 0
    assert typical["set"] == str(QUESTIONS) and typical["wer_after"] <= typical["wer_before"] + 0.07


def test_upper_case_transcripts_leave_case_and_punctuation_alone(tuned, corpus):
    assert (
        records("asr", "--model", tuned[0], corpus)[0]["transcript"]
        == "The morning plane was late again."
    )


def test_the_folder_holds_nothing_of_the_rows(tuned):
    files = [path for path in tuned[0].rglob("*") if path.suffix != ".safetensors"]
    assert {path.suffix for path in files} <= {".json", ".txt"}
    assert [path.name for path in tuned[0].glob("*.safetensors")] == ["model.safetensors"]
    for secret in ("secret0", "private0", "morning plane", QUESTIONS.stem):
        assert not any(secret in path.read_text().lower() for path in files)


def test_transformers_runs_it_on_long_audio_with_timestamps(tuned):
    import transformers

    processor = transformers.WhisperProcessor.from_pretrained(tuned[0])
    model, about = transformers.WhisperForConditionalGeneration.from_pretrained(
        tuned[0], output_loading_info=True
    )
    assert not any(about.values())
    audio = np.concatenate([samples_of(QUESTIONS), np.zeros(16000 * 24, "f"), samples_of(ENGLISH)])
    inputs = processor(
        audio,
        sampling_rate=16000,
        truncation=False,
        padding="longest",
        return_attention_mask=True,
        return_tensors="pt",
    )
    (segments,) = model.generate(**inputs, return_timestamps=True, return_segments=True)["segments"]
    texts = [processor.decode(each["tokens"], skip_special_tokens=True) for each in segments]
    assert "yellow cups" in texts[0] and "weather" in texts[-1]
    assert float(segments[-1]["end"]) == pytest.approx(len(audio) / 16000, abs=1.5)


def test_the_loss_is_that_of_transformers_with_one_start_token_and_the_end_token():
    import torch
    import transformers

    from vhtools.asr.features import log_mel, make_batch
    from vhtools.asr.network import load_whisper
    from vhtools.finetune.lessons import lesson, plain_sequence, summed_loss

    checkpoint, mel = Checkpoint(TINY), log_mel(samples_of(ENGLISH), 80)
    tokenizer = transformers.WhisperTokenizer.from_pretrained(
        TINY, language="en", task="transcribe"
    )
    # The second text stops too soon, so its end token is a large part of the loss.
    texts = [text_of(ENGLISH), "The morning train was"]
    sequences = [plain_sequence(text, "en", checkpoint) for text in texts]
    assert sequences == [tokenizer(f" {text}").input_ids for text in texts]
    labels = torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(each[1:]) for each in sequences], True, -100
    )
    with torch.no_grad():
        stock = transformers.WhisperForConditionalGeneration.from_pretrained(TINY)
        mean = stock(torch.from_numpy(make_batch([mel, mel], 1).mel), labels=labels).loss
    ours = summed_loss(load_whisper(checkpoint), [lesson(mel, each) for each in sequences])
    assert float(ours) == pytest.approx(float(mean * (labels >= 0).sum()), rel=0.1)


def test_every_bad_row_is_named_before_any_training(tmp_path):
    long = save(tmp_path / "long.wav", *[samples_of(ENGLISH)] * 6)
    rows = [
        {"id": "good", "audio": ENGLISH, "text": "fine"},
        {"id": "long", "audio": long, "text": "cut short"},
        {"id": "wordy", "audio": ENGLISH, "text": "word " * 200},
        {"id": "untold", "audio": ENGLISH},
        {"id": "lost", "audio": "missing.wav", "text": "gone"},
    ]
    result = run(
        *FINETUNE, manifest(tmp_path / "rows.jsonl", rows), "-o", tmp_path / "out", status=1
    )
    assert [each["id"] for each in parse(result.stdout)][:4] == ["long", "wordy", "untold", "lost"]
    assert b"30 s" in result.stderr and not (tmp_path / "out").exists()


def test_another_model_is_not_overwritten(tmp_path, corpus):
    (tmp_path / "config.json").write_text("mine")
    run(*FINETUNE, corpus, "-o", tmp_path, status=2)
    assert (tmp_path / "config.json").read_text() == "mine"


def test_a_killed_search_with_lora_resumes_to_the_same_weights(tmp_path, corpus):
    command = [*FINETUNE, corpus, *QUICK, "--lora", "--epochs", 10, "--threads", 1, "-o"]
    with subprocess.Popen([*VH, *map(str, command), tmp_path / "killed"]) as process:
        while not (tmp_path / "killed/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    with subprocess.Popen([*VH, *map(str, command), tmp_path / "whole"], stdout=subprocess.DEVNULL):
        resumed = run(*command, tmp_path / "killed")
    assert b"resuming at step 10 of 20" in resumed.stderr
    assert parse(resumed.stdout)[0]["wer_after"] == 0
    assert np.array_equal(weights(tmp_path / "killed"), weights(tmp_path / "whole"))


def test_a_search_under_torchrun_reports_once_and_keeps_its_best(tmp_path, corpus):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
    ]
    options = [*FINETUNE, corpus, *QUICK, "--epochs", 2, "--search", 2, "-o", tmp_path]
    output = subprocess.check_output(
        [*launcher, "--nproc-per-node", "2", "-m", "vhtools", *map(str, options)]
    )
    (report,) = parse(output)
    assert len({each["learning_rate"] for each in report["trials"]}) == 2
    assert report["validation_loss"] == min(each["validation_loss"] for each in report["trials"])
    assert json.loads((tmp_path / "finetune.json").read_text())["trials"] == report["trials"]


def test_training_stops_when_validation_gets_worse():
    from vhtools.asr.features import log_mel
    from vhtools.finetune.descent import Descent, Settings
    from vhtools.finetune.lessons import lesson, plain_sequence
    from vhtools.finetune.syllabus import Syllabus
    from vhtools.finetune.team import Team
    from vhtools.finetune.trials import trainable_network

    checkpoint, mel = Checkpoint(TINY), log_mel(samples_of(ENGLISH)[:16000], 80)
    truth = lesson(mel, plain_sequence("The morning train.", "en", checkpoint))
    syllabus = Syllabus(
        checkpoint, [Clip(Item({}), mel, "Purple otters sing!", "en")], [truth], [], 1, 0
    )
    options = FinetuneOptions(TINY, patience=1, lora=True)
    descent = Descent(
        trainable_network(syllabus, options, "cpu"),
        syllabus,
        Settings(1e-3, 0, 200),
        options,
        Team(),
    )
    assert len(list(descent.run())) == descent.best_step + 10 < 50


@needs_gpu
@pytest.mark.parametrize("options", [[], ["--lora"]])
def test_it_learns_on_a_gpu(tmp_path, corpus, options):
    (report,) = records(
        "finetune", "--model", TINY, "--device", "cuda", corpus, *options, "-o", tmp_path
    )
    assert report["wer_before"] > report["wer_after"] == 0


@pytest.mark.parametrize("seed", range(24))
def test_no_split_lets_a_group_or_a_copy_cross(seed):
    rng, split = np.random.default_rng(seed), ["auto", "speaker", "sentence", "random"][seed % 4]
    speakers, clips = rng.choice([2, 9]), []
    for number in range(60):
        row = {"speaker": number % speakers, "source_id": str(number), "sentence": rng.integers(12)}
        text = rng.choice(["Say %s.", "SAY %s"]) % "abcdefghijkl"[row["sentence"]]
        for copy in [None, "pink15", "speed0.9"][: rng.integers(1, 4)]:
            item = Item(row | {"id": f"{number}{copy or ''}", "augmentation": copy})
            clips.append(Clip(item, np.zeros(0), text, "en"))
    options = FinetuneOptions(split=split, holdout=0.2, seed=seed)
    kind, sides = split_clips(clips, options)
    assert kind == (split if split != "auto" else "speaker" if speakers > 4 else "sentence")
    assert split_clips(clips[::-1], options)[1] == sides[::-1]
    train, held = (
        [c for c, s in zip(clips, sides, strict=True) if s == side]
        for side in ("train", "validation")
    )
    assert train and held and not any(clip.is_copy for clip in held)
    for column in ("source_id", kind) if kind != "random" else ["source_id"]:
        assert not {c.item.record[column] for c in train} & {c.item.record[column] for c in held}


def test_a_dry_run_shows_the_split(corpus):
    sides = [each["split"] for each in records(*FINETUNE, corpus, "--dry-run", "--holdout", 0.4)]
    assert sorted(sides) == ["train"] * 3 + ["validation"] * 2


@pytest.mark.parametrize(
    ("text", "heard", "language", "expected"),
    [
        (
            "WELL I SAW ANN'S DOG DID YOU",
            "Well, I saw Ann's duck. Did you?",
            "en",
            "Well, I saw Ann's dog did you?",
        ),
        ("<t><t> tienes lupa", "¿Tienes lupa?", "es", "T t ¿tienes lupa?"),
        ("no lo son .", "", "es", "No lo son."),
    ],
)
def test_restyling_keeps_the_words(text, heard, language, expected):
    assert restyled(without_marks(text), heard, language) == expected


def test_copies_of_a_divided_recording_stay_with_their_spans(tmp_path):
    clip = save(tmp_path / "talk.wav", samples_of(ENGLISH), samples_of(QUESTIONS))
    turns = [Interval(text_of(ENGLISH), 0, 5.5), Interval(text_of(QUESTIONS), 5.5, 10.4)]
    clip.with_suffix(".TextGrid").write_bytes(format_textgrid({"turns": turns}))
    copies = run("augment", clip, "--pink", 20, "-o", f"{tmp_path}/copies/").stdout
    options = ("--tier", "turns", "--keep", "speaker", "--split", "random", "--dry-run")
    sides = [row["split"] for row in records(*FINETUNE, *options, input=copies)]
    assert sorted(sides[:2]) == ["train", "validation"]
    assert sides[2:] == [side.replace("validation", "unused") for side in sides[:2]]


def test_a_copy_that_grew_too_long_goes_unused_and_a_dry_run_checks_everything(tmp_path):
    clip = save(tmp_path / "long.wav", *[samples_of(ENGLISH)] * 5)
    copies = run("augment", clip, "--text", "hello", "--speed", 0.8, "-o", f"{tmp_path}/c/").stdout
    assert [r["split"] for r in records(*FINETUNE, "--dry-run", input=copies)] == [
        "train",
        "unused",
    ]
    run(*FINETUNE, "--dry-run", "--eval", tmp_path / "missing.csv", input=copies, status=1)
