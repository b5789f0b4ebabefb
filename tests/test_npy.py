import io
import json
import tracemalloc

import numpy as np
import pytest
from recordings import npy_bytes, random_posteriogram, random_text

from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item
from vhtools.formats.labels import read_labels
from vhtools.formats.npy import read_npy


def saved(array, **options):
    stream = io.BytesIO()
    np.save(stream, array, **options)
    return stream.getvalue()


def read(data, labels=None):
    return list(read_npy(io.BytesIO(data), labels))


@pytest.fixture
def item():
    return Item({"id": "a"}, posteriogram=random_posteriogram(np.random.default_rng(0), 4))


@pytest.mark.parametrize("seed", range(10))
def test_concatenated_pairs_come_back_exactly(seed):
    rng = np.random.default_rng(seed)
    items = [
        Item({"id": random_text(rng)}, posteriogram=random_posteriogram(rng, rng.integers(0, 50)))
        for _ in range(3)
    ]
    for before, after in zip(items, read(npy_bytes(*items)), strict=True):
        assert after.record == before.record
        np.testing.assert_equal(vars(after.posteriogram), vars(before.posteriogram))


def test_numpy_alone_reads_both_arrays(item):
    stream = io.BytesIO(npy_bytes(item))
    np.testing.assert_array_equal(np.load(stream), item.posteriogram.probabilities)
    trailer = json.loads(np.load(stream).item())
    assert (trailer["version"], trailer["step"], trailer["record"]) == (1, 0.01, {"id": "a"})
    assert trailer["labels"] == ["sil", "ɲ", "tʃ"]


def test_failure_travels_in_the_stream(item):
    failed, good = read(npy_bytes(item.fail("broken"), item))
    assert failed.record == {"id": "a", "error": "broken"}
    assert not good.failed


def test_stream_cut_at_any_byte_is_an_error(item):
    data = npy_bytes(item)
    for length in range(len(data)):
        with pytest.raises(InputError, match=r"cut off|empty"):
            read(data[:length])


def test_damage_at_any_byte_is_never_a_crash(item):
    rng = np.random.default_rng(0)
    data = npy_bytes(item)
    refused = 0
    for place in range(len(data)):
        try:
            refused += read(data[:place] + rng.bytes(1) + data[place + 1 :])[0].failed
        except InputError:
            refused += 1
    assert refused > len(data) / 2


def test_newer_format_is_refused(item):
    old, new = (f'"version": {number}'.encode("utf-32-le") for number in (1, 2))
    with pytest.raises(InputError, match="format 2"):
        read(npy_bytes(item).replace(old, new))


def test_pickles_and_oversized_headers_are_refused():
    with pytest.raises(InputError, match="object"):
        read(saved(np.array([{}]), allow_pickle=True), ("a", "b"))
    with pytest.raises(InputError, match="limit"):
        read(b"\x93NUMPY\x02\x00\xff\xff\xff\x7f")
    with pytest.raises(InputError, match="limit"):
        read(saved(np.zeros((1, 2))).replace(b"(1, 2), }" + b" " * 10, b"(99999999999, 2), }"))


@pytest.mark.parametrize(
    "transform",
    [np.float16, np.asfortranarray, np.log, lambda p: np.log(p) + 7, lambda p: p[None]],
)
def test_bare_arrays_become_probabilities(item, transform):
    expected = item.posteriogram.probabilities
    first, second = read(saved(transform(expected)) * 2, ("a", "b", "c"))
    np.testing.assert_allclose(first.posteriogram.probabilities, expected, atol=1e-3)
    assert (second.posteriogram.duration, second.posteriogram.model) == (0.04, "")


@pytest.mark.parametrize(
    ("array", "labels", "cause"),
    [
        (np.full((3, 2), 0.5), None, "--labels"),
        (np.full((2, 3), 0.5), ("a", "b"), "shape"),
        (np.full((3, 2), 0.1), ("a", "b"), "sum to 1"),
        (np.full((3, 2), np.nan), ("a", "b"), "NaN"),
    ],
)
def test_unusable_bare_arrays(array, labels, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(array), labels)


def test_labels_from_a_list_a_file_or_a_vocabulary(tmp_path):
    (tmp_path / "lines").write_text("[SIL]\r\nɲ\r\n", encoding="utf-16")
    (tmp_path / "vocab").write_text('{"ɲ": 1, "[SIL]": 0}', encoding="utf-8")
    for argument in ("[SIL],ɲ", tmp_path / "lines", tmp_path / "vocab"):
        assert read_labels(str(argument)) == ("[SIL]", "ɲ")
    with pytest.raises(UsageError, match="neither"):
        read_labels("missing.txt")


def test_reading_does_not_copy_the_array(tmp_path):
    array = np.full((50_000, 50), 0.02, np.float32)
    np.save(tmp_path / "a.npy", array)
    tracemalloc.start()
    with (tmp_path / "a.npy").open("rb") as stream:
        next(read_npy(stream, [str(number) for number in range(50)]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * array.nbytes


def test_cut_keeps_times_of_the_whole_recording():
    whole = random_posteriogram(np.random.default_rng(0))
    part = whole.cut(0.2, 0.8).cut(0.5, None)
    assert (part.start, part.duration) == (0.5, 0.3)
    np.testing.assert_array_equal(part.probabilities, whole.probabilities[50:80])
    assert len(part.tracks["log_normaliser"]) == 30
    with pytest.raises(InputError, match="before"):
        part.cut(0.1, 0.6)
