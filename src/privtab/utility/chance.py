"""How far two samples lie apart, and how far they would by chance if they had one population."""

from typing import Any

import numpy as np
from scipy.stats import hypergeom

from privtab.utility.coding import Codes, Values

_MOST_EXACT = 25  # rows expected in a cell, above which the normal curve is within 1%


def distance(first: Codes, second: Codes | Values) -> float:
    """The total variation distance of two tables of counts."""
    if not second.any():
        return np.nan
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)


def chance_of_so_few(few: Any, rows: int, many: Any, other_rows: int) -> Any:
    """The chance that a cell has at most `few` of `rows`, if the two samples share its rows by lot.

    The other sample has `many` of its `other_rows` there.
    """
    return hypergeom.cdf(few, rows + other_rows, np.add(few, many), rows)


def chance_of_so_uneven(first: Any, rows: int, second: Any, other_rows: int) -> Any:
    """The lesser of the two samples' `chance_of_so_few`."""
    few = chance_of_so_few(first, rows, second, other_rows)
    return np.minimum(few, chance_of_so_few(second, other_rows, first, rows))


def chance_distance(first: Codes, second: Codes) -> tuple[float, float]:
    """The mean and the standard deviation of the `distance` of two histograms.

    They are those of dealing the pooled rows out again at random, with the cells taken as
    independent of each other.
    """
    ours, theirs = int(first.sum()), int(second.sum())
    rows, smaller, pooled = ours + theirs, min(ours, theirs), (first + second).ravel()
    sizes, cells = np.unique(pooled[pooled > 0], return_counts=True)
    expected = sizes * smaller / rows
    variance = expected * (1 - smaller / rows) * (rows - sizes) / max(rows - 1, 1)
    # A hypergeometric's mean absolute deviation needs only the chance of the count below its mean.
    below = np.floor(expected)
    chances = np.exp(hypergeom.logpmf(below, rows, sizes, smaller))
    exact = 2 * chances * ((sizes - below) * (smaller - below) / rows)
    deviation = np.where(expected <= _MOST_EXACT, exact, np.sqrt(2 * variance / np.pi))
    scale = (1 / ours + 1 / theirs) / 2
    spread = cells @ np.maximum(variance - deviation**2, 0)
    # The cells share a total, which ties two cells together wholly and many cells hardly.
    tied = 1 + np.square(pooled / rows).sum() * 2
    return float(scale * cells @ deviation), float(scale * np.sqrt(spread * tied))
