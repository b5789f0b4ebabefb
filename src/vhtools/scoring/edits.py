"""The edit distance between two phone strings."""

from collections.abc import Sequence
from typing import NamedTuple

import jiwer


class Edits(NamedTuple):
    hits: int
    substitutions: int
    deletions: int
    insertions: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


def count_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> Edits:
    aligned = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    return Edits(aligned.hits, aligned.substitutions, aligned.deletions, aligned.insertions)
