"""What became of each column: its shape, its gaps, its categories and its tails."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from privtab.common.thresholds import LOST_TAIL, LOST_TAIL_CHANCE, ONE_SIGNED
from privtab.data.values.fields import GAP_MARKS, OTHER
from privtab.utility.chance import chance_of_so_few
from privtab.utility.coding import BINS, CodedTables, Column, Score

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
    chance = chance_of_so_few(0, len(made), len(tail), len(seen))
    if explained > 0.5 and chance < LOST_TAIL_CHANCE:
        return LostTail(bool(shortfall > 0), len(tail), float(mean), float(made.mean()))
    return None


def compare_column(tables: CodedTables, name: str) -> Score:
    """A column's shares of gaps, what it lost or gained, and the bars of its two histograms."""
    column = tables.columns[name]
    binned, gaps = column.binned(BINS, _SHOWN_CATEGORIES), column.places < 0
    real, made, _ = tables.counts(binned.codes, len(binned.labels))
    found = {
        "missing": {"real": gaps[tables.real].mean(), "synthetic": gaps[tables.synthetic].mean()}
    }
    bars = {"labels": binned.labels, "real": real / real.sum(), "synthetic": made / made.sum()}
    return found | (_numbers if column.numeric else _categories)(column) | bars


def _categories(column: Column) -> Score:
    real, made = column.real / column.sizes[0], column.synthetic / column.sizes[1]
    lost, new = (real > 0) & (made == 0), (real == 0) & (made > 0) & (column.labels != OTHER)
    named = list(column.labels[lost][:_NAMED_LOSSES])
    return {
        "lost": {"count": lost.sum(), "rows": real[lost].sum(), "first": named},
        "gap_like": real[column.labels.str.lower().isin(GAP_MARKS)].sum(),
        "new": {"count": new.sum(), "rows": made[new].sum()},
    }


def _numbers(column: Column) -> Score:
    real, made = (np.repeat(column.values, each) for each in (column.real, column.synthetic))
    if not (len(real) and len(made)):
        return {}
    real_at_ends = np.mean((real <= made[0]) | (real >= made[-1]))
    return {
        "ks": np.abs(
            column.real.cumsum() / len(real) - column.synthetic.cumsum() / len(made)
        ).max(),
        "out_of_range": np.mean((made < real[0]) | (made > real[-1])),
        "piled_at_ends": np.isin(made, made[[0, -1]]).mean() - real_at_ends,
    }
