"""What every method assumes about a table."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError


def is_quantity(column: pd.Series) -> bool:
    """Numbers are quantities; text, booleans and pandas categories are categories."""
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def require_columns(table: pd.DataFrame, names: Iterable[str], role: str = "table") -> None:
    """Refuse a table that is empty, repeats a column or lacks one of `names`, by its `role`."""
    if table.empty:
        raise PrivtabError(f"The {role} is empty.")
    if table.columns.has_duplicates:
        repeated = list(table.columns[table.columns.duplicated()])
        raise PrivtabError(f"The {role} has more than one column named {repeated}.")
    if absent := [name for name in names if name not in table]:
        raise PrivtabError(f"The {role} has no column {absent}. It has {list(table.columns)}.")


def split(table: pd.DataFrame, shares: Sequence[float], *, seed: int) -> list[pd.DataFrame]:
    """Shuffle a table's rows, and cut them into parts.

    Args:
        table: The rows.
        shares: The size of each part. They must be positive and add up to 1.
        seed: Fixes the shuffle.

    Returns:
        One table for each share, with a fresh index.

    Example:
        >>> [len(part) for part in split(pd.DataFrame({"age": range(10)}), (0.8, 0.2), seed=0)]
        [8, 2]
    """
    if min(shares) <= 0 or not np.isclose(sum(shares), 1):
        raise PrivtabError(f"Shares must be positive and add up to 1, not {list(shares)}.")
    order = np.random.default_rng(seed).permutation(len(table))
    cuts = np.rint(np.cumsum(shares)[:-1] * len(table)).astype(int)
    return [table.iloc[part].reset_index(drop=True) for part in np.split(order, cuts)]
