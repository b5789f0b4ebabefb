"""Posteriograms in files and pipes: pairs of npy arrays, the second of which is a JSON string."""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import parse_record, to_json
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import FRAME_STEP, Seconds

FORMAT_NAME = "vh-posteriogram"
FORMAT_VERSION = 1
MAX_HEADER_BYTES = 10_000
MAX_ARRAY_BYTES = 4 << 30
MAX_TRAILER_BYTES = 512 << 20

_CUT_OFF = "cut off: the posteriogram stops in mid-record"
_SUM_TOLERANCE = 0.02


def write_npy(items: Iterable[Item], stream: BinaryIO) -> None:
    """Write a pair for each item. That of a failed item has an array with no frames."""
    for item in items:
        trailer: Record = {"format": FORMAT_NAME, "version": FORMAT_VERSION}
        array = np.zeros((0, 0), "<f4")
        if (posteriogram := item.posteriogram) is not None:
            array = np.ascontiguousarray(posteriogram.probabilities, "<f4")
            trailer |= {
                "labels": posteriogram.labels,
                "step": posteriogram.step,
                "start": posteriogram.start,
                "duration": posteriogram.duration,
                "model": posteriogram.model,
                "language": posteriogram.language,
                "tracks": {
                    name: base64.b64encode(track.astype("<f2").tobytes()).decode()
                    for name, track in posteriogram.tracks.items()
                },
            }
        trailer["record"] = {k: v for k, v in item.record.items() if k != "posteriogram"}
        _write_array(stream, array)
        _write_array(stream, np.array(to_json(trailer)))
        stream.flush()


def read_npy(
    stream: BinaryIO, labels: Sequence[str] | None = None, step: Seconds = FRAME_STEP
) -> Iterator[Item]:
    """Yield each posteriogram as it arrives. `labels` and `step` describe bare arrays."""
    array = _read_array(stream)
    if array is None:
        raise InputError("the file is empty")
    while array is not None:
        if array.dtype.kind != "f":
            raise InputError("not a posteriogram: it starts with text where floats should be")
        following = _read_array(stream)
        if following is not None and following.dtype.kind != "f":
            yield _from_pair(array, parse_record(following.tobytes()))  # json reads UTF-32
            array = following = None  # frees them before the next pair is read
            array = _read_array(stream)
        elif labels is None:
            raise InputError(
                "the array has no phone labels after it: either it was cut off, "
                "or it comes from another tool and needs --labels"
            )
        else:
            yield Item({}, posteriogram=_from_bare_array(array, tuple(labels), step))
            array = following


def _write_array(stream: BinaryIO, array: NDArray[Any]) -> None:
    # numpy.save would ask a pipe for its position.
    npy_format.write_array_header_1_0(stream, npy_format.header_data_from_array_1_0(array))
    stream.write(array.reshape(-1).view(np.uint8).data)


def _read_array(stream: BinaryIO) -> NDArray[Any] | None:
    """The next array of floats or the next string, read straight into place; None at the end."""
    if not (first := stream.read(1)):
        return None
    shape, fortran_order, dtype = _read_header(first + _read_exactly(stream, 7), stream)
    is_string = dtype.kind in "US" and math.prod(shape) == 1
    if dtype.kind != "f" and not is_string:
        raise InputError(f"not a posteriogram: the array holds {dtype.name} values, not floats")
    size = math.prod(shape) * dtype.itemsize
    limit = MAX_TRAILER_BYTES if is_string else MAX_ARRAY_BYTES
    if size > limit or not all(0 <= length <= limit for length in shape):
        raise InputError(f"an array of shape {shape} is beyond the limit of {limit >> 20} MiB")
    try:
        data = np.empty(size, np.uint8)
    except MemoryError as error:
        raise InputError(f"not enough memory for an array of {size >> 20} MiB") from error
    if stream.readinto(data.data) < size:  # type: ignore[attr-defined]
        raise InputError(_CUT_OFF)
    try:
        return data.view(dtype).reshape(shape, order="F" if fortran_order else "C")
    except ValueError as error:
        raise InputError(f"damaged npy header ({error})") from error


