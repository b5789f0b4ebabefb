"""Slaney's mel scale, which Whisper uses: linear up to 1 kHz, which is 15 mel."""

import functools

import numpy as np
from numpy.typing import NDArray

from vhtools.formats.units import SAMPLE_RATE

WINDOW_SAMPLES = 400


def band_centres(bands: int) -> NDArray[np.float64]:
    """The frequency of each band, in Hz."""
    return _corners(bands)[1:-1]


@functools.cache
def mel_filters(bands: int) -> NDArray[np.float64]:
    """(bands, Fourier bins): triangles of equal area."""
    corners, hertz = _corners(bands)[:, None], np.fft.rfftfreq(WINDOW_SAMPLES, 1 / SAMPLE_RATE)
    low, centre, high = corners[:-2], corners[1:-1], corners[2:]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return np.asarray(triangles.clip(min=0) * 2 / (high - low))


def _corners(bands: int) -> NDArray[np.float64]:
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / per_mel, bands + 2)
    return np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * per_mel))
