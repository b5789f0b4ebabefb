"""SLIME: mask segments at random, and fit a simple model to the harm that each mask does."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import jiwer
import numpy as np

from vhtools.acoustic.options import ModelOptions
from vhtools.asr.activity import rises
from vhtools.asr.features import Mel, silence
from vhtools.asr.recogniser import Recogniser
from vhtools.asr.words import timed_words, word_starts
from vhtools.errors import InputError
from vhtools.explain.clips import Clip, in_batches
from vhtools.explain.options import ExplainOptions
from vhtools.explain.surrogates import Masks, Values, fit, held_out_fit
from vhtools.formats.items import Item, Record
from vhtools.formats.units import FRAME_STEP, SAMPLE_RATE, Interval
from vhtools.scoring.normalise import Normalisation, normalise

_FEWEST_MASKS = 300
_END_CHARACTERS = 3  # what it counts for that the transcript would not end where it did
# One segment in so many is masked. A single word outlasts light masking unharmed.
_ONE_IN, _ONE_IN_FOR_WORD = 5, 3
_HELD_OUT = 5  # one mask in so many


@dataclass(frozen=True)
class Target:
    """What is explained: some of the transcript's tokens (and its end), and when they are said."""

    tokens: slice
    word: Interval | None = None


def slime(clip: Clip, recogniser: Recogniser, options: ExplainOptions) -> Record:
    """The fields of the explanation. Times in `regions` are those of the whole recording."""
    target = _target(clip, recogniser, options.word)
    if not clip.transcript:
        return {"regions": [], "masks": 0, "fit_r2": None}
    segments = _segments(clip, recogniser, options)
    if word := target.word:
        low, high = word.start - options.radius, word.end + options.radius
        segments = [each for each in segments if each.end > low and each.start < high]
    if not segments:
        raise InputError("no segment could be aligned where the transcript is said")
    count = options.masks or max(len(segments), _FEWEST_MASKS)
    one_in = _ONE_IN_FOR_WORD if word else _ONE_IN
    masks = draw_masks(count, len(segments), one_in, np.random.default_rng(options.seed))
    distinct, copies = np.unique(masks, axis=0, return_inverse=True)
    mels = (masked(clip.mel, [segments[at] for at in np.flatnonzero(mask)]) for mask in distinct)
    harms = _harms(clip, mels, recogniser, target, options)[copies]

    predict = fit(masks, harms, options.surrogate)
    regions = []
    for segment, alone in zip(segments, np.eye(len(segments), dtype=bool), strict=True):
        importance = np.mean(predict(masks | alone) - predict(masks & ~alone))
        times = (round(clip.start + time, 3) for time in (segment.start, segment.end))
        region = dict(zip(("start", "end"), times, strict=True))
        label = {"label": segment.label} if segment.label else {}
        regions.append(region | {"importance": round(float(importance), 4)} | label)
    # Masks that are alike go to one side, or the fit would be tested on what it has seen.
    is_held = copies % _HELD_OUT == 0
    r2 = (
        held_out_fit(masks, harms, is_held, options.surrogate)
        if len(distinct) > _HELD_OUT
        else None
    )
    about = {"word": word.label.strip()} if word else {}
    return about | {"regions": regions, "masks": count, "fit_r2": r2}


