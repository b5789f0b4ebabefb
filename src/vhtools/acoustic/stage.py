"""Audio to posteriograms, in order, with the next recordings under way."""

import functools
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vhtools.acoustic.devices import choose_device, core_count
from vhtools.acoustic.edges import Edges
from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.spec import WAV2VEC2_CLASSIFIER, ModelSpec, find_model
from vhtools.acoustic.windows import Scores, join, network_input, to_posteriogram, windows
from vhtools.ahead import read_ahead
from vhtools.errors import InputError
from vhtools.formats.items import AudioSource, Item, map_items
from vhtools.formats.units import SAMPLE_RATE

if TYPE_CHECKING:
    from vhtools.acoustic.runners import Runner

_EARLY_WINDOWS = 2  # of a recording, scored before its turn comes


def model_identity(options: ModelOptions) -> str:
    return find_model(options.model).identity


def posteriograms(
    items: Iterable[Item], options: ModelOptions, graphs: bool = False
) -> Iterator[Item]:
    """Give each item a posteriogram; with `graphs`, only those that have no graph.

    The model is loaded only if one needs it.
    """
    remaining = (item if graphs or not item.graph else replace(item, graph=None) for item in items)
    if options.recompute:
        identity = model_identity(options)
        remaining = (_discard_other_results(item, identity) for item in remaining)
    for item in remaining:
        if _needs_model(item):
            yield from _compute(itertools.chain([item], remaining), options)
        else:
            yield from map_items(_with_posteriogram, [item])


def with_language(item: Item) -> Item:
    """The item with the detected language in its record, unless that names one."""
    if item.record.get("language") or item.posteriogram is None:
        return item
    return item.with_detected_language(item.posteriogram.language)


def _discard_other_results(item: Item, identity: str) -> Item:
    """Replace a posteriogram or graph of another model than `identity` by its audio, if any."""
    result, record = item.graph or item.posteriogram, item.record
    if not result or result.model == identity or not Path(record.get("audio") or "").is_file():
        return item
    path, start = Path(record["audio"]), record.get("start") or 0.0
    source = AudioSource(path, start, record.get("end"), record.get("channel"))
    return replace(item, audio=item.audio or source, posteriogram=None, graph=None)


def _needs_model(item: Item) -> bool:
    return not (item.failed or item.posteriogram or item.graph) and item.audio is not None


def _with_posteriogram(item: Item) -> Item:
    if item.posteriogram is None and item.graph is None:
        raise InputError("the row names no audio")
    return item


class _Recording:
    """One recording's windows on their way through the runner."""

    def __init__(self, source: AudioSource, spec: ModelSpec, runner: Runner) -> None:
        from vhtools.formats.audio import stream_audio

        self.source, self.spec, self.runner, self.edges = source, spec, runner, Edges()
        # Other people's models give their own answer for every frame.
        heard = self.edges.whole if spec.kind == WAV2VEC2_CLASSIFIER else self.edges.trimmed
        cut = windows(heard(stream_audio(source)))
        self.futures = (runner.submit(network_input(each)) for each in cut)
        self.under_way = deque(itertools.islice(self.futures, _EARLY_WINDOWS))

    def finish(self, item: Item) -> Item:
        parts: list[Scores] = []
        for future in self.futures:
            self.under_way.append(future)
            if len(self.under_way) > self.runner.lookahead:
                parts.append(self.under_way.popleft().result())
        while self.under_way:
            parts.append(self.under_way.popleft().result())
        scores = self.edges.restored(join(parts, self.edges.frames))
        duration = self.edges.length / SAMPLE_RATE
        posteriogram = to_posteriogram(scores, self.spec, self.source.start, duration)
        return replace(item, posteriogram=posteriogram)


def _compute(items: Iterator[Item], options: ModelOptions) -> Iterator[Item]:
    from vhtools.acoustic.runners import Runner

    spec, threads = find_model(options.model), core_count(options.threads)
    runner = Runner(spec, choose_device(options.device), threads)
    readers = ThreadPoolExecutor(threads)

    def start(item: Item) -> tuple[Item, Future[_Recording] | None]:
        source = item.audio if _needs_model(item) else None
        return item, readers.submit(_Recording, source, spec, runner) if source else None

    def finish(item: Item, recording: Future[_Recording] | None) -> Item:
        return recording.result().finish(item) if recording else _with_posteriogram(item)

    started = read_ahead(map(start, items), runner.lookahead)
    try:
        for item, recording in started:
            yield from map_items(functools.partial(finish, recording=recording), [item])
    finally:
        started.close()
        readers.shutdown(wait=False, cancel_futures=True)
        runner.close()
