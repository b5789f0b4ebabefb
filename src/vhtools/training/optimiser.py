"""AdamW on named weights, with a state that fits a safetensors file."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor


class Optimiser(torch.optim.AdamW):
    """Only matrices decay."""

    def __init__(self, weights: Mapping[str, Tensor], decay: float) -> None:
        self.weights = weights
        groups: list[dict[str, Any]] = [
            {"params": [each for each in weights.values() if each.ndim > 1]},
            {"params": [each for each in weights.values() if each.ndim <= 1], "weight_decay": 0},
        ]
        super().__init__(groups, betas=(0.9, 0.98), weight_decay=decay, fused=True)

    def set_rate(self, rate: float) -> None:
        for group in self.param_groups:
            group["lr"] = rate

    def tensors(self) -> dict[str, Tensor]:
        """Each weight as `now/NAME`, and what the optimiser knows of it as `KEY/NAME`."""
        return {
            f"{key}/{name}": value
            for name, weight in self.weights.items()
            for key, value in ({"now": weight.detach()} | self.state[weight]).items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for path, value in tensors.items():
            key, _, name = path.partition("/")
            if (weight := self.weights.get(name)) is None:
                continue
            if key == "now":
                weight.data.copy_(value)
            else:
                self.state[weight][key] = value.to(weight.device)
