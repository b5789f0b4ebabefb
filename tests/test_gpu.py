"""A GPU gives what the CPU gives, and a batch that does not fit in its memory is halved."""

import numpy as np
import pytest
import torch
from runs import AUDIO, ENGLISH, QUESTIONS, TINY, needs_gpu, records, samples_of

from vhtools import api
from vhtools.acoustic.devices import choose_device
from vhtools.acoustic.networks import load_network, new_network
from vhtools.acoustic.spec import find_model
from vhtools.acoustic.torch_runner import Scorer, TorchRunner
from vhtools.acoustic.windows import network_input
from vhtools.asr.recogniser import Recogniser
from vhtools.asr.torch_engine import load_engine
from vhtools.finetune import descent as tuning
from vhtools.finetune.corpus import load_clips
from vhtools.finetune.syllabus import Syllabus
from vhtools.finetune.team import Team
from vhtools.finetune.trials import trainable_network
from vhtools.scoring.normalise import normalise
from vhtools.training.corpus import load_utterance
from vhtools.training.descent import Descent

DEVICE = choose_device("auto")


def on_both(*arguments):
    return (records(*arguments, "--device", device) for device in ("cpu", "cuda"))


def column(rows, name):
    return [row[name] for row in rows]


@needs_gpu
def test_rates_agree():
    cpu, gpu = on_both("rate", AUDIO)
    assert column(gpu, "fps") == pytest.approx(column(cpu, "fps"), rel=0.02)
    assert column(gpu, "language") == column(cpu, "language")


@needs_gpu
def test_pronunciation_scores_agree():
    cpu, gpu = on_both("gop", AUDIO)
    assert column(gpu, "score") == pytest.approx(column(cpu, "score"), abs=0.03)


@needs_gpu
@pytest.mark.parametrize("beam", [1, 3])
def test_transcripts_agree(beam):
    cpu, gpu = on_both("asr", "--model", TINY, "--beam", beam, ENGLISH, QUESTIONS)
    assert [*map(normalise, column(gpu, "transcript"))] == [
        *map(normalise, column(cpu, "transcript"))
    ]


@needs_gpu
def test_explanations_agree():
    cpu, gpu = (
        column(rows[0]["regions"], "importance")
        for rows in on_both("explain", "--model", TINY, ENGLISH)
    )
    assert np.corrcoef(cpu, gpu)[0, 1] > 0.95


@pytest.fixture
def starve():
    """Leaves little memory: really on a GPU, and elsewhere by failing a layer's large batches."""

    def refuse(_, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    def leave(megabytes, layer):
        if DEVICE == "cuda":
            torch.cuda.empty_cache()
            room = torch.cuda.memory_reserved() + megabytes * 2**20
            torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
        else:
            layer.register_forward_pre_hook(refuse)

    yield leave
    if DEVICE == "cuda":
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_posteriograms_shrink_their_batch(starve):
    network, count = load_network(find_model(None)), 64 if DEVICE == "cuda" else 5
    runner, clip = TorchRunner(Scorer(network).eval(), DEVICE), network_input(samples_of(ENGLISH))
    (alone,) = runner([clip])
    runner.batch.size = count
    starve(100, network.encoder.conv1)
    found = runner([clip] * count)
    assert len(found) == count > runner.batch.size
    np.testing.assert_allclose(found[-1].probabilities, alone.probabilities, atol=0.03)


def test_transcription_shrinks_its_batch(starve):
    options, count = api.AsrOptions(TINY), 100 if DEVICE == "cuda" else 5
    engine = load_engine(Recogniser(options).checkpoint, DEVICE)
    recogniser = Recogniser(options, engine)
    mels = [recogniser.features(samples_of(ENGLISH))] * count
    (alone,) = recogniser.recognise(mels[:1], ["en"])
    starve(100, engine.network.encoder.conv1)
    found = recogniser.recognise(mels, ["en"] * count)
    assert [each.text for each in found] == [alone.text] * count
    assert recogniser.batch_size(mels) < count


def test_fine_tuning_shrinks_its_passes_and_keeps_its_gradient(starve):
    size = 32 if DEVICE == "cuda" else 4
    options = api.FinetuneOptions(TINY, lora=True, batch_size=size)
    checkpoint = Recogniser(api.AsrOptions(TINY)).checkpoint
    clips = list(load_clips(api.read(ENGLISH), checkpoint, 1)) * size
    syllabus = Syllabus(checkpoint, clips, [], [], size, 0)

    def gradient(is_starved):
        network = trainable_network(syllabus, options, DEVICE)
        descent = tuning.Descent(network, syllabus, tuning.Settings(1e-4, 0, 1), options, Team())
        before = descent.positions.size
        if is_starved:
            starve(600, network.encoder.conv1)
        descent.descend()
        assert (descent.positions.size < before) == is_starved
        return torch.cat([each.grad.flatten() for each in descent.weights.values()])

    assert torch.cosine_similarity(gradient(False), gradient(True), dim=0) > 0.99


def test_phone_training_shrinks_its_passes(starve, tmp_path):
    api.write(api.align(ENGLISH), tmp_path / "a.TextGrid")
    (row,) = api.read(ENGLISH)
    utterance = load_utterance(row.add(alignment=str(tmp_path / "a.TextGrid"), language="en"))
    spec, frames = find_model(None), 19_200 if DEVICE == "cuda" else 4200
    descent = Descent(new_network(spec)[0], 10, frames, DEVICE, api.PhoneTraining())
    starve(800, descent.network.encoder.conv1)
    assert list(descent.run(1, [utterance], spec.languages, 0)) == [1]
    assert descent.pass_frames.size < frames
    assert descent.weights["phones.weight"].grad.abs().sum() > 0
