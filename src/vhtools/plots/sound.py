"""The spectrogram and the waveform that results are drawn over, of any length in little memory."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from vhtools.formats.audio import stream_audio
from vhtools.formats.items import AudioSource
from vhtools.formats.units import SAMPLE_RATE, Samples, Seconds, to_samples

COLUMNS = 2000
_WINDOW, _FOURIER = 128, 512  # 8 ms: a broad band, which shows formants
_DYNAMIC_RANGE = 55  # dB


def draw_spectrogram(axes: Axes, source: AudioSource, start: Seconds, end: Seconds) -> None:
    end, pieces, _, _ = _columns(source, start, end)
    emphasised = np.diff(pieces, axis=1) * np.hanning(_WINDOW)
    level = 20 * np.log10(np.abs(np.fft.rfft(emphasised, _FOURIER)).T + 1e-9)
    extent = (start, end, 0, SAMPLE_RATE / 2000)
    low = level.max() - _DYNAMIC_RANGE
    axes.imshow(level, "Greys", aspect="auto", origin="lower", extent=extent, vmin=low)
    axes.set_ylabel("kHz")


def draw_waveform(axes: Axes, source: AudioSource, start: Seconds, end: Seconds) -> None:
    end, _, lows, highs = _columns(source, start, end)
    times = np.linspace(start, end, len(lows))
    axes.fill_between(times, lows, highs, color="0.15", linewidth=0.3, zorder=2)
    axes.set_yticks([])


def _columns(
    source: AudioSource, start: Seconds, end: Seconds
) -> tuple[Seconds, Samples, Samples, Samples]:
    """Where the audio ends; and each column's window of samples, lowest sample and highest."""
    hop = max(to_samples(end - start) // COLUMNS, 16)
    held, columns = np.zeros(_WINDOW // 2, np.float32), []
    for block in stream_audio(replace(source, start=start, end=end)):
        held = np.concatenate([held, block])
        while len(held) > max(hop, _WINDOW):
            columns.append((held[: _WINDOW + 1].copy(), held[:hop].min(), held[:hop].max()))
            held = held[hop:]
    if not columns:
        columns.append((np.zeros(_WINDOW + 1, np.float32), np.float32(0), np.float32(0)))
    pieces, lows, highs = map(np.array, zip(*columns, strict=True))
    return start + len(pieces) * hop / SAMPLE_RATE, pieces, lows, highs
