"""The Python API."""

import pytest
from runs import ENGLISH, records, samples_of

from vhtools import api


def test_functions_chain_like_the_commands(tmp_path):
    api.write(api.posteriogram(ENGLISH), tmp_path / "a.npy")
    assert [item.record for item in api.rate(tmp_path / "a.npy")] == records("rate", ENGLISH)
    api.write(api.phonegraph([tmp_path / "a.npy"]), tmp_path / "a.jsonl")
    (hit,) = api.spot(tmp_path / "a.jsonl", api.SpotOptions(["morning"]))
    (scored,) = api.gop(hit)
    assert [word["word"] for word in scored.record["words"]] == ["morning"]


def test_samples_in_memory():
    (result,) = api.align(api.from_samples(samples_of(ENGLISH), 16000, text="the river"))
    assert result.record["words"][1]["spoken"]


def test_a_failure_raises_unless_asked_to_go_on(tmp_path):
    inputs = [tmp_path / "missing.wav", ENGLISH]
    with pytest.raises(api.InputError, match=r"missing\.wav"):
        list(api.rate(inputs))
    assert [item.failed for item in api.rate(inputs, keep_going=True)] == [True, False]


def test_an_input_is_not_overwritten(tmp_path):
    api.write(api.posteriogram(ENGLISH), tmp_path / "a.npy")
    with pytest.raises(api.UsageError, match="is an input"):
        api.write(api.rate(tmp_path / "a.npy"), tmp_path / "a.npy")
