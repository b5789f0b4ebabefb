"""Which rows train, and which validate."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence

from vhtools.errors import UsageError
from vhtools.finetune.corpus import TRAIN, UNUSED, VALIDATION, Clip
from vhtools.finetune.options import FinetuneOptions
from vhtools.scoring.normalise import normalise

_FEWEST_SPEAKERS = 5

logger = logging.getLogger(__name__)


def split_clips(clips: Sequence[Clip], options: FinetuneOptions) -> tuple[str, list[str]]:
    """The kind of split, and each clip's side. The copies of a validation clip go unused.

    It depends on the originals and the seed alone: not on their order, nor on their copies.
    """
    originals = {clip.family: clip for clip in clips if not clip.is_copy}
    kinds = ["speaker", "sentence", "random"] if options.split == "auto" else [options.split]
    speakers = {clip.item.record.get("speaker") for clip in originals.values()} - {None}
    if len(speakers) < (_FEWEST_SPEAKERS if options.split == "auto" else 1):
        kinds = [kind for kind in kinds if kind != "speaker"]
    for kind in kinds if options.holdout else ():
        sizes = Counter(_group(clip, kind) for clip in originals.values())
        if len(sizes) > 1:
            chosen = _choose(sizes, options)
            is_held = (_group(originals.get(clip.family, clip), kind) in chosen for clip in clips)
            return kind, [
                (UNUSED if clip.is_copy else VALIDATION) if held else TRAIN
                for clip, held in zip(clips, is_held, strict=True)
            ]
    if options.holdout and options.split != "auto":
        raise UsageError(f"--split {options.split} needs at least two groups of original rows")
    if options.holdout:
        logger.warning("too few original rows to hold any out, so there is no validation")
    return "none", [TRAIN] * len(clips)


def _group(clip: Clip, kind: str) -> str:
    record = clip.item.record
    if kind == "sentence":
        return str(record.get("activity") or normalise(clip.text, "standard", clip.language))
    return (
        str(record["speaker"])
        if kind == "speaker" and record.get("speaker") is not None
        else clip.family
    )


def _choose(sizes: Counter[str], options: FinetuneOptions) -> set[str]:
    """Groups in a random order, each taken if it brings the held-out rows nearer their number."""
    order = sorted(
        sizes, key=lambda name: hashlib.sha256(repr((options.seed, name)).encode()).digest()
    )
    missing, chosen = options.holdout * sizes.total(), set[str]()
    for name in order:
        if sizes[name] < 2 * missing and len(chosen) < len(order) - 1:
            chosen.add(name)
            missing -= sizes[name]
    return chosen or {min(order, key=sizes.__getitem__)}
