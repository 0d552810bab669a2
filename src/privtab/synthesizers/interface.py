"""The two verbs that every synthesizer has."""

from typing import Protocol, Self

import pandas as pd

from privtab.common.errors import not_fitted, require_positive
from privtab.data.values.tables import require_columns


class Synthesizer(Protocol):
    """Settings go to the constructor. Without a seed, each call draws fresh randomness."""

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self:
        """Learn from the rows of `table`, and return the model. A `seed` makes it repeatable."""

    def sample(self, rows: int, *, seed: int | None = None) -> pd.DataFrame:
        """Draw a table of so many `rows`. A `seed` makes it repeatable."""


class NotPrivate:
    """The base of the synthesizers that read the rows exactly, and keep them."""

    _table: pd.DataFrame | None = None

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self:
        """Learn from the rows of `table`, and return the model. A `seed` makes it repeatable."""
        require_columns(table, [])
        self._learn(table, seed)
        self._table = table.copy()
        return self

    def sample(self, rows: int, *, seed: int | None = None) -> pd.DataFrame:
        """Draw a table of so many `rows`. A `seed` makes it repeatable."""
        if self._table is None:
            raise not_fitted(self)
        require_positive(rows=rows)
        return self._drawn(self._table, rows, seed)

    def _learn(self, table: pd.DataFrame, seed: int | None) -> None:
        """Whatever is needed besides the table."""

    def _drawn(self, table: pd.DataFrame, rows: int, seed: int | None) -> pd.DataFrame:
        raise NotImplementedError


def synthesize(model: Synthesizer, table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A seeded experiment: fit, then sample as many rows as the table has.

    Args:
        model: Any synthesizer.
        table: The real rows.
        seed: Of both the fit and the sample.

    Example:
        >>> from privtab.synthesizers import IndependentMarginals
        >>> synthesize(IndependentMarginals(), pd.DataFrame({"age": [30, 41, 52]}), seed=0).shape
        (3, 1)
    """
    return model.fit(table, seed=seed).sample(len(table), seed=seed)
