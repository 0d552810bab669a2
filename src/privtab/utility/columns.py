"""What became of each column: its shape, its gaps, its categories and its tails."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.thresholds import LOST_TAIL, LOST_TAIL_CHANCE, ONE_SIGNED
from privtab.data.values.fields import GAP_MARKS, OTHER
from privtab.utility.binning import BINS
from privtab.utility.coding import CodedTables

_SHOWN_CATEGORIES, _NAMED_LOSSES = 12, 10  # as many as fit a small chart, and a line of text


@dataclass(frozen=True)
class LostTail:
    """Real values beyond the synthetic range, whose absence moves a column's mean.

    Attributes:
        upper: Whether they lie above the largest synthetic value, or below the smallest.
        rows: How many real rows lie there.
        real_mean: The mean of the real column.
        synthetic_mean: The mean of the synthetic one.
    """

    upper: bool
    rows: int
    real_mean: float
    synthetic_mean: float


def lost_tail(real: pd.Series, synthetic: pd.Series) -> LostTail | None:
    """The tail that a synthetic column of numbers lacks, if that spoils its mean.

    The means must differ by over a quarter of the real one, the tail must explain over half of the
    difference, and it must hold more rows than another sample of the same people would leave there.
    """
    from scipy.stats import hypergeom

    seen, made = (each[np.isfinite(each)] for each in (real.astype(float), synthetic.astype(float)))
    if seen.empty or made.empty:
        return None
    mean, shortfall = seen.mean(), seen.mean() - made.mean()
    # Mean size stands for the spread, since a heavy tail inflates the standard deviation.
    if abs(shortfall) <= LOST_TAIL * abs(mean) or abs(mean) < ONE_SIGNED * seen.abs().mean():
        return None
    tail = seen[seen > made.max()] if shortfall > 0 else seen[seen < made.min()]
    explained = (tail - made.mean()).sum() / len(seen) / shortfall
    # The chance that so many of the most extreme values are all real. A t-test needs light tails.
    chance = hypergeom.pmf(len(tail), len(seen) + len(made), len(seen), len(tail))
    if explained > 0.5 and chance < LOST_TAIL_CHANCE:
        return LostTail(bool(shortfall > 0), len(tail), float(mean), float(made.mean()))
    return None


def compare_column(tables: CodedTables, name: str) -> dict[str, Any]:
    """A column's shares of gaps, what it lost or gained, and the bars of its two histograms."""
    values = tables.values[name].to_numpy()
    first, second = values[tables.real], values[tables.synthetic]
    binned = tables.binned(name, BINS, _SHOWN_CATEGORIES)
    real, synthetic, _ = tables.shares(binned.codes, len(binned.labels))
    return {
        "missing": {"real": np.isnan(first).mean(), "synthetic": np.isnan(second).mean()},
        **(_numbers(first, second) if name in tables.numeric else _categories(tables, name)),
        "labels": binned.labels,
        "real": real,
        "synthetic": synthetic,
    }


def _categories(tables: CodedTables, name: str) -> dict[str, Any]:
    levels = pd.Index(tables.levels[name], dtype=object)
    shares = tables.shares(tables.binned(name, BINS).codes, len(levels))
    real, synthetic = (each[: len(levels)] for each in shares[:2])  # without the gaps
    lost = (real > 0) & (synthetic == 0)
    new = (real == 0) & (synthetic > 0) & (levels != OTHER)
    named = list(levels[lost][:_NAMED_LOSSES])
    return {
        "lost": {"count": lost.sum(), "rows": real[lost].sum(), "first": named},
        "gap_like": real[levels.str.lower().isin(GAP_MARKS)].sum(),
        "new": {"count": new.sum(), "rows": synthetic[new].sum()},
    }


def _numbers(real: NDArray[np.float64], synthetic: NDArray[np.float64]) -> dict[str, Any]:
    real, synthetic = (np.sort(each[~np.isnan(each)]) for each in (real, synthetic))
    if not (len(real) and len(synthetic)):
        return {}
    both = np.append(real, synthetic)
    below = [each.searchsorted(both, "right") / len(each) for each in (real, synthetic)]
    low, high = synthetic[0], synthetic[-1]
    real_at_ends = np.mean((real <= low) | (real >= high))
    return {
        "ks": np.abs(below[0] - below[1]).max(),
        "out_of_range": np.mean((synthetic < real[0]) | (synthetic > real[-1])),
        "piled_at_ends": np.isin(synthetic, (low, high)).mean() - real_at_ends,
    }
