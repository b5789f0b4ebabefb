"""Training phone and rate models, and other people's phone models."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import random_words, say
from runs import (
    ENGLISH,
    QUESTIONS,
    TINY,
    manifest,
    records,
    run,
    samples_of,
    text_of,
)
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

from vhtools import api
from vhtools.acoustic.networks import load_network
from vhtools.acoustic.spec import find_model
from vhtools.acoustic.torch_runner import Scorer, TorchRunner
from vhtools.acoustic.weights import read_weights
from vhtools.acoustic.windows import network_input
from vhtools.errors import ModelError
from vhtools.phonetics.inventory import ARPABET_TO_IPA
from vhtools.training import phones

CHARSIU_LABELS = ["[SIL]", *ARPABET_TO_IPA, "[UNK]", "[PAD]"]


def tiny_wav2vec2():
    torch.manual_seed(0)
    config = Wav2Vec2Config(
        vocab_size=42, hidden_size=32, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=32, conv_dim=[16] * 7, conv_stride=[5, 2, 2, 2, 2, 2, 1],
    )  # fmt: skip
    return Wav2Vec2ForCTC(config).eval()


def probabilities(clip, **options):
    return next(api.posteriogram(clip, api.ModelOptions(**options))).posteriogram.probabilities


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """One speaker with transcripts, and one with a TextGrid."""
    folder = tmp_path_factory.mktemp("corpus")
    api.write(api.align(ENGLISH), folder / "a.TextGrid")
    rows = [{"audio": clip, "text": text_of(clip)} for clip in (ENGLISH, QUESTIONS)] * 2
    rows += [{"audio": ENGLISH, "alignment": folder / "a.TextGrid"}]
    rows = [row | {"id": n, "speaker": n, "language": "en"} for n, row in enumerate(rows)]
    return manifest(folder / "corpus.jsonl", rows)


@pytest.mark.parametrize("pickled", [False, True])
def test_checkpoint_in_charsius_shape_gives_its_own_probabilities(tmp_path, pickled):
    model = tiny_wav2vec2()
    model.save_pretrained(tmp_path)
    (tmp_path / "vocab.json").write_text(json.dumps({n: i for i, n in enumerate(CHARSIU_LABELS)}))
    if pickled:
        (tmp_path / "model.safetensors").unlink()
        torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    samples = torch.from_numpy(network_input(samples_of(ENGLISH)))
    padded = torch.nn.functional.pad((samples - samples.mean()) / samples.std(), (120, 120))
    expected = model(padded[None]).logits[0].softmax(dim=1).detach()
    (item,) = api.posteriogram(ENGLISH, api.ModelOptions(str(tmp_path), "cpu"))
    np.testing.assert_allclose(item.posteriogram.probabilities[:400], expected[:400], atol=1e-3)
    assert item.posteriogram.labels[:2] == ("sil", "ɑ")
    assert next(api.rate(item)).record["rate_method"] == "decoded"


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Harmful:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"weight": Harmful()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match="more than plain weights"):
        read_weights(tmp_path / "pytorch_model.bin")
    assert not (tmp_path / "touched").exists()


def test_another_encoder_than_the_heads_own_is_refused(tmp_path):
    shutil.copy(find_model(None).folder / "phones.safetensors", tmp_path)
    replace(find_model(None), encoder=TINY, identity="other", folder=tmp_path).save()
    refusal = run("posteriogram", "--model", tmp_path, ENGLISH, status=1)
    assert b"not the encoder that this phone model was trained on" in refusal.stderr


def test_mixture_learns_from_transcripts_alone(tmp_path, corpus):
    (report,) = records("train", "phones", corpus, "--encoder", "mfcc-gmm", "-o", tmp_path)
    assert report["frame_accuracy"] > 0.4
    assert probabilities(ENGLISH, model=str(tmp_path)).shape[1] == 49


@pytest.mark.parametrize("encoder", ["whisper", "wav2vec2-conv"])
def test_networks_train_and_run(tmp_path, corpus, encoder):
    tiny_wav2vec2().save_pretrained(tmp_path / "encoder")
    pretrained = TINY if encoder == "whisper" else str(tmp_path / "encoder")
    (report,) = api.train_phones(corpus, tmp_path / "m", api.PhoneTraining(encoder, pretrained, 14))
    assert report.record["frame_accuracy"] > (0.15 if encoder == "whisper" else 0)
    assert {path.name for path in (tmp_path / "m").iterdir()} == {
        "phones.json",
        "phones.safetensors",
    }
    found = probabilities(ENGLISH, model=str(tmp_path / "m"))
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-3)


def test_a_student_starts_from_its_teacher_and_keeps_its_frozen_layers(tmp_path, corpus):
    options = (
        "--init",
        "fast",
        "--teacher",
        "fast",
        "--frozen-layers",
        5,
        "--epochs",
        2,
        "--blend",
        0.5,
    )
    (report,) = records(
        "train", "phones", corpus, *options, "--learning-rate", 1e-4, "-o", tmp_path
    )
    assert report["frame_accuracy"] > 0.8
    before, after = (
        read_weights(directory / "phones.safetensors")
        for directory in (find_model("fast").folder, tmp_path)
    )
    changed = {name for name in before if not before[name].equal(after[name])}
    assert {name.split(".")[2] for name in changed if name.startswith("encoder.")} == {"5"}
    assert "phones.weight" in changed


def test_an_interrupted_run_resumes_from_its_checkpoint(tmp_path, corpus, monkeypatch, caplog):
    options = api.PhoneTraining(
        pretrained=TINY, epochs=2.9, layers=2, frozen_layers=2, aligner="fast", hold_out=False
    )
    save_checkpoint = phones._Run._save

    def save_and_interrupt(run, state):
        save_checkpoint(run, state)
        if int(state["step"]) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(phones, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(phones._Run, "_save", save_and_interrupt)
        api.train_phones(corpus, tmp_path, options)
    with caplog.at_level("INFO", "vhtools"):
        (report,) = api.train_phones(corpus, tmp_path, options)
    assert "resuming at step 2" in caplog.text and "aligning" not in caplog.text
    assert report.record["validation_seconds"] == 0
    assert not any(
        name.startswith("encoder.") for name in read_weights(tmp_path / "phones.safetensors")
    )
    assert len(load_network(find_model(str(tmp_path))).encoder.layers) == 2


@pytest.fixture(scope="module")
def tempos():
    items = []
    for seed in range(48):
        item, _ = say(" ".join(random_words(3, seed)), seed=seed, stretch=1 + seed % 3)
        items.append(replace(item, record=item.record | {"id": str(seed), "speaker": seed // 3}))
    return items


@pytest.mark.parametrize(
    ("method", "least"),
    [
        *((method, 0.9) for method in ("density", "onsets", "combined")),
        *((method, 0.5) for method in ("statistics", "cnn1d", "cnn2d")),
        # Pooled logits hold nothing of a planted tempo, so these can learn only the mean.
        *((method, None) for method in ("average-pooling", "max-pooling")),
    ],
)
def test_each_rate_method_learns(tmp_path, tempos, method, least):
    report = api.train_rate(tempos, tmp_path, api.RateTraining(method, epochs=12))
    assert [each.record["measure"] for each in report] == ["fps", "sps"]
    results = list(api.rate(tempos, api.RateOptions(model=tmp_path)))
    assert results[0].record["rate_method"] == method
    estimates = [each.record["fps"] for each in results]
    truths = [12.5 / (1 + seed % 3) for seed in range(48)]  # a planted phone averages 80 ms
    assert np.mean(estimates) == pytest.approx(np.mean(truths), rel=0.25)
    assert least is None or np.corrcoef(estimates, truths)[0, 1] > least
    with pytest.raises(api.InputError, match="is for the phone model toy"):
        next(api.rate(ENGLISH, api.RateOptions(model=tmp_path)))


def test_a_batch_gives_what_its_clips_give_alone_and_what_int8_gives():
    runner = TorchRunner(Scorer(load_network(find_model(None))).eval(), "cpu")
    clips = [network_input(samples_of(ENGLISH)), network_input(samples_of(QUESTIONS)[:30000])]
    alone = runner(clips)
    runner.batch.size = 2
    for single, batched in zip(alone, runner(clips), strict=True):
        np.testing.assert_allclose(single.probabilities, batched.probabilities, atol=1e-3)
    quantised = probabilities(ENGLISH, device="cpu").argmax(axis=1)
    assert np.mean(quantised == alone[0].probabilities.argmax(axis=1)[: len(quantised)]) > 0.96
