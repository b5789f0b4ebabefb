"""What the network is shown, what it should answer, and how far it is from that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vhtools.acoustic.devices import Portion
from vhtools.asr.checkpoint import Checkpoint
from vhtools.asr.features import POSITION_STEP, POSITIONS, layout, make_batch
from vhtools.asr.network import Whisper
from vhtools.asr.torch_engine import attention_kernels
from vhtools.formats.units import Interval
from vhtools.training.precision import mixed_precision

_STRIDE = 37  # sparser than in transcription: a little noise does training no harm
_ANSWERS = 24  # of a teacher's likeliest tokens; the others are taught as one


@dataclass(frozen=True)
class Lesson:
    mel: NDArray[np.floating]
    tokens: Sequence[int]
    """The decoder's input."""
    answers: NDArray[np.int64]
    """(len(tokens), choices): what may follow each token."""
    shares: NDArray[np.float32]
    """The probability of each of those."""


def lesson(mel: NDArray[np.floating], sequence: Sequence[int]) -> Lesson:
    """Teach a whole sequence, from its one start token to its end token."""
    answers = np.array(sequence[1:])[:, None]
    return Lesson(mel, sequence[:-1], answers, np.ones(answers.shape, np.float32))


def plain_sequence(text: str, language: str, checkpoint: Checkpoint) -> list[int]:
    return [checkpoint.start, *checkpoint.task(language), *checkpoint.encode(text), checkpoint.end]


def timed_sequence(texts: Sequence[Interval], language: str, checkpoint: Checkpoint) -> list[int]:
    sequence = [checkpoint.start, *checkpoint.task(language, timed=True)]
    for text in texts:
        start, end = (
            checkpoint.first_time + min(round(time / POSITION_STEP), POSITIONS)
            for time in (text.start, text.end)
        )
        sequence += [start, *checkpoint.encode(text.label), end]
    return [*sequence, checkpoint.end]


def pass_positions(device: torch.device) -> Portion:
    """How many encoder positions to try at once."""
    return Portion((8 if device.type == "cuda" else 4) * POSITIONS)


def passes(lessons: Sequence[Lesson], device: torch.device, most: int) -> Iterator[list[Lesson]]:
    """Groups of like length, with at most `most` positions unless one lesson has more."""
    group: list[Lesson] = []
    for each in sorted(lessons, key=lambda each: each.mel.shape[1]):
        positions = len(layout(each.mel.shape[1], _STRIDE)[0])
        is_full = positions * (len(group) + 1) > most
        # A GPU does padding faster than another pass.
        is_uneven = (
            group and device.type == "cpu" and each.mel.shape[1] > group[0].mel.shape[1] + 150
        )
        if group and (is_full or is_uneven):
            yield group
            group = []
        group.append(each)
    if group:
        yield group


def summed_loss(network: Whisper, lessons: Sequence[Lesson]) -> Tensor:
    """The cross-entropy over every token of lessons that have equally many choices."""
    scores = _log_probabilities(network, lessons)
    answers, shares = (
        torch.from_numpy(np.concatenate([getattr(each, name) for each in lessons])).to(
            scores.device
        )
        for name in ("answers", "shares")
    )
    chosen = scores.gather(1, answers)
    others = (1 - chosen.exp().sum(dim=1)).clamp(min=1e-5).log()
    return -(shares * chosen).sum() - ((1 - shares.sum(dim=1)) * others).sum()


@torch.no_grad()
def as_taught_by(teacher: Whisper, lessons: Sequence[Lesson]) -> list[Lesson]:
    """The lessons, in another order, with the teacher's own probabilities as their answers."""
    positions = pass_positions(teacher.device)

    def taught() -> Iterator[Lesson]:
        for group in passes(lessons, teacher.device, positions.size):
            best, answers = _log_probabilities(teacher, group).topk(_ANSWERS)
            ends = np.cumsum([len(each.tokens) for each in group])[:-1]
            parts = (np.split(each.cpu().numpy(), ends) for each in (answers, best.exp()))
            for each, own, shares in zip(group, *parts, strict=True):
                yield replace(each, answers=own, shares=shares)

    return positions.fitted(lambda: list(taught()))


def half_precision(device: str) -> torch.dtype | None:
    """bfloat16 where the hardware has it, and float16 on an older GPU."""
    with mixed_precision(device):
        if torch.is_autocast_enabled(device):
            return torch.bfloat16
    return torch.float16 if device == "cuda" else None


def _log_probabilities(network: Whisper, lessons: Sequence[Lesson]) -> Tensor:
    """(tokens of all lessons, vocabulary). Padding is known by its place, not by its token, which
    in Whisper is also the end token."""
    lengths = np.array([len(each.tokens) for each in lessons])
    is_real = np.arange(lengths.max()) < lengths[:, None]
    given = np.zeros(is_real.shape, np.int64)
    given[is_real] = np.concatenate([each.tokens for each in lessons])
    arrays = (given, np.flatnonzero(is_real), *make_batch([each.mel for each in lessons], _STRIDE))
    tokens, real, mel, sources, places, bias = (
        torch.from_numpy(each).to(network.device) for each in arrays
    )
    precision = half_precision(network.device.type)
    with (
        torch.autocast(network.device.type, precision, enabled=bool(precision)),
        attention_kernels(),
    ):
        memory = network.memory(network.encode(mel, sources, places, bias))
        logits = network.logits(network.decode(tokens, memory, bias)[0].flatten(0, 1)[real])
    return logits.float().log_softmax(dim=1)
