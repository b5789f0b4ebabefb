"""Training once, or once for each setting of a search, with the progress kept on disk."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vhtools.acoustic.weights import read_weights
from vhtools.asr.network import Whisper, load_whisper
from vhtools.errors import VhError
from vhtools.finetune.descent import Descent, Settings
from vhtools.finetune.folder import PROGRESS, save_tensors
from vhtools.finetune.lora import add_adapters, merge_adapters
from vhtools.finetune.options import FinetuneOptions
from vhtools.finetune.syllabus import Syllabus
from vhtools.finetune.team import Team
from vhtools.formats.items import Record

_TINY_RATE, _TINY_WIDTH = 1e-4, 384
_LORA_RATE_FACTOR = 10
_EPOCHS = (2, 12)  # the usual number, and the most that a small corpus gets
_LEAST_STEPS = 60
_SAVE_SECONDS = 120
_SAVING_SHARE = 0.1  # of the time, at most

logger = logging.getLogger(__name__)


def trial_settings(syllabus: Syllabus, options: FinetuneOptions) -> Iterator[Settings]:
    """First those asked for, then random ones around them."""
    # This comes to 1.6e-5 for the large models, near the 2e-5 that suits them in the literature.
    rate = _TINY_RATE * (_TINY_WIDTH / syllabus.checkpoint.config["d_model"]) ** 1.5
    rate = options.learning_rate or rate * (_LORA_RATE_FACTOR if options.lora else 1)
    epochs = (
        options.epochs or sorted([*_EPOCHS, math.ceil(_LEAST_STEPS / syllabus.steps_an_epoch)])[1]
    )
    yield Settings(float(f"{rate:.3g}"), options.weight_decay, epochs)
    rng = np.random.default_rng(options.seed)
    for speed, decay, length in rng.uniform(-1, 1, (options.search - 1, 3)):
        drawn = (rate * 4**speed, 0.01 * 30**decay, epochs * 2**length)
        yield Settings(*(float(f"{each:.2g}") for each in drawn))


def trainable_network(syllabus: Syllabus, options: FinetuneOptions, device: str) -> Whisper:
    """The tables of tokens and positions stay frozen: few of their rows would ever be taught."""
    torch.manual_seed(options.seed)
    network = load_whisper(syllabus.checkpoint).to(device)
    for name, weight in network.named_parameters():
        weight.data = weight.data.clone()  # it may be a view of the file
        weight.requires_grad_(not options.lora and "embed_" not in name)
    if options.lora:
        add_adapters(network, options.rank)
    return network


@dataclass
class Trials:
    syllabus: Syllabus
    options: FinetuneOptions
    device: str
    team: Team
    folder: Path
    key: str
    """Saved progress serves only a run with the same key."""

    def run(self) -> tuple[Whisper, list[Record]]:
        """The network of the best trial, and a record of each."""
        self._best = self._saved("best")
        # Each finished trial's validation loss, steps, and the step whose weights it kept.
        self._outcomes: list[list[float]] = (
            self._saved("trials").get("outcomes", torch.empty(0)).tolist()
        )
        trials = list(trial_settings(self.syllabus, self.options))
        for settings in trials[len(self._outcomes) :]:
            self._try(settings)
        if not self._best:
            raise VhError("training diverged; use a lower --learning-rate")
        network = trainable_network(self.syllabus, self.options, "cpu")
        network.load_state_dict(self._best, strict=False)
        merge_adapters(network)
        original = load_whisper(self.syllabus.checkpoint, None).state_dict()
        for name, weight in network.state_dict().items():
            weight.lerp_(original[name].float(), 1 - self.options.kept_change)
        winner = self._outcomes.index(min(self._outcomes))
        return network, [
            asdict(settings)
            | {"steps": int(steps), "best_step": int(best_step), "chosen": number == winner}
            | {"validation_loss": round(loss, 4) if self.syllabus.validation else None}
            for number, (settings, (loss, steps, best_step)) in enumerate(
                zip(trials, self._outcomes, strict=True)
            )
        ]

    def _try(self, settings: Settings) -> None:
        network = trainable_network(self.syllabus, self.options, self.device)
        descent = Descent(network, self.syllabus, settings, self.options, self.team)
        if saved := self._saved("descent"):
            descent.restore(saved)
            logger.warning("resuming at step %d of %d", descent.step, descent.steps)
        del saved
        saved_at, cost = time.monotonic(), 0.0
        for was_checked in descent.run():
            since = time.monotonic() - saved_at
            if (was_checked or since > _SAVE_SECONDS) and cost < _SAVING_SHARE * since:
                self._save(descent.state())
                cost, saved_at = time.monotonic() - saved_at - since, time.monotonic()
        if all(descent.best_loss < loss for loss, *_ in self._outcomes):
            self._best = descent.best
        self._outcomes.append([descent.best_loss, descent.step, descent.best_step])
        self._save({})
        self.team.add_up([torch.zeros(1, device=self.device)])  # Nobody reads a state gone by.

    def _saved(self, part: str) -> dict[str, Tensor]:
        path = self.folder / PROGRESS
        return read_weights(path, f"{self.key}.{part}.") if path.exists() else {}

    def _save(self, descent: dict[str, Tensor]) -> None:
        outcomes = {"outcomes": torch.tensor(self._outcomes, dtype=torch.float64)}
        parts = {"descent": descent, "best": self._best, "trials": outcomes}
        if self.team.leads:
            save_tensors(
                {
                    f"{self.key}.{part}.{name}": each
                    for part, state in parts.items()
                    for name, each in state.items()
                },
                self.folder / PROGRESS,
            )
