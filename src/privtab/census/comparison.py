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
    """The `MAE` and `RMSE` of each `method`, `seed` and `level`, on the table of variables `by`."""
    table = source.load().by(*by)
    errors = {
        (name, seed): level_errors(table, method.estimate(table, seed=seed))
        for name, method in methods.items()
        for seed in range(seeds)
    }
    return pd.concat(errors, names=["method", "seed"]).reset_index()
