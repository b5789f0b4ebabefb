"""Labelling transcribed speech by forced alignment."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from vhtools.acoustic.windows import TRACKS, Scores
from vhtools.align.forced import PhoneStates, force_align
from vhtools.errors import InputError
from vhtools.phonetics.inventory import PHONES, SILENCE, SILENCE_NUMBER
from vhtools.phonetics.likeness import IS_VOWEL
from vhtools.training.local_model import PHONE_STATES, STATES, LocalModel, cepstra
from vhtools.training.parallel import forked_map
from vhtools.training.utterances import Segments, Utterance, edges_of, segments_along

# A silence between words of less than 90 ms is a stop's closure.
_STATES: PhoneStates = PHONE_STATES | {SILENCE: PHONE_STATES[SILENCE] * 3}
# Without the local model: an onset frame, and then the same minimum durations.
_NETWORK_STATES: PhoneStates = {
    phone: [
        (len(PHONES) + index, None),
        *[(index, None)] * (len(_STATES[phone]) - 2),
        (index, index),
    ]
    for index, phone in enumerate(PHONES)
}
_NETWORK_WEIGHT = 0.4  # of the phone network's log-probabilities, beside the local model's scores
_DOUBTFUL_WORD = -3.5  # a mean log-probability below which the transcript is taken to be wrong
_DOUBTFUL_SINGLE_WORD = -2.5  # such clips are clearly spoken, but often named after another word
_UNTRANSCRIBED_FRAMES = 12  # of clear speech, in what the transcript has as a pause


def relabel(
    utterances: Sequence[Utterance],
    local: LocalModel | None,
    scores: Iterable[Scores] | None,
    workers: int,
) -> None:
    """Align the utterances with the local model, a phone network's `scores`, or both.

    One that cannot be aligned is left without segments.
    """
    # For each utterance, the log-probabilities of the phones and then the log-odds of an onset.
    network_scores = [_compress_scores(each) for each in scores or ()]

    def label(index: int) -> Segments | None:
        utterance = utterances[index]
        assert utterance.variants is not None
        if local is None:
            phones, onsets = np.split(network_scores[index].astype(np.float32), [-1], axis=1)
            state_scores, states = np.hstack([phones, phones + onsets]), _NETWORK_STATES
        else:
            state_scores, states = local.scores(cepstra(utterance)), _STATES
            if network_scores:
                state_scores += _NETWORK_WEIGHT * network_scores[index][:, :-1].repeat(STATES, 1)
        try:
            path = force_align(state_scores, utterance.variants, states)
        except InputError:
            return None
        segments = segments_along(path, utterance)
        if network_scores:
            _distrust(segments, network_scores[index], rated=utterance.ratings is not None)
        return segments

    labelled = forked_map(label, range(len(utterances)), workers, batch=32)
    for utterance, segments in zip(utterances, labelled, strict=True):
        utterance.segments = segments


def _compress_scores(scores: Scores) -> NDArray[np.float16]:
    tracks = dict(zip(TRACKS, scores.tracks.T, strict=False))
    onsets = tracks.get("boundary", np.full(len(scores.tracks), 0.5)).clip(0.01, 0.99)
    odds = np.column_stack([scores.probabilities + 1e-7, onsets / (1 - onsets)])
    return np.log(odds).astype(np.float16)


def widen_vowels(segments: Segments) -> None:
    """Move each boundary between a vowel and a consonant a frame towards the consonant.

    Hidden Markov models give the transition to the consonant, and phoneticians to the vowel.
    """
    frames, vowels = segments["frames"], IS_VOWEL[segments["phone"]]
    consonants = ~vowels & (segments["phone"] != SILENCE_NUMBER)
    for here, there in ((slice(1, None), slice(None, -1)), (slice(None, -1), slice(1, None))):
        moved = vowels[here] & consonants[there] & (frames[there] > STATES)
        frames[here] += moved
        frames[there] -= moved


def _distrust(segments: Segments, log_probabilities: NDArray[np.float16], rated: bool) -> None:
    """Leave out of the loss the words that were not said, and the speech that was not written."""
    phones = segments["phone"].repeat(segments["frames"])
    fits = log_probabilities[np.arange(len(phones)), phones].astype(np.float32)
    starts, words = edges_of(segments)[:-1], segments["word"] + 1
    word_fits = np.bincount(words, np.add.reduceat(fits, starts) / segments["frames"])
    threshold = _DOUBTFUL_WORD if words.max() > 1 else _DOUBTFUL_SINGLE_WORD
    doubtful = np.where(
        words == 0,
        np.add.reduceat(fits < np.log(0.05), starts, dtype=int) >= _UNTRANSCRIBED_FRAMES,
        (word_fits[words] / np.bincount(words)[words] < threshold) & (not rated),
    )
    for field in ("truth", "phone_mass", "syllable_mass"):
        segments[field][doubtful] = np.nan
