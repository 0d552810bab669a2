"""The baseline that keeps each column's distribution and nothing between columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.versions import versioned
from privtab.synthesizers.interface import NotPrivate


@versioned(1)
@dataclass
class IndependentMarginals(NotPrivate):
    """Resamples each column on its own. It copies real values, so it is not private."""

    def _drawn(self, table: pd.DataFrame, rows: int, seed: int | None) -> pd.DataFrame:
        donors = np.random.default_rng(seed).integers(len(table), size=(table.shape[1], rows))
        return copied(table, donors)


def copied(table: pd.DataFrame, donors: NDArray[np.int64]) -> pd.DataFrame:
    """`donors` has a line for each column: the real rows whose values it takes."""
    pairs = zip(table.items(), donors, strict=True)
    columns = [column.iloc[own].reset_index(drop=True) for (_, column), own in pairs]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(table.columns, axis=1)
