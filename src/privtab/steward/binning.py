"""Put a number's histogram bins where its rows are, from noisy counts that are already paid for.

Even bins would waste their resolution: a code such as 999 among ages stretches the range tenfold.
"""

import numpy as np
import pandas as pd

from privtab.data.schema import BinnedQuantity, Quantity


def binned(column: Quantity, bins: int, octaves: pd.Series | None) -> BinnedQuantity:
    """`octaves` has the noisy count of each power of two. Without it the bins are even."""
    spans = [(column.low, column.high + column.step, 1.0)]
    if octaves is not None:
        spread = octaves[octaves.index.notna() & (octaves.index != 0)]  # zero has its own bin
        shares = zip(spread.index, spread / spread.sum(), strict=True)
        spans = [(min(key, 2 * key), max(key, 2 * key), share) for key, share in shares]
    cuts: set[int] = set()
    for low, high, share in spans:
        first, last = (np.ceil((end - column.low) / column.step - 1e-6) for end in (low, high))
        count = max(1, round(bins * share))
        count = int(last - first) if last - first <= 2 * count else count  # then a bin per value
        cuts.update(np.linspace(first, last, count + 1).round().astype(np.int64).tolist())
    return BinnedQuantity(column.low, column.high, column.step, column.missing, tuple(sorted(cuts)))
