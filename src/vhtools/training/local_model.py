"""An acoustic model that hears only a tenth of a second at a time.

It cannot guess phones from their word, which keeps boundaries and the choice among variants true
to the sound. Each phone has three states. A state's score comes from a Gaussian over cepstra, and
from a small network once that is trained.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from vhtools.acoustic.frontend import Mfcc
from vhtools.phonetics.inventory import PHONE_NUMBERS, PHONES, SILENCE
from vhtools.training.precision import mixed_precision
from vhtools.training.utterances import Utterance

STATES = 3
PHONE_COLUMNS = {
    phone: list(range(STATES * number, STATES * (number + 1)))
    for phone, number in PHONE_NUMBERS.items()
}
PHONE_STATES = {phone: [(each, each) for each in own] for phone, own in PHONE_COLUMNS.items()}
_SILENT = PHONE_COLUMNS[SILENCE]

_FEATURES = Mfcc.size + 1
_CONTEXT = torch.tensor([-4, -2, 0, 2, 4])
_WIDTH, _BATCH = 384, 1024
# Overlapping frames count the same evidence several times, so log-likelihoods are scaled down.
_GAUSSIAN_SCALE, _NETWORK_SCALE = 0.15, 0.4
_SILENCE_BONUS = 0.3  # without it, the phones beside a pause learn to swallow it
_PRIOR_FRAMES = 100  # how strongly a state's Gaussian is drawn to that of all frames

_mfcc = Mfcc()


def cepstra(utterance: Utterance) -> Tensor:
    """(frames, 40): the features, and a constant 1 that makes a Gaussian a quadratic form."""
    features = _mfcc(torch.from_numpy(utterance.samples)[None])[0].T
    return functional.pad(features, (0, 1), value=1.0)


class LocalModel(nn.Module):
    forms: Tensor  # for each state, the matrix Q for which x'Qx is its log-likelihood
    spreads: Tensor
    log_priors: Tensor  # all 0 until the network is trained

    def __init__(self) -> None:
        super().__init__()
        states = STATES * len(PHONES)
        self.register_buffer("forms", torch.zeros(states, _FEATURES, _FEATURES))
        self.register_buffer("spreads", torch.ones(_FEATURES))
        self.register_buffer("log_priors", torch.zeros(states))
        self.network = nn.Sequential(
            nn.Linear(len(_CONTEXT) * _FEATURES, _WIDTH), nn.ReLU(),
            nn.Linear(_WIDTH, _WIDTH), nn.ReLU(),
            nn.Linear(_WIDTH, states),
        )  # fmt: skip

    @torch.no_grad()
    def scores(self, features: Tensor) -> NDArray[np.float32]:
        """(frames, states)."""
        products = (features[:, :, None] * features[:, None, :]).flatten(1)
        scores = _GAUSSIAN_SCALE * products @ self.forms.flatten(1).T
        if self.log_priors.any():
            posteriors = self._logits(features, torch.arange(len(features))).log_softmax(dim=1)
            scores = scores / 2 + _NETWORK_SCALE * (posteriors - self.log_priors)
        # The states of silence are the parts of a mixture, not a sequence.
        scores[:, _SILENT] = scores[:, _SILENT].amax(dim=1, keepdim=True) + _SILENCE_BONUS
        return scores.numpy()

    def fit_gaussians(self, features: Tensor, states: Tensor) -> None:
        """From frames and their states; -1 leaves a frame out."""
        prior = (features.T @ features).double() * _PRIOR_FRAMES / len(features)
        groups = (features[states == state] for state in range(len(self.forms)))
        moments = torch.stack([group.T @ group + prior for group in groups])
        moments = moments / moments[:, -1:, -1:] + 1e-4 * torch.eye(_FEATURES)
        # For the moment matrix M of (x, 1), (x, 1)'M⁻¹(x, 1) is the Mahalanobis distance plus 1.
        forms = torch.linalg.inv(moments)
        forms[:, -1, -1] += torch.logdet(moments)
        self.forms = -0.5 * forms.float()

    def fit_network(self, features: Tensor, states: Tensor) -> None:
        """One more pass over frames and their states; -1 leaves a frame out."""
        known = torch.where(states >= 0)[0]
        self.spreads = features.square().mean(dim=0).sqrt() + 1e-3
        optimiser = torch.optim.AdamW(self.network.parameters())
        batches = known[torch.randperm(len(known))].split(_BATCH)
        for step, frames in enumerate(batches):
            optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / len(batches))
            optimiser.zero_grad()
            loss = functional.cross_entropy(self._logits(features, frames), states[frames])
            torch.autograd.backward(loss)
            optimiser.step()
        counts = torch.bincount(states[known], minlength=len(self.forms)) + 10
        self.log_priors = (counts / counts.sum()).log()

    def _logits(self, features: Tensor, frames: Tensor) -> Tensor:
        around = features[(frames[:, None] + _CONTEXT).clamp(0, len(features) - 1)]
        with mixed_precision("cpu"):
            logits: Tensor = self.network((around / self.spreads).flatten(1))
        return logits.float()
