"""The best alignment under each hypothesis about each phone: Viterbi max-marginals.

A run of prompted phones becomes a chain of slots: silence, then gaps and phones in turn, then
silence. A phone's slot holds the phone, any other phone, or nothing. A gap holds nothing, a pause
or one inserted phone. A forward and a backward pass give, for every slot and filling, the score of
the best path through it, so a hypothesis is judged with its neighbours explained as well as they
can be.
"""

import numpy as np
from numpy.typing import NDArray

from vhtools.kernels import kernel
from vhtools.phonetics.inventory import PHONES, SILENCE_NUMBER

# A slot's fillings are the indices of `PHONES`, and these two.
PROMPTED, EMPTY = len(PHONES), len(PHONES) + 1
FILLING_COUNT = len(PHONES) + 2
PROBABILITY_FLOOR = 1e-4
IMPOSSIBLE = -1e6

# In nats of summed frame log-probabilities. They only decide how the neighbours are explained.
SUBSTITUTION_COST, DELETION_COST, INSERTION_COST, PAUSE_COST = 5.0, 4.0, 8.0, 3.0
_BAND_PHONES = 2  # a slot stays within this many aligned phones of its own


@kernel(fastmath=True)
def compute_max_marginals(
    probabilities: NDArray[np.float32],
    onset_scores: NDArray[np.float32],
    reported: NDArray[np.int64],
    accepted: NDArray[np.bool_],
    edges: NDArray[np.int64],
    min_frames: int,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Scores (slots, fillings) and frame spans (slots, fillings, 2) of one run.

    Slot 2i is the gap before phone i, and slot 2i + 1 that phone. `probabilities` is (frames,
    `PHONES`), `reported` maps each label to the filling that it counts for, `accepted` (phones,
    `PHONES`) marks the labels that count as prompted, and `edges` are the aligned boundaries. A
    filling takes at least `min_frames`.
    """
    frame_count, phone_count = len(probabilities), len(accepted)
    slot_count = 2 * phone_count + 1
    merged = np.zeros((PROMPTED, frame_count))
    for label in range(PROMPTED):
        merged[reported[label]] += probabilities[:, label]
    # Cumulative log-probabilities: a row for each filling, and then one for each prompted phone.
    cumulative = np.zeros((PROMPTED + phone_count, frame_count + 1))
    for label in range(PROMPTED):
        if reported[label] == label:
            cumulative[label, 1:] = np.cumsum(np.log(merged[label] + PROBABILITY_FLOOR))

    costs = np.full((slot_count, FILLING_COUNT), -IMPOSSIBLE)
    bands = np.empty((slot_count, 2), np.int64)
    for slot in range(slot_count):
        phone, is_phone = slot // 2, slot % 2
        first, end = phone - _BAND_PHONES, phone + is_phone + _BAND_PHONES
        low = edges[first] if first > 0 else 0
        high = edges[end] if end < phone_count else frame_count
        bands[slot] = low, high
        for label in range(PROMPTED):
            if reported[label] == label and not (is_phone and accepted[phone, label]):
                costs[slot, label] = SUBSTITUTION_COST if is_phone else INSERTION_COST
        costs[slot, SILENCE_NUMBER] = -IMPOSSIBLE if is_phone else PAUSE_COST
        costs[slot, EMPTY] = DELETION_COST if is_phone else 0.0
        if is_phone:
            costs[slot, PROMPTED] = 0.0
            row = cumulative[PROMPTED + phone]
            for frame in range(low, high):
                total = PROBABILITY_FLOOR
                for label in range(PROMPTED):
                    total += probabilities[frame, label] * accepted[phone, label]
                row[frame + 1] = row[frame] + np.log(total)

    # backward[slot, t]: the best score of the frames from t on, in the slots from `slot` on.
    silence = cumulative[SILENCE_NUMBER]
    backward = np.empty((slot_count + 1, frame_count + 1))
    backward[slot_count] = silence[frame_count] - silence
    for slot in range(slot_count - 1, -1, -1):
        low, high = bands[slot]
        backward[slot] = backward[slot + 1] - costs[slot, EMPTY]
        for filling in range(PROMPTED + 1):
            if costs[slot, filling] < -IMPOSSIBLE:
                row = cumulative[filling + (slot // 2 if filling == PROMPTED else 0)]
                best = IMPOSSIBLE
                for start in range(high - min_frames, low - 1, -1):
                    end = start + min_frames
                    best = max(best, row[end] + backward[slot + 1, end])
                    score = best - row[start] + onset_scores[start] - costs[slot, filling]
                    backward[slot, start] = max(backward[slot, start], score)

    scores = np.full((slot_count, FILLING_COUNT), IMPOSSIBLE)
    spans = np.zeros((slot_count, FILLING_COUNT, 2), np.int64)
    forward = silence.copy()
    for slot in range(slot_count):
        low, high = bands[slot]
        following = forward - costs[slot, EMPTY]
        through_empty = following + backward[slot + 1]
        spans[slot, EMPTY] = through_empty.argmax()
        scores[slot, EMPTY] = through_empty.max()
        for filling in range(PROMPTED + 1):
            if costs[slot, filling] < -IMPOSSIBLE:
                row = cumulative[filling + (slot // 2 if filling == PROMPTED else 0)]
                best, best_start = IMPOSSIBLE, low
                for end in range(low + min_frames, high + 1):
                    start = end - min_frames
                    entry = forward[start] + onset_scores[start] - row[start]
                    if entry > best:
                        best, best_start = entry, start
                    score = best + row[end] - costs[slot, filling]
                    following[end] = max(following[end], score)
                    if score + backward[slot + 1, end] > scores[slot, filling]:
                        scores[slot, filling] = score + backward[slot + 1, end]
                        spans[slot, filling] = best_start, end
        forward = following
    return scores, spans
