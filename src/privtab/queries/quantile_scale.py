"""Where a column's values are likely to be, by the log-odds of the share of rows below them.

It rests on the rough outline, so it only places candidates and cuts. A wrong one costs accuracy.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from privtab.data.values.number_line import NumberLine, Values
from privtab.queries.known import Outline

FARTHEST = 27.0  # in log-odds; it is 100,000 times the width of the outline's last bin beyond it
_BEYOND = 0.01  # the share that is taken to lie on each side of the outline, which omits thin tails
_IN_EACH_BIN = 0.002  # and in each of its bins and holes, besides their counts
_DOUBLINGS = np.arange(1, 18)


@dataclass(frozen=True)
class Scale:
    odds: Values
    values: Values
    line: NumberLine

    @classmethod
    def of(cls, outline: Outline, line: NumberLine) -> Self:
        ends = np.column_stack([outline.lows, outline.highs]).ravel()
        shares = np.column_stack([0 * outline.counts, outline.counts]).ravel()
        shares = shares / max(shares.sum(), 1) + _IN_EACH_BIN * (np.diff(ends, prepend=ends[0]) > 0)
        below = np.cumsum(shares + 1e-9)
        odds = logit(_BEYOND + (1 - 2 * _BEYOND) * (below - below[0]) / (below[-1] - below[0]))
        widths = np.diff(ends)[np.diff(ends) > line.step]
        first, last = widths[[0, -1]] if len(widths) else [line.step or abs(ends[0]) or 1] * 2
        far, rarer = 2.0**_DOUBLINGS - 1, np.log(4) * _DOUBLINGS  # twice as far, a quarter as many
        return cls(
            np.concatenate([odds[0] - rarer[::-1], odds, odds[-1] + rarer]),
            np.concatenate([ends[0] - first * far[::-1], ends, ends[-1] + last * far]),
            line,
        )

    @property
    def step(self) -> float:
        return 1 if self.line.floor else self.line.step  # a time has a finer unit than its line

    def near(self, odds: Values) -> Values:
        """A round value for each of these rising log-odds, which keeps clear of its neighbours."""
        play = np.gradient(odds, axis=-1) / 4
        return self.roundest(odds - play, odds + play)

    def roundest(self, starts: Values, stops: Values) -> Values:
        """In each stretch of log-odds, since people report round numbers."""
        lows, highs = (np.interp(each, self.odds, self.values) for each in (starts, stops))
        powers = np.floor(np.log10(np.maximum(highs - lows, np.maximum(abs(lows) * 1e-12, 1e-99))))
        found = lows
        for unit in (1, 5, 10):
            multiples = np.ceil(lows / 10**powers / unit) * 10**powers * unit
            found = np.where(multiples <= highs, multiples, found)
        if step := self.step:
            found = self.line.origin + step * np.rint((found - self.line.origin) / step)
        return tidy(found).clip(self.line.low, self.line.high)


def roundness(values: Values) -> Values:
    """The largest of 1, 5, 10, 50 and so on that divides each value, over its neighbours' distance."""
    apart = np.gradient(values) if len(values) > 1 else np.ones(1)
    units = np.outer(10 ** np.floor(np.log10(apart)), [1, 5, 10, 50, 100, 500, 1000])
    times = values[:, None] / units
    dividing = units * (abs(times - np.rint(times)) < 1e-6)
    return np.maximum(dividing.max(axis=1) / apart, 1)


def tidy(values: Values) -> Values:
    """As if read from their decimal digits, so that a row's 0.3 is not below a cut at 3 × 0.1."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([float(f"{x:.14g}") + 0 for x in distinct.tolist()])[places]
