"""From a posteriogram to a phone graph."""

import numpy as np
from numpy.typing import NDArray

from vhtools.errors import InputError
from vhtools.formats.graphs import LARGEST_COST, SHORT_PAUSE, STEPS_PER_NAT, TRACK_STEPS, PhoneGraph
from vhtools.formats.posteriograms import Posteriogram
from vhtools.formats.units import Seconds
from vhtools.kernels import kernel
from vhtools.phonetics.inventory import PHONES, SILENCE_NUMBER
from vhtools.phonetics.likeness import in_inventory

# A phone is detected for as long as it stays above the first, if it reaches the second.
_HOLD, _REACH = 0.12, 0.25
_LONGEST_SHORT_PAUSE: Seconds = 0.2
_LABELS = np.array([*PHONES, SHORT_PAUSE], object)


def build_graph(
    posteriogram: Posteriogram, confusions: NDArray[np.float32] | None = None
) -> PhoneGraph:
    """Put a node wherever a phone's detection starts or ends.

    The arcs of undetected phones are scored by their own probabilities, or else from the detected
    ones by `confusions`: P(the column's phone was said | the row's was detected).
    """
    if not len(posteriogram.probabilities):
        raise InputError("the posteriogram has no frames")
    probabilities = in_inventory(posteriogram.probabilities, posteriogram.labels)
    boundary = posteriogram.tracks.get("boundary", np.zeros(len(probabilities), np.float32))
    nodes, detected, means = _detect(np.ascontiguousarray(probabilities), boundary)
    spans, phones = np.nonzero(detected)
    scores = means[spans, phones].astype(np.float64).round(2)
    if confusions is not None:
        shares = means * detected
        means = np.where(detected, means, shares / shares.sum(axis=1, keepdims=True) @ confusions)
    costs = np.log(means.clip(np.exp(-LARGEST_COST), 1)) * -STEPS_PER_NAT + 0.5

    frames = np.diff(nodes)
    runs = np.cumsum(np.diff(detected[:, SILENCE_NUMBER], prepend=False))
    is_short = np.bincount(runs, frames)[runs] * posteriogram.step <= _LONGEST_SHORT_PAUSE
    is_short &= (runs != runs[0]) & (runs != runs[-1])
    phones[(phones == SILENCE_NUMBER) & is_short[spans]] = len(PHONES)

    tracks: dict[str, NDArray[np.floating]] = {
        name: np.add.reduceat(posteriogram.tracks[name], nodes[:-1]) / frames
        for name in ("word_initial", "word_final")
        if name in posteriogram.tracks
    }
    if "boundary" in posteriogram.tracks:  # at each span's first node, give or take a frame
        tracks["boundary"] = np.take(boundary, nodes[:-1, None] + (-1, 0, 1), mode="clip").max(1)
    return PhoneGraph(
        PHONES,
        nodes,
        spans.astype(np.int32),
        _LABELS[phones].tolist(),
        scores,
        costs.astype(np.uint8),
        {name: (track * TRACK_STEPS + 0.5).astype(np.uint8) for name, track in tracks.items()},
        posteriogram.step,
        posteriogram.start,
        posteriogram.duration,
        posteriogram.origin,
        "posteriors" if confusions is None else "confusion",
    )


@kernel()
def _detect(
    probabilities: NDArray[np.float32], boundary: NDArray[np.float32]
) -> tuple[NDArray[np.int32], NDArray[np.bool_], NDArray[np.float32]]:
    """The nodes; and for each span, which phones are detected and their mean probabilities."""
    frames, phones = probabilities.shape
    present = np.zeros((frames, phones), np.bool_)
    since = np.zeros(phones, np.int64)  # where each phone last rose above `_HOLD`
    for frame in range(frames):
        top = probabilities[frame].max()
        for phone in range(phones):
            value = probabilities[frame, phone]
            if value < min(_HOLD, top):
                since[phone] = frame + 1
            elif frame and present[frame - 1, phone]:
                present[frame, phone] = True
            elif value >= min(_REACH, top):
                present[since[phone] : frame + 1, phone] = True

    is_node = np.ones(frames + 1, np.bool_)
    for frame in range(1, frames):
        changes = 0
        for phone in range(phones):
            changes += present[frame, phone] != present[frame - 1, phone]
        is_node[frame] = changes > 0
    for frame in range(2, frames - 2):  # a phone said twice running, as in "la amiga"
        if boundary[frame] > 0.4 and boundary[frame] >= boundary[frame + 1]:
            is_node[frame] |= not is_node[frame - 2 : frame + 3].any()

    nodes = np.flatnonzero(is_node).astype(np.int32)
    means = np.zeros((len(nodes) - 1, phones), np.float32)
    for span in range(len(means)):
        for frame in range(nodes[span], nodes[span + 1]):
            for phone in range(phones):
                means[span, phone] += probabilities[frame, phone]
        means[span] /= nodes[span + 1] - nodes[span]
    return nodes, present[nodes[:-1]], means
