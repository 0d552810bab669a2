"""Seeded experiments that set methods side by side on one table."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import pandas as pd

from privtab.census.table import Array, CountTable, level_errors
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
