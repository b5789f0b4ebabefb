"""Phone graphs, and their form in JSONL and in Graphviz's DOT."""

import base64
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.formats.items import Item, Record
from vhtools.formats.jsonl import to_json
from vhtools.formats.units import Seconds

FORMAT_NAME = "vh-phonegraph"
FORMAT_VERSION = 1
MAX_SCORES = 1 << 28
STEPS_PER_NAT, LARGEST_COST = 4, 12
TRACK_STEPS = 255
SHORT_PAUSE = "sp"
"""A label for arcs alone. It shares its column of costs with silence, which is the first."""

_PROBABILITIES = np.exp(np.arange(256, dtype=np.float32) / -STEPS_PER_NAT)


@dataclass(frozen=True, eq=False)
class PhoneGraph:
    """Span i lies between the nodes i and i + 1, and has an arc for every label.

    The arcs that were detected are listed. Those of the error model are only in `costs`.
    """

    labels: tuple[str, ...]
    nodes: NDArray[np.int32]
    """In frames from `start`."""
    arc_spans: NDArray[np.int32]
    arc_labels: list[str]
    arc_scores: NDArray[np.float64]
    """Mean probabilities, to two decimals."""
    costs: NDArray[np.uint8]
    """(spans, labels): -ln of each arc's score, in steps of 1 / `STEPS_PER_NAT`."""
    tracks: Mapping[str, NDArray[np.uint8]]
    """A probability for each span, in steps of 1 / `TRACK_STEPS`."""
    step: Seconds
    start: Seconds
    duration: Seconds
    model: str
    error_model: str

    def probabilities(self, spans: slice = slice(None)) -> NDArray[np.float32]:
        """(spans, labels)."""
        return _PROBABILITIES[self.costs[spans]]

    def track(self, name: str) -> NDArray[np.float32] | None:
        if name not in self.tracks:
            return None
        return np.asarray(np.divide(self.tracks[name], TRACK_STEPS, dtype=np.float32))

    def times(self, nodes: NDArray[np.integer]) -> list[Any]:
        """The times of some nodes in the whole recording, in the same shape."""
        offsets = np.minimum(self.nodes[nodes] * self.step, self.duration)
        return list((self.start + offsets).round(3).tolist())


def graph_record(graph: PhoneGraph) -> Record:
    return {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        **{name: getattr(graph, name) for name in ("model", "error_model", "start", "duration")},
        "step": graph.step,
        "labels": graph.labels,
        "nodes": graph.nodes,
        "arcs": {"from": graph.arc_spans, "phone": graph.arc_labels, "score": graph.arc_scores},
        "costs": _pack(graph.costs.T),
        "tracks": {name: _pack(track) for name, track in graph.tracks.items()},
    }


def parse_graph(fields: Record) -> PhoneGraph:
    if fields.get("version") != FORMAT_VERSION:
        raise InputError(f"graph format {fields.get('version')}; this vh reads {FORMAT_VERSION}")
    try:
        labels, arcs = tuple(map(str, fields["labels"])), fields["arcs"]
        nodes = np.array(fields["nodes"], np.int32)
        spans = len(nodes) - 1
        if spans * len(labels) > MAX_SCORES:
            raise InputError(f"the graph has more than the limit of {MAX_SCORES} arcs")
        graph = PhoneGraph(
            labels,
            nodes,
            np.array(arcs["from"], np.int32),
            list(arcs["phone"]),
            np.array(arcs["score"], np.float64),
            _unpack(fields["costs"], spans * len(labels)).reshape(len(labels), spans).T,
            {name: _unpack(text, spans) for name, text in fields["tracks"].items()},
            step=float(fields["step"]),
            start=float(fields["start"]),
            duration=float(fields["duration"]),
            model=str(fields["model"]),
            error_model=str(fields["error_model"]),
        )
        if not (
            nodes.ndim == 1
            and spans > 0
            and nodes[0] == 0
            and (np.diff(nodes) > 0).all()
            and graph.arc_spans.shape == graph.arc_scores.shape == (len(graph.arc_labels),)
            and ((graph.arc_spans >= 0) & (graph.arc_spans < spans)).all()
            and set(graph.arc_labels) <= {*labels, SHORT_PAUSE}
            and 0 < graph.step <= 1
        ):
            raise ValueError("its nodes and arcs do not agree")
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, zlib.error) as error:
        raise InputError(f"damaged graph ({error!r})") from error
    return graph


def write_dot(items: Iterable[Item], stream: BinaryIO) -> None:
    """A digraph of the detected arcs for each item."""
    for item in items:
        if (graph := item.graph) is None:
            continue
        times = graph.times(np.arange(len(graph.nodes)))
        arcs = zip(graph.arc_spans, graph.arc_labels, graph.arc_scores, strict=True)
        lines = [
            f"digraph {to_json(item.id.replace(chr(92), '/'))} {{",
            "  rankdir=LR; node [shape=circle];",
            *(f'  {node} [label="{time:.2f}"];' for node, time in enumerate(times)),
            *(
                f"  {span} -> {span + 1} [label={to_json(f'{label} {score:.2f}')}];"
                for span, label, score in arcs
            ),
            "}\n",
        ]
        stream.write("\n".join(lines).encode(errors="replace"))
        stream.flush()


def _pack(values: NDArray[np.uint8]) -> str:
    # Runs and Huffman codes are all that these values offer, and inflate fastest.
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(packer.compress(values.tobytes()) + packer.flush()).decode()


def _unpack(text: str, size: int) -> NDArray[np.uint8]:
    data = zlib.decompressobj().decompress(base64.b64decode(text), max(size, 0) + 1)
    return np.frombuffer(data, np.uint8).reshape(size)
