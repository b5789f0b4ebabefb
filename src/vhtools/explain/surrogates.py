"""Simple models of the harm that a mask does."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vhtools.explain.options import Surrogate

Masks = NDArray[np.bool_]  # (masks, segments); true where a segment is silenced
Values = NDArray[np.float64]

_ROUNDS = 4
_NEIGHBOURS = np.hanning(9) / np.hanning(9).sum()


def fit(masks: Masks, harms: Values, surrogate: Surrogate) -> Callable[[Masks], Values]:
    """A predictor of the whole harm. `harms` is (masks, parts), such as a part for each token."""
    whole = harms.sum(axis=1)
    if surrogate == "tree":
        from sklearn.tree import DecisionTreeRegressor

        tree = DecisionTreeRegressor(min_samples_leaf=3, random_state=0).fit(masks, whole)
        return lambda some: np.asarray(tree.predict(some))
    shares = masks.mean(axis=0)
    centred = masks - shares
    products = centred.T @ centred
    slopes = np.sum([_slopes(centred, products, part - part.mean()) for part in harms.T], axis=0)
    return lambda some: whole.mean() + (some - shares) @ slopes


def held_out_fit(masks: Masks, harms: Values, is_held: Masks, surrogate: Surrogate) -> float | None:
    """R² on some of the masks, of a fit to the others."""
    whole = harms[is_held].sum(axis=1)
    errors = fit(masks[~is_held], harms[~is_held], surrogate)(masks[is_held]) - whole
    return round(float(1 - np.mean(errors**2) / whole.var()), 3) if np.ptp(whole) else None


def _slopes(masks: Values, products: Values, harm: Values) -> Values:
    """Ridge regression that learns where this part is at risk, and expects little elsewhere.

    A token depends on a few neighbouring segments. With each slope's prior variance taken from
    the slopes around it, the chance effects of all the others shrink to nothing.
    """
    count, edge = len(products), len(_NEIGHBOURS) // 2
    noise = harm.var() / 2 + 1e-12
    priors, slopes = np.full(count, 12 * noise / count), np.zeros(count)
    for _ in range(_ROUNDS):
        slopes = np.linalg.solve(products + np.diag(noise / priors + 1e-6), masks.T @ harm)
        priors = np.convolve(np.pad(slopes**2, edge, "symmetric"), _NEIGHBOURS, "valid") + 1e-14
        noise = np.mean((harm - masks @ slopes) ** 2) + 1e-12
    return slopes
