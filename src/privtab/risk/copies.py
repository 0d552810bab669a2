"""Real people who reappear in the synthetic table, whole or by their keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from privtab.risk.attribution import NO_KEYS, combine_codes, key_codes
from privtab.risk.rates import rate_score
from privtab.utility.coding import CodedTables, Codes, Rows


def exact_copies(tables: CodedTables) -> dict[str, Any]:
    """The `rate_score` of people whose whole row is in the synthetic table.

    `real_twins` is the share whose row another real row has too: what a second sample would match.
    """
    rows = combine_codes(pd.factorize(column)[0] + 1 for _, column in tables.values.items())
    made, seen = (_counts(rows, part) > 0 for part in (tables.synthetic, tables.real))
    score = rate_score(
        made[tables.real],
        made[tables.control],
        seen[tables.real],
        seen[tables.control],
        rows_each=tables.rows_each,
    )
    twins = (_counts(rows, tables.real) > 1)[tables.real]
    return score | {"synthetic_rows": seen[tables.synthetic].mean(), "real_twins": twins.mean()}


def replicated_uniques(tables: CodedTables, keys: Sequence[str]) -> dict[str, Any]:
    """The `rate_score` of people whose keys occur once among real rows, and once in synthetic."""
    if not keys:
        return {"reason": NO_KEYS}
    rows = key_codes(tables, keys)
    unique = _counts(rows, tables.real_and_control) == 1
    hit = unique & (_counts(rows, tables.synthetic) == 1)
    return rate_score(
        hit[tables.real], hit[tables.control], unique[tables.real], rows_each=tables.rows_each
    )


def _counts(rows: Codes, part: slice | Rows) -> Codes:
    """For every row, how many rows of `part` equal it."""
    return np.bincount(rows[part], minlength=rows.max() + 1)[rows]
