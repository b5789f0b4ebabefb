"""Audio to augmented copies: in a folder with their manifest, or one alone."""

import hashlib
import io
import itertools
import logging
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vhtools.acoustic.devices import core_count
from vhtools.augment.alignments import retimed_fields, retimed_textgrid
from vhtools.augment.effects import Sound, apply
from vhtools.augment.options import AugmentOptions, Recipe, label
from vhtools.errors import InputError, UsageError
from vhtools.formats import stamps, streams
from vhtools.formats.audio import read_audio
from vhtools.formats.decoders import open_recording
from vhtools.formats.items import AudioSource, Item, map_items
from vhtools.formats.outputs import InputFiles, OutputFolder, relative_record, replacing, save_file
from vhtools.formats.paths import TEXTGRID_SUFFIXES, absolute, sidecars
from vhtools.formats.textgrids import read_textgrid
from vhtools.formats.units import Seconds
from vhtools.formats.writers import JSONL, Format

MANIFEST = "manifest.jsonl"
_LONGEST: Seconds = 3600

logger = logging.getLogger(__name__)


def _write_wav(items: Iterable[Item], stream: BinaryIO) -> None:
    for source in (item.audio for item in items if item.audio):
        with source.path.open("rb") as file:
            shutil.copyfileobj(file, stream)


WAV = Format("wav", ".wav", _write_wav, binary=True, path_field="audio")


@dataclass(frozen=True)
class Destination:
    folder: Path
    manifest: str = MANIFEST
    skip_existing: bool = False
    other_inputs: Callable[[], Iterable[Path]] = tuple
    """Lists files to protect besides those of the items: their manifests, and other shards."""


def augmented(items: Iterable[Item], options: AugmentOptions, to: Destination) -> Iterator[Item]:
    """Yield each original and then its copies, and lastly save them all as a manifest."""
    items = list(items)  # A later row may name a file that an earlier one's copy would replace.
    protected = InputFiles(to.other_inputs)
    protected.add([*options.noise_files, *(path for item in items for path in item.files)])
    folder = OutputFolder(absolute(to.folder), WAV, protected, skip_existing=to.skip_existing)
    if (manifest := folder.path / to.manifest) in protected or stamps.is_foreign(manifest):
        raise UsageError(f"{manifest} is an input, or not from vh augment; choose another folder")
    taken = {item.id for item in items}

    def plan(item: Item, recipe: Recipe) -> Path:
        name = f"{item.id}_{label(recipe)}" if recipe else item.id
        if recipe and name in taken:
            raise InputError(f"its copy would have the id {name!r}, which another row has")
        taken.add(name)
        path = folder.path_for(Item({"id": name}))
        grid = path.with_suffix(".TextGrid")
        if grid in protected or stamps.is_foreign(path) or stamps.is_foreign(grid):
            raise InputError(f"{path} or its TextGrid is not from vh, and will not be overwritten")
        return path

    def start(item: Item) -> Future[list[Item]]:
        paths = {}
        try:
            if not item.failed:
                is_piped = item.audio is not None and item.audio.spool is not None
                paths = {each: plan(item, each) for each in [()] * is_piped + options.recipes()}
        except InputError as error:
            item = item.fail(error)
        make = partial(_family, paths=paths, options=options, to=to, cores=cores)
        return pool.submit(lambda: list(map_items(make, [item])))

    threads, saved = core_count(options.threads), []
    cores = threading.Semaphore(threads)  # the other threads wait for the disk meanwhile
    with ThreadPoolExecutor(2 * threads) as pool:
        futures = map(start, items)
        under_way = deque(itertools.islice(futures, 4 * threads))
        for done, item in enumerate(items):
            logger.info("%s", item.id, extra={"progress": (done, len(items))})
            under_way.extend(itertools.islice(futures, 1))
            for result in under_way.popleft().result():
                saved.append(Item(relative_record(result.record, folder.path)))
                yield result
    if not all(each.failed for each in saved):
        stamps.claim(manifest)
        save_file(saved, manifest, JSONL)


