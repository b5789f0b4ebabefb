"""Digital silence at a recording's ends, which the network is spared so that it changes nothing."""

from collections.abc import Iterable, Iterator

import numpy as np

from vhtools.acoustic.windows import Scores
from vhtools.formats.units import FRAME_SAMPLES, SAMPLE_RATE, Samples
from vhtools.phonetics.inventory import SILENCE_NUMBER

_NOTHING = 1e-8  # below the last bit of 24; resampling leaves as much in a run of zeros


class Edges:
    """Counts the samples of one recording, and those of the silence at each end."""

    def __init__(self) -> None:
        self.length = self.leading = self.trailing = 0

    @property
    def frames(self) -> int:
        return max(1, round(self.length / FRAME_SAMPLES))

    def whole(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        for block in blocks:
            self.length += len(block)
            yield block

    def trimmed(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        has_begun = False
        for block in self.whole(blocks):
            if not (sounding := np.abs(block) > _NOTHING).any():
                self.trailing += len(block)
                continue
            first, end = 0, len(block) - int(sounding[::-1].argmax())
            if has_begun:
                for done in range(0, self.trailing, SAMPLE_RATE):
                    yield np.zeros(min(self.trailing - done, SAMPLE_RATE), np.float32)
            else:
                first, has_begun = int(sounding.argmax()), True
                self.leading = self.trailing + first
            yield block[first:end]
            self.trailing = len(block) - end

    def restored(self, scores: Scores) -> Scores:
        """The scores of the whole recording, from those of the blocks that were given out."""
        before = min(round(self.leading / FRAME_SAMPLES), self.frames - 1)
        inner = round((self.length - self.leading - self.trailing) / FRAME_SAMPLES)
        inner = min(max(inner, 1), self.frames - before)
        probabilities, tracks = scores.probabilities[:inner], scores.tracks[:inner]
        if inner < self.frames:
            margins = ((before, self.frames - before - inner), (0, 0))
            probabilities, tracks = np.pad(probabilities, margins), np.pad(tracks, margins)
            probabilities[:before, SILENCE_NUMBER] = 1
            probabilities[before + inner :, SILENCE_NUMBER] = 1
        return Scores(probabilities, tracks, scores.languages)
