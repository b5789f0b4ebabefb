"""Small networks that regress the phone and syllable rates on a posteriogram's logits."""

import torch
from torch import Tensor, nn

from vhtools.acoustic.frontend import frame_mask

_KERNEL, _CHANNELS = 5, 50


class RateNetwork(nn.Module):
    """Convolutions (none for the two poolings), pooling over time, and a linear layer.

    `cnn1d` mixes the phones' curves. `cnn2d` runs the same filters along each curve alone.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, method: str, phones: int) -> None:
        super().__init__()
        self.method = method
        self.register_buffer("centre", torch.zeros(phones, 1))
        self.register_buffer("spread", torch.ones(()))
        inputs, pooled = {
            "cnn1d": ([phones], _CHANNELS),
            "cnn2d": ([1, _CHANNELS], _CHANNELS * phones),
        }.get(method, ([], phones))
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, _CHANNELS, _KERNEL, padding="same") for width in inputs
        )
        self.output = nn.Linear(pooled, 2)

    def forward(self, logits: Tensor, frames: Tensor) -> Tensor:
        """(batch, phones, time), padded beyond `frames`, to (batch, 2)."""
        batch, phones, length = logits.shape
        mask = frame_mask(frames, length)
        hidden = (logits - self.centre) / self.spread * mask
        if self.method == "cnn2d":
            hidden, mask = hidden.view(batch * phones, 1, length), mask.repeat_interleave(phones, 0)
        for convolution in self.convolutions:
            hidden = convolution(hidden).relu() * mask
        if self.method == "max-pooling":
            pooled = hidden.masked_fill(~mask, -torch.inf).amax(dim=2)
        else:
            pooled = hidden.sum(dim=2).view(batch, -1) / frames[:, None]
        rates: Tensor = self.output(pooled)
        return rates
