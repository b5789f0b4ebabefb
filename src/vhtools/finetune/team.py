"""The processes that torchrun starts, or this one alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only one process saves and reports."""
        return self.rank == 0

    def share[Thing](self, things: Sequence[Thing]) -> Sequence[Thing]:
        return things[self.rank :: self.size]

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor with its sum over all processes."""
        if self.size > 1:
            for work in [distributed.all_reduce(each, async_op=True) for each in tensors]:
                work.wait()


def own_team() -> Team:
    if "LOCAL_RANK" not in os.environ:
        return Team()
    return Team(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))


@contextmanager
def joined(team: Team, device: str) -> Iterator[None]:
    if team.size == 1:
        yield
        return
    has_own_gpu = False
    if device == "cuda":
        gpus = torch.cuda.device_count()
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
        has_own_gpu = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= gpus
    distributed.init_process_group("nccl" if has_own_gpu else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()
