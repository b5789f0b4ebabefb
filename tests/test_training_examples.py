"""The synthetic examples of phone training keep their labels true."""

import numpy as np
import pytest
from runs import ENGLISH, QUESTIONS, samples_of

from vhtools import api
from vhtools.acoustic.runners import Runner
from vhtools.acoustic.spec import find_model
from vhtools.formats.units import FRAME_SAMPLES, SAMPLE_RATE
from vhtools.phonetics.inventory import SILENCE_NUMBER
from vhtools.phonetics.likeness import IS_VOWEL
from vhtools.training.corpus import load_utterance
from vhtools.training.examples import ExampleMaker
from vhtools.training.excerpts import extract_segments
from vhtools.training.labelling import relabel
from vhtools.training.motor_tasks import repeat_syllables, sustain_vowel
from vhtools.training.validation import score_utterances


@pytest.fixture(scope="module")
def utterances():
    """Two sentences, and the longest word of each as a recording of its own."""
    items = list(api.read([ENGLISH, QUESTIONS], api.InputOptions(language="en")))
    for item in list(api.align(items)):
        word = max(item.record["words"], key=lambda word: word["end"] - word["start"])
        samples = samples_of(item.audio.path)[int(word["start"] * 16e3) : int(word["end"] * 16e3)]
        items.append(
            api.from_samples(np.pad(samples, 2000), 16000, text=word["word"], language="en")
        )
    loaded = [load_utterance(item) for item in items]
    runner = Runner(find_model(None), "cpu", 1)
    relabel(loaded, None, score_utterances(runner.score_windows, loaded), 1)
    runner.close()
    return loaded


def test_batches_have_a_target_for_each_frame_and_include_single_words(utterances):
    maker, word_counts = ExampleMaker(utterances, ["en"]), []
    for seed in range(40):
        for samples, targets in maker.make_batch(600, np.random.default_rng(seed)):
            assert len(samples) == len(targets.phone) * FRAME_SAMPLES
            assert samples.dtype == np.float32 and np.isfinite(samples).all()
            if len(targets.phone) < 200:
                word_counts.append(np.sum(np.diff(targets.tracks[:, 3], prepend=0) == 1))
    assert len(word_counts) > 20 and max(word_counts) == 1


def test_most_sustained_vowels_are_speech_and_one_syllable(utterances):
    segments = utterances[0].segments
    index = int(np.argmax(segments["frames"] * IS_VOWEL[segments["phone"]]))
    vowel, recognised_count = extract_segments(utterances[0], index, index + 1), 0
    for seed in range(12):
        sustained = sustain_vowel(vowel, 3 * SAMPLE_RATE, np.random.default_rng(seed))
        assert sustained.segments["syllable_mass"].tolist() == [1]
        samples = np.pad(sustained.samples / np.abs(sustained.samples).max(), 4000)
        record = next(api.rate(api.from_samples(samples, SAMPLE_RATE))).record
        recognised_count += record["syllable_count"] == 1 and record["sps"] < 1 / 2.7
    assert recognised_count >= 9


def test_repeated_syllables_count_one_for_each_vowel(utterances):
    phones = utterances[0].segments["phone"]
    onsets = np.flatnonzero(IS_VOWEL[phones[1:]] & ~IS_VOWEL[phones[:-1]] & (phones[:-1] != 0))
    syllables = [extract_segments(utterances[0], first, first + 2) for first in onsets[:3]]
    repeated = repeat_syllables(syllables, 4 * SAMPLE_RATE, np.random.default_rng(0))
    segments = repeated.segments[repeated.segments["phone"] != SILENCE_NUMBER]
    assert segments["syllable_mass"].tolist() == [0, 1] * (len(segments) // 2)
    assert repeated.lengths.sum() == pytest.approx(len(repeated.samples))
