"""How far two samples of one population lie apart by chance alone."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import hypergeom

Counts = NDArray[np.int64]
_MOST_SUMMED = 25  # rows expected in a cell, above which the normal curve is within 1%


def chance_of_so_few(few: ArrayLike, rows: int, many: ArrayLike, other_rows: int) -> Any:
    """The chance that a cell has at most `few` of `rows`, if the two samples share its rows by lot.

    The other sample has `many` of its `other_rows` there.
    """
    return hypergeom.cdf(few, rows + other_rows, np.add(few, many), rows)


def chance_distance(first: Counts, second: Counts) -> tuple[float, float]:
    """The mean and the standard deviation of the total variation distance of two histograms.

    They are those of dealing the pooled rows out again at random, with the cells taken as
    independent of each other.
    """
    ours, theirs = int(first.sum()), int(second.sum())
    rows, pooled = ours + theirs, (first + second).ravel()
    sizes, cells = np.unique(pooled[pooled > 0], return_counts=True)
    smaller = min(ours, theirs)
    expected = sizes * smaller / rows
    variance = expected * (1 - smaller / rows) * (rows - sizes) / max(rows - 1, 1)
    deviation = np.sqrt(2 * variance / np.pi)
    small, counts = expected <= _MOST_SUMMED, np.arange(_MOST_SUMMED + 1)[:, None]
    # The mean absolute deviation is twice the mean shortfall, which needs only the low counts.
    chances = np.exp(hypergeom.logpmf(counts, rows, sizes[small], smaller))
    deviation[small] = 2 * (chances * np.maximum(expected[small] - counts, 0)).sum(axis=0)
    scale = (1 / ours + 1 / theirs) / 2
    spread = cells @ np.maximum(variance - deviation**2, 0)
    # The cells share a total, which ties two cells together wholly and many cells hardly.
    tied = 1 + np.square(pooled / rows).sum() * 2
    return float(scale * cells @ deviation), float(scale * np.sqrt(spread * tied))
