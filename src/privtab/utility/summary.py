"""The marginal error and the association error: two headline scores of a synthetic table."""

import numpy as np
import pandas as pd

from privtab.common.versions import versioned
from privtab.data.values.tables import require_columns
from privtab.utility.association import association_errors
from privtab.utility.coding import CodedTables, mid_ranks
from privtab.utility.marginals import marginal_errors


@versioned(1)
def fidelity(real: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    """How far a synthetic table is from the real one, in single columns and in pairs.

    Numbers are first replaced by their rank among the real values. Otherwise one impossible
    blood pressure would set the width of every bin and the size of every correlation.

    Args:
        real: The table to compare with.
        synthetic: A table with the same columns.

    Returns:
        The `marginal error`, which is the mean total variation distance of the columns, and the
        `association error`, which is the mean absolute error of the pairs. A copy scores 0.

    Example:
        >>> real = pd.DataFrame({"age": [20, 30, 40, 50], "pay": [1, 2, 3, 400]})
        >>> fidelity(real, real.assign(pay=[400, 3, 2, 1]))
        {'marginal error': 0.0, 'association error': 2.0}
    """
    require_columns(real, [], "real table")
    require_columns(synthetic, real.columns, "synthetic table")
    columns, pairs = ranked_errors(CodedTables(real, synthetic), max(len(real), len(synthetic)))
    return {
        "marginal error": float(columns.mean()),
        "association error": float(pairs["error"].mean()),
    }


def ranked_errors(tables: CodedTables, most_rows: int) -> tuple[pd.Series, pd.DataFrame]:
    """What `fidelity` averages: each column's total variation distance, and each pair's error.

    The pairs of a table longer than `most_rows` are measured on a seeded sample of that size.
    """
    columns = {
        name: x.of_rows(mid_ranks(x.real))
        if x.numeric
        else pd.Categorical.from_codes(x.places, pd.Index(x.values))
        for name, x in tables.columns.items()
    }
    both = [pd.DataFrame(columns).iloc[rows] for rows in (tables.real, tables.synthetic)]
    samples = (x.sample(most_rows, random_state=0) if len(x) > most_rows else x for x in both)
    return marginal_errors(*both)["tvd"], association_errors(*samples)


def related(pairs: pd.DataFrame, name: str | None) -> list[str]:
    """The other columns, from the most associated with this one."""
    own = pairs[((pairs["first"] == name) | (pairs["second"] == name)) & pairs["real"].notna()]
    strength = own["real"].abs() ** np.where(own["measure"] == "eta squared", 0.5, 1)
    own = own.loc[strength.sort_values(ascending=False, kind="stable").index]
    return list(own["first"].where(own["first"] != name, own["second"]))