def _read_header(magic: bytes, stream: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if not magic.startswith(npy_format.MAGIC_PREFIX):
        raise InputError("not a posteriogram: no npy array where one should start")
    is_first_version = magic[6] == 1
    length = _read_exactly(stream, 2 if is_first_version else 4)
    if (size := int.from_bytes(length, "little")) > MAX_HEADER_BYTES:
        raise InputError(f"the npy header is longer than the limit of {MAX_HEADER_BYTES} bytes")
    header = io.BytesIO(length + _read_exactly(stream, size))
    try:
        if is_first_version:
            return npy_format.read_array_header_1_0(header)
        return npy_format.read_array_header_2_0(header)
    except Exception as error:  # numpy lets its tokenizer's and parser's own errors through
        raise InputError("damaged npy header") from error


def _read_exactly(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise InputError(_CUT_OFF)
    return data


def _from_pair(array: NDArray[Any], trailer: Record) -> Item:
    if trailer.get("format") != FORMAT_NAME or not isinstance(trailer.get("record"), dict):
        raise InputError("the string after the array does not describe a posteriogram")
    if trailer.get("version") != FORMAT_VERSION:
        raise InputError(
            f"posteriogram format {trailer.get('version')}; this vh reads format {FORMAT_VERSION}"
        )
    item = Item(trailer["record"])
    if item.failed:
        return item
    try:
        posteriogram = Posteriogram(
            array.astype(np.float32, copy=False),
            labels=tuple(map(str, trailer["labels"])),
            step=float(trailer["step"]),
            start=float(trailer["start"]),
            duration=float(trailer["duration"]),
            model=str(trailer["model"]),
            language=trailer["language"],
            tracks={
                name: np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32)
                for name, text in trailer["tracks"].items()
            },
        )
        _validate(posteriogram)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        return item.fail(f"damaged posteriogram description ({error!r})")
    except InputError as error:
        return item.fail(error)
    return Item(item.record, posteriogram=posteriogram)


def _from_bare_array(array: NDArray[Any], labels: tuple[str, ...], step: Seconds) -> Posteriogram:
    """Probabilities are renormalised; log-probabilities and logits go through a softmax."""
    if array.ndim == 3 and len(array) == 1:
        array = array[0]
    _check_shape(array, labels)
    values = np.ascontiguousarray(array, np.float32)
    with np.errstate(invalid="ignore"):
        if values.size and (values.min() < 0 or values.max() > 1 + _SUM_TOLERANCE):
            values -= values.max(axis=1, keepdims=True)
            np.exp(values, out=values)
        else:
            _check_rows(values)
        values /= values.sum(axis=1, keepdims=True)
    _check_rows(values)
    return Posteriogram(values, labels, step, duration=round(len(values) * step, 6))


def _validate(posteriogram: Posteriogram) -> None:
    _check_shape(posteriogram.probabilities, posteriogram.labels)
    _check_rows(posteriogram.probabilities)
    if not (0 < posteriogram.step <= 1 and posteriogram.start >= 0 and posteriogram.duration >= 0):
        raise InputError("the posteriogram's frame step, start or duration is out of range")
    if any(len(track) != len(posteriogram.probabilities) for track in posteriogram.tracks.values()):
        raise InputError("the posteriogram's tracks and its array differ in length")


def _check_shape(array: NDArray[Any], labels: Sequence[str]) -> None:
    if array.ndim != 2 or array.shape[1] != len(labels):
        raise InputError(f"the array's shape is {array.shape}, not (frames, {len(labels)} labels)")


def _check_rows(probabilities: NDArray[np.float32]) -> None:
    sums = probabilities.sum(axis=1)
    if not np.isfinite(sums).all():
        raise InputError("the array contains NaN or infinite values")
    if (np.abs(sums - 1) > _SUM_TOLERANCE).any() or probabilities.min(initial=0) < 0:
        raise InputError("the array's rows are not probabilities that sum to 1")
