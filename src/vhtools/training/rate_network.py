"""Training the pooling and convolutional rate models, with early stopping."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.formats.posteriograms import Posteriogram
from vhtools.rate.features import logits
from vhtools.rate.models import pieces
from vhtools.rate.networks import RateNetwork
from vhtools.training.options import RateTraining

Examples = Sequence[tuple[Posteriogram, tuple[float, float]]]

_BATCH = 8
_LEARNING_RATE = 3e-3
_SLOW_AFTER, _STOP_AFTER = 2, 8  # epochs without a better validation error

logger = logging.getLogger(__name__)


def fit_network(
    training: Examples, validation: Examples, options: RateTraining
) -> dict[str, NDArray[np.floating]]:
    """The state at the epoch with the least validation error."""
    device = choose_device(options.device)
    torch.set_num_threads(core_count(options.threads))
    torch.manual_seed(options.seed)
    network = RateNetwork(options.method, len(training[0][0].labels))
    rates = torch.tensor([rates for _, rates in training]).float()
    scale = (rates.std(dim=0, correction=0) + 0.1).to(device)
    sample = torch.from_numpy(np.concatenate([logits(speech) for speech, _ in training[:500]]))
    network.centre, network.spread = sample.mean(dim=0)[:, None], sample.std(dim=0).mean() + 1e-3
    network.output.bias.data = rates.mean(dim=0)
    network.to(device)

    def error(batch: Examples) -> Tensor:
        cut = [[torch.from_numpy(logits(each)) for each in pieces(speech)] for speech, _ in batch]
        curves = [piece for parts in cut for piece in parts]
        padded = torch.nn.utils.rnn.pad_sequence(curves, batch_first=True).transpose(1, 2)
        frames = torch.tensor([len(curve) for curve in curves], device=device)
        estimates = network(padded.contiguous().to(device), frames).split(list(map(len, cut)))
        targets = torch.tensor([rates for _, rates in batch], device=device).float()
        means = torch.stack([estimate.mean(dim=0) for estimate in estimates])
        return ((means - targets) / scale).square().mean(dim=1).sum()

    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.4, patience=_SLOW_AFTER
    )
    batches, best, best_epoch, state = _batches(training), np.inf, 0, {}
    for epoch in range(options.epochs):
        for index in torch.randperm(len(batches)).tolist():
            optimiser.zero_grad()
            torch.autograd.backward(error(batches[index]))
            torch.nn.utils.clip_grad_norm_(network.parameters(), _BATCH)
            optimiser.step()
        with torch.no_grad():
            loss = sum(error(batch).item() for batch in _batches(validation)) / len(validation)
        logger.info("epoch %d: error %.3f", epoch + 1, loss, extra={"progress": (epoch, None)})
        schedule.step(loss)
        if loss < 0.999 * best:
            best, best_epoch = loss, epoch
            state = {name: each.cpu().numpy().copy() for name, each in network.state_dict().items()}
        elif epoch - best_epoch >= _STOP_AFTER:
            break
    return state


def _batches(examples: Examples) -> list[Examples]:
    """Of similar lengths, so that little is padding."""
    ordered = sorted(examples, key=lambda example: example[0].duration)
    return [ordered[first : first + _BATCH] for first in range(0, len(ordered), _BATCH)]
