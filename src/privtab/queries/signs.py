"""Tell the counts that show rows from those that may be noise alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.data.values.number_line import Values
from privtab.queries.answer import reach

SIGN = 0.999  # a count is a sign of rows if its interval at this level is above zero
_FEW = 3  # the sum of more Laplace noises is nearly normal
_DOUBT = 0.6  # of a guess at a large count, as the standard deviation of its logarithm
_SKEW = 1.25  # variances: how far that logarithm's centre is below the guess, which is a mean
_POINTS = np.linspace(-6, 6, 19)  # standard deviations at which a posterior is summed


class Counts(NamedTuple):
    """The noisy rows of each group, in each bin of a column."""

    noisy: Values
    variances: Values
    gaussian: bool

    def overall(self) -> "Counts":
        noisy, variances = (each.sum(axis=0, keepdims=True) for each in self[:2])
        return Counts(noisy, variances, self.gaussian or len(self.noisy) > _FEW)

    def stand_out(self, level: float) -> NDArray[np.bool_]:
        normal, laplace = self.variances * self.gaussian, self.variances * (not self.gaussian)
        return np.asarray(self.noisy > reach(level, normal, laplace))

    def from_first_sign(self, bins: Codes, level: float) -> NDArray[np.bool_]:
        """For each group, along these bins. A thin tail can stand out as a whole."""
        noisy, variances = self.noisy[:, bins], self.variances[:, bins]
        alone = Counts(noisy, variances, self.gaussian).stand_out(level)
        tails = Counts(noisy.cumsum(axis=1), variances.cumsum(axis=1), self.gaussian)
        return np.maximum.accumulate(alone | tails.stand_out(level), axis=1)

    def seen(self, bins: Codes, level: float) -> Codes:
        """Of these bins in their order, those from the first with a sign of rows to the last."""
        each, whole = 1 - (1 - level) / len(self.noisy), self.overall()
        up, down = (
            self.from_first_sign(way, each).any(axis=0) | whole.from_first_sign(way, level)[0]
            for way in (bins, bins[::-1])
        )
        return np.asarray(bins[up & down[::-1]])

    def expected(self, at: int, guess: Values) -> Values:
        """The posterior mean of one bin in each group.

        The prior of its logarithm is Student's with four degrees, so a clear count overrules it.
        """
        noisy, deviation = self.noisy[:, [at]], np.sqrt(self.variances[:, [at]] + 1e-9)
        guess = guess[:, None].clip(0) + 1e-3
        doubt = np.sqrt(_DOUBT**2 + np.log1p(1 / (guess + 0.5)))  # few rows vary by chance too
        centre = guess * np.exp(-_SKEW * doubt**2)
        points = np.hstack([centre * np.exp(doubt * _POINTS), noisy + deviation * _POINTS])
        points = np.sort(points.clip(1e-6))
        misses = abs(points - noisy) / deviation
        odds = -(misses**2) / 2 if self.gaussian else -np.sqrt(2) * misses
        odds -= 2.5 * np.log1p((np.log(points / centre) / doubt) ** 2 / 4) + np.log(points)
        widths = np.minimum(np.gradient(points, axis=1), np.minimum(deviation, points)) + 1e-12
        weights = widths * np.exp(odds - odds.max(axis=1, keepdims=True))
        return np.asarray(np.average(points, axis=1, weights=weights))
