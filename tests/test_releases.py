"""Files, results and interfaces of release 0.1.0, as `freeze_release.py` recorded them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from interface_snapshot import describe_interface
from runs import AUDIO, ENGLISH, records, run

from vhtools import api

RELEASE = Path(__file__).parent / "releases/0.1.0"
# The options of `vh posteriogram` that select the phone model of the release.
RELEASED_MODEL_OPTIONS = ("--model", "v1")
RELEASED_MODEL_IDENTITY = "whisper-b61452a1db52ec60"
# int8 rounding depends on the processor, and can move a boundary by a frame. That changes a phone's
# raw measures and a hit's id, so these are compared only for the stored posteriogram.
UNSTABLE_FIELDS = ("gop", "heard", "id")


def read_json(name):
    return json.loads((RELEASE / name).read_bytes())


def parametrize_cases(name):
    cases = read_json(name)
    return pytest.mark.parametrize("case", cases.values(), ids=cases)


def find_differences(actual, expected, tolerance, path="records"):
    """Describe each expected value that is missing or different. New fields are allowed."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from find_differences(actual.get(key, ...), value, tolerance, f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from find_differences(*pair, tolerance, f"{path}[{index}]")
    elif actual != (pytest.approx(expected, **tolerance) if type(expected) is float else expected):
        yield f"{path}: {actual!r} != {expected!r}"


def omit_fields(value, fields):
    if isinstance(value, dict):
        return {key: omit_fields(item, fields) for key, item in value.items() if key not in fields}
    return [omit_fields(item, fields) for item in value] if isinstance(value, list) else value


def load_posteriogram(path):
    (item,) = api.posteriogram(path)
    return item.posteriogram


@pytest.fixture(scope="module")
def example_posteriograms(tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "posteriograms.npy"
    run("posteriogram", *RELEASED_MODEL_OPTIONS, AUDIO, "--device", "cpu", "-o", path)
    assert {item.posteriogram.model for item in api.read(path)} == {RELEASED_MODEL_IDENTITY}
    return path


@parametrize_cases("example_clips.json")
def test_example_clips_give_the_released_records(example_posteriograms, case):
    actual = records(*case["arguments"], example_posteriograms)
    expected = omit_fields(case["records"], UNSTABLE_FIELDS)
    if case["arguments"] == ["gop"]:  # scores come from the decision since 0.2.0
        assert {record["score_method"] for record in actual} == {"learned"}
        expected = omit_fields(expected, ["score"])
    assert list(find_differences(actual, expected, {"abs": 0.06, "rel": 0.03})) == []


@parametrize_cases("example_transcripts.json")
def test_example_clips_give_the_released_transcripts(case):
    actual = records(*case["arguments"], cwd=RELEASE)
    assert list(find_differences(actual, case["records"], {})) == []


@parametrize_cases("stored_formats.json")
def test_stored_files_give_the_released_records(case):
    actual = records(*case["arguments"], cwd=RELEASE)
    assert actual
    expected = omit_fields(case["records"], ["heard"])  # from the decision since 0.2.0
    assert list(find_differences(actual, expected, {"abs": 0.002, "rel": 0.002})) == []


@pytest.mark.parametrize("name", ["rate-density", "gop-model", "graph-model"])
@pytest.mark.parametrize("is_piped", [False, True])
def test_users_models_run_on_audio_with_the_released_phone_model(name, is_piped):
    case = read_json("stored_formats.json")[name]
    *arguments, _ = case["arguments"]
    if is_piped:  # a posteriogram of the default model is computed again from its audio
        actual = records(*arguments, input=run("posteriogram", ENGLISH).stdout, cwd=RELEASE)
    else:
        actual = records(*arguments, ENGLISH, cwd=RELEASE)
    field = "sps" if name == "rate-density" else "score"
    expected = [record[field] for record in case["records"]]
    assert [record[field] for record in actual] == pytest.approx(expected, abs=0.06, rel=0.03)


def test_a_users_model_names_its_phone_model_when_the_audio_is_gone():
    piped = run("posteriogram", input=ENGLISH.read_bytes()).stdout
    refusal = run("rate", "--model", "models/rate-density", input=piped, cwd=RELEASE, status=1)
    assert b"make it with the model v1" in refusal.stderr


def test_posteriograms_of_two_phone_models_are_each_calibrated():
    inputs = (RELEASE / "posteriograms/english.npy", ENGLISH)
    assert [record["rate_method"] for record in records("rate", *inputs)] == ["density"] * 2
    assert [record["score_method"] for record in records("gop", *inputs)] == ["learned"] * 2
    hits = records("spot", "-w", "morning", *inputs)
    assert [hit["score_method"] for hit in hits] == ["calibrated"] * 2


def test_raw_gop_of_a_released_posteriogram_keeps_its_priors_and_temperature():
    (record,) = records("gop", "--method", "all", RELEASE / "posteriograms/english.npy")
    actual = (record["gop_dnn"], record["gop_scaled_max_logit"])
    assert actual == pytest.approx((26.92, 8.40), abs=0.01)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2-conv", "mfcc-gmm"])
def test_trained_phone_models_give_the_released_posteriograms(tmp_path, kind):
    options = ["--model", f"models/phones-{kind}", "--device", "cpu", "-o", tmp_path / "a.npy"]
    run("posteriogram", "excerpt.wav", *options, cwd=RELEASE)
    actual = load_posteriogram(tmp_path / "a.npy")
    expected = load_posteriogram(RELEASE / f"posteriograms/phones-{kind}.npy")
    assert (actual.model, actual.labels) == (expected.model, expected.labels)
    np.testing.assert_allclose(actual.probabilities, expected.probabilities, rtol=0.1, atol=0.002)


def test_released_stamps_distinguish_own_from_edited_textgrids(tmp_path):
    unedited, edited = (shutil.copytree(RELEASE / "textgrids", tmp_path / name) for name in "ab")
    arguments = ("align", ENGLISH, "--format", "textgrid", "-o")
    (record,) = records(*arguments, unedited)
    assert record["output"] == str(unedited / "english.TextGrid")
    textgrid = edited / "english.TextGrid"
    textgrid.write_bytes(content := textgrid.read_bytes().replace(b"morning", b"evening"))
    assert b"was edited" in run(*arguments, edited, status=1).stderr
    assert textgrid.read_bytes() == content


def test_released_interface_has_no_removal_and_no_changed_default():
    actual, expected = describe_interface(), read_json("interface.json")
    assert {key: actual.get(key, "removed") for key in expected} == expected
