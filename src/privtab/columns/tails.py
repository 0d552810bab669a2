"""How far a column's tail may reach, from the answers that discovered it. This reads no row."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from privtab.columns.column import Column
from privtab.columns.spread import Spread
from privtab.data.values.number_line import Values

# A width says how far the larger values lie above the median, in powers of two. It is 0.6 for an
# even spread from zero, 1.2 for an exponential one, and 1.44 times a log-normal one's sigma.
_WIDE, _LONG = 0.65, 1.6
_WIDTHS_OF_REACH = 4  # a log-normal column has 1 value in 30,000 beyond it
_BEYOND_REACH = 4  # times as far is still looked at, for a value such as 99,999 that ends a scale
# The share of the total that one noise scale of rows may make: at the reach, and on trust.
_NOISE, _TRUSTED_NOISE = 0.08, 0.25
_LONG_ODDS, _ODDS, _FAR_ODDS = 6.0, 1.2, 0.2


@dataclass(frozen=True)
class Tail:
    """The side of a column that holds most of its total, as it was discovered."""

    reach: float  # the farthest value to expect, with its sign
    total: float  # of the values' sizes
    is_long: bool  # it falls so slowly that it is likely to go on where the noise hides it

    @classmethod
    def of(cls, column: Column, spread: Spread | None, tally: Counter[str]) -> Self | None:
        """None unless the column is of numbers whose sizes differ widely."""
        if not (spread and (line := column.line) and column.field.kind == "number"):
            return None
        common = column.steps_of(tally)
        quarters = np.linspace(spread.starts, spread.stops - bool(line.step), 9)[1::2]
        values = line.values(np.append(quarters, list(common.values())))
        rows = np.append(np.tile(spread.masses / 4, 4), [tally[text] for text in common])
        sign = np.sign(values @ rows)
        if not (own := sign * values > 0).any():
            return None
        sizes, weights = np.log2(sign * values[own]), rows[own]
        median = np.quantile(sizes, 0.5, weights=weights, method="inverted_cdf")
        width = float(np.sqrt(2 * np.average((sizes - median).clip(0) ** 2, weights=weights)))
        reach = np.clip(sign * 2 ** (median + _WIDTHS_OF_REACH * width), line.low, line.high)
        tail = cls(float(reach), float(np.abs(values) @ rows), width > _LONG)
        return tail if width > _WIDE else None

    @property
    def farthest(self) -> float:
        """The value up to which rows are looked for."""
        return _BEYOND_REACH * self.reach

    @property
    def needed_scale(self) -> float:
        """The noise under which the total is known well enough."""
        return _NOISE * self.total / abs(self.reach)

    def odds(self, values: Values, scale: float) -> Values:
        """The least odds that there are rows at each value, under noise of this scale.

        They are 0 if what the noise can hide would hardly change the total.
        """
        parts = values / self.reach
        trusted = parts < min(1, _TRUSTED_NOISE * self.total / scale / abs(self.reach))
        odds = np.where(trusted, _LONG_ODDS if self.is_long else _ODDS, _FAR_ODDS)
        looked_at = (parts > 0) & (parts < _BEYOND_REACH)
        return np.where(looked_at & (scale > self.needed_scale / 2), odds, 0)
