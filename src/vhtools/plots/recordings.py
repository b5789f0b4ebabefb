"""Pictures of one recording's results, along its time."""

import textwrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import CenteredNorm, ListedColormap, Normalize
from matplotlib.figure import SubFigure

from vhtools.errors import InputError
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import nested
from vhtools.formats.text import parse_number
from vhtools.formats.units import Seconds
from vhtools.plots.options import PlotOptions
from vhtools.plots.sound import COLUMNS, draw_spectrogram, draw_waveform

TIME, NO_SPEECH = "Time (s)", "No speech"
_SCORES = ListedColormap(colormaps["RdYlBu"](np.linspace(0.12, 0.78, 100)))  # pale under text
_LETTERS_PER_INCH = 11
_SPANS_PER_INCH, _MOST_SPANS_PER_INCH = 2.2, 3


def draw_posteriogram(figure: SubFigure, item: Item, options: PlotOptions) -> None:
    """The phones that are ever likely, in their order of first appearance."""
    whole = item.posteriogram
    assert whole is not None
    start, end = options.within(whole.start, whole.start + whole.duration)
    frames = whole.cut(start, end).probabilities
    firsts = np.arange(0, len(frames), -(-len(frames) // COLUMNS))
    pooled = np.add.reduceat(frames, firsts) / np.diff(firsts, append=len(frames))[:, None]
    likely = np.flatnonzero(frames.max(axis=0) >= np.minimum(0.3, frames.max()))
    likely = likely[
        np.argsort([(frames[:, each] >= 0.3).argmax() for each in likely], kind="stable")
    ]
    axes = figure.subplots()
    extent = (start, end, len(likely) - 0.5, -0.5)
    shading = Normalize(0, 1)
    image = axes.imshow(
        pooled[:, likely].T, "Blues", shading, aspect="auto", extent=extent, interpolation="nearest"
    )
    axes.set_yticks(range(len(likely)), [whole.labels[each] for each in likely])
    axes.tick_params("y", labelsize=min(9, 280 / len(likely)))
    axes.grid(axis="y", color="0.92", linewidth=0.4)
    axes.set_xlabel(TIME)
    figure.colorbar(image, label="Probability", pad=0.01, aspect=40)


def draw_alignment(figure: SubFigure, item: Item, options: PlotOptions) -> None:
    """Words and phones under the spectrogram, coloured by their scores if they have any."""
    record = item.record
    if "words" in record:
        words = [word for word in nested(record["words"]) if word["start"] is not None]
        tiers = {"phone": [phone for word in words for phone in word["phones"]], "word": words}
    else:
        tiers = {"phone": nested(record["phones"])}
    phones = tiers["phone"]
    origin = record.get("start") or 0
    first, last = (phones[0]["start"], phones[-1]["end"]) if phones else (origin, origin + 0.1)
    start, end = options.within(max(first - 0.1, origin), last + 0.1)
    is_scored = any("heard" in phone for phone in phones)
    heights = [4] * bool(item.audio) + [1.1 if is_scored else 0.7, 0.7][: len(tiers)]
    rows = list(
        figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    )
    if item.audio:
        draw_spectrogram(rows[0], item.audio, start, end)
    for axes, (name, units) in zip(rows[-len(tiers) :], tiers.items(), strict=True):
        _draw_tier(axes, name, units, start, end, options.width)
    rows[-1].set(xlim=(start, end), xlabel=TIME)
    if record.get("warning"):
        unspoken = [
            word["word"] for word in nested(record.get("words") or []) if word["start"] is None
        ]
        listed = f" ({textwrap.shorten(' '.join(unspoken), 100)})" if unspoken else ""
        rows[0].set_title(f"Warning: {record['warning']}{listed}", size=9, color="C3", wrap=True)
    if is_scored:
        figure.colorbar(ScalarMappable(Normalize(0, 1), _SCORES), ax=rows, label="Score", pad=0.01)


def _draw_tier(
    axes: Axes, name: str, units: list[Record], start: Seconds, end: Seconds, width: float
) -> None:
    units = [unit for unit in units if unit["end"] > start and unit["start"] < end]
    colours = ["0.93" if u.get("score") is None else _SCORES(float(u["score"])) for u in units]
    boxes = [[(u["start"], 0), (u["end"], 0), (u["end"], 1), (u["start"], 1)] for u in units]
    is_sparse = len(units) < 20 * width
    axes.add_collection(PolyCollection(boxes, fc=colours, ec="white", lw=0.8 * is_sparse))
    for unit in units if len(units) < 9 * width else ():
        middle, label = (max(unit["start"], start) + min(unit["end"], end)) / 2, str(unit[name])
        room = (unit["end"] - unit["start"]) / (end - start) * width * _LETTERS_PER_INCH
        if unit.get("heard", label) != label:
            label += f"\n[{unit['heard'] or '∅'}]"
        elif unit.get("status") == "uncertain":
            label += "\n?"
        size = float(np.clip(9 * room / len(str(unit[name])), 5.5, 10))
        axes.text(middle, 0.5, label, ha="center", va="center", size=size, clip_on=True)
    axes.set(ylim=(0, 1), yticks=[])
    axes.set_ylabel(f"{name}s", rotation=0, ha="right", va="center")
    axes.spines[["left"]].set_visible(False)


def draw_graph(figure: SubFigure, item: Item, options: PlotOptions) -> None:
    """Nodes evenly spaced, and arcs as thick as their scores; by default, the first of them."""
    graph = item.graph
    assert graph is not None
    times = np.array(graph.times(np.arange(len(graph.nodes))))
    start, end = options.within(times[0], times[-1])
    first = int(np.searchsorted(times, start, "right")) - 1
    last = int(np.searchsorted(times, end))
    last = last if options.end else min(last, first + round(_SPANS_PER_INCH * options.width))
    if last - first > (most := round(_MOST_SPANS_PER_INCH * options.width)):
        raise InputError(
            f"that is {last - first} nodes, and {most} fit; give an earlier --end or more --width"
        )
    axes = figure.subplots()
    for span in range(first, last):
        arcs = sorted(np.flatnonzero(graph.arc_spans == span), key=lambda at: -graph.arc_scores[at])
        for rank, arc in enumerate(arcs):
            score, height = graph.arc_scores[arc], (rank + 1) // 2 * (-1) ** (rank + 1) * 0.9
            style = {"lw": 0.5 + 3 * score, "color": "C0", "alpha": 0.35 + 0.65 * score}
            axes.plot(span + _BOW[0], height * _BOW[1], **style)
            label = f"{graph.arc_labels[arc]}\n{score:.2f}"
            axes.text(span + 0.5, height + 0.08, label, ha="center", va="bottom", size=8)
    nodes = np.arange(first, last + 1)
    axes.plot(nodes, 0 * nodes, "o", color="0.15", markersize=5)
    axes.set_xticks(nodes, [f"{time:.2f}" for time in times[nodes]], rotation=90, size=7)
    low, high = axes.get_ylim()
    axes.set(yticks=[], xlabel="Time of each node (s)", ylim=(min(low, -1), max(high, 1) + 0.7))
    axes.spines[["left"]].set_visible(False)


_BOW = ((1 - np.cos(np.linspace(0, np.pi, 30))) / 2, np.sin(np.linspace(0, np.pi, 30)))


def draw_regions(figure: SubFigure, item: Item, options: PlotOptions) -> None:
    """The waveform over each region's importance, and the importances as bars."""
    regions = nested(item.record["regions"])
    starts, ends, values = (
        np.array([parse_number(region[name]) for region in regions])
        for name in ("start", "end", "importance")
    )
    if not regions:
        figure.text(0.5, 0.5, NO_SPEECH, ha="center")
        return
    start, end = options.within(starts.min(), ends.max())
    colours = colormaps["RdBu_r"](CenteredNorm(0, np.abs(values).max(initial=1e-9))(values))
    rows = figure.subplots(1 + bool(item.audio), sharex=True, squeeze=False)[:, 0]
    if item.audio:
        draw_waveform(rows[0], item.audio, start, end)
        for first, last, colour in zip(starts, ends, colours, strict=True):
            rows[0].axvspan(first, last, color=colour, alpha=0.6, linewidth=0)
        rows[0].spines[["left"]].set_visible(False)
    bars = rows[-1].bar(
        starts, values, ends - starts, align="edge", color=colours, ec="0.4", lw=0.4
    )
    rows[-1].bar_label(bars, [str(region.get("label", "")) for region in regions], size=8)
    rows[-1].margins(y=0.15)
    rows[-1].set(xlim=(start, end), xlabel=TIME, ylabel="Importance (characters)")
    explained = f"“{item.record['word']}” in " if item.record.get("word") else ""
    rows[0].set_title(f"{explained}“{item.record.get('transcript')}”", size=9, wrap=True)
