"""A column as a few cells, found from a noisy histogram.

A *bin* is a category or a short run of a quantity's values. A *cell* is a run of bins, and is what
a generator models. Within a cell, values are drawn by the histogram, so spikes stay sharp.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.data.schema import (
    BinnedQuantity,
    Categories,
    Column,
    Quantity,
    column_from_dict,
    column_to_dict,
)

Codes = NDArray[np.int64]
Values = NDArray[np.float64]
UNKNOWN = -1  # the code of a value that has no bin or cell
_MOST_BINS = 256


def bin_count(column: Column) -> int:
    listed = len(column.values) if isinstance(column, Categories) else len(_edges(column)) - 1
    return listed + column.missing


def bins_of(column: Column, values: pd.Series) -> Codes:
    if isinstance(column, Categories):
        bins = pd.Index(column.values, dtype=object).get_indexer(pd.Index(values, dtype=object))
    else:
        numbers = values.to_numpy(float, na_value=np.nan)
        steps = np.rint((numbers.clip(column.low, column.high) - column.low) / column.step)
        bins = np.searchsorted(_edges(column)[1:-1], steps, side="right")
    gap = bin_count(column) - 1 if column.missing else UNKNOWN
    return np.where(values.isna(), gap, bins).astype(np.int64)


def _edges(column: Quantity) -> Codes:
    """Bin edges, in steps above the low bound. The bounds and zero get a bin to themselves."""
    points = int((column.high - column.low) / column.step + 1e-9) + 1
    if points <= _MOST_BINS and not isinstance(column, BinnedQuantity):
        return np.arange(points + 1)
    zero = round(-column.low / column.step) if column.low < 0 < column.high else 0
    even = np.linspace(0, points, _MOST_BINS // 2 + 1).round()
    cuts = np.clip(column.cuts, 0, points) if isinstance(column, BinnedQuantity) else even
    return np.unique([*cuts, 0, 1, points - 1, points, zero, zero + 1]).astype(np.int64)


@dataclass(frozen=True)
class Cells:
    column: Column
    bin_shares: Values
    cell_of_bin: Codes

    @classmethod
    def from_histogram(cls, column: Column, noisy: Values, sigma: float, most: int) -> Self:
        ordered = 0 if isinstance(column, Categories) else len(noisy) - column.missing
        counts = np.where(noisy > 2 * sigma, noisy, 0.0)
        counts[:ordered] = _denoise(noisy[:ordered], sigma)
        if not counts.any():  # nothing stands out from the noise
            counts = noisy.clip(min=0) + sigma
        cells = np.full(len(counts), UNKNOWN)
        if counts[:ordered].any():
            cells[:ordered] = _merge(counts[:ordered], most)
        alone = ordered + np.flatnonzero(counts[ordered:])
        cells[alone] = cells.max() + 1 + np.arange(len(alone))
        return cls(column, counts / counts.sum(), cells)

    @property
    def shares(self) -> Values:
        known = self.cell_of_bin != UNKNOWN
        return np.asarray(np.bincount(self.cell_of_bin[known], self.bin_shares[known]), float)

    @property
    def ordered(self) -> int:
        """How many of the cells, from the first, lie along a number line."""
        if isinstance(self.column, Categories):
            return 0
        return int(self.cell_of_bin[: len(self.cell_of_bin) - self.column.missing].max()) + 1

    def encode(self, values: pd.Series) -> Codes:
        return np.append(self.cell_of_bin, UNKNOWN)[bins_of(self.column, values)]

    def decode(self, cells: Codes, rng: np.random.Generator) -> pd.Series:
        bins = np.empty(len(cells), dtype=np.int64)
        for cell, share in enumerate(self.shares):
            members, rows = np.flatnonzero(self.cell_of_bin == cell), cells == cell
            bins[rows] = rng.choice(members, rows.sum(), p=self.bin_shares[members] / share)
        column = self.column
        if isinstance(column, Categories):
            return pd.Series(np.array([*column.values, None], dtype=object)[bins]).infer_objects()
        edges = _edges(column)
        inside = np.minimum(bins, len(edges) - 2)
        values = column.low + rng.integers(edges[inside], edges[inside + 1]) * column.step
        if values.dtype.kind == "f":  # 0.1 * 3 should read 0.3
            values = values.round(6 - int(np.floor(np.log10(column.step))))
        series = pd.Series(values)
        return series.where(bins == inside) if column.missing else series

    def to_dict(self) -> dict[str, Any]:
        arrays = {"bin_shares": self.bin_shares.tolist(), "cell_of_bin": self.cell_of_bin.tolist()}
        return {"column": column_to_dict(self.column)} | arrays

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        arrays = np.array(stored["bin_shares"]), np.array(stored["cell_of_bin"])
        return cls(column_from_dict(stored["column"]), *arrays)


def _denoise(noisy: Values, sigma: float) -> Values:
    """Keep bins that stand out; pool the rest in ever wider blocks until they do, or drop them."""
    counts, left = np.zeros(len(noisy)), np.ones(len(noisy), dtype=bool)
    for width in (1, 2, 4, 8, 16, 32):
        block = np.arange(len(noisy)) // width
        total, size = np.bincount(block, noisy * left), np.bincount(block, left)
        found = left & (total > 3 * sigma * np.sqrt(size))[block]
        counts[found] = (total / np.maximum(size, 1))[block][found]
        left &= ~found
    return counts


def _merge(counts: Values, most: int) -> Codes:
    """Join the lightest neighbours until few cells remain. A spike keeps a cell to itself."""
    occupied = np.flatnonzero(counts)
    starts, masses = list(occupied), list(counts[occupied])
    while len(masses) > most:
        index = int(np.argmin(np.add(masses[:-1], masses[1:])))
        masses[index] += masses.pop(index + 1)
        del starts[index + 1]
    return np.searchsorted(starts[1:], np.arange(len(counts)), side="right")
