"""The batches of a run. Each depends on the seed and its number alone, so a run can resume."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vhtools.asr.activity import LEAST_RISE, rises
from vhtools.asr.checkpoint import Checkpoint
from vhtools.finetune.corpus import Clip
from vhtools.finetune.lessons import Lesson, lesson, plain_sequence, timed_sequence
from vhtools.formats.units import FRAME_STEP, Interval

REHEARSED_SHARE = 1 / 3
"""How many lessons a batch rehearses for each of the user's."""

_SORTED_BATCHES = 8  # drawn together and divided by length, so that little of each is padding
_TIMED_SHARE = 0.15
_CLEAR_RISE = 3 * LEAST_RISE  # in more noise than this, speech could be taken for silence
_KEPT_SILENCE = (20, 70)  # frames, at each end of the speech
_MASKED_BANDS = 0.15  # at most, in each of two runs


@dataclass(frozen=True, eq=False)
class Syllabus:
    checkpoint: Checkpoint
    clips: Sequence[Clip]
    validation: Sequence[Lesson]
    rehearsal: Sequence[Lesson]
    batch_size: int
    seed: int

    @property
    def steps_an_epoch(self) -> int:
        return math.ceil(len(self.clips) / self.batch_size)

    def batch(self, step: int) -> tuple[list[Lesson], list[Lesson]]:
        """The user's lessons, and those that are rehearsed beside them."""
        epoch, place = divmod(step, self.steps_an_epoch)
        rng = np.random.default_rng([self.seed, epoch, place])
        own = [self._varied(self.clips[row], rng) for row in _batches(self, epoch)[place]]
        count = min(math.ceil(REHEARSED_SHARE * self.batch_size), len(self.rehearsal))
        return own, [self.rehearsal[row] for row in rng.permutation(len(self.rehearsal))[:count]]

    def _varied(self, clip: Clip, rng: np.random.Generator) -> Lesson:
        """With some silence cut off, two runs of bands masked, and now and then timestamps."""
        mel, language = clip.mel.astype(np.float32), clip.language or "en"
        sequence = plain_sequence(clip.text, language, self.checkpoint)
        if (rise := rises(mel)).max() > _CLEAR_RISE:
            sound = np.flatnonzero(rise > LEAST_RISE)
            before, after = rng.integers(*_KEPT_SILENCE, 2)
            mel = mel[:, (first := max(sound[0] - before, 0)) : sound[-1] + after]
            if rng.random() < _TIMED_SHARE:
                # Whisper starts at 0 unless a long silence comes first.
                whole = Interval(clip.text, 0, (sound[-1] - first) * FRAME_STEP)
                sequence = timed_sequence([whole], language, self.checkpoint)
        for width in rng.integers(int(_MASKED_BANDS * len(mel)), size=2):
            low = rng.integers(len(mel) - width)
            mel[low : low + width] = mel.mean()
        return lesson(mel, sequence)


@functools.lru_cache(maxsize=1)
def _batches(syllabus: Syllabus, epoch: int) -> list[list[int]]:
    rng, size = np.random.default_rng([syllabus.seed, epoch]), syllabus.batch_size
    order, batches = rng.permutation(len(syllabus.clips)).tolist(), []
    for first in range(0, len(order), drawn := size * _SORTED_BATCHES):
        rows = sorted(
            order[first : first + drawn], key=lambda row: syllabus.clips[row].mel.shape[1]
        )
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]
    return [batches[each] for each in rng.permutation(len(batches))]
