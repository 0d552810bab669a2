"""How far each synthetic column's distribution is from the real one."""

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import is_quantity, require_columns
from privtab.utility.coding import BINS, count_parts, equal_width_bins


@versioned(1)
def marginal_errors(
    real: pd.DataFrame, synthetic: pd.DataFrame, *, bins: int = BINS
) -> pd.DataFrame:
    """Compare the histogram of each column with the real one. Missing values are a category.

    Args:
        real: The table to compare with.
        synthetic: A table with the same columns.
        bins: A column of numbers is cut into this many bins of equal width over the real range.
            Synthetic values beyond it count in the end bins. One outlier widens every bin, which
            `fidelity` avoids by passing ranks.

    Returns:
        A row for each column: the mean absolute error of its shares, `mae`, and their total
        variation distance, `tvd`, which is the share of rows that would have to move to match.

    Example:
        >>> real = pd.DataFrame({"job": ["farm", "farm", "shop", "desk"]})
        >>> marginal_errors(real, real.assign(job="farm"))["tvd"].to_dict()
        {'job': 0.5}
    """
    require_columns(real, [], "real table")
    require_columns(synthetic, real.columns, "synthetic table")
    if bins < 1:
        raise PrivtabError(f"bins must be 1 or more, not {bins}.")
    rows, sizes = {}, [len(real), len(synthetic)]
    for name in real:
        both = pd.concat([real[name], synthetic[name]])
        if is_quantity(real[name]) and real[name].notna().any():
            values = both.to_numpy(float, na_value=np.nan)
            codes = equal_width_bins(values, real[name].min(), real[name].max(), bins)
            counts = count_parts(codes, sizes, bins)
        else:
            counts = count_parts(pd.factorize(both, use_na_sentinel=False)[0], sizes)
        errors = np.abs(counts[0] / len(real) - counts[1] / len(synthetic))
        rows[name] = {"mae": errors.mean(), "tvd": errors.sum() / 2}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("column")