def single_copy(items: Iterable[Item], options: AugmentOptions) -> Iterator[Item]:
    """The one copy of the one input, as an item whose audio is a temporary wav file."""
    recipes = options.recipes()
    if len(recipes) > 1 or len(first := list(itertools.islice(items, 2))) > 1:
        raise UsageError("several inputs or effects make several files: give -o DIR/")

    def copy(item: Item) -> Item:
        spool = streams.spool(io.BytesIO(_made(item, _read(item), recipes[0], options).wav()))
        return replace(item, audio=AudioSource(Path(spool.name), spool=spool))

    return map_items(copy, first)


def _read(item: Item) -> Sound:
    source = item.required_audio
    with open_recording(source.path) as recording:
        rate, end = recording.rate, source.end or (recording.frames or 0) / recording.rate
    if end - source.start > _LONGEST:
        raise InputError(f"longer than the limit of {_LONGEST:g} s; give spans with start and end")
    return Sound(read_audio(source, rate), rate, shift=-source.start)


def _made(item: Item, sound: Sound, recipe: Recipe, options: AugmentOptions) -> Sound:
    """The random numbers depend on nothing but the seed, the id and the recipe."""
    key = hashlib.sha256(repr((options.seed, item.id, label(recipe))).encode()).digest()
    return apply(recipe, sound, options.noise_files, np.random.default_rng(int.from_bytes(key)))


def _family(
    item: Item,
    paths: dict[Recipe, Path],
    options: AugmentOptions,
    to: Destination,
    cores: threading.Semaphore,
) -> Sequence[Item]:
    read = cache(partial(_read, item))
    grids = [Path(item.record["alignment"])] if item.record.get("alignment") else []
    grids += sidecars(item.audio.path, *TEXTGRID_SUFFIXES) if item.audio else ()
    # A copy of a copy still names the first original.
    is_labelled = "augmentation" in item.record and item.record.get("source_id")
    original = item if is_labelled else item.add(source_id=item.id, augmentation=None)

    def copy(recipe: Recipe, path: Path) -> Item:
        states = stamps.file_states([*options.noise_files, *grids[:1]])
        made_from = stamps.fingerprint(repr((recipe, options.seed, states, path)), [item])
        if to.skip_existing and (record := stamps.stamped_record(path, made_from, item.record)):
            return Item(record)
        if stamps.is_edited(grid := path.with_suffix(".TextGrid")):
            raise InputError(f"{grid} was edited, and will not be overwritten")
        tiers = read_textgrid(grids[0]) if grids else None
        with cores:
            sound = _made(item, read(), recipe, options)
        result = _describe(original, recipe, sound, path)
        try:
            stamps.claim(path)
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError(f"a file is in the way of the folder {path.parent}") from error
        if tiers is not None:
            stamps.unstamp(path)  # its TextGrid changes before it does
            start = -read().shift
            stamps.claim(grid)
            with replacing(grid) as stream:
                stream.write(retimed_textgrid(tiers, start, start + read().duration, sound))
            result.record["alignment"] = str(grid)
        with replacing(path) as stream:
            stream.write(sound.wav())
        stamps.stamp(path, made_from, result.record, item.record)
        return result

    copies = [
        replace(copy(recipe, path), audio=AudioSource(path), files=(path,))
        for recipe, path in paths.items()
    ]
    return copies if () in paths else [original, *copies]


def _describe(original: Item, recipe: Recipe, sound: Sound, path: Path) -> Item:
    record = original.record
    steps = filter(None, [record["augmentation"], label(recipe)])
    own = {
        "id": f"{original.id}_{label(recipe)}" if recipe else original.id,
        "audio": str(path),
        "augmentation": "+".join(map(str, steps)) or None,
    }
    changed = retimed_fields(record, sound)
    # The copy holds just the span and the channel, and no saved analysis is of it.
    gone = ("start", "end", "channel", "posteriogram", "phonegraph", "tier_file")
    changed |= {name: None for name in gone if record.get(name) is not None}
    if "duration" in record:
        changed["duration"] = round(sound.duration, 3)
    if sound.gain < 1:
        changed["gain"] = round(sound.gain, 6)
    return Item(record | own).add(**changed)
