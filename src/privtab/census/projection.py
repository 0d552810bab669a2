"""The nearest counts of one family that are not negative, and add up to their parent."""

import numpy as np
from numpy.typing import ArrayLike

from privtab.census.table import Array
from privtab.common.errors import PrivtabError
from privtab.common.siblings import project_families


def project(values: ArrayLike, totals: ArrayLike, variances: ArrayLike = 1.0) -> Array:
    """The nearest non-negative values whose columns add up to `totals`.

    Distance is the sum of squared changes, each over its variance.

    Args:
        values: One value, or one row of values, for each sibling.
        totals: What each column must add up to: the parent's counts.
        variances: The variance of each value. A less certain value moves further.

    Returns:
        Real numbers, in the shape of `values`.

    Example:
        >>> project([7, 4, -2], 9).tolist()
        [6.0, 3.0, 0.0]
    """
    given = np.asarray(values, np.float64)
    if given.ndim not in (1, 2) or not given.size:
        raise PrivtabError("Give one value, or one row of values, for each sibling.")
    result = given.reshape(len(given), -1).copy()
    sums = np.broadcast_to(np.asarray(totals, np.float64), result.shape[1:]).reshape(1, -1)
    weights = np.broadcast_to(np.asarray(variances, np.float64), given.shape).reshape(result.shape)
    finite = all(np.isfinite(each).all() for each in (result, sums, weights))
    if not finite or sums.min() < 0 or weights.min() <= 0:
        raise PrivtabError("Values must be finite, totals 0 or more, and variances above 0.")
    project_families(result, weights.copy(), sums.copy(), np.array([0, len(result)]))
    return result.reshape(given.shape)
