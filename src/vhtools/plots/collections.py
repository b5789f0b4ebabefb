"""Pictures of many records together."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import SubFigure

from vhtools.formats.items import Record
from vhtools.formats.jsonl import nested, plain
from vhtools.formats.text import parse_number
from vhtools.plots.options import PlotOptions
from vhtools.plots.recordings import NO_SPEECH, TIME

Records = Sequence[Record]

_MOST_LABELS = 40
_NAMES = {"fps": "Phones per second", "sps": "Syllables per second"}
_HEADLINES = (
    "wer", "phone_error_rate", "mean_onset_error", "precision", "recall", "pearson", "mse", "mean",
)  # fmt: skip


def numbers(records: Records, name: str) -> np.ndarray:
    cells = (plain(record.get(name)) for record in records)
    return np.array([np.nan if cell in (None, "") else parse_number(cell) for cell in cells])


def grouped(records: Records, key: Callable[[Record], object]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[str(key(record))].append(record)
    return groups


def _draw_contours(figure: SubFigure, records: Records, options: PlotOptions) -> None:
    sources = grouped(records, lambda record: record["source_id"])
    for axes, measure in zip(rows := figure.subplots(2, sharex=True), _NAMES, strict=True):
        for name, own in sources.items():
            middles = (numbers(own, "start") + numbers(own, "end")) / 2
            style = {"marker": "o", "markersize": 3 if len(own) < 200 else 0.5, "lw": 1}
            axes.plot(middles, numbers(own, measure), label=name, **style)
        axes.set(ylabel=_NAMES[measure], ylim=(0, axes.get_ylim()[1] * 1.1))
    rows[-1].set(xlabel=TIME, xlim=(options.start, options.end))
    if len(sources) <= 10:
        rows[0].legend(loc="lower right")


def draw_rates(figure: SubFigure, records: Records, options: PlotOptions) -> None:
    """The contours of windows; a point for each recording; or a histogram of many."""
    own = " ".join(name for name in records[0] if not name.startswith("input_"))
    if "source_id start end duration" in own:
        _draw_contours(figure, records, options)
        return
    for axes, measure in zip(figure.subplots(1, 2, sharey=True), _NAMES, strict=True):
        values = numbers(records, measure)
        if len(records) > _MOST_LABELS:
            axes.hist(values[np.isfinite(values)], "auto", ec="white")
        else:
            axes.plot(values, range(len(values)), "o")
            _label_rows(axes, [str(record["id"]) for record in records])
        axes.set(xlabel=_NAMES[measure], xlim=(0, axes.get_xlim()[1] * 1.05))


def draw_unit_scores(figure: SubFigure, records: Records, _: PlotOptions) -> None:
    """Every score of each phone or word, the worst first."""
    unit = "phone" if "phone" in records[0] else "word"
    scores = {
        name: numbers(own, "score")
        for name, own in grouped(
            [r for r in records if r["score"] not in (None, "")], lambda r: r[unit]
        ).items()
    }
    names = sorted(scores, key=lambda name: scores[name].mean())[:_MOST_LABELS]
    axes = figure.subplots()
    for row, name in enumerate(names):
        axes.plot(scores[name], np.full(len(scores[name]), row), "|", color="0.6")
    axes.plot([scores[name].mean() for name in names], range(len(names)), "o")
    _label_rows(axes, names)
    axes.set(xlabel=f"Score of each {unit}, and the mean", xlim=(-0.01, 1.01))


def draw_against_truth(figure: SubFigure, records: Records, _: PlotOptions) -> None:
    measures = grouped(records, lambda record: record["measure"])
    panels = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, (measure, own) in zip(panels, measures.items(), strict=True):
        truth, estimate = numbers(own, "truth"), numbers(own, "estimate")
        axes.scatter(truth, estimate, 14, alpha=0.6, linewidths=0, rasterized=len(own) > 5000)
        limits = np.sort([*axes.get_xlim(), *axes.get_ylim()])[[0, -1]]
        axes.plot(limits, limits, color="0.4", lw=0.8, zorder=0)
        error = f"MSE {np.mean((estimate - truth) ** 2):.3g}, n = {len(own)}"
        axes.set(xlabel="True", ylabel="Estimated", aspect="equal", xlim=limits, ylim=limits)
        axes.set_title(f"{_NAMES.get(measure, measure)} ({error})", size=10)


def draw_hits(figure: SubFigure, records: Records, options: PlotOptions) -> None:
    """A row for each query in one recording; or for each recording."""
    is_one = len({record["source_id"] for record in records}) == 1
    rows = grouped(records, lambda record: record["query" if is_one else "source_id"])
    axes = figure.subplots()
    hits = [record for own in rows.values() for record in own]
    heights = np.repeat(np.arange(len(rows)), [len(own) for own in rows.values()])
    middles = (numbers(hits, "start") + numbers(hits, "end")) / 2
    axes.hlines(heights, numbers(hits, "start"), numbers(hits, "end"), "0.6", lw=2, zorder=1)
    points = axes.scatter(middles, heights, 40, numbers(hits, "score"), vmin=0, vmax=1, zorder=2)
    for hit, place in zip(hits, zip(middles, heights, strict=True), strict=True):
        if not is_one and len(hits) <= _MOST_LABELS:
            axes.annotate(str(hit["query"]), place, (0, 6), textcoords="offset points", ha="center")
    _label_rows(axes, list(rows))
    axes.set(xlabel=TIME, xlim=(options.start or 0, options.end))
    figure.colorbar(points, label="Score", pad=0.01)


def draw_bands(figure: SubFigure, records: Records, _: PlotOptions) -> None:
    """A row for each metric of one record, for each of its rounds, or for each of several."""
    first = records[0]
    if len(records) > 1:
        rows = {str(record["id"]): (nested(record["bands"]), "importance") for record in records}
    elif rounds := nested(first.get("rounds")):
        rows = {f"round {at}": (each["bands"], "importance") for at, each in enumerate(rounds, 1)}
    else:
        rows = {m.upper(): (nested(first["bands"]), m) for m in ("wer", "cer", "mer", "wil", "wip")}
    if not (hertz := sorted({band["hz"] for bands, _ in rows.values() for band in bands})):
        figure.text(0.5, 0.5, NO_SPEECH, ha="center")
        return
    table = np.full((len(rows), len(hertz)), np.nan)
    for row, (bands, name) in zip(table, rows.values(), strict=True):
        row[[hertz.index(band["hz"]) for band in bands]] = [band[name] for band in bands]
    axes = figure.subplots()
    shading = CenteredNorm(0, np.abs(np.nan_to_num(table)).max() or 1)
    image = axes.imshow(table, "RdBu_r", shading, aspect="auto", interpolation="nearest")
    ticks = range(0, len(hertz), -(-len(hertz) // 16))
    axes.set_xticks(ticks, [f"{hertz[tick]:.0f}" for tick in ticks])
    axes.set(xlabel="Erased band (Hz)", facecolor="0.6")
    _label_rows(axes, list(rows), grid=False)
    figure.colorbar(image, label="Rise in error", pad=0.01)


def draw_curves(figure: SubFigure, records: Records, _: PlotOptions) -> None:
    axes = figure.subplots()
    curves = grouped(records, lambda record: _group_name(record, "threshold"))
    for name, own in curves.items():
        recall, precision = numbers(own, "recall"), numbers(own, "precision")
        (line,) = axes.plot(recall, precision, label=name)
        for at in np.flatnonzero(np.isin(numbers(own, "threshold"), (0.1, 0.5, 0.9))):
            axes.plot(*(place := (recall[at], precision[at])), "o", color=line.get_color())
            axes.annotate(
                str(own[at]["threshold"]), place, (-5, -10), textcoords="offset points", ha="right"
            )
    axes.plot([0, 1], [0, 1], color="0.7", lw=0.8, zorder=0)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.01), aspect="equal")
    if len(curves) > 1:
        axes.legend()


def draw_classes(figure: SubFigure, records: Records, _: PlotOptions) -> None:
    """Each class's mean and its interval within Tukey's fences, for the first measure."""
    classes = [record for record in records if record.get("report") == "classes"]
    first = classes[0]
    own = [
        record
        for record in classes
        if record["class"] != "all" and all(record[n] == first[n] for n in ("reference", "measure"))
    ]
    axes, places = figure.subplots(), np.arange(len(own))
    low, high = numbers(own, "fence_low"), numbers(own, "fence_high")
    axes.bar(places, high - low, 0.5, low, color="C0", alpha=0.3, label="Within Tukey's fences")
    axes.plot(places, numbers(own, "mean"), "o", label="Mean")
    names = [f"{_group_name(record, 'reference')} {record['class']}".strip() for record in own]
    axes.set_xticks(places, [f"{name}\nn = {r['n']}" for name, r in zip(names, own, strict=True)])
    axes.use_sticky_edges = False
    axes.set(xlabel=str(first["reference"]), ylabel=str(first["measure"]))
    axes.legend()


def draw_metrics(figure: SubFigure, records: Records, _: PlotOptions) -> None:
    """The main metrics of each group, with their intervals."""
    last = "phones" if records[0].get("report") == "means" else records[0].get("report")
    records = [r for r in records if r.get("report") == last] or records
    names = [name for name in _HEADLINES if f"{name}_low" in records[0]]
    for axes, name in zip(
        figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True
    ):
        places = range(len(records))
        axes.hlines(places, numbers(records, f"{name}_low"), numbers(records, f"{name}_high"))
        axes.plot(numbers(records, name), places, "o", markersize=4)
        axes.set_xlabel(name.replace("_", " "))
        _label_rows(axes, [_group_name(record, "n") or "all" for record in records])


def has_metrics(record: Record) -> bool:
    return any(f"{name}_low" in record for name in _HEADLINES)


def _group_name(record: Record, first_figure: str) -> str:
    """The values of the columns before the figures, which are those that name the group."""
    names = list(record)[: list(record).index(first_figure)] if first_figure in record else []
    skipped = ["id", "report", "rank", "threshold", "queries"] + ["measure"] * ("rank" in record)
    return " ".join(
        str(record[name]) for name in names if name not in skipped and record[name] is not None
    )


def _label_rows(axes: Axes, labels: Sequence[str], grid: bool = True) -> None:
    ticks = range(0, len(labels), -(-len(labels) // 50))
    size = float(np.clip(300 / len(ticks), 6, 9))
    axes.set_yticks(ticks, [labels[tick][-40:] for tick in ticks], size=size)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    if grid:
        axes.grid(axis="y", color="0.92")
