"""Recordings as mono samples at the models' rate."""

from collections.abc import Iterable, Iterator

import numpy as np

from vhtools.errors import InputError
from vhtools.formats.decoders import Recording, open_recording
from vhtools.formats.items import AudioSource
from vhtools.formats.units import SAMPLE_RATE, Samples, Seconds, check_span, to_samples

MAX_DURATION: Seconds = 12 * 3600
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 2000, 768_000


def stream_audio(source: AudioSource, rate: int = SAMPLE_RATE) -> Iterator[Samples]:
    """Yield the source's span as mono blocks at `rate`, in constant memory.

    Raises `InputError`, possibly after some blocks, if the file turns out to be unusable.
    """
    with open_recording(source.path) as recording:
        blocks = _read_span(recording, source)
        if source.channel or recording.channels == 1:
            mono = (np.ascontiguousarray(block[:, (source.channel or 1) - 1]) for block in blocks)
            yield from _resample(_remove_offset(mono), recording.rate, rate)
        else:
            yield from _resample(_remove_offset(_mix(blocks)), recording.rate, rate)


def read_audio(source: AudioSource, rate: int = SAMPLE_RATE) -> Samples:
    """The source's whole span as one mono array."""
    return np.concatenate(list(stream_audio(source, rate)))


def read_at_most(source: AudioSource, longest: Seconds, refusal: InputError) -> Samples:
    """As `read_audio`, but `refusal` is raised as soon as the audio proves longer."""
    blocks, length = [], 0
    for block in stream_audio(source):
        blocks.append(block)
        if (length := length + len(block)) > longest * SAMPLE_RATE:
            raise refusal
    return np.concatenate(blocks)


def sample_rate(source: AudioSource) -> int:
    """The rate at which the recording is stored."""
    with open_recording(source.path) as recording:
        return recording.rate


def _read_span(recording: Recording, source: AudioSource) -> Iterator[Samples]:
    rate = recording.rate
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"a sample rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
    if recording.channels > MAX_CHANNELS:
        raise InputError(f"{recording.channels} channels; the limit is {MAX_CHANNELS}")
    if source.channel and source.channel > recording.channels:
        raise InputError(f"no channel {source.channel}: the file has {recording.channels}")
    first = to_samples(source.start, rate)
    last = None if source.end is None else to_samples(source.end, rate)
    if recording.frames:
        check_span(source.start, source.end, recording.frames / rate)
        _check_duration(((last or recording.frames) - first) / rate)

    count = 0
    for block in recording.blocks(first, last):
        if not np.isfinite(block).all():
            raise InputError("the audio contains NaN or infinite samples")
        count += len(block)
        _check_duration(count / rate)
        yield block
    if count * SAMPLE_RATE < rate:
        raise InputError("no audio samples" + (f" from {source.start:g} s on" if first else ""))
    check_span(source.start, source.end, (first + count) / rate)


def _check_duration(duration: Seconds) -> None:
    if duration > MAX_DURATION:
        raise InputError(
            f"longer than the limit of {MAX_DURATION / 3600:g} hours; give spans with start and end"
        )


def _mix(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Average the channels, first inverting any that is wired in opposition to the loudest."""
    covariance = np.zeros(())
    for block in blocks:
        channels = np.ascontiguousarray(block.T)
        centred = channels - channels.mean(axis=1, keepdims=True)
        covariance = covariance + centred @ centred.T
        level = np.sqrt(covariance.diagonal())
        loudest = level.argmax()
        opposed = covariance[loudest] < -0.5 * level * level[loudest]
        weights = np.where(opposed == opposed[0], 1, -1) / len(level)
        yield weights.astype(np.float32) @ channels


def _remove_offset(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Subtract the first block's mean throughout, if it is large beside the signal."""
    offset = None
    for block in blocks:
        if offset is None:
            mean = float(block.mean(dtype=np.float64))
            offset = mean if abs(mean) > 0.1 * block.std() else 0.0
        yield block - offset if offset else block


def _resample(blocks: Iterable[Samples], old_rate: int, new_rate: int) -> Iterator[Samples]:
    if old_rate == new_rate:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(old_rate, new_rate, 1)
    for block in blocks:
        if len(resampled := resampler.resample_chunk(block)):
            yield resampled
    if len(tail := resampler.resample_chunk(np.zeros(0, np.float32), last=True)):
        yield tail
