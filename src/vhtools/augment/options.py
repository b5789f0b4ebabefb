"""Settings of `vh augment`, light enough to import for its help."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vhtools.errors import UsageError
from vhtools.formats.units import Decibels, Seconds

# In the order that a chain applies them: noise comes last, so that its ratio is the final one.
_RANGES = {
    "speed": (0.25, 4), "tempo": (0.25, 4), "pitch": (-24, 24), "pad": (0, 60),
    "white": (-30, 80), "pink": (-30, 80), "noise": (-30, 80),
}  # fmt: skip
_MOST_COPIES = 1000


class Effect(NamedTuple):
    name: str
    amount: float


type Recipe = tuple[Effect, ...]


def label(recipe: Recipe) -> str:
    """Such as `speed0.9+pink15`."""
    return "+".join(f"{name}{amount:.12g}" for name, amount in recipe)


@dataclass(frozen=True)
class AugmentOptions:
    speed: tuple[float, ...] = ()
    tempo: tuple[float, ...] = ()
    pitch: tuple[float, ...] = ()
    pad: tuple[Seconds, ...] = ()
    white: tuple[Decibels, ...] = ()
    pink: tuple[Decibels, ...] = ()
    noise: tuple[Decibels, ...] = ()
    """Signal-to-noise ratios for `noise_files`."""
    noise_files: tuple[Path, ...] = ()
    chain: bool = False
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        if bool(self.noise) != bool(self.noise_files):
            raise UsageError("--noise and --snr go together")
        for name, (low, high) in _RANGES.items():
            if not all(low <= amount <= high for amount in getattr(self, name)):
                raise UsageError(f"--{'snr' if name == 'noise' else name} is from {low} to {high}")
        if not self.recipes():
            raise UsageError("name an effect, such as --pink 15 or --speed 0.9,1.1")
        if len(self.recipes()) > _MOST_COPIES:
            raise UsageError(f"that would make more than {_MOST_COPIES} copies of each input")

    def recipes(self) -> list[Recipe]:
        """What is done to each copy."""
        kinds = [
            [Effect(name, float(amount)) for amount in dict.fromkeys(amounts)]
            for name in _RANGES
            if (amounts := getattr(self, name))
        ]
        if self.chain and kinds:
            return list(itertools.islice(itertools.product(*kinds), _MOST_COPIES + 1))
        return [(effect,) for kind in kinds for effect in kind]
