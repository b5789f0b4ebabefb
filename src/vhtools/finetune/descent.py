"""One run of gradient descent, which stops early and can go on from a saved state."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vhtools.asr.network import Whisper
from vhtools.finetune.lessons import Lesson, half_precision, pass_positions, passes, summed_loss
from vhtools.finetune.options import FinetuneOptions
from vhtools.finetune.syllabus import Syllabus
from vhtools.finetune.team import Team
from vhtools.training.optimiser import Optimiser

_WARM_UP = 0.1  # of the steps
_CHECKS_AN_EPOCH = 2
_LEAST_STEPS_APART = 10  # between two checks
_GUARD_WEIGHT = 2.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    """What `--search` varies."""

    learning_rate: float
    weight_decay: float
    epochs: float


class Descent:
    """AdamW on the network's unfrozen weights, at a rate that rises and then falls linearly."""

    def __init__(
        self,
        network: Whisper,
        syllabus: Syllabus,
        settings: Settings,
        options: FinetuneOptions,
        team: Team,
    ) -> None:
        self.network, self.syllabus, self.team = network, syllabus, team
        self.settings, self.options = settings, options
        self.weights = {
            name: each for name, each in network.named_parameters() if each.requires_grad
        }
        self.optimiser = Optimiser(self.weights, settings.weight_decay)
        needs_scaling = half_precision(network.device.type) == torch.float16
        self.scaler = torch.amp.GradScaler(enabled=needs_scaling)
        self.positions = pass_positions(network.device)
        self.steps = math.ceil(settings.epochs * syllabus.steps_an_epoch)
        self.step = self.best_step = 0
        self.best_loss = math.inf
        self.best: dict[str, Tensor] = {}

    def run(self) -> Iterator[bool]:
        """Yields after each step whether it was checked. Leaves the best weights in `best`."""
        apart = max(math.ceil(self.syllabus.steps_an_epoch / _CHECKS_AN_EPOCH), _LEAST_STEPS_APART)
        has_validation = bool(self.syllabus.validation)
        patience = self.options.patience * apart if has_validation else math.inf
        while self.step < self.steps and self.step - self.best_step < patience:
            self.descend()
            logger.info("training", extra={"progress": (self.step, self.steps)})
            is_due = self.step % apart == 0
            if (is_due and has_validation) or self.step == self.steps:
                self._check()
            yield is_due

    def descend(self) -> None:
        progress = (self.step + 0.5) / self.steps
        share = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        self.optimiser.set_rate(self.settings.learning_rate * share)
        self.positions.fitted(self._find_gradients)
        for each in self.weights.values():
            if each.grad is None:  # this process had no share of a small batch
                each.grad = torch.zeros_like(each)
        self.team.add_up([each.grad for each in self.weights.values() if each.grad is not None])
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.step += 1

    def state(self) -> dict[str, Tensor]:
        counts = np.array([self.step, self.best_step, self.best_loss])
        best = {f"best:{name}": weight for name, weight in self.best.items()}
        return {"counts": torch.from_numpy(counts)} | best | self.optimiser.tensors()

    def restore(self, state: Mapping[str, Tensor]) -> None:
        step, best_step, self.best_loss = state["counts"].tolist()
        self.step, self.best_step = int(step), int(best_step)
        self.best = {
            name: state[f"best:{name}"] for name in self.weights if f"best:{name}" in state
        }
        self.optimiser.restore(state)

    def _find_gradients(self) -> None:
        self.optimiser.zero_grad()
        own, rehearsed = self.syllabus.batch(self.step)
        for lessons, weight in ((own, 1.0), (rehearsed, _GUARD_WEIGHT * self.options.guard)):
            for loss in self._losses(lessons):
                torch.autograd.backward(self.scaler.scale(weight * loss))

    def _losses(self, lessons: Sequence[Lesson]) -> Iterator[Tensor]:
        """This process's parts of the mean loss for a token."""
        tokens = sum(len(each.tokens) for each in lessons)
        for group in passes(self.team.share(lessons), self.network.device, self.positions.size):
            yield summed_loss(self.network, group) / tokens

    @torch.no_grad()
    def _check(self) -> None:
        nothing = torch.zeros((), device=self.network.device)
        loss = self.positions.fitted(lambda: sum(self._losses(self.syllabus.validation), nothing))
        self.team.add_up([loss])
        logger.info("step %d of %d: validation loss %.3f", self.step, self.steps, loss)
        if loss < self.best_loss and all(each.isfinite().all() for each in self.weights.values()):
            self.best_loss, self.best_step = float(loss), self.step
            self.best = {name: each.to("cpu", copy=True) for name, each in self.weights.items()}
