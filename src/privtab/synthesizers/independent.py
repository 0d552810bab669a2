"""The baseline that keeps each column's distribution and nothing between columns."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from privtab.common.errors import not_fitted, require_positive
from privtab.common.versions import versioned
from privtab.data.values.tables import require_columns


@versioned(1)
@dataclass
class IndependentMarginals:
    """Resamples each column on its own. It copies real values, so it is not private."""

    _table: pd.DataFrame | None = field(default=None, init=False, repr=False, compare=False)

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self:
        """Learn from the rows of `table`, and return the model. A `seed` makes it repeatable."""
        require_columns(table, [])
        self._table = table.copy()
        return self

    def sample(self, rows: int, *, seed: int | None = None) -> pd.DataFrame:
        """Draw a table of so many `rows`. A `seed` makes it repeatable."""
        if self._table is None:
            raise not_fitted(self)
        require_positive(rows=rows)
        rng = np.random.default_rng(seed)
        return pd.DataFrame(
            {
                name: column.sample(rows, replace=True, random_state=rng, ignore_index=True)
                for name, column in self._table.items()
            }
        )
