"""Cepstra and an unsupervised Gaussian mixture mapped to phones: a recogniser with no download.

P(phone | x) is proportional to the sum over the Gaussians a of p(x | a) P(a | phone).
"""

import torch
from torch import Tensor, nn

from vhtools.acoustic.frontend import Mfcc, frame_mask
from vhtools.acoustic.outputs import Outputs, PhoneNetwork

GAUSSIANS = 512


class MixturePhones(PhoneNetwork):
    def __init__(self, phones: int) -> None:
        super().__init__()
        self.mfcc = Mfcc()
        self.means = nn.Parameter(torch.zeros(GAUSSIANS, Mfcc.size))
        self.precisions = nn.Parameter(torch.ones(GAUSSIANS, Mfcc.size))
        self.gaussian_given_phone = nn.Parameter(torch.zeros(GAUSSIANS, phones))

    def log_densities(self, features: Tensor) -> Tensor:
        """ln p(x | a) up to a constant: (..., 39) to (..., Gaussians)."""
        constants = (self.precisions.log() - self.means**2 * self.precisions).sum(dim=1)
        linear = features @ (self.means * self.precisions).T
        return linear + (constants - features**2 @ self.precisions.T) / 2

    def forward(self, samples: Tensor, frames: Tensor | None = None) -> Outputs:
        mask = None if frames is None else frame_mask(frames, self.frame_count(samples))
        with torch.autocast(samples.device.type, enabled=False):
            densities = self.log_densities(self.mfcc(samples, mask).transpose(1, 2)).softmax(dim=2)
            return Outputs.of_phones((densities @ self.gaussian_given_phone + 1e-20).log())
