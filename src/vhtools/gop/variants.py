"""The 15 variants of the goodness of pronunciation.

For the frames of a phone p, P holds the mean probabilities and z the mean logits. The right forms
of p, such as a flap for /t/, count as one phone.

    gmm           the mean of ln P_t(p)
    nn            ln P(p) - max ln P(q)
    dnn           P(p) / prior(p)
    entropy       the entropy of P; the only one for which lower is better
    margin        P(p) - the highest P of the others
    max-logit     z(p)
    logit-margin  z(p) - the highest z of the others

`prior-` subtracts ln prior from each logit first, and `scaled-` divides it by a temperature.
"""

from collections.abc import Sequence

import numpy as np

from vhtools.gop.evidence import FLOOR, Evidence, Floats


def goodness(
    evidence: Evidence, methods: Sequence[str], priors: Floats, temperature: float
) -> dict[str, Floats]:
    """Each method's value for each phone. The max-logits are NaN without the log-normaliser."""
    values = {"gmm": evidence.mean(np.log(evidence.right))}
    if set(methods) != {"gmm"}:
        own, own_prior = evidence.mean(evidence.right), evidence.accepted @ priors
        values["nn"] = np.log(own / np.maximum(own, _best_other(evidence, evidence.means)))
        values["dnn"] = own / own_prior
        forms: dict[str, tuple[Floats | float, Floats | float, float]] = {
            "": (0.0, 0.0, 1.0),
            "prior-": (np.log(own_prior), np.log(priors), 1.0),
            "scaled-": (0.0, 0.0, temperature),
        }
        for form, adjustments in forms.items():
            values |= {
                form + name: each for name, each in _of_logits(evidence, *adjustments).items()
            }
    return {method: values[method] for method in methods}


def _of_logits(
    evidence: Evidence, own_shift: Floats | float, shifts: Floats | float, temperature: float
) -> dict[str, Floats]:
    """Logits are taken less each frame's log-normaliser, which only max-logit depends on."""
    shift = np.broadcast_to(own_shift, evidence.lengths.shape).repeat(evidence.lengths)
    own: Floats = (np.log(evidence.right) - shift) / temperature
    others: Floats = (np.log(np.maximum(evidence.probabilities, FLOOR)) - shifts) / temperature
    logit_margin = evidence.mean(own) - _best_other(evidence, evidence.mean(others))

    np.exp(others, out=others)
    others *= ~evidence.accepted.repeat(evidence.lengths, axis=0)
    total = np.exp(own) + others.sum(axis=1)
    others /= total[:, None]
    said, rest = evidence.mean(np.exp(own) / total), evidence.mean(others)
    normaliser = np.nan if evidence.log_normaliser is None else evidence.log_normaliser
    return {
        "entropy": -said * np.log(said + FLOOR) - (rest * np.log(rest + FLOOR)).sum(axis=1),
        "margin": said - rest.max(axis=1),
        "max-logit": evidence.mean(own + normaliser / temperature),
        "logit-margin": logit_margin,
    }


def _best_other(evidence: Evidence, values: Floats) -> Floats:
    best: Floats = np.where(evidence.accepted, -np.inf, values).max(axis=1)
    return best
