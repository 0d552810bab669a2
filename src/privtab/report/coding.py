"""One encoding of a case's tables, so that a category or a bin means the same in each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.data.tables import is_quantity
from privtab.report.case import Case

Codes = NDArray[np.int64]
MISSING, OTHER = "(missing)", "(other)"


@dataclass(frozen=True)
class Binned:
    codes: Codes  # of the real, the synthetic and the control rows, end to end
    labels: list[str]


class Coded:
    """Bins and codes come from the real and control rows together, so that neither is favoured."""

    def __init__(self, case: Case) -> None:
        self.case, self.names = case, [str(name) for name in case.real.columns]
        control = case.real[:0] if case.control is None else case.control
        tables = [case.real, case.synthetic[self.names], control[self.names]]
        ends = np.cumsum([len(table) for table in tables])
        self.real, self.synthetic = slice(0, ends[0]), slice(ends[0], ends[1])
        self.control, self.has_control = slice(ends[1], ends[2]), len(control) > 0
        self.genuine = np.r_[self.real, self.control]
        self.numeric = [name for name in self.names if is_quantity(case.real[name])]
        self.levels: dict[str, list[str]] = {}
        self._bins: dict[tuple[str, int], Binned] = {}
        self.values = pd.DataFrame(dict(self._columns(tables)))

    def _columns(self, tables: list[pd.DataFrame]) -> Iterator[tuple[str, NDArray[np.float64]]]:
        """A category becomes its rank by frequency. A gap is NaN in either kind of column."""
        for name in self.names:
            if name in self.numeric:
                yield (
                    name,
                    np.concatenate([t[name].to_numpy(float, na_value=np.nan) for t in tables]),
                )
                continue
            codes, levels = pd.factorize(np.concatenate([t[name].to_numpy(object) for t in tables]))
            counts = np.bincount(codes[self.genuine] + 1, minlength=len(levels) + 1)[1:]
            order = np.argsort(-counts, kind="stable")
            self.levels[name] = [str(level) for level in levels[order]]
            yield name, np.append(np.argsort(order), np.nan)[codes]

    @cached_property
    def distinct(self) -> dict[str, int]:
        return {name: self.values[name][self.real].nunique() for name in self.names}

    def binned(self, name: str, most: int) -> Binned:
        """At most `most` bins of about equal counts, or the commonest categories; then gaps."""
        if (name, most) not in self._bins:
            values = self.values[name].to_numpy()
            if name in self.numeric:
                codes, labels = self._cut(name, values, most)
            else:
                labels = self.levels[name]
                labels = labels if len(labels) <= most else [*labels[: most - 1], OTHER]
                codes = np.nan_to_num(values).clip(0, most - 1).astype(np.int64)
            if (gaps := np.isnan(values)).any():
                codes, labels = np.where(gaps, len(labels), codes), [*labels, MISSING]
            self._bins[name, most] = Binned(codes, labels)
        return self._bins[name, most]

    def _cut(self, name: str, values: NDArray[np.float64], most: int) -> tuple[Codes, list[str]]:
        known = np.sort(values[self.genuine])
        known = known[~np.isnan(known)]
        if not len(known):
            return np.zeros(len(values), np.int64), [OTHER]
        distinct = known[np.append(True, np.diff(known) > 0)]
        lows = distinct
        if len(distinct) > most:  # a value that fills a bin, such as a common 0, stands alone
            marks, repeats = np.unique(
                known[np.arange(most) * len(known) // most], return_counts=True
            )
            after = np.searchsorted(distinct, marks[repeats > 1]) + 1
            lows = np.union1d(marks, distinct[after.clip(0, len(distinct) - 1)])
        highs = distinct[np.append(np.searchsorted(distinct, lows[1:]) - 1, -1)]
        spelled = (self.spell(name, each) for each in (lows, highs))
        labels = [a if a == b else f"{a} to {b}" for a, b in zip(*spelled, strict=True)]
        return np.searchsorted(lows[1:], values, side="right").astype(np.int64), labels

    def spell(self, name: str, values: NDArray[np.float64]) -> list[str]:
        field = self.case.fields.get(name)
        return (
            field.format.spell(values) if field and field.format else [f"{v:.6g}" for v in values]
        )

    def sample(self, part: slice, most: int) -> NDArray[np.intp]:
        """Places of at most `most` rows. It is seeded, so a report is repeatable."""
        places = np.arange(part.start, part.stop)
        return np.random.default_rng(int(part.start)).permutation(places)[:most]


def shares(codes: Codes, size: int) -> NDArray[np.float64]:
    return np.bincount(codes, minlength=size) / max(len(codes), 1)
