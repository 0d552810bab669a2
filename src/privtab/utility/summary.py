"""Two headline scores of a synthetic table."""

import pandas as pd

from privtab.common.versions import versioned
from privtab.data.tables import is_quantity
from privtab.utility.association import association_errors
from privtab.utility.marginals import marginal_errors


@versioned(1)
def fidelity(real: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    """The mean total variation of the marginals, and the mean error of the associations.

    Quantities are first replaced by their rank among the real values. Otherwise one impossible
    blood pressure would set the width of every bin and the size of every correlation.
    """
    real_ranks, synthetic_ranks = real.copy(), synthetic.copy()
    for name in real.columns:
        if is_quantity(real[name]) and name in synthetic:
            ordered = real[name].dropna().sort_values().to_numpy()
            for table in (real_ranks, synthetic_ranks):
                ends = [ordered.searchsorted(table[name], side) for side in ("left", "right")]
                table[name] = pd.Series(sum(ends) / 2, table.index).where(table[name].notna())
    return {
        "marginal error": float(marginal_errors(real_ranks, synthetic_ranks)["tvd"].mean()),
        "association error": float(association_errors(real_ranks, synthetic_ranks)["error"].mean()),
    }
