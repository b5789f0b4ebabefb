import os
import re
import select
import subprocess

import numpy as np
import pytest
from runs import (
    AUDIO,
    ENGLISH,
    QUESTIONS,
    SPANISH,
    TINY,
    VH,
    manifest,
    parse,
    records,
    run,
    samples_of,
    save,
    text_of,
)
from threadpoolctl import threadpool_limits

from vhtools.asr.activity import cut_at_pauses, is_active
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import POSITIONS, layout, log_mel, make_batch, silence
from vhtools.asr.loops import is_rereading, looping_tokens
from vhtools.asr.options import AsrOptions
from vhtools.asr.recogniser import Recogniser
from vhtools.asr.words import monotonic_path
from vhtools.augment import noise, sounds
from vhtools.formats.textgrids import read_textgrid
from vhtools.scoring.edits import count_edits
from vhtools.scoring.normalise import normalise

ASR = ("asr", "--model", TINY, "--device", "cpu")


def wer(reference, transcript):
    said, heard = (normalise(text, language="en").split() for text in (reference, transcript))
    return count_edits(said, heard).errors / len(said)


@pytest.fixture(scope="module")
def examples():
    return {record["id"]: record for record in records(*ASR, AUDIO, "--words")}


@pytest.fixture(scope="module")
def recogniser():
    return Recogniser(AsrOptions(TINY, device="cpu"))


def test_transcribes_and_detects_the_language(examples):
    assert [each["language"] for each in examples.values()] == ["en", "en", "es"]
    for clip in (ENGLISH, QUESTIONS):
        assert wer(text_of(clip), examples[clip.stem]["transcript"]) < 0.1


def test_words_are_in_order_and_leave_the_pause_between_sentences(examples):
    first, second = examples[QUESTIONS.stem]["segments"]
    times = [
        word[edge]
        for each in (first, second)
        for word in each["words"]
        for edge in ("start", "end")
    ]
    assert times == sorted(times)
    loud = np.flatnonzero(np.abs(samples_of(QUESTIONS)) > 0.02) / 16000
    pause = np.diff(loud).argmax()
    expected = [loud[0], loud[pause], loud[pause + 1], loud[-1]]
    found = [first["start"], first["end"], second["start"], second["end"]]
    assert found == pytest.approx(expected, abs=0.2)


def test_a_result_does_not_depend_on_its_batch(examples):
    assert records(*ASR, SPANISH, "--words") == [examples["spanish"]]


def test_spans_and_padding_keep_the_times_of_the_whole_recording(tmp_path, examples):
    clip = save(tmp_path / "late.wav", samples_of(SPANISH)[:64000], samples_of(ENGLISH))
    rows = manifest(
        tmp_path / "rows.jsonl", [{"audio": clip, "start": 4, "language": "en-GB", "code": "007"}]
    )
    (record,) = records(*ASR, rows, "--pad", 1, "--beam", 3)
    assert wer(text_of(ENGLISH), record["transcript"]) < 0.1
    assert (record["language"], record["code"]) == ("en-GB", "007")
    alone = examples["english"]["segments"]
    assert record["segments"][0]["start"] == pytest.approx(4 + alone[0]["start"], abs=0.15)
    assert record["segments"][-1]["end"] == pytest.approx(4 + alone[-1]["end"], abs=0.15)


def test_long_recording_loses_nothing_and_makes_subtitles(tmp_path):
    pair = [samples_of(ENGLISH), samples_of(QUESTIONS)]
    clip = save(
        tmp_path / "long.wav", *pair, np.zeros(50 * 16000), *pair, np.zeros(20 * 16000), *pair
    )
    cues = run(*ASR, clip, "--format", "srt").stdout.decode().strip().split("\n\n")
    numbers, times, texts = zip(*(cue.split("\n") for cue in cues), strict=True)
    assert list(numbers) == [str(number + 1) for number in range(len(cues))]
    assert all(re.fullmatch(r"00:0\d:\d\d,\d{3} --> 00:0\d:\d\d,\d{3}", each) for each in times)
    assert wer(f"{text_of(ENGLISH)} {text_of(QUESTIONS)} " * 3, " ".join(texts)) < 0.1
    assert not any("00:00:11" < each < "00:00:59" for each in times)


def test_text_vtt_and_textgrid(tmp_path, examples):
    expected = examples["english"]
    assert run(*ASR, ENGLISH, "--format", "txt").stdout.decode() == expected["transcript"] + "\n"
    assert run(*ASR, ENGLISH, "--format", "vtt").stdout.startswith(b"WEBVTT\n\n00:00:00.")
    run(*ASR, ENGLISH, "-o", tmp_path / "out.TextGrid")
    _, words = read_textgrid(tmp_path / "out.TextGrid")
    assert [each.label for each in words.intervals] == expected["transcript"].split()
    assert b"one recording" in run(*ASR, ENGLISH, SPANISH, "--format", "srt", status=2).stderr


