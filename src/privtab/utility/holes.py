"""Bands of numbers, and categories, that the real rows fill and the synthetic ones all but lack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.common.thresholds import CHANCE, LEAST_KEPT, LIMITS
from privtab.utility.chance import Counts, chance_of_so_few

Values = NDArray[np.float64]


def emptiest_band(real: Values, made: Values, real_rows: int, made_rows: int) -> dict[str, Any]:
    """Of all the bands that are large enough, the one that most lacks rows, if it is a hole.

    A synthetic number counts as the nearest real one, so that a lack of rounding is no hole.

    Args:
        real: The real numbers, without gaps.
        made: The synthetic ones.
        real_rows: The number of real rows, with gaps.
        made_rows: That of synthetic rows.

    Returns:
        Its `ends`, and its shares of the `real` and the `synthetic` rows. Or nothing.
    """
    values, counts = np.unique(real, return_counts=True)
    nearest = np.searchsorted(values[:-1] / 2 + values[1:] / 2, made)
    seen, drawn = (
        np.append(0, each.cumsum())
        for each in (counts, np.bincount(nearest, minlength=len(values)))
    )
    # A band's lack is a difference of two of these sums, so its best start is a running minimum.
    lack = LEAST_KEPT * seen / real_rows - drawn / made_rows
    last_starts = np.searchsorted(seen, seen - LIMITS["hole"].unfit * real_rows, "right") - 1
    lacks = np.where(last_starts < 0, 0, lack - np.minimum.accumulate(lack)[last_starts])
    if lacks[stop := lacks.argmax()] <= 0:
        return {}
    start = lack[: last_starts[stop] + 1].argmin()
    held, kept = seen[stop] - seen[start], drawn[stop] - drawn[start]
    if chance_of_so_few(kept, made_rows, held, real_rows) * len(values) >= CHANCE:
        return {}
    shares = {"real": held / real_rows, "synthetic": kept / made_rows}
    return {"ends": values[[start, stop - 1]]} | shares


def gone_categories(real: Counts, made: Counts, labels: list[str]) -> dict[str, Any]:
    """The largest category that is all but gone, by its `label` and shares, and their `count`."""
    places = np.flatnonzero(made / made.sum() < LEAST_KEPT * real / real.sum())
    chances = chance_of_so_few(made[places], made.sum(), real[places], real.sum())
    if not len(places := places[chances * np.count_nonzero(real) < CHANCE]):
        return {}
    worst = places[real[places].argmax()]
    shares = {"real": real[worst] / real.sum(), "synthetic": made[worst] / made.sum()}
    return {"label": labels[worst], "rows": int(real[worst]), "count": len(places)} | shares
