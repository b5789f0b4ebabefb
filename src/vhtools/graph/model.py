"""What graphs are decoded and searched with: statistics of the language, and of the phone model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.stored import Weights, load_model, save_model
from vhtools.graph.decoder import NO_BIGRAM, Costs
from vhtools.phonetics.inventory import base_language


@dataclass(frozen=True, eq=False)
class GraphModel:
    """`weights` has `durations` and `confusions`, and the following by name.

    For each language: `bigram.L`, `vocabulary.L` (packed pronunciations) and `counts.L`.
    For each kind of search: `calibration.KIND`, which only holds for `phone_model`.
    """

    phone_model: str
    weights: Weights

    def bigram(self, language: str | None) -> Costs:
        return self.weights.get(f"bigram.{base_language(language or '')}", NO_BIGRAM)

    def vocabulary(self, language: str) -> dict[bytes, int]:
        """How often each pronunciation occurs."""
        if (name := f"vocabulary.{base_language(language)}") not in self.weights:
            return {}
        counts: NDArray[np.int32] = self.weights[f"counts.{base_language(language)}"]
        return dict(zip(self.weights[name].tobytes().split(b"\xff"), counts.tolist(), strict=True))

    def save(self, folder: Path) -> None:
        save_model(folder, "graph", self.weights, phone_model=self.phone_model)


def load_graph_model(directory: Path) -> GraphModel:
    return load_model(directory, "graph", GraphModel)
