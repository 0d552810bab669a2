"""What every method assumes about a table."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError


def is_quantity(column: pd.Series) -> bool:
    """Numbers are quantities; text, booleans and pandas categories are categories."""
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def require_columns(table: pd.DataFrame, names: Iterable[str], role: str = "table") -> None:
    if table.empty:
        raise PrivtabError(f"The {role} is empty.")
    if table.columns.has_duplicates:
        repeated = list(table.columns[table.columns.duplicated()])
        raise PrivtabError(f"The {role} has more than one column named {repeated}.")
    if absent := [name for name in names if name not in table]:
        raise PrivtabError(f"The {role} has no column {absent}. It has {list(table.columns)}.")


def split(table: pd.DataFrame, shares: Sequence[float], *, seed: int) -> list[pd.DataFrame]:
    """Shuffle the rows and cut them into parts of the given shares."""
    if min(shares) <= 0 or not np.isclose(sum(shares), 1):
        raise PrivtabError(f"Shares must be positive and add up to 1, not {list(shares)}.")
    order = np.random.default_rng(seed).permutation(len(table))
    cuts = np.rint(np.cumsum(shares)[:-1] * len(table)).astype(int)
    return [table.iloc[part].reset_index(drop=True) for part in np.split(order, cuts)]
