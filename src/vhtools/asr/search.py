"""Beam search over a batch of encoded clips. With a beam of 1 it is greedy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.engine import Engine, Floats, Memory, Tokens
from vhtools.asr.features import ABSENT, POSITION_STEP
from vhtools.asr.loops import is_rereading, looping_tokens, most_tokens, peak_time
from vhtools.formats.units import Seconds

_IDLE_SHARE = 0.25  # of a batch's clips, finished, before it pays to copy the others' memory


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...] = ()
    """Without the end token."""
    log_probability: float = 0.0
    looks: tuple[Floats, ...] = ()
    """The alignment heads' attention, (heads, positions), for each token and for the end."""
    times: tuple[Seconds, ...] = ()
    """Where each of those looks peaks."""
    looped: bool = False
    """It was kept from looping, read some audio twice, or ran out of room."""

    @property
    def mean_log_probability(self) -> float:
        return self.log_probability / (len(self.tokens) + 1)


@dataclass
class _Beam:
    """The search of one clip."""

    positions: int
    most_tokens: int
    width: int
    end: int
    alive: list[Hypothesis] = field(default_factory=lambda: [Hypothesis()])
    finished: list[Hypothesis] = field(default_factory=list)

    def advance(self, choices: Tokens, scores: Floats, looks: Floats) -> list[int]:
        """Take a step, given a row for each hypothesis. Returns each new one's parent."""
        candidates = []
        for row, old in enumerate(self.alive):
            look = looks[row, :, : self.positions].copy()
            times = (*old.times, peak_time(look))
            banned = looping_tokens(old.tokens, times) if old.tokens else {self.end}
            looped = old.looped or (bool(old.tokens) and choices[row, 0] in banned)
            looped = looped or is_rereading(old.tokens, times)
            parent = Hypothesis(old.tokens, old.log_probability, (*old.looks, look), times, looped)
            if len(old.tokens) >= self.most_tokens:
                self.finished.append(replace(parent, looped=True))
                continue
            pairs = zip(choices[row].tolist(), scores[row].tolist(), strict=True)
            allowed = [pair for pair in pairs if pair[0] not in banned][: self.width + 1]
            candidates += [
                (old.log_probability + score, token, row, parent) for token, score in allowed
            ]
        self.alive, parents = [], []
        for total, token, row, parent in sorted(candidates, key=lambda each: -each[0]):
            if len(self.alive) == self.width or len(self.finished) >= self.width:
                break
            if token == self.end:
                self.finished.append(replace(parent, log_probability=total))
            else:
                tokens = (*parent.tokens, token)
                self.alive.append(replace(parent, tokens=tokens, log_probability=total))
                parents.append(row)
        if len(self.finished) >= self.width:
            self.alive = []
        return parents

    def best(self) -> Hypothesis:
        return max(self.finished, key=lambda each: (not each.looped, each.mean_log_probability))


def search(
    engine: Engine,
    checkpoint: Checkpoint,
    memory: Memory,
    past: Sequence[Any],
    tokens: Tokens,
    positions: Sequence[int],
    width: int,
) -> list[Hypothesis]:
    """Each clip's best text after `past` and `tokens`. `positions` of each clip hold audio."""
    mask = np.zeros(checkpoint.config["vocab_size"], np.float32)
    mask[checkpoint.suppressed] = mask[checkpoint.end + 1 :] = ABSENT
    room = checkpoint.context - tokens.shape[1] - (past[0].shape[2] if past else 0)
    beams = [
        _Beam(count, min(most_tokens(count * POSITION_STEP), room), width, checkpoint.end)
        for count in positions
    ]
    running = beams
    while True:
        hidden, looks, past = engine.decode(tokens, memory, past)
        choices, scores, _ = engine.predict(hidden[:, -1], mask, tokens[:, :1])
        stride = len(tokens) // len(running)
        parents = np.zeros((len(running), width), np.int64)
        following = np.full((len(running), width), checkpoint.end)
        for clip, beam in enumerate(running):
            rows = slice(clip * stride, (clip + 1) * stride)
            chosen = beam.advance(choices[rows], scores[rows], looks[rows])
            parents[clip, : len(chosen)] = chosen
            parents[clip] += rows.start
            following[clip, : len(beam.alive)] = [each.tokens[-1] for each in beam.alive]
        busy = [clip for clip, beam in enumerate(running) if beam.alive]
        if not busy:
            return [beam.best() for beam in beams]
        if len(busy) <= (1 - _IDLE_SHARE) * len(running):
            running, memory = [running[clip] for clip in busy], memory.of(busy)
            parents, following = parents[busy], following[busy]
        if (order := parents.ravel().tolist()) != list(range(len(tokens))):
            past = [each[order] for each in past]
        tokens = following.reshape(-1, 1)
