"""The commands as functions.

    from vhtools import api

    [result] = api.rate("in.wav")
    print(result.record["sps"])

Each takes what its command takes (paths of files, folders and manifests), or the items that `read`
or another function gives. A failed input raises `InputError`; with `keep_going` it becomes an
item with an `error` field instead. Results come one at a time, as they are asked for, except for
the lists that `score_*` and `train_*` return.
"""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from vhtools.acoustic.calibration import choose_phone_model
from vhtools.acoustic.devices import translate_gpu_memory_error
from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.align.options import AlignOptions
from vhtools.asr.options import AsrOptions
from vhtools.augment.options import AugmentOptions
from vhtools.errors import InputError, ModelError, UsageError, VhError
from vhtools.explain.options import ExplainOptions
from vhtools.finetune.options import FinetuneOptions
from vhtools.formats import subtitles, writers
from vhtools.formats.inputs import resolve_inputs
from vhtools.formats.items import AudioSource, Item
from vhtools.formats.options import InputOptions
from vhtools.formats.outputs import InputFiles, protect_annotation, save_file
from vhtools.formats.streams import spool
from vhtools.gop.options import GopOptions
from vhtools.graph.options import GraphOptions, SpotOptions
from vhtools.plots.options import PlotOptions
from vhtools.rate.options import RateOptions
from vhtools.scoring.asr_options import AsrScoring
from vhtools.scoring.options import GopScoring, SpotScoring
from vhtools.training.options import GopTraining, PhoneTraining, RateTraining

__all__ = [
    "AlignOptions", "AsrOptions", "AsrScoring", "AugmentOptions", "ExplainOptions",
    "FinetuneOptions", "GopOptions", "GopScoring", "GopTraining", "GraphOptions", "InputError",
    "InputOptions", "Item", "ModelError", "ModelOptions", "PhoneTraining", "PlotOptions",
    "RateOptions", "RateTraining", "SpotOptions", "SpotScoring", "UsageError", "VhError", "align",
    "asr", "augment", "best_phones", "explain", "finetune", "from_samples", "gop", "phonegraph",
    "plot", "posteriogram", "rate", "read", "score_align", "score_asr", "score_gop", "score_phones",
    "score_rate", "score_spot", "spot", "train_gop", "train_graph", "train_phones", "train_rate",
    "write",
]  # fmt: skip

type PathName = str | os.PathLike[str]
type Source = PathName | Item | Iterable[PathName] | Iterable[Item]

_DEFAULT_MODEL = ModelOptions()


def read(inputs: Source, options: InputOptions = InputOptions()) -> Iterator[Item]:
    """The items of some paths, read with options such as `text`, `language` and `tier`."""
    paths = []
    for each in [inputs] if isinstance(inputs, str | os.PathLike | Item) else inputs:
        if isinstance(each, Item):
            yield each
        else:
            paths.append(each)
    if paths:
        yield from resolve_inputs(paths, options)


def from_samples(samples: ArrayLike, sample_rate: int, **record: Any) -> Item:
    """An item of audio in memory, (samples,) or (samples, channels), with fields such as `text`."""
    import numpy as np
    import soundfile

    soundfile.write(
        wav := io.BytesIO(), np.asarray(samples, "f4"), sample_rate, "FLOAT", format="WAV"
    )
    wav.seek(0)
    file = spool(wav)
    return Item({"id": "samples", "audio": None} | record, AudioSource(Path(file.name), spool=file))


def write(items: Iterable[Item], path: PathName) -> None:
    """Save items as npy, JSONL, CSV, TSV, xlsx, TextGrid, DOT or subtitles, by the extension."""
    target, results = Path(path), list(items)
    known = [*writers.RECORD_FORMATS, writers.TEXTGRID, writers.NPY, writers.DOT]
    if all("segments" in item.record for item in results if not item.failed):
        known += [subtitles.TXT, subtitles.SRT, subtitles.VTT]
    if any(item.graph and not item.tiers for item in results):
        known.insert(0, writers.GRAPHS)
    _save(results, target, known)


def posteriogram(
    inputs: Source, model: ModelOptions = _DEFAULT_MODEL, *, keep_going: bool = False
) -> Iterator[Item]:
    """`vh posteriogram`. Each item has a `posteriogram`."""
    return _checked(posteriograms(read(inputs), model), keep_going)


