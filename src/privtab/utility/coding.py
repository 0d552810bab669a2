"""One encoding of the real, synthetic and control rows, so that a code means the same in each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.data.values.tables import is_quantity
from privtab.utility.binning import equal_width_bins, real_ranks

Codes = NDArray[np.int64]
Rows = NDArray[np.intp]
Speller = Callable[[Any], list[str]]
_MISSING = "(missing)"
_POOLED = "(rarer values)"  # not "(other)", which a release writes for the values that it withholds


@dataclass(frozen=True)
class Binned:
    """A column cut into bins.

    Attributes:
        codes: The bin of each real, synthetic and control row, end to end.
        labels: The name of each bin.
        pooled: The bin that holds all the rarer categories, if there is one.
    """

    codes: Codes
    labels: list[str]
    pooled: int | None = None


class CodedTables:
    """The three tables, stacked as floats.

    Bins and codes come from the real and control rows together, so that neither is favoured.

    Args:
        real: The rows that the synthesizer saw.
        synthetic: The rows that it made.
        control: Real rows that it never saw.
        spellers: For a column of numbers or dates, how to write values in the labels of its bins.
        rows_each: How many real rows the person behind a random one has. Intervals count people.

    Attributes:
        values: All the rows. A category is its rank by frequency, from 0, and a gap is NaN.
        real: Where the real rows are in `values`. So too `synthetic` and `control`.
        real_and_control: The places of all the rows of real people.
        numeric: The names of the columns of numbers.
        levels: The categories of each other column, the commonest first.
    """

    def __init__(
        self,
        real: pd.DataFrame,
        synthetic: pd.DataFrame,
        control: pd.DataFrame | None = None,
        spellers: Mapping[str, Speller] | None = None,
        rows_each: float = 1,
    ) -> None:
        self.rows_each = rows_each
        self.names = [str(name) for name in real.columns]
        tables = [real, synthetic, real[:0] if control is None else control]
        ends = np.cumsum([0, *map(len, tables)])
        self.real, self.synthetic, self.control = map(slice, ends, ends[1:])
        self.real_and_control = np.r_[self.real, self.control]
        self.has_control = len(tables[2]) > 0
        self.numeric = [name for name in self.names if is_quantity(real[name])]
        self.levels: dict[str, list[str]] = {}
        self._spellers = spellers or {}
        self._bins: dict[tuple[str, int], Binned] = {}
        self.values = pd.DataFrame({name: self._encode(name, tables) for name in self.names})

    def _encode(self, name: str, tables: list[pd.DataFrame]) -> NDArray[np.float64]:
        if name in self.numeric:
            return np.concatenate([t[name].to_numpy(float, na_value=np.nan) for t in tables])
        codes, levels = pd.factorize(np.concatenate([t[name].to_numpy(object) for t in tables]))
        counts = np.bincount(codes[self.real_and_control] + 1, minlength=len(levels) + 1)[1:]
        order = np.argsort(-counts, kind="stable")
        self.levels[name] = [str(level) for level in levels[order]]
        return np.append(np.argsort(order), np.nan)[codes]

    @cached_property
    def typed(self) -> pd.DataFrame:
        """`values`, with pandas categories, for measures that tell the kinds by their types."""
        return self.values.astype(dict.fromkeys(self.levels, "category"))

    @cached_property
    def distinct(self) -> dict[str, int]:
        """How many different values each real column has."""
        return {name: self.values[name][self.real].nunique() for name in self.names}

    def binned(self, name: str, bins: int, categories: int | None = None) -> Binned:
        """Cut a column. Gaps get one more bin, the last.

        Args:
            name: The column.
            bins: The most bins, if it holds numbers. Fewer distinct values each keep their own.
            categories: The most bins, if it holds categories. By default each keeps its own.
        """
        most = bins if name in self.numeric else categories or len(self.levels[name]) + 1
        if (name, most) not in self._bins:
            values, pooled = self.values[name].to_numpy(), None
            if name in self.numeric:
                codes, labels = self._cut(name, most)
            else:
                codes = np.nan_to_num(values).clip(0, most - 1).astype(np.int64)
                if len(labels := self.levels[name]) > most:
                    labels, pooled = [*labels[: most - 1], _POOLED], most - 1
            if (gaps := np.isnan(values)).any():
                codes, labels = np.where(gaps, len(labels), codes), [*labels, _MISSING]
            self._bins[name, most] = Binned(codes, labels, pooled)
        return self._bins[name, most]

    def _cut(self, name: str, most: int) -> tuple[Codes, list[str]]:
        known = self.values[name].iloc[self.real_and_control].dropna()
        if known.empty:
            return np.zeros(len(self.values), np.int64), ["(any value)"]
        distinct = np.unique(known)
        starts = np.arange(len(distinct))
        if len(distinct) > most:
            ranks = real_ranks(pd.Series(distinct), known)
            starts = np.unique(equal_width_bins(ranks, ranks[0], ranks[-1], most), True)[1]
        lows, highs = distinct[starts], distinct[np.append(starts[1:] - 1, -1)]
        spell = self._spellers.get(name, lambda values: [f"{each:.6g}" for each in values])
        ends = zip(spell(lows), spell(highs), strict=True)
        labels = [low if low == high else f"{low} to {high}" for low, high in ends]
        return np.searchsorted(lows[1:], self.values[name].to_numpy(), side="right"), labels

    def sample(self, part: slice, most: int) -> Rows:
        """The places of at most `most` rows of one table. It is seeded, so a report repeats."""
        places = np.arange(part.start, part.stop)
        return np.random.default_rng(int(part.start)).permutation(places)[:most]

    def shares(self, codes: Codes, size: int) -> list[NDArray[np.float64]]:
        """The share of the real, the synthetic and the control rows with each of `size` codes."""
        parts = (codes[part] for part in (self.real, self.synthetic, self.control))
        return [np.bincount(part, minlength=size) / max(len(part), 1) for part in parts]
