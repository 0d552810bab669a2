"""Seeded experiments that set methods side by side on one table."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import pandas as pd

from privtab.census.table import Array, CountTable
from privtab.common.compiled import compiled
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned


class Source(Protocol):
    def load(self) -> CountTable: ...


class Method(Protocol):
    def estimate(self, table: CountTable, *, seed: int) -> list[Array]: ...


@versioned(1)
def compare_methods(
    source: Source, methods: Mapping[str, Method], *, by: Sequence[str], seeds: int
) -> pd.DataFrame:
    """Run several methods on one table, and measure their errors at each level.

    Args:
        source: Anything whose `load()` gives a `CountTable`, such as `Japan` or `RealTable`.
        methods: By name, anything with `estimate(table, seed=...)`, such as `PrivateCounts`.
        by: The variables to count by.
        seeds: How many times to run each method. The seeds count from 0.

    Returns:
        A row for each `method`, `seed` and `level`, with its `MAE` and `RMSE`.
    """
    table = source.load().by(*by)
    errors = {
        (name, seed): level_errors(table, method.estimate(table, seed=seed))
        for name, method in methods.items()
        for seed in range(seeds)
    }
    return pd.concat(errors, names=["method", "seed"]).reset_index()


def level_errors(table: CountTable, estimates: Sequence[Array]) -> pd.DataFrame:
    """The mean absolute and root mean squared error of the cells, at each level below the top.

    Args:
        table: The exact counts.
        estimates: The estimated table of every level, from the top down.

    Returns:
        A row per level, with the columns `MAE` and `RMSE`.
    """
    rows = []
    for truth, estimate in zip(table.by_level[1:], estimates[1:], strict=True):
        if truth.shape != estimate.shape:
            raise PrivtabError(f"An estimate has the shape {estimate.shape}, not {truth.shape}.")
        absolute, squared = _error_sums(truth, estimate)
        rows.append({"MAE": absolute / truth.size, "RMSE": math.sqrt(squared / truth.size)})
    return pd.DataFrame(rows, pd.Index(table.hierarchy.levels, name="level"))


@compiled
def _error_sums(truth: Array, estimate: Array) -> tuple[float, float]:
    absolute = squared = 0.0
    for area in range(len(truth)):
        for cell in range(truth.shape[1]):
            error = float(estimate[area, cell]) - float(truth[area, cell])
            absolute += abs(error)
            squared += error * error
    return absolute, squared
