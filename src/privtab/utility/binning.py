"""The one way in which measures cut numbers: bins of equal width, laid over the real ranks.

Ranks keep one impossible value from setting the width of every bin. Each bin then holds about the
same share of the real rows, and a very common value, such as 0, has a bin of its own.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.data.values.tables import is_quantity

BINS = 16  # of a marginal: enough to show its shape, with rows in each even for a small table


def real_ranks(values: pd.Series, real: pd.Series) -> NDArray[np.float64]:
    """How many `real` values lie below each value, counting half of a tie. A gap stays NaN."""
    ordered = np.sort(real.dropna().to_numpy())
    places, distinct = pd.factorize(values, sort=True)  # searching in order is many times faster
    below, up_to = (ordered.searchsorted(distinct, side) for side in ("left", "right"))
    return np.append((below + up_to) / 2, np.nan)[places]


def ranked(table: pd.DataFrame, real: pd.DataFrame) -> pd.DataFrame:
    """A copy of `table` in which each number is replaced by its rank in that column of `real`."""
    table = table.copy()
    for name in real.columns:
        if is_quantity(real[name]) and name in table:
            table[name] = real_ranks(table[name], real[name])
    return table


def equal_width_bins(
    values: NDArray[np.float64], low: float, high: float, bins: int
) -> NDArray[np.int64]:
    """Each value's bin, from 0. Values beyond the range go in the end bins, and gaps in `bins`."""
    edges = np.linspace(low, high, bins + 1)
    return np.where(np.isnan(values), bins, np.digitize(values, edges[1:-1]))
