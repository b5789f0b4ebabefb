"""Spreading Python-bound work over processes that share the corpus in memory."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader


def forked_map[Result](
    function: Callable[[int], Result], numbers: range, workers: int, batch: int = 1
) -> Iterator[Result]:
    """`function` of each number, in order. It runs in this process where forking is unsafe."""
    loader: DataLoader[Any] = DataLoader(
        numbers,  # type: ignore[arg-type]
        batch_size=batch,
        collate_fn=lambda some: [function(number) for number in some],
        generator=torch.Generator(),
        **_forking(workers),
    )
    for results in loader:
        yield from results


def _forking(workers: int) -> dict[str, Any]:
    if workers < 2 or sys.platform != "linux":
        return {}
    return {"num_workers": workers, "multiprocessing_context": "fork"}
