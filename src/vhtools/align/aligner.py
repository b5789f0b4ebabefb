"""Aligning a text to a posteriogram: first which words were said where, then their phones."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vhtools.align.forced import PhoneStates, force_align
from vhtools.align.matching import Reading, Sounds
from vhtools.errors import InputError
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import Seconds
from vhtools.graph.build import build_graph
from vhtools.graph.decoder import best_phones
from vhtools.phonetics.inventory import PHONE_NUMBERS, PHONES, SILENCE, SILENCE_NUMBER
from vhtools.phonetics.likeness import allophones, in_inventory
from vhtools.phonetics.variants import Slot, Variants
from vhtools.phonetics.words import Word

_MARGIN: Seconds = 0.15  # by which a word may outgrow the sounds matched to it
_LONGEST_PIECE: Seconds = 8  # beyond which a run of words is cut at its longest pause
_SHORT_ASIDE: Seconds = 0.12  # less speech than this that touches a word belongs to the words
_SHORT_WORD = 3  # phones; such a word may have been too faint to be heard without its text
_FLOOR = 1e-4


@dataclass
class AlignedWord:
    """`frames` has each phone's first and end frame, and is empty if the word was not said."""

    text: str
    phones: Sequence[str]
    slots: Sequence[Slot]
    frames: list[tuple[int, int]] = field(default_factory=list)


def hear(posteriogram: Posteriogram) -> Sounds:
    graph = build_graph(posteriogram)
    path = best_phones(graph)
    edges = np.append(graph.nodes[path[:, 1]], graph.nodes[-1])
    frames = np.diff(edges)
    sums = np.add.reduceat(posteriogram.probabilities, edges[:-1])
    means = in_inventory((sums / frames[:, None]).astype(np.float32), posteriogram.labels)
    return Sounds(path[:, 0], means, edges, frames * posteriogram.step)


def align_reading(
    posteriogram: Posteriogram,
    sounds: Sounds,
    reading: Reading,
    words: Sequence[Word],
    variants: Variants,
    language: str,
) -> list[AlignedWord]:
    """Every word, with frames for those that the reading holds."""
    aligned = [
        AlignedWord(word.text, word.pronunciations[0].phones, ways[0])
        for word, ways in zip(words, variants, strict=True)
    ]
    faint = {
        number
        for number, word in enumerate(aligned)
        if number not in reading
        and len(word.phones) <= _SHORT_WORD
        and (number - 1 in reading or number + 1 in reading)
    }
    for piece, first, end in _pieces(sounds, reading, posteriogram.step):
        before = (
            [piece[0] - 1] if piece[0] - 1 in faint and not aligned[piece[0] - 1].frames else []
        )
        numbers = before + [n for n in range(piece[0], piece[-1] + 2) if n in reading or n in faint]
        numbers = [n for n in numbers if n <= piece[-1] or n in faint]
        scores = _frame_scores(posteriogram, slice(first, end), language)
        # Every phone gets frames, so that it can be pointed at even when it is left out.
        forced = [[[_said(slot) for slot in slots] for slots in variants[n]] for n in numbers]
        optional = {at for at, number in enumerate(numbers) if number in faint}
        broken = {
            at
            for at, number in enumerate(numbers)
            if number in reading and SILENCE_NUMBER in sounds.phones[slice(*reading[number])]
        }
        for shortest in (2, 1):
            try:
                path = force_align(scores, forced, _states(shortest), optional, broken)
            except InputError:
                continue
            for node, frames in zip(
                path.nodes, pairwise((path.edges + first).tolist()), strict=True
            ):
                if node.phone != SILENCE:
                    word = aligned[number := numbers[node.word]]
                    word.phones = words[number].pronunciations[node.pronunciation].phones
                    word.slots = variants[number][node.pronunciation]
                    word.frames.append(frames)
            break
    return aligned


def _said(slot: Slot) -> Slot:
    return {phone: cost for phone, cost in slot.items() if phone} if None in slot else slot


def _pieces(
    sounds: Sounds, reading: Reading, step: Seconds
) -> Iterator[tuple[list[int], int, int]]:
    """Runs of words with nothing but short pauses between, and the frames that each may take."""
    edges, silent = sounds.edges.tolist(), (sounds.phones == SILENCE_NUMBER).tolist()
    margin, short = round(_MARGIN / step), _SHORT_ASIDE / step
    numbers = list(reading)
    taken = {sound for first, last in reading.values() for sound in range(first, last + 1)}

    def reach(sound: int, way: int) -> int:
        """The frame to which a word may stretch from its outermost sound."""
        side = way > 0
        own, beyond = edges[sound + side], sound + way
        while 0 <= beyond < len(silent) and not silent[beyond] and beyond not in taken:
            if abs(edges[beyond + side] - own) > short:
                return int(own)
            beyond += way
        outer = edges[beyond - way + side]
        if not 0 <= beyond < len(silent):
            return int(outer)
        if not silent[beyond]:
            return int(own)
        return int(outer + way * min(margin, (edges[beyond + 1] - edges[beyond]) // 2))

    gaps = [edges[reading[b][0]] - edges[reading[a][1] + 1] for a, b in pairwise(numbers)]
    cuts = [0, *(at + 1 for at, gap in enumerate(gaps) if gap > short), len(numbers)]
    waiting = list(pairwise(cuts))[::-1] if numbers else []
    reached = 0
    while waiting:
        low, high = waiting.pop()
        first, end = reach(reading[numbers[low]][0], -1), reach(reading[numbers[high - 1]][1], 1)
        if (end - first) * step > _LONGEST_PIECE and high - low > 1:
            middle = (low + high) / 2
            cut = max(range(low + 1, high), key=lambda at: (gaps[at - 1], -abs(at - middle)))
            waiting += [(cut, high), (low, cut)]
        else:
            yield numbers[low:high], max(first, reached), end
            reached = end


def _frame_scores(posteriogram: Posteriogram, frames: slice, language: str) -> NDArray[np.float32]:
    """Each phone's log-probability, and then the same for a frame that starts the phone."""
    probabilities = in_inventory(posteriogram.probabilities[frames], posteriogram.labels)
    going_on = starting = np.log(probabilities @ allophones(language).T + _FLOOR)
    if "boundary" in posteriogram.tracks:
        boundary = posteriogram.tracks["boundary"][frames, None].clip(0.01, 0.99)
        starting = going_on + np.log(boundary / (1 - boundary))
    return np.concatenate([going_on, starting], axis=1)


@functools.cache
def _states(shortest: int) -> PhoneStates:
    return {
        phone: [(len(PHONES) + number, None), (number, number)]
        if shortest > 1 or phone == SILENCE
        else [(len(PHONES) + number, number)]
        for phone, number in PHONE_NUMBERS.items()
    }
