"""Learn bounds and categories under the budget, for columns that no public schema describes.

Each row votes for one key in each column: its category, or its number's power of two. A key is
kept only if its noisy count clears a threshold that a lone row would almost never clear.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from privtab._errors import PrivtabError
from privtab.data._schema import Categories, Column, Quantity
from privtab.data._tables import is_quantity
from privtab.privacy._randomness import Randomness
from privtab.privacy._zcdp import rho_of_epsilon

_NARROWING_BINS = 64


def noise_and_threshold(columns: int, epsilon: float, delta: float) -> tuple[float, float]:
    # Half of delta pays for the noise; half for keys that one row alone brings into being.
    sigma = math.sqrt(columns / (2 * rho_of_epsilon(epsilon, delta / 2)))
    return sigma, float(1 - sigma * ndtri(delta / 2 / columns))


def learn_domain(
    table: pd.DataFrame, names: Sequence[str], epsilon: float, delta: float, randomness: Randomness
) -> dict[str, Column]:
    learned = visible_domain(table, names, epsilon, delta, randomness)
    if failed := [name for name in names if name not in learned]:
        _, threshold = noise_and_threshold(len(names), epsilon, delta)
        raise PrivtabError(
            f"The budget is too small to learn the bounds or categories of {failed}: a value needs "
            f"about {threshold:,.0f} rows to be seen. Give them in `schema` from public knowledge, "
            "drop the columns, or raise epsilon."
        )
    return learned


def visible_domain(
    table: pd.DataFrame,
    names: Sequence[str],
    epsilon: float,
    delta: float,
    randomness: Randomness,
    most: int | None = None,
) -> dict[str, Column]:
    """The columns in which some key clears the threshold, with their `most` commonest keys."""
    sigma, threshold = noise_and_threshold(len(names), epsilon, delta)
    learned: dict[str, Column] = {}
    for name in names:
        numeric = is_quantity(table[name])
        keys = _magnitudes(table[name]) if numeric else table[name].astype(object)
        counts = keys.where(keys.notna(), np.nan).value_counts(dropna=False)
        noisy = counts + sigma * randomness.normal(len(counts))
        kept = (
            noisy[noisy > threshold].nlargest(len(noisy) if numeric else most or len(noisy)).index
        )
        missing, values = bool(kept.hasnans), kept.dropna()
        if numeric and len(values):
            whole = pd.api.types.is_integer_dtype(table[name])
            learned[name] = _bounds(values.min(), values.max(), whole, missing)
        elif len(kept):
            # Sorted, because their order of frequency or of appearance is private.
            learned[name] = Categories(tuple(sorted(values, key=str)), missing)
    return learned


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
