"""The language of a recording, from the phone network's evidence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

UNDETERMINED = "und"
# The training speech has too few Spanish voices to tell a new one from these languages.
NEAR_SPANISH = ("ca", "el", "eo", "eu", "gl", "ia", "it", "ro")
_LEAST_SPEECH_FRAMES = 5


def detect_language(evidence: NDArray[np.float32], languages: Sequence[str]) -> str | None:
    """`en`, `es` or `und`; None without speech, or from a model that knows one language only."""
    if len(evidence) < 2 or evidence.sum() < _LEAST_SPEECH_FRAMES:
        return None
    groups: dict[str, float] = {}
    for language, frames in zip(languages, evidence, strict=True):
        group = "es" if language in NEAR_SPANISH else language
        groups[group] = groups.get(group, 0.0) + frames
    best = max(groups, key=groups.__getitem__)
    return best if best in ("en", "es") else UNDETERMINED
