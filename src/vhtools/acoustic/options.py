"""Which phone model to run, and where."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelOptions:
    """`model` is a directory, a bundled model's name or identity, a hub name, or None.

    `threads` None uses all cores. With `recompute`, a posteriogram or graph of another phone model
    is computed again from its audio, where that is still there.
    """

    model: str | None = None
    device: str = "auto"
    threads: int | None = None
    recompute: bool = False
