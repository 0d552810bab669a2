"""Learn bounds and categories under the budget, for columns that no public schema describes.

Each row votes for one key in each column: its category, or its number's power of two. A key is
kept only if its noisy count clears a threshold that a lone row would almost never clear.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from privtab.common.errors import PrivtabError
from privtab.data.schema import Categories, Column, Quantity
from privtab.data.tables import is_quantity
from privtab.privacy.randomness import Randomness
from privtab.privacy.zcdp import rho_of_epsilon

_NARROWING_BINS = 64


def noise_and_threshold(columns: int, epsilon: float, delta: float) -> tuple[float, float]:
    # Half of delta pays for the noise; half for keys that one row alone brings into being.
    sigma = math.sqrt(columns / (2 * rho_of_epsilon(epsilon, delta / 2)))
    return sigma, float(1 - sigma * ndtri(delta / 2 / columns))


def learn_domain(
    table: pd.DataFrame, names: Sequence[str], epsilon: float, delta: float, randomness: Randomness
) -> dict[str, Column]:
    visible = visible_keys(table, names, epsilon, delta, randomness)
    learned = {name: column_of(noisy.index, table[name]) for name, noisy in visible.items()}
    if failed := [name for name in names if name not in learned]:
        _, threshold = noise_and_threshold(len(names), epsilon, delta)
        raise PrivtabError(
            f"The budget is too small to learn the bounds or categories of {failed}: a value needs "
            f"about {threshold:,.0f} rows to be seen. Give them in `schema` from public knowledge, "
            "drop the columns, or raise epsilon."
        )
    return learned


def visible_keys(
    table: pd.DataFrame, names: Sequence[str], epsilon: float, delta: float, randomness: Randomness
) -> dict[str, pd.Series]:
    """The noisy counts of the keys that clear the threshold, for each column that has one."""
    sigma, threshold = noise_and_threshold(len(names), epsilon, delta)
    visible = {}
    for name in names:
        keys = _magnitudes(table[name]) if is_quantity(table[name]) else table[name].astype(object)
        counts = keys.where(keys.notna(), np.nan).value_counts(dropna=False)
        noisy = counts + sigma * randomness.normal(len(counts))
        if (noisy > threshold).any():
            visible[name] = noisy[noisy > threshold]
    return visible


def column_of(keys: pd.Index, like: pd.Series) -> Column:
    """Only the type of `like` is read."""
    missing, values = bool(keys.hasnans), keys.dropna()
    if is_quantity(like) and len(values):
        return _bounds(values.min(), values.max(), pd.api.types.is_integer_dtype(like), missing)
    # Sorted, because their order of frequency or of appearance is private.
    return Categories(tuple(sorted(values, key=str)), missing)


def narrowed(
    values: pd.Series, bounds: Quantity, epsilon: float, randomness: Randomness
) -> tuple[float, float]:
    """Closer bounds for numbers that fill little of their power of two, as dates and years do.

    It costs `epsilon`: one histogram with Laplace noise.
    """
    edges = np.linspace(bounds.low, bounds.high, _NARROWING_BINS + 1)
    counts = np.histogram(values.dropna(), edges)[0] + randomness.laplace(len(edges) - 1) / epsilon
    seen = np.flatnonzero(counts > 7 / epsilon)
    if len(seen):
        first, last = max(seen[0] - 1, 0), min(seen[-1] + 2, _NARROWING_BINS)
        inside = counts[first:last].sum()
        doubt = 2 * math.sqrt(2 * _NARROWING_BINS) / epsilon
        if last - first <= _NARROWING_BINS / 3 and counts.sum() - inside < 0.02 * inside + doubt:
            return float(edges[first]), float(edges[last])
    return bounds.low, bounds.high


def _magnitudes(column: pd.Series) -> pd.Series:
    """Each number rounded towards zero to a power of two."""
    values = column.to_numpy(float, na_value=np.nan).clip(-1e300, 1e300)
    return pd.Series(np.sign(values) * np.ldexp(0.5, np.frexp(values)[1]) + 0.0)


def _bounds(least: float, most: float, whole: bool, missing: bool) -> Quantity:
    low, high = min(least, 2 * least), max(most, 2 * most)
    if whole:  # a power of two's own bucket stops just short of the next
        low, high = low + (low < 0), high - (high > 0)
        return Quantity(int(low), int(high), max(1, int(high - low) >> 50), missing)
    step = 10.0 ** math.floor(math.log10((high - low) or 1) - 4)
    return Quantity(math.floor(low / step) * step, float(high), step, missing)
