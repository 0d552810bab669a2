"""Where a column's values are likely to be, by the log-odds of the share of rows below them.

It rests on the rough outline, so it only places candidates and cuts. A wrong one costs accuracy.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from privtab.data.values.number_line import Values
from privtab.queries.known import Outline
from privtab.queries.tally import Numbers

FARTHEST = 27.0  # in log-odds; that is beyond the outline by 100,000 times its last bin
_BEYOND = 0.01  # the share that is taken to lie on each side of the outline, which omits thin tails
_IN_EACH_BIN = 0.002  # and in each of its bins and holes, besides their counts
_DOUBLINGS = np.arange(1, 18)
_DIGITS, _POWERS = 14, np.array([10**x for x in range(23)], float)  # a float holds these exactly
_ROUND = np.array([1, 5, 10, 50, 100, 500, 1000])


@dataclass(frozen=True)
class Scale:
    numbers: Numbers
    odds: Values
    values: Values

    @classmethod
    def of(cls, outline: Outline, numbers: Numbers) -> Self:
        ends, step = np.column_stack([outline.lows, outline.highs]).ravel(), numbers.line.step
        widths = np.diff(ends)
        shares = np.column_stack([outline.counts, 0 * outline.counts]).ravel()[:-1]
        shares = shares / max(shares.sum(), 1) + np.where(widths > step, _IN_EACH_BIN, 1e-9)
        odds = logit(_BEYOND + (1 - 2 * _BEYOND) * np.append(0, shares.cumsum()) / shares.sum())
        wide = widths[widths > step].tolist() or [step or abs(ends[0]) or 1]
        far, rarer = 2.0**_DOUBLINGS - 1, np.log(4) * _DOUBLINGS  # twice as far, a quarter as many
        return cls(
            numbers,
            np.concatenate([odds[0] - rarer[::-1], odds, odds[-1] + rarer]),
            np.concatenate([ends[0] - wide[0] * far[::-1], ends, ends[-1] + wide[-1] * far]),
        )

    @property
    def step(self) -> float:
        line = self.numbers.line
        return 1 if line.floor else line.step  # a time has a finer unit than its line of days

    def near(self, odds: Values) -> Values:
        """A round value for each of these rising log-odds, which keeps clear of its neighbours."""
        play = np.gradient(odds, axis=-1) / 4
        return self.roundest(odds - play, odds + play)

    def roundest(self, starts: Values, stops: Values) -> Values:
        """In each stretch of log-odds, since people report round numbers."""
        lows, highs = (np.interp(each, self.odds, self.values) for each in (starts, stops))
        power = 10 ** np.floor(np.log10(np.maximum(highs - lows, abs(lows) * 1e-12).clip(1e-99)))
        found, line = lows, self.numbers.line
        for times in _ROUND[:3]:  # it holds at most one multiple of the last
            multiples = np.ceil(lows / (times * power)) * times * power
            found = np.where(multiples <= highs, multiples, found)
        if self.step:
            found = line.origin + self.step * np.rint((found - line.origin) / self.step)
        return tidy(found).clip(line.low, line.high)


def roundness(values: Values) -> Values:
    """The largest round number that divides each value, over the distance to its neighbours."""
    apart = np.gradient(values) if len(values) > 1 else np.ones(1)
    units = np.outer(10 ** np.floor(np.log10(apart)), _ROUND)
    times = values[:, None] / units
    dividing = units * (abs(times - np.rint(times)) < 1e-6)
    return np.asarray(np.maximum(dividing.max(axis=1) / apart, 1))


def tidy(values: Values) -> Values:
    """As if read from their decimal digits, so that 0.3 is not below a cut at 3 times 0.1."""
    with np.errstate(all="ignore"):
        decimals = np.nan_to_num(_DIGITS - np.ceil(np.log10(abs(values)))).clip(0, len(_POWERS))
    power = _POWERS[decimals.astype(int) % len(_POWERS)]
    return np.where(decimals < len(_POWERS), np.rint(values * power) / power, values) + 0
