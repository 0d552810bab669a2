"""The score by which NIST ranks synthetic copies of its excerpts."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.sets.nist import DICTIONARY, NOT_APPLICABLE
from privtab.data.values.domains import Quantity
from privtab.data.values.tables import is_quantity, require_columns
from privtab.utility.chance import distance
from privtab.utility.coding import Codes, Values, combine_codes, count_parts, mid_ranks

_AREA = "PUMA"
_UNPAIRED = (_AREA, "INDP")
_RANKED = ("AGEP", "POVPIP", "PINCP", "PWGTP", "WGTP")
_RANK_BINS = 20
_DENSITY_GRID = np.geomspace(10, 53_364.7, 21)
_DENSITY_CUTS = np.array([150, *_DENSITY_GRID[8:20]])


@versioned(1)
def k_marginal(real: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """NIST's k-marginal score: 1000 x (1 - the mean total variation of the two-way tables).

    Every pair of columns but `PUMA` and `INDP` counts, crossed with `PUMA` if the table has it.
    `AGEP`, `POVPIP`, `PINCP` and the weights are cut into 20 bins by rank in the real table, and
    `DENSITY` at fixed points. Any other column is compared value by value.

    Values may be text or numbers, so 1 matches "1.0". A gap in a column with a numeric type, which
    cannot hold NIST's `N`, stands for `N`. No row is dropped: any other gap, "(other)", an unknown
    code, or a number outside NIST's bounds matches only its like in the real table.

    Args:
        real: The table to compare with, such as one from `load_nist`.
        synthetic: A table with the same columns, and any number of rows.

    Returns:
        From 0, if the tables share no cell, to 1000, if all their shares agree.

    Example:
        >>> real = pd.DataFrame({"SEX": ["1", "1", "2", "2"], "DEYE": ["1", "2", "1", "2"]})
        >>> k_marginal(real, pd.DataFrame({"SEX": [1, 2], "DEYE": [1, 2]}))
        500.0
    """
    require_columns(real, [], "real table")
    require_columns(synthetic, real.columns, "synthetic table")
    paired = [_coded(real[name], synthetic[name]) for name in real if name not in _UNPAIRED]
    if len(paired) < 2:
        raise PrivtabError(f"The score needs two columns besides {' and '.join(_UNPAIRED)}.")
    area = _coded(real[_AREA], synthetic[_AREA]) if _AREA in real else np.zeros_like(paired[0])
    cells = (combine_codes([area, *pair]) for pair in combinations(paired, 2))
    distances = [distance(*count_parts(each, [len(real), len(synthetic)])) for each in cells]
    return float(1000 * (1 - np.mean(distances)))


def _coded(real: pd.Series, synthetic: pd.Series) -> Codes:
    """The code of each real row, then of each synthetic row."""
    numbers, words = (np.r_[both] for both in zip(_read(real), _read(synthetic), strict=True))
    codes: Codes = pd.factorize(numbers)[0]
    if real.name in _RANKED:
        bounds = DICTIONARY[str(real.name)].domain
        assert isinstance(bounds, Quantity)
        within = (bounds.low <= numbers) & (numbers <= bounds.high)
        cuts = _rank_cuts(numbers[: len(real)][within[: len(real)]])
        codes = np.where(within, np.searchsorted(cuts, numbers), len(cuts) + 1)
    elif real.name == "DENSITY":
        within = (numbers > 0) & (numbers <= _DENSITY_GRID[-1])
        codes = np.where(within, np.searchsorted(_DENSITY_CUTS, numbers), len(_DENSITY_CUTS) + 1)
    return np.where(np.isnan(numbers), codes.max() + 1 + pd.factorize(words)[0], codes)


def _read(column: pd.Series) -> tuple[Values, NDArray[np.object_]]:
    """Each value as a number or NaN, and the text of those that are no number."""
    places, distinct = pd.factorize(column)  # a gap's place is -1, so its spelling goes last
    gap = NOT_APPLICABLE if is_quantity(column) else ""
    words = np.array([*(str(each).strip() for each in distinct), gap], object)
    numbers = np.asarray(pd.to_numeric(words, errors="coerce"), float)
    return numbers[places], np.where(np.isnan(numbers), words, "")[places]


def _rank_cuts(values: Values) -> Values:
    """The greatest value of each bin but the last. Equal values share their mean rank."""
    distinct, counts = np.unique(values, return_counts=True)
    ranks = mid_ranks(counts) + 0.5  # from 1
    bins = np.minimum((_RANK_BINS * (ranks / len(values))).astype(int), _RANK_BINS - 1)
    return distinct[np.flatnonzero(np.diff(bins))]