def test_the_transcript_beside_a_clip_is_not_overwritten(tmp_path):
    clip = save(tmp_path / "clip.wav", samples_of(ENGLISH))
    (tmp_path / "clip.txt").write_text("mine")
    run(*ASR, clip, "--format", "txt", "-o", f"{tmp_path}/", status=1)
    assert (tmp_path / "clip.txt").read_text() == "mine"


def test_silence_and_noise_are_empty(tmp_path):
    rng = np.random.default_rng(0)
    save(tmp_path / "silence.wav", np.zeros(40 * 16000))
    save(tmp_path / "instant.wav", np.full(3, 0.1))
    for sound in sounds.SOUNDS:
        save(tmp_path / f"{sound.__name__}.wav", noise.with_power(sound(64000, rng), 1e-3))
    found = records(*ASR, tmp_path)
    gated = np.pad(0.03 * noise.coloured_noise(80000, noise.PINK, rng), 16000)
    assert not is_active(log_mel(gated, 80))
    assert is_active(log_mel(np.pad(samples_of(ENGLISH)[5120:9600], 16000), 80))
    assert [(each["transcript"], each["segments"], each["language"]) for each in found] == [
        ("", [], None)
    ] * 7


@pytest.mark.parametrize("times", [4, 9])
def test_a_real_repetition_is_kept(tmp_path, times):
    before, word, after = np.split(samples_of(QUESTIONS), [29600, 38400])
    clip = save(tmp_path / "stutter.wav", before, *[np.pad(word, (0, 1600))] * times, after)
    (record,) = records(*ASR, clip, "--language", "en")
    assert abs(record["transcript"].count("table") - times) <= 1
    assert record["transcript"].endswith("three of them.")


def test_a_loop_is_caught_and_decoded_again(tmp_path):
    clip = save(tmp_path / "chant.wav", *[np.pad(samples_of(ENGLISH)[5120:9600], 1600)] * 12)
    (record,) = records(*ASR, clip, "--language", "en", "--prompt", "morning " * 40)
    assert record["loops"] == 1
    assert 3 <= len(record["transcript"].split()) <= 16


@pytest.mark.parametrize("unit", [[7], [7, 8], [1, 2, 3, 4, 5, 6]])
def test_only_a_repetition_that_stands_still_is_a_loop(unit):
    tokens = [20, 21, *unit * 4]
    moving = [0.2 * place for place in range(len(tokens) + 1)]
    stuck = [0.0, 0.2, *(moving[2 : 2 + len(unit)] * 5)][: len(tokens) + 1]
    assert looping_tokens(tokens, moving) == set()
    assert looping_tokens(tokens, stuck) == {unit[0]}


def test_a_sentence_is_given_twice_only_if_it_is_said_twice(tmp_path):
    tokens, once = [1, 2, 3, 4, 5, 1, 2, 3], [0.4, 0.8, 1.3, 1.6, 2.2]
    assert is_rereading(tokens, [*once, 0.44, 0.76, 1.3, 1.6])
    assert not is_rereading(tokens, [*once, 2.6, 3.0, 3.5, 3.8])
    assert not is_rereading(tokens, [1.0] * 9)
    (record,) = records(*ASR, save(tmp_path / "twice.wav", *[samples_of(ENGLISH)] * 2))
    assert (record["transcript"].count("morning train"), record["loops"]) == (2, 0)


def test_only_a_given_language_binds_whisper_and_later_stages(tmp_path):
    guessed = {"audio": ENGLISH, "language": "es", "language_source": "detected"}
    (record,) = records(*ASR, manifest(tmp_path / "rows.jsonl", [guessed]))
    assert (record["language"], record["language_source"]) == ("en", "detected")
    french = manifest(tmp_path / "french.jsonl", [record | {"language": "fr", "text": None}])
    assert b"'fr' needs a pronunciation" in run("gop", french, status=1).stderr


def test_a_prompt_helps_with_its_words(examples):
    (record,) = records(*ASR, SPANISH, "--prompt", "Esta semana mi familia visita Madrid.")
    said = text_of(SPANISH)
    assert wer(said, record["transcript"]) < wer(said, examples["spanish"]["transcript"])
    assert b"limit" in run(*ASR, ENGLISH, "--prompt", "word " * 300, status=2).stderr


def test_bad_rows_fail_in_their_place(tmp_path):
    rows = [{"audio": "missing.wav"}, {"audio": ENGLISH}, {"audio": SPANISH, "language": "xx"}]
    found = records(*ASR, manifest(tmp_path / "rows.jsonl", rows), status=1)
    assert ["error" in each for each in found] == [True, False, True]
    assert b"config.json" in run("asr", "--model", tmp_path, ENGLISH, status=1).stderr


def test_a_warm_run_streams_without_torch_or_a_network(examples):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "HF_HUB_OFFLINE": "1"}
    imports = run(*ASR, ENGLISH, env=environment).stderr.decode()
    assert not {"torch", "transformers"} & {
        line.split("|")[-1].strip() for line in imports.splitlines()
    }
    with subprocess.Popen([*VH, *ASR], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"audio": "%s", "note": "%s"}\n' % (bytes(ENGLISH), b"x" * 5000))
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 120)[0], "it waits for the next input"
        assert (
            parse(process.stdout.readline())[0]["transcript"] == examples["english"]["transcript"]
        )


