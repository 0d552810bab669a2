"""One line of `answers.csv`, and the reach of its interval."""

import math
from typing import Any, NamedTuple

import numpy as np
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


def reach(level: float, normal: Any, laplace: Any = 0.0) -> Any:
    """Half the width of an interval for an error with these two parts of its variance.

    Laplace noise has the longer tails, so at 95% it needs 2.12 standard deviations, and not 1.96.
    """
    usual, long = ndtri((1 + level) / 2), -math.log(1 - level) / math.sqrt(2)
    deviation = np.sqrt(normal + laplace)
    return usual * deviation + max(long - usual, 0) * laplace / np.where(deviation, deviation, 1)
