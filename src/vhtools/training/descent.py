"""Gradient descent on a phone network, which can stop and go on from a checkpoint."""

import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from vhtools.acoustic.devices import Portion
from vhtools.acoustic.outputs import PhoneNetwork
from vhtools.training.examples import ExampleMaker
from vhtools.training.losses import phone_network_loss
from vhtools.training.optimiser import Optimiser
from vhtools.training.options import PhoneTraining
from vhtools.training.parallel import forked_map
from vhtools.training.precision import mixed_precision
from vhtools.training.utterances import Utterance

_WEIGHT_DECAY = 0.05
_WARM_UP = 0.04  # of the steps
_REPORT_STEPS = 20

logger = logging.getLogger(__name__)


class Descent:
    """AdamW with a cosine schedule over `steps` batches of `batch_frames` each."""

    def __init__(
        self,
        network: PhoneNetwork,
        steps: int,
        batch_frames: int,
        device: str,
        options: PhoneTraining,
        teacher: PhoneNetwork | None = None,
    ) -> None:
        self.teacher = teacher and teacher.to(device)
        self.network, self.device = network.to(device), device
        self.steps, self.batch_frames, self.options = steps, batch_frames, options
        self.step = 0
        self.pass_frames = Portion(batch_frames)
        self.weights = network.own_weights()
        self.optimiser = Optimiser(self.weights, _WEIGHT_DECAY)

    def run(
        self, until: int, utterances: Sequence[Utterance], languages: Sequence[str], workers: int
    ) -> Iterator[int]:
        """Descend up to the step `until`, yielding each step's number."""
        maker = ExampleMaker(utterances, languages)

        def batch(step: int) -> list[Tensor]:
            rng = np.random.default_rng([self.options.seed, step])
            examples = maker.make_batch(self.batch_frames, rng)
            fields = zip(*((samples, *targets) for samples, targets in examples), strict=True)
            return [torch.from_numpy(np.stack(field)) for field in fields]

        self.network.train()
        losses = []
        for tensors in forked_map(batch, range(self.step, until), workers):
            losses.append(self._descend([tensor.to(self.device) for tensor in tensors]))
            if self.step % _REPORT_STEPS == 0:
                mean = torch.stack(losses[-_REPORT_STEPS:]).mean()
                progress = {"progress": (self.step, self.steps)}
                logger.info("step %d: loss %.3f", self.step, mean, extra=progress)
            yield self.step
        self.network.eval()

    def _descend(self, batch: Sequence[Tensor]) -> Tensor:
        progress = (self.step + 0.5) / self.steps
        share = min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
        self.optimiser.set_rate(self.options.learning_rate * share)
        loss = self.pass_frames.fitted(lambda: self._find_gradients(batch))
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        self.optimiser.step()
        self.step += 1
        return loss

    def _find_gradients(self, batch: Sequence[Tensor]) -> Tensor:
        """Returns the loss. `batch` is the samples, and then the fields of `Targets`."""
        self.optimiser.zero_grad()
        rows, frames = batch[1].shape
        at_once, total = max(self.pass_frames.size // frames, 1), batch[0].new_zeros(())
        for samples, *targets in zip(*(each.split(at_once) for each in batch), strict=True):
            with mixed_precision(self.device):
                outputs = self.network(samples)
                with torch.no_grad():
                    teacher_logits = self.teacher(samples).phones if self.teacher else None
            loss = phone_network_loss(outputs, teacher_logits, *targets) * len(samples) / rows
            torch.autograd.backward(loss)
            total += loss.detach()
        return total

    def state(self) -> dict[str, Tensor]:
        return {"step": torch.tensor(self.step)} | self.optimiser.tensors()

    def restore(self, state: dict[str, Tensor]) -> None:
        self.step = int(state["step"])
        self.optimiser.restore(state)
