"""First alignments from transcripts alone: Viterbi training from a flat start."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vhtools.align.forced import Node, force_align
from vhtools.errors import InputError
from vhtools.phonetics.inventory import SILENCE
from vhtools.phonetics.variants import as_written
from vhtools.training.local_model import PHONE_COLUMNS, PHONE_STATES, LocalModel, cepstra
from vhtools.training.parallel import forked_map
from vhtools.training.utterances import Utterance

# Rounds with Gaussians on dictionary phones, then with variants too, then with the network too.
_PLAIN, _WITH_VARIANTS, _ROUNDS = 10, 14, 19
_MOST_FRAMES = 1_200_000  # more speech does not improve so small a model

logger = logging.getLogger(__name__)


def bootstrap(utterances: Sequence[Utterance], workers: int) -> LocalModel:
    """Alternate between fitting the local model and aligning a sample of the utterances."""
    shuffled = [utterances[index] for index in torch.randperm(len(utterances)).tolist()]
    enough = np.searchsorted(np.cumsum([each.frames for each in shuffled]), _MOST_FRAMES) + 1
    sample = shuffled[:enough]
    features = [cepstra(utterance) for utterance in sample]
    pooled = torch.cat(features)
    model = LocalModel()

    def align(index: int) -> NDArray[np.int64]:
        if number == 0:
            return _flat_start(sample[index], features[index])
        return _aligned_states(sample[index], model.scores(features[index]), number >= _PLAIN)

    for number in range(_ROUNDS):
        logger.info("first alignments", extra={"progress": (number, _ROUNDS)})
        aligned = list(forked_map(align, range(len(sample)), workers, batch=32))
        states, typical_states = torch.from_numpy(np.concatenate(aligned, axis=1))
        model.fit_gaussians(pooled, typical_states)
        if number >= _WITH_VARIANTS:
            model.fit_network(pooled, states)
    return model


def _flat_start(utterance: Utterance, features: Tensor) -> NDArray[np.int64]:
    """The states of the text spread evenly over the loud stretch, and silence around it."""
    level = features[:, 0].numpy()
    loud = np.flatnonzero(level >= np.quantile(level, [0.05, 0.95]) @ [0.4, 0.6] - 1e-3)
    phones = [phone for word in utterance.words for phone in word.pronunciations[0].phones]
    spoken = np.concatenate([PHONE_COLUMNS[phone] for phone in phones])
    states = np.full(len(level), PHONE_COLUMNS[SILENCE][0])
    span = loud[-1] + 1 - loud[0]
    states[loud[0] : loud[-1] + 1] = spoken[np.arange(span) * len(spoken) // span]
    return np.tile(_with_edges_of_silence(states), (2, 1))


def _aligned_states(
    utterance: Utterance, scores: NDArray[np.float32], with_variants: bool
) -> NDArray[np.int64]:
    """(2, frames): each frame's state, then the same with -1 where its phone is not typical."""
    variants = (with_variants and utterance.variants) or as_written(utterance.words)
    try:
        path = force_align(scores, variants, PHONE_STATES)
    except InputError:
        return np.full((2, len(scores)), -1)
    typical = np.repeat([_is_typical(node, utterance) for node in path.nodes], np.diff(path.edges))
    states = _with_edges_of_silence(path.columns)
    return np.array([states, np.where(typical, states, -1)], np.int64)


def _with_edges_of_silence(states: NDArray[np.integer]) -> NDArray[np.int64]:
    """Give the frames just after and just before speech states of silence of their own."""
    fading, steady, rising = PHONE_COLUMNS[SILENCE]
    speech = np.pad(~np.isin(states, PHONE_COLUMNS[SILENCE]), 1)
    return np.select([speech[1:-1], speech[:-2], speech[2:]], [states, fading, rising], steady)


def _is_typical(node: Node, utterance: Utterance) -> bool:
    """Whether a phone may shape its Gaussians.

    Reduced vowels may not, so that they are sorted by their likeness to the full ʌ and ɪ.
    """
    if node.phone == SILENCE:
        return True
    said = utterance.words[node.word].pronunciations[node.pronunciation]
    reduced = node.phone in ("ʌ", "ɪ") and (
        node.position in said.weak or node.phone != said.phones[node.position]
    )
    return not reduced and node.position not in said.approximate