def draw_masks(count: int, segments: int, one_in: int, rng: np.random.Generator) -> Masks:
    """Each run of `one_in` masks silences every segment once, which steadies the estimates."""
    runs = rng.integers(one_in, size=(-(-count // one_in), 1, segments))
    return np.asarray(runs == np.arange(one_in)[:, None]).reshape(-1, segments)[:count]


def masked(mel: Mel, segments: Iterable[Interval]) -> Mel:
    copy, silent = mel.copy(), silence(mel)
    for segment in segments:
        copy[:, round(segment.start / FRAME_STEP) : round(segment.end / FRAME_STEP)] = silent
    return copy


def _target(clip: Clip, recogniser: Recogniser, wanted: str | None) -> Target:
    """The whole transcript, or the first occurrence of a word or a phrase."""
    if wanted is None:
        return Target(slice(None))
    heard, checkpoint = clip.heard, recogniser.checkpoint
    words = timed_words(heard, rises(clip.mel), checkpoint) if clip.transcript else []
    size = len(wanted.split())
    schemes: tuple[Normalisation, ...] = ("basic", "standard")  # "mí" is "mi" only if it must be
    for scheme, first in product(schemes, range(len(words) - size + 1)):
        text = "".join(word.label for word in words[first : first + size])
        sought, said = (normalise(each, scheme, heard.language) for each in (wanted, text))
        if sought and f" {sought} " in f" {said} ":
            starts = word_starts(heard.best.tokens, heard.language, checkpoint)
            end = starts[first + size]
            # The punctuation after a word depends on what follows it.
            while end > starts[first] + 1 and not _characters(
                checkpoint.decode(heard.best.tokens[end - 1 : end])
            ):
                end -= 1
            tokens = slice(starts[first], end)
            spelled = checkpoint.decode(heard.best.tokens[tokens])
            return Target(
                tokens, Interval(spelled, words[first].start, words[first + size - 1].end)
            )
    raise InputError(f"{wanted!r} is not in the transcript: {clip.transcript!r}")


def _segments(clip: Clip, recogniser: Recogniser, options: ExplainOptions) -> list[Interval]:
    """In the time of the clip."""
    duration = len(clip.samples) / SAMPLE_RATE
    if options.segments == "time":
        starts = (
            np.arange(max(round(duration / options.segment_length), 1)) * options.segment_length
        )
        return [Interval("", *pair) for pair in pairwise([*starts.tolist(), duration])]

    from vhtools.acoustic.stage import posteriograms
    from vhtools.align.options import AlignOptions
    from vhtools.align.stage import alignments

    row = {"id": clip.item.id, "text": clip.transcript, "language": clip.heard.language}
    model = ModelOptions(None, recogniser.options.device, recogniser.options.threads)
    (aligned,) = alignments(posteriograms([Item(row, clip.item.audio)], model), AlignOptions())
    if aligned.failed:
        raise InputError(f"cannot align the transcript: {aligned.record['error']}")
    return [
        replace(each, start=each.start - clip.start, end=each.end - clip.start)
        for each in aligned.tiers[options.segments]
    ]


def _harms(
    clip: Clip, mels: Iterable[Mel], recogniser: Recogniser, target: Target, options: ExplainOptions
) -> Values:
    """(copies, parts): the Levenshtein distance, or the characters that each token may lose."""
    if options.measure == "distance":
        texts = clip.transcribe(mels, recogniser)
        before = recogniser.checkpoint.decode(clip.heard.best.tokens[: target.tokens.start or 0])
        first = len(clip.normal(before))
        last = first + len(clip.normal(target.word.label)) + 1 if target.word else math.inf
        original = clip.normal(clip.transcript)
        return np.array([[distance(original, each, first, last)] for each in texts], float)
    tokens = clip.heard.best.tokens[: target.tokens.stop]

    def probabilities(some: Sequence[Mel]) -> Values:
        return np.exp(recogniser.log_likelihoods(some, clip.heard.language, tokens), dtype=float)

    sizes = [
        *(_characters(recogniser.checkpoint.decode([each])) for each in tokens),
        _END_CHARACTERS,
    ]
    losses = probabilities([clip.mel]) - in_batches(probabilities, mels)
    return np.asarray(losses * sizes)[:, target.tokens]


def _characters(text: str) -> int:
    return sum(not unicodedata.category(each).startswith("P") for each in text)


def distance(original: str, changed: str, first: int = 0, last: float = math.inf) -> int:
    """The Levenshtein distance in characters; or its part between two places of `original`."""
    edits = 0
    for chunk in jiwer.process_characters(original, changed).alignments[0]:
        if chunk.type == "insert":
            edits += (chunk.hyp_end_idx - chunk.hyp_start_idx) * (
                first <= chunk.ref_start_idx <= last
            )
        elif chunk.type != "equal":
            edits += max(int(min(chunk.ref_end_idx, last)) - max(chunk.ref_start_idx, first), 0)
    return edits
