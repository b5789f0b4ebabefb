"""Choosing the picture that suits some records, and saving it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO, NamedTuple

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from vhtools.acoustic.options import ModelOptions
from vhtools.acoustic.stage import posteriograms
from vhtools.errors import InputError, UsageError
from vhtools.formats.items import Item
from vhtools.formats.writers import Format
from vhtools.plots import collections, recordings
from vhtools.plots.options import PlotOptions

MOST_PANELS, MOST_RECORDS = 6, 200_000
_NEIGHBOURS = 40  # labels

logger = logging.getLogger(__name__)


class _Kind(NamedTuple):
    """A record may hold several results. The one whose last `mark` comes latest in it is drawn."""

    marks: tuple[str, ...]
    draw: Callable[..., None]
    height: float  # inches
    is_of_one: bool = False


_KINDS = (
    _Kind(("regions",), recordings.draw_regions, 3.8, True),
    _Kind(("words", "text_source"), recordings.draw_alignment, 3.8, True),
    _Kind(("language", "phones"), recordings.draw_alignment, 3.4, True),
    _Kind(("bands",), collections.draw_bands, 3.4),
    _Kind(("word_number", "heard"), collections.draw_unit_scores, 6.0),
    _Kind(("measure", "truth", "estimate"), collections.draw_against_truth, 4.8),
    _Kind(("threshold", "twv"), collections.draw_curves, 5.0),
    _Kind(("source_id", "score_method", "query"), collections.draw_hits, 4.0),
    _Kind(("rate_method",), collections.draw_rates, 4.2),
)
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # it comes with matplotlib, and has all of the IPA
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


def picture_formats(options: PlotOptions) -> list[Format]:
    return [
        Format(name, f".{name}", partial(_write, name=name, options=options), binary=True)
        for name in ("png", "svg", "pdf")
    ]


def drawable(items: Iterable[Item], model: ModelOptions, apart: bool = False) -> Iterator[Item]:
    """Audio with no results gets its posteriogram. With `apart`, each gets a file of its own."""
    for has_results, some in groupby(
        items, lambda item: "report" in item.record or bool(_kind([item]))
    ):
        for item in some if has_results else posteriograms(some, model):
            if apart and not (item.failed or _stands_alone(item)):
                raise UsageError("these results make one picture together; use -o FILE")
            yield item


def _stands_alone(item: Item) -> bool:
    kind = _kind([item])
    return "bands" in item.record or bool(kind and kind.is_of_one)


def _kind(items: list[Item]) -> _Kind | None:
    first = items[0]
    if any(item.record.get("report") == "classes" for item in items):
        return _Kind((), collections.draw_classes, 4.5)
    names = list(first.record)
    if present := [kind for kind in _KINDS if first.record.keys() >= set(kind.marks)]:
        return max(present, key=lambda kind: names.index(kind.marks[-1]))
    if collections.has_metrics(first.record):
        return _Kind((), collections.draw_metrics, min(1.5 + 0.2 * len(items), 8))
    if first.graph is not None:
        return _Kind((), recordings.draw_graph, 3.2, True)
    return _Kind((), recordings.draw_posteriogram, 5.0, True) if first.posteriogram else None


def _write(items: Iterable[Item], stream: BinaryIO, name: str, options: PlotOptions) -> None:
    drawn: list[Item] = []
    for item in (item for item in items if not item.failed):
        drawn.append(item)
        if len(drawn) == 1:
            kind = _kind(drawn)
        if kind and len(drawn) > (MOST_PANELS if kind.is_of_one else MOST_RECORDS):
            raise UsageError(f"a picture holds {len(drawn) - 1} of these; use -o DIR/ or head")
    if not drawn:
        return
    if (kind := _kind(drawn)) is None:
        raise InputError("these records have nothing to draw")
    subjects: list[Any] = (
        list(map(_with_what_is_there, drawn))
        if kind.is_of_one
        else [[item.record for item in drawn]]
    )
    with matplotlib.rc_context(_STYLE):
        figure = Figure((options.width, kind.height * len(subjects)), layout="constrained")
        panels = figure.subfigures(len(subjects), squeeze=False)[:, 0]
        for panel, subject in zip(panels, subjects, strict=True):
            try:
                kind.draw(panel, subject, options)
            except (KeyError, TypeError, ValueError, AssertionError) as error:
                raise InputError(
                    f"the records are not all one kind of result ({error!r})"
                ) from error
            if len(subjects) > 1:
                panel.suptitle(subject.id)
        if options.title:
            figure.suptitle(options.title)
        _hide_collisions(figure)
        figure.savefig(stream, format=name, dpi=options.dpi)


def _with_what_is_there(item: Item) -> Item:
    if item.audio is None or item.audio.path.exists():
        return item
    logger.warning("%s is gone, so its results are drawn without it", item.audio.path)
    return replace(item, audio=None)


def _hide_collisions(figure: Figure) -> None:
    """Lay the figure out, and leave out each label that would print over the one before."""
    FigureCanvasAgg(figure)
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine("none")
    for axes in figure.get_axes():
        kept: list[Bbox] = []
        for text in axes.texts:
            box = text.get_window_extent().expanded(0.8, 0.8)  # letters do not fill it
            text.set_visible(not any(map(box.overlaps, kept[-_NEIGHBOURS:])))
            kept += [box] * text.get_visible()
