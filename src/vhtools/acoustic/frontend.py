"""Spectral features at 10 ms. Frame t is centred on the middle of the time that it stands for."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from vhtools.acoustic.mel_scale import WINDOW_SAMPLES, mel_filters
from vhtools.formats.units import FRAME_SAMPLES

_DYNAMIC_RANGE = 8.0  # powers of ten below the peak, as in Whisper
_PEAK = 1.2  # where the peak of Whisper's log-mel lies for speech at a usual level
_CEPSTRA = 13


def frame_mask(frames: Tensor, length: int) -> Tensor:
    """(batch, 1, length), true on the first `frames` of each row."""
    return torch.arange(length, device=frames.device)[None, None] < frames[:, None, None]


class LogMel(nn.Module):
    """Whisper's log-mel spectrogram, made independent of the recording's level."""

    fourier: Tensor
    filters: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        # The transform as a convolution, which ONNX Runtime does faster than its STFT.
        basis = torch.fft.rfft(torch.diag(torch.hann_window(WINDOW_SAMPLES).double())).T
        basis = basis - basis.mean(dim=1, keepdim=True)  # removes each frame's DC offset
        fourier = torch.cat([basis.real, basis.imag])[:, None].float()
        self.register_buffer("fourier", fourier, persistent=False)
        filters = torch.tensor(mel_filters(bands)[:, :, None], dtype=torch.float32)
        self.register_buffer("filters", filters, persistent=False)

    def forward(self, samples: Tensor, mask: Tensor | None = None) -> Tensor:
        """(batch, samples) to (batch, bands, frames). `mask` marks frames that are no padding."""
        with torch.autocast(samples.device.type, enabled=False):
            margin = (WINDOW_SAMPLES - FRAME_SAMPLES) // 2
            padded = functional.pad(samples[:, None], (margin, margin))
            spectrum = functional.conv1d(padded, self.fourier, stride=FRAME_SAMPLES)
            real, imaginary = (spectrum * spectrum).chunk(2, dim=1)
            power = functional.conv1d(real + imaginary, self.filters)
            if mask is not None:
                power = power * mask
            peak = power.amax(dim=(1, 2), keepdim=True).clamp(min=1e-12)
            return (power / peak).clamp(min=10**-_DYNAMIC_RANGE).log10() / 4 + _PEAK


class Mfcc(nn.Module):
    """13 cepstra with their first and second differences, less the mean of the louder frames."""

    size = 3 * _CEPSTRA
    cosines: Tensor

    def __init__(self, bands: int = 32) -> None:
        super().__init__()
        self.log_mel = LogMel(bands)
        angles = torch.outer(torch.arange(_CEPSTRA), torch.arange(bands) + 0.5) * math.pi / bands
        self.register_buffer("cosines", angles.cos()[:, :, None], persistent=False)

    def forward(self, samples: Tensor, mask: Tensor | None = None) -> Tensor:
        """(batch, samples) to (batch, 39, frames)."""
        with torch.autocast(samples.device.type, enabled=False):
            log_mel = self.log_mel(samples, mask)
            loudness = torch.sigmoid(10 * (log_mel.amax(dim=1, keepdim=True) - _PEAK + 0.6))
            if mask is not None:
                loudness = loudness * mask
            cepstra = functional.conv1d(log_mel, self.cosines)
            cepstra = cepstra - (cepstra * loudness).sum(2, True) / loudness.sum(2, True)
            slopes = _difference(cepstra, mask)
            return torch.cat([cepstra, slopes, _difference(slopes, mask)], dim=1)


def _difference(features: Tensor, mask: Tensor | None) -> Tensor:
    """The central difference along time, 0 at both ends."""
    inner = features[:, :, 2:] - features[:, :, :-2]
    return functional.pad(inner if mask is None else inner * mask[:, :, 2:], (1, 1))
