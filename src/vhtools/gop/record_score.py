"""The inputs of a record's score, chosen to hold on patients as well as on learners."""

import numpy as np
from numpy.typing import NDArray

from vhtools.formats.units import Seconds
from vhtools.gop.evidence import Evidence
from vhtools.gop.features import ELISION_PROBABILITY, peaks

_LOG_FLOOR = 1e-3
# Beside the raw GoP's weight of 1. They are fixed, because a fit to learners' ratings puts all the
# weight on the phone scores, which forgive the imprecision that makes a patient unintelligible.
_PEAK_WEIGHT, _SCORE_WEIGHT = 2.0, 3.0
# Nine in ten sentences of native readers take less for each phone, pauses included.
_MAX_TYPICAL_PHONE_DURATION: Seconds = 0.11
_MAX_COUNTED_PAUSE: Seconds = 1.0
# Slowness marks a hesitant learner, but helps an imprecise speaker to be understood. Its weight
# rises from 0 to 1 over this range of the mean peak probability.
_SLOWNESS_PEAK_RANGE = (0.4, 0.8)
_MIN_SENTENCE_WORDS = 4  # the weight of slowness rises to 1 here, from 0 for one word


def compute_record_features(evidence: Evidence, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Articulatory precision, and fluency: 0 at any typical rate, and negative below it."""
    log_probabilities = evidence.mean(np.log(evidence.right + _LOG_FLOOR))
    floors = np.where(evidence.elidable, np.log(ELISION_PROBABILITY), -np.inf)
    precision = np.maximum(log_probabilities, floors).mean()
    mean_peak = peaks(evidence).mean()
    precision += _PEAK_WEIGHT * mean_peak + _SCORE_WEIGHT * scores.mean()

    pauses = (np.diff(evidence.firsts) - evidence.lengths[:-1]) * evidence.step
    duration = evidence.lengths.sum() * evidence.step + pauses.clip(0, _MAX_COUNTED_PAUSE).sum()
    slowness = max(np.log(duration / len(scores) / _MAX_TYPICAL_PHONE_DURATION), 0)
    weight = min((len(np.unique(evidence.words)) - 1) / (_MIN_SENTENCE_WORDS - 1), 1)
    weight *= float(np.interp(mean_peak, _SLOWNESS_PEAK_RANGE, (0, 1)))
    return np.array([precision, -weight * np.log1p(2 * slowness)])
