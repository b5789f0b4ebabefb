"""Low-rank adaptation (Hu and others, 2021)."""

import torch
from torch import Tensor, nn

from vhtools.asr.network import Whisper


class _Adapted(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.frozen(hidden) + self.up(self.down(hidden))
        return output


def add_adapters(network: Whisper, rank: int) -> None:
    """Give every linear layer a trainable change of low rank."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, _Adapted(child, rank).to(network.device))


@torch.no_grad()
def merge_adapters(network: Whisper) -> None:
    """Fold the changes into the weights, which leaves a standard network."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, _Adapted):
                child.frozen.weight += child.up.weight @ child.down.weight
                setattr(module, name, child.frozen)
