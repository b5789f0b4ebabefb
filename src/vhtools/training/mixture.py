"""Fitting the Gaussian-mixture recogniser."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import torch

from vhtools.acoustic.mixture import GAUSSIANS, MixturePhones
from vhtools.errors import InputError
from vhtools.training.local_model import cepstra
from vhtools.training.utterances import Utterance

_MOST_FRAMES = 150_000

logger = logging.getLogger(__name__)


@torch.no_grad()
def fit_mixture(network: MixturePhones, utterances: Sequence[Utterance], seed: int) -> None:
    """Cluster the frames without their labels, then count which Gaussians each phone falls in."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    features = [cepstra(utterance)[:, :-1] for utterance in utterances]
    pooled = torch.cat(features)
    if len(pooled) < 2 * GAUSSIANS:
        raise InputError(f"a mixture needs at least {2 * GAUSSIANS} frames of training speech")
    logger.info("fitting %d Gaussians", GAUSSIANS)
    mixture = GaussianMixture(
        GAUSSIANS, covariance_type="diag", reg_covar=1e-3, max_iter=25, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(pooled[torch.randperm(len(pooled))[:_MOST_FRAMES]].double().numpy())
    network.means.copy_(torch.from_numpy(mixture.means_))
    network.precisions.copy_(torch.from_numpy(mixture.precisions_))

    log_weights = torch.from_numpy(np.log(mixture.weights_)).float()
    counts = torch.zeros_like(network.gaussian_given_phone)
    for utterance, frames in zip(utterances, features, strict=True):
        assert utterance.segments is not None
        phones = utterance.segments["phone"].repeat(utterance.segments["frames"])
        shares = (network.log_densities(frames) + log_weights).softmax(dim=1)
        counts.index_add_(1, torch.from_numpy(phones).long(), shares.T)
    network.gaussian_given_phone.copy_(counts / (counts.sum(dim=0) + 1))