def rate(
    inputs: Source,
    options: RateOptions = RateOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh rate`."""
    from vhtools.rate.stage import rates

    model = choose_phone_model(model, options.model, "rate")
    return _checked(rates(posteriograms(read(inputs), model), options), keep_going)


def align(
    inputs: Source,
    options: AlignOptions = AlignOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh align`."""
    from vhtools.align.stage import alignments

    return _checked(alignments(posteriograms(read(inputs), model), options), keep_going)


def gop(
    inputs: Source,
    options: GopOptions = GopOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh gop`."""
    from vhtools.gop.stage import pronunciation_scores

    model = choose_phone_model(model, options.model, "gop", "decision")
    return _checked(pronunciation_scores(posteriograms(read(inputs), model), options), keep_going)


def phonegraph(
    inputs: Source,
    options: GraphOptions = GraphOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh phonegraph`. Each item has a `graph`."""
    from vhtools.graph.stage import phone_graphs

    return _checked(phone_graphs(_searchable(inputs, model), options), keep_going)


def best_phones(
    inputs: Source,
    options: GraphOptions = GraphOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh phonegraph --best`."""
    from vhtools.graph.stage import best_paths

    return _checked(best_paths(_searchable(inputs, model), options), keep_going)


def spot(
    inputs: Source,
    options: SpotOptions,
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    clips: PathName | None = None,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh spot`."""
    from vhtools.graph.spot import spot

    folder = None if clips is None else Path(clips)
    model = choose_phone_model(model, options.model, "graph")
    return _checked(spot(_searchable(inputs, model), options, folder), keep_going)


def asr(
    inputs: Source, options: AsrOptions = AsrOptions(), *, keep_going: bool = False
) -> Iterator[Item]:
    """`vh asr`."""
    from vhtools.asr.stage import transcripts

    return _checked(transcripts(read(inputs), options), keep_going)


def augment(
    inputs: Source, folder: PathName, options: AugmentOptions, *, keep_going: bool = False
) -> list[Item]:
    """`vh augment`. It returns a list, of the originals and their copies."""
    from vhtools.augment.stage import Destination, augmented

    items = list(read(inputs, InputOptions(skip_folder=Path(folder))))
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else []
    to = Destination(Path(folder), other_inputs=lambda: map(Path, paths))
    return list(_checked(augmented(items, options, to), keep_going))


def finetune(
    inputs: Source,
    folder: PathName,
    options: FinetuneOptions = FinetuneOptions(),
    tests: Mapping[str, Source] | None = None,
    typical: Source = (),
) -> list[Item]:
    """`vh finetune`. It returns the report, with an item for each of the named `tests`."""
    from vhtools.finetune.stage import finetune

    sets = {name: read(rows) for name, rows in (tests or {}).items()}
    return list(_checked(finetune(read(inputs), Path(folder), options, sets, read(typical))))


@translate_gpu_memory_error()
def score_asr(
    inputs: Source,
    options: AsrScoring = AsrScoring(),
    against: Source | None = None,
    model: AsrOptions = AsrOptions(),
) -> list[Item]:
    """`vh score asr`."""
    from vhtools.scoring.asr import score_asr

    baseline = None if against is None else _records(against)
    return list(_checked(score_asr(_records(inputs), options, baseline, model)))


def explain(
    inputs: Source,
    options: ExplainOptions = ExplainOptions(),
    whisper: AsrOptions = AsrOptions(),
    *,
    keep_going: bool = False,
) -> Iterator[Item]:
    """`vh explain`."""
    from vhtools.explain.stage import explanations

    return _checked(explanations(read(inputs), options, whisper), keep_going)


def plot(
    inputs: Source,
    path: PathName,
    options: PlotOptions = PlotOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
) -> None:
    """`vh plot`, to a PNG, SVG or PDF file."""
    from vhtools.plots.pictures import drawable, picture_formats

    items = drawable(read(inputs, InputOptions(records_only=True, graphs=True)), model)
    _save(list(_checked(items)), Path(path), picture_formats(options))


@translate_gpu_memory_error()
def score_rate(
    inputs: Source,
    reference: Sequence[str] = (),
    by: Sequence[str] = (),
    model: ModelOptions = _DEFAULT_MODEL,
    *,
    points: bool = False,
) -> list[Item]:
    """`vh score rate`."""
    from vhtools.scoring.rate import score_rate

    return list(_checked(score_rate(_records(inputs), reference, by, model, points)))


@translate_gpu_memory_error()
def score_phones(
    inputs: Source,
    reference: str | None = None,
    by: Sequence[str] = (),
    options: GraphOptions = GraphOptions(),
    model: ModelOptions = _DEFAULT_MODEL,
) -> list[Item]:
    """`vh score phones`."""
    from vhtools.scoring.phones import score_phones

    items = read(inputs, InputOptions(records_only=True, graphs=True))
    return list(_checked(score_phones(items, reference, by, options, model)))


@translate_gpu_memory_error()
def score_align(
    inputs: Source,
    reference: str | None = None,
    by: Sequence[str] = (),
    model: ModelOptions = _DEFAULT_MODEL,
) -> list[Item]:
    """`vh score align`."""
    from vhtools.scoring.align import score_align

    return list(_checked(score_align(_records(inputs), reference, by, model)))


def score_gop(
    inputs: Source, options: GopScoring = GopScoring(), model: ModelOptions = _DEFAULT_MODEL
) -> list[Item]:
    """`vh score gop`."""
    from vhtools.scoring.gop import score_gop

    return list(_checked(score_gop(_records(inputs), options, model)))


def score_spot(
    corpus: Source,
    hits: Source | None = None,
    search: SpotOptions = SpotOptions(),
    options: SpotScoring = SpotScoring(),
    model: ModelOptions = _DEFAULT_MODEL,
) -> list[Item]:
    """`vh score spot`. Without `hits`, it searches the corpus."""
    from vhtools.scoring.spot import score_spot

    given = None if hits is None else _records(hits)
    return list(_checked(score_spot(read(corpus), given, search, options, model)))


def train_phones(
    inputs: Source,
    folder: PathName,
    options: PhoneTraining = PhoneTraining(),
    validation: Source = (),
) -> list[Item]:
    """`vh train phones`."""
    from vhtools.training.phones import train_phone_model

    return list(_checked(train_phone_model(read(inputs), read(validation), Path(folder), options)))


def train_rate(
    inputs: Source,
    folder: PathName,
    options: RateTraining = RateTraining(),
    model: ModelOptions = _DEFAULT_MODEL,
) -> list[Item]:
    """`vh train rate`."""
    from vhtools.training.rate import train_rate_model

    return list(_checked(train_rate_model(posteriogram(inputs, model), Path(folder), options)))


def train_gop(
    inputs: Source,
    folder: PathName,
    options: GopTraining = GopTraining(),
    model: ModelOptions = _DEFAULT_MODEL,
) -> list[Item]:
    """`vh train gop`."""
    from vhtools.training.gop import train_scorer

    return list(_checked(train_scorer(posteriogram(inputs, model), Path(folder), options)))


def train_decision(
    inputs: Source, directory: PathName, model: ModelOptions = _DEFAULT_MODEL, *, seed: int = 0
) -> list[Item]:
    """`vh train decision`."""
    from vhtools.training.decision import train_decision_model

    return list(_checked(train_decision_model(posteriogram(inputs, model), Path(directory), seed)))


def train_graph(
    inputs: Source, folder: PathName, model: ModelOptions = _DEFAULT_MODEL
) -> list[Item]:
    """`vh train graph`."""
    from vhtools.training.graph import train_graph_model

    return list(_checked(train_graph_model(read(inputs), Path(folder), model)))


def _save(results: list[Item], target: Path, known: list[writers.Format]) -> None:
    chosen = next((each for each in known if each.extension.lower() == target.suffix.lower()), None)
    if chosen is None:
        raise UsageError(f"{target.suffix!r} is not the extension of an output format")
    if target in InputFiles(lambda: (file for item in results for file in item.files)):
        raise UsageError(f"{target} is an input, and will not be overwritten")
    for item in results:
        protect_annotation(target, item)
    save_file(results, target, chosen)


def _records(inputs: Source) -> Iterator[Item]:
    return read(inputs, InputOptions(records_only=True))


def _searchable(inputs: Source, model: ModelOptions) -> Iterator[Item]:
    return posteriograms(read(inputs, InputOptions(graphs=True)), model, graphs=True)


def _checked(items: Iterable[Item], keep_going: bool = False) -> Iterator[Item]:
    with translate_gpu_memory_error():
        for item in items:
            if item.failed and not keep_going:
                raise InputError(f"{item.record.get('audio') or item.id}: {item.record['error']}")
            yield item
