"""One line of `answers.csv`, and the reach of its interval."""

import math
from typing import NamedTuple

from scipy.special import ndtri

MISSING = "(missing)"  # the group of the rows with a gap


class Answer(NamedTuple):
    """`group` has a name for each column of `by`. Without an interval, its ends are NaN."""

    group: tuple[str, ...]
    column: str
    estimate: float
    low: float = math.nan
    high: float = math.nan
    note: str = ""


def reach(level: float, normal: float, laplace: float = 0.0) -> float:
    """Half the width of an interval for an error with these two parts of its variance.

    Laplace noise has the longer tails, so at 95% it needs 2.12 standard deviations, and not 1.96.
    """
    if not (variance := normal + laplace):
        return 0.0
    usual, long = float(ndtri((1 + level) / 2)), -math.log(1 - level) / math.sqrt(2)
    return (usual + max(long - usual, 0) * laplace / variance) * math.sqrt(variance)
