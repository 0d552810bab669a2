"""How far a column's tail may reach, from the survey's answers. This reads no row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from privtab.privacy.survey import SurveyedColumn

# A width says how far the larger values lie above the median, in powers of two. It is 0.6 for an
# even spread from zero, 1.2 for an exponential one, and 1.44 times a log-normal one's sigma.
_WIDE = 0.65
_WIDTHS_OF_REACH = 4  # a log-normal column has 1 value in 30,000 beyond it


@dataclass(frozen=True)
class Tail:
    """The side of a column that holds most of its total, as the survey saw it."""

    reach: float  # the farthest value to expect, with its sign
    total: float  # of the values' sizes

    @classmethod
    def of(cls, surveyed: SurveyedColumn) -> Self | None:
        """None unless the column is of numbers whose sizes differ widely."""
        column, spread = surveyed.column, surveyed.spread
        if not (spread and (line := column.line) and column.field.kind == "number"):
            return None
        common = column.steps_of(surveyed.common)
        quarters = np.linspace(spread.starts, spread.stops - bool(line.step), 9)[1::2]
        values = line.values(np.append(quarters, list(common.values())))
        rows = np.append(np.tile(spread.masses / 4, 4), [surveyed.common[text] for text in common])
        sign = np.sign(values @ rows)
        if not (own := sign * values > 0).any():
            return None
        sizes, weights = np.log2(sign * values[own]), rows[own]
        median = np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf")
        width = float(np.sqrt(2 * np.average((sizes - median).clip(0) ** 2, weights=weights)))
        reach = np.clip(sign * 2 ** (median + _WIDTHS_OF_REACH * width), line.low, line.high)
        return cls(float(reach), float(np.abs(values) @ rows)) if width > _WIDE else None
