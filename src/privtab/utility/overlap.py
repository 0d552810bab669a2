"""Confidence-interval overlap (Karr et al., 2006)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from privtab.common.errors import PrivtabError


def interval_overlap(
    real: ArrayLike, synthetic: ArrayLike, *, penalise_width: bool = False
) -> NDArray[np.float64]:
    """The overlap of intervals, each given as (lower, upper) along the last axis.

    Disjoint intervals score 0. An unbounded interval scores the formula's limit, 0.5, against a
    bounded one that it covers. The score is NaN where an interval is missing or has no width, or
    both are unbounded. `penalise_width` multiplies by the narrower width over the wider.
    """
    first, second = np.asarray(real, dtype=float), np.asarray(synthetic, dtype=float)
    if first.shape[-1:] != (2,) or second.shape[-1:] != (2,):
        raise PrivtabError("Give each interval as a pair: (lower, upper).")
    first_width, second_width = first[..., 1] - first[..., 0], second[..., 1] - second[..., 0]
    if (first_width < 0).any() or (second_width < 0).any():
        raise PrivtabError("An interval's lower end is above its upper end.")
    shared = np.minimum(first[..., 1], second[..., 1]) - np.maximum(first[..., 0], second[..., 0])
    with np.errstate(invalid="ignore", divide="ignore"):
        overlap = (np.maximum(shared, 0) / first_width + np.maximum(shared, 0) / second_width) / 2
        if penalise_width:
            overlap *= np.minimum(first_width, second_width) / np.maximum(first_width, second_width)
    return np.asarray(overlap)
