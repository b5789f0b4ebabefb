"""Which stretches of a recording say which words, allowing for anything that people really do.

The phones heard are matched to the text's by edit distance. Each heard phone counts once however
long it lasts, so the result does not depend on the tempo. Scores are in nats, and roughly the log
of how much likelier a sound is as part of the text than as other speech.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vhtools.align.anchors import find_anchor
from vhtools.align.viterbi import EMPTY, Network, best_path
from vhtools.phonetics.inventory import PHONE_NUMBERS, PHONES, SILENCE_NUMBER
from vhtools.phonetics.likeness import allophones, distances
from vhtools.phonetics.words import Word

_BY_DISTANCE = np.array([2.0, 0.1, -1.0, -1.3, -2.3])  # for hearing a phone so many features away
_LEFT_OUT, _ADDED = 1.5, 1.5  # a phone, inside a word
# Each of these is the cost of starting, and of each phone.
_ASIDE, _LONG_ASIDE = (1.5, 0.3), (15.0, 0.0)  # speech between two words
_SKIP, _LONG_SKIP = (0.5, 1.0), (12.0, 0.05)  # words that are not said
_RUN_IN = 3.0  # a reading that starts or ends without a pause
# The cost of a further reading, and of each of its phones beyond four. A short one gains, so that a
# poor attempt ("bu" for "spoon") counts; a long one must fit better than chance does.
_FURTHER_READING = (-1.0, 0.4)
# A reading that follows another without a pause, as in pa-ta-ka. Its mean score must be that of an
# exact match, or else a similar word would count. Less will do in a series.
_RUN_ON_READING_COST = 0.5
_MIN_RUN_ON_SCORE, _MIN_SERIES_SCORE, _MIN_SERIES_LENGTH = 1.7, 0.6, 3
_LONGEST_INNER_PAUSE = 2.5  # seconds
_MOST_CELLS = 100_000_000  # bytes for one search
_MOST_CELLS_ONCE = 4_000_000  # beyond the above, repeats are not looked for and pieces are smaller
_STATES_PER_PHONE = 3  # roughly
_NEARLY_WHOLE = 0.7

_INSIDE, _BETWEEN, _PAUSE, _ANYTHING, _EDGE = range(len(PHONES), len(PHONES) + 5)
_NEW_READING, _RUN_ON_READING = -2, -3  # the second also reads the first phone of the text

# For each word that was said, by its number: the first and the last of its sounds.
Reading = dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Sounds:
    """The phones and silences heard, in order."""

    phones: NDArray[np.int32]
    probabilities: NDArray[np.float32]  # (sounds, phones)
    edges: NDArray[np.int64]  # in frames; one more than there are sounds
    seconds: NDArray[np.float64]


def find_readings(
    sounds: Sounds, words: Sequence[Word], language: str
) -> tuple[list[Reading], float]:
    """Every reading of `words`, and how well they fit. A false start is not a reading."""
    scores = _scores(sounds, language)
    lengths = np.array([len(word.pronunciations[0].phones) for word in words])
    if _STATES_PER_PHONE * lengths.sum() * len(scores) > _MOST_CELLS:
        readings, fit = [_in_pieces(scores, sounds.phones, words, language)], 0.0
    else:
        readings, fit = _search(scores, words, repeats=True)
    said = [lengths[list(reading)].sum() for reading in readings]
    least = _NEARLY_WHOLE * max(said, default=0)

    def is_given_up(index: int) -> bool:
        """A last attempt counts however little of it there is, if it starts at the start."""
        start = lengths[: min(readings[index])].sum()
        return bool(index == len(readings) - 1 and start < 0.2 * lengths.sum())

    kept = [r for at, r in enumerate(readings) if r and (said[at] >= least or is_given_up(at))]
    return kept, fit / lengths.sum()


@functools.cache
def _likelihood_ratios(language: str) -> NDArray[np.float32]:
    """(heard, written)."""
    apart = np.where(allophones(language) > 0, 0, distances())
    return np.exp(_BY_DISTANCE[apart]).T.astype(np.float32)


def _scores(sounds: Sounds, language: str) -> NDArray[np.float32]:
    """For each sound: as each phone of the text, then in each of the other roles."""
    silent, seconds = sounds.phones == SILENCE_NUMBER, sounds.seconds
    scores = np.zeros((len(silent), _EDGE + 1), np.float32)
    scores[:, :_INSIDE] = np.log(sounds.probabilities @ _likelihood_ratios(language))
    scores[silent, :_INSIDE] = -np.inf
    inner = np.where(seconds > _LONGEST_INNER_PAUSE, np.inf, 0.5 + 2 * seconds)
    pause = 0.3 * np.minimum(seconds, 5)
    scores[:, _INSIDE] = -np.where(silent, inner, _ADDED)
    scores[:, _BETWEEN] = -np.where(silent, pause, _ASIDE[1])
    scores[:, _PAUSE] = -np.where(silent, pause, np.inf)
    scores[:, _EDGE] = -np.where(silent, 0, _RUN_IN)
    return scores


def _search(
    scores: NDArray[np.float32], words: Sequence[Word], repeats: bool
) -> tuple[list[Reading], float]:
    network = Network()
    network.arc(0, 0, _ANYTHING)
    first = ready = skipping = network.state()
    network.arc(0, first, _EDGE)
    phone_count = sum(len(word.pronunciations[0].phones) for word in words)
    onsets = []  # the first phone of each pronunciation of the first word, and the state after it
    for number, word in enumerate(words):
        ends = []
        for pronunciation in word.pronunciations:
            onsets += [(PHONE_NUMBERS[pronunciation.phones[0]], network.states)] * (number == 0)
            ends.append(_spell(network, ready, pronunciation.phones, number))
        length = len(word.pronunciations[0].phones)
        skipped, done = network.state(), network.state()
        network.arc(ready, skipped, EMPTY, _LONG_SKIP[0] + _LONG_SKIP[1] * length)
        if number:
            network.arc(skipping, skipped, EMPTY, _LONG_SKIP[1] * length)
        network.arc(ready, done, EMPTY, _SKIP[0] + _SKIP[1] * length)
        for end in (*ends, skipped):
            network.arc(end, done)
        ready, skipping = _allow_asides(network, done) if number + 1 < len(words) else done, skipped
    after = network.state()
    network.arc(ready, after, _EDGE)
    network.arc(after, after, _ANYTHING)
    if repeats:
        length_cost = _FURTHER_READING[1] * max(phone_count - 4, 0)
        for source in (ready, after):
            network.arc(source, first, _EDGE, _FURTHER_READING[0] + length_cost, _NEW_READING)
        for phone, state in onsets if phone_count > 1 else ():
            network.arc(ready, state, phone, _RUN_ON_READING_COST + length_cost, _RUN_ON_READING)

    padded = np.full((len(scores) + 2, scores.shape[1]), -np.inf, np.float32)
    padded[1:-1], padded[:, _ANYTHING], padded[[0, -1], _EDGE] = scores, 0, 0
    columns, labels, fit = best_path(padded, network)
    sound_scores = padded[np.arange(len(columns)), columns][1:]
    readings: list[Reading] = [{}]
    run_on_indices, is_new = set(), False
    for sound, label in enumerate(labels.tolist(), -1):
        if label >= 0 or label == _RUN_ON_READING:
            word_index = max(label, 0)
            # After a long interruption, going on with the next word is the same reading.
            if (is_new or label < 0) and word_index <= max(readings[-1], default=-1):
                readings.append({})
                run_on_indices |= {len(readings) - 1} if label < 0 else set()
            start = readings[-1].get(word_index, (sound,))[0]
            readings[-1][word_index], is_new = (start, sound), False
        is_new = is_new or label == _NEW_READING

    def compute_mean_score(reading: Reading) -> float:
        """For each phone of the text; 0 for a fragment."""
        read_count = sum(len(words[index].pronunciations[0].phones) for index in reading)
        score = sum(sound_scores[first : last + 1].sum() for first, last in reading.values())
        is_fragment = read_count < _NEARLY_WHOLE * phone_count or score < _BY_DISTANCE[0] + 0.5
        return 0.0 if is_fragment else float(score / phone_count)

    mean_scores = {index: compute_mean_score(readings[index]) for index in run_on_indices}
    match_count = len(readings) - sum(score < _MIN_SERIES_SCORE for score in mean_scores.values())
    threshold = _MIN_SERIES_SCORE if match_count >= _MIN_SERIES_LENGTH else _MIN_RUN_ON_SCORE
    dropped = {index for index, score in mean_scores.items() if score < threshold}
    return [reading for index, reading in enumerate(readings) if index not in dropped], fit


def _spell(network: Network, state: int, phones: Sequence[str], word: int) -> int:
    for position, phone in enumerate(phones):
        if position:
            network.arc(state, state, _INSIDE)
        following = network.state()
        network.arc(state, following, PHONE_NUMBERS[phone], 0, word)
        network.arc(state, following, EMPTY, _LEFT_OUT)
        state = following
    return state


def _allow_asides(network: Network, done: int) -> int:
    short, long, ready = network.state(), network.state(), network.state()
    network.arc(done, done, _PAUSE)
    network.arc(done, ready)
    for aside, column, cost in ((short, _BETWEEN, _ASIDE[0]), (long, _ANYTHING, _LONG_ASIDE[0])):
        network.arc(done, aside, column, cost)
        network.arc(aside, aside, column)
        network.arc(aside, ready)
    return ready


def _in_pieces(
    scores: NDArray[np.float32], heard: NDArray[np.int32], words: Sequence[Word], language: str
) -> Reading:
    """Halve a long text at words that were clearly heard. Where none was, it was not said."""
    cells = _STATES_PER_PHONE * len(scores) * sum(len(w.pronunciations[0].phones) for w in words)
    if cells > _MOST_CELLS_ONCE and (anchor := find_anchor(heard, words, language)):
        word, sound = anchor
        earlier = _in_pieces(scores[:sound], heard[:sound], words[:word], language)
        later = _in_pieces(scores[sound:], heard[sound:], words[word:], language)
        return earlier | {word + at: (sound + a, sound + b) for at, (a, b) in later.items()}
    return _search(scores, words, repeats=False)[0][0] if cells <= _MOST_CELLS else {}