def test_masking_a_word_lowers_its_own_likelihood_most(recogniser, examples):
    mel, word = (
        recogniser.features(samples_of(ENGLISH)),
        examples["english"]["segments"][0]["words"][2],
    )
    masked = mel.copy()
    masked[:, int(100 * word["start"]) : int(100 * word["end"])] = silence(mel)
    tokens = recogniser.checkpoint.encode(text_of(ENGLISH))
    whole, without = recogniser.log_likelihoods([mel, masked], "en", tokens)
    assert recogniser.checkpoint.decode([tokens[(whole - without).argmax()]]) == " train"


@pytest.mark.parametrize("bands", [80, 128])
def test_log_mel_is_that_of_transformers(bands):
    from transformers import WhisperFeatureExtractor

    samples = samples_of(ENGLISH)[8000:40123]
    stock = WhisperFeatureExtractor(feature_size=bands)(samples, sampling_rate=16000).input_features
    assert make_batch([log_mel(samples, bands)], 1).mel == pytest.approx(np.array(stock), abs=2e-3)


def test_a_sharded_model_of_128_bands_runs_as_in_transformers(tmp_path):
    import torch
    import transformers

    sizes = {
        "d_model": 64,
        "encoder_layers": 2,
        "decoder_layers": 1,
        "num_mel_bins": 128,
        "init_std": 0.1,
    }
    sizes |= {
        f"{p}_{n}": v
        for p in ("encoder", "decoder")
        for n, v in (("attention_heads", 2), ("ffn_dim", 96))
    }
    torch.manual_seed(0)
    stock = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**sizes)).eval()
    stock.save_pretrained(tmp_path, max_shard_size="1MB")
    Checkpoint(TINY).tokenizer.save(str(tmp_path / "tokenizer.json"))
    ours = Recogniser(AsrOptions(str(tmp_path), full_window=True, device="cpu"))
    mel, tokens = ours.features(samples_of(ENGLISH)), ours.checkpoint.encode(text_of(ENGLISH))
    given = torch.tensor([[ours.checkpoint.start, *ours.checkpoint.task("en"), *tokens]])
    with torch.no_grad():
        logits = stock(torch.from_numpy(make_batch([mel], 1).mel), decoder_input_ids=given).logits
    expected = logits[0, 3:-1].log_softmax(1)[range(len(tokens)), tokens].numpy()
    assert expected.std() > 0.3
    assert ours.log_likelihoods([mel], "en", tokens)[0, :-1] == pytest.approx(expected, abs=0.1)


def test_torch_gives_the_same_text(recogniser):
    from vhtools.asr.torch_engine import load_engine

    options = AsrOptions(TINY, beam=2)
    with_torch = Recogniser(options, load_engine(recogniser.checkpoint, "cpu"))
    mels = [recogniser.features(samples_of(clip)) for clip in (ENGLISH, QUESTIONS)]
    expected = [normalise(each.text) for each in recogniser.recognise(mels, [None, None])]
    assert [normalise(each.text) for each in with_torch.recognise(mels, [None, None])] == expected


def test_the_log_mel_does_not_depend_on_the_number_of_threads():
    samples = samples_of(ENGLISH)
    with threadpool_limits(1):
        alone = log_mel(samples, 80)
    with threadpool_limits(2):
        assert np.array_equal(log_mel(samples, 80), alone)


@pytest.mark.parametrize("seed", range(20))
def test_the_sampled_padding_stands_for_all_of_it(seed):
    rng = np.random.default_rng(seed)
    frames = int(rng.integers(1, 3001))
    places, counts = layout(frames, int(rng.integers(1, 40)))
    assert counts.sum() == POSITIONS and places.max() < POSITIONS
    assert places[: frames // 2].tolist() == list(range(frames // 2))


@pytest.mark.parametrize("seed", range(20))
def test_a_planted_path_is_found(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 9, rng.integers(1, 30))
    gains = np.repeat(np.eye(len(lengths)), lengths, axis=1)
    found = monotonic_path(gains + rng.uniform(0, 0.4, gains.shape))
    assert found.tolist() == (lengths.cumsum() - lengths).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_cuts_fall_in_pauses_and_lose_no_sample(seed):
    rng = np.random.default_rng(seed)
    bursts = [np.pad(rng.uniform(0.1, 1, rng.integers(8000, 90000)), (0, 8000)) for _ in range(40)]
    whole = np.concatenate(bursts).astype(np.float32)
    pieces = list(cut_at_pauses(np.array_split(whole, rng.integers(1, 50)), 480000))
    assert np.array_equal(np.concatenate(pieces), whole)
    assert all(len(piece) <= 480000 and piece[-1] == 0 for piece in pieces)
