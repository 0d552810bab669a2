"""Estimate the total of any function of a row, from whichever noisy totals were measured.

The rows are stood in for by weighted *points*. A function is written as a combination of the
measured totals, whose noise is known, and a remainder, whose effect is bounded.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from privtab.columns.column import Codes
from privtab.data.values.number_line import Values

_MOST_STEPS, _SETTLED = 30, 0.01  # of Newton's method; the gain in rows that is not worth a step
_LONGEST_STEP = 3.0  # in the logarithm of a weight
_JITTER = 1e-11  # tables repeat each other's margins, so without noise their matrix is singular
_LINK, _K, _T = 0.1, 10, 1
_L2 = 0.4
_SPARE = 0.02  # of the prior is kept, so that no point is ruled out by noise


class Error(NamedTuple):
    """Of a total. `lumpy` is the part of the noise's variance that acts as a single draw."""

    noise: float
    lumpy: float
    remainder: float


class Population:
    """Attributes:
    smooth: Positive weights that fit the measurements as far as their noise warrants.
    unbiased: Weights, of either sign, that give each total's estimate.
    """

    def __init__(
        self, parts: sparse.csr_array, totals: Values, variances: Values, prior: Values, cuts: Codes, clipped=None
    ) -> None:
        """Each point adds its `parts` to the `totals`. `cuts` are ways to split the points."""
        self._parts, self._variances = parts, variances
        self.smooth = _nearest(parts, totals, variances, prior)
        self._mass = self.smooth + _SPARE * prior
        # A remainder is bounded within the rarest category of each point, to keep it from spreading.
        sizes = np.bincount(cuts.ravel(), np.tile(self._mass, len(cuts)))
        self._strata = cuts[sizes[cuts].argmin(0), np.arange(len(prior))]
        self._sizes = np.bincount(self._strata, self._mass)
        self._doubt = self._mass * (sizes[self._strata] + np.sqrt(variances.min()))
        if (scored := clipped is not None):
            own = sizes[self._strata]
            sizes = _LINK**2 * sizes[self._strata] + _K * np.sqrt(np.median(variances))
            self._doubt = self._mass * np.where(clipped, _T * self._mass[clipped].sum(), sizes)
            self._likely = np.minimum(self._doubt, self._mass * (_L2**2 * own + np.sqrt(np.median(variances))))
        self._scored = scored
        self._factor = _factored(parts, self._doubt, variances)
        missed = cho_solve(self._factor, totals - parts @ self.smooth, check_finite=False)
        self.unbiased = self.smooth + self._doubt * (parts.T @ missed)

    def combination(self, values: Values) -> Values:
        """The weight on each measured total, for each column of `values`."""
        weighted = self._parts @ (self._doubt * values.T).T
        return np.asarray(cho_solve(self._factor, weighted, check_finite=False))

    def noise(self, values: Values) -> Values:
        """The covariance of the totals of the columns."""
        combination = self.combination(values)
        return np.asarray((self._variances * combination.T) @ combination)

    def error(self, values: Values) -> Error:
        """The remainder is bounded by the Cauchy-Schwarz inequality in each stratum."""
        combination = self.combination(values)
        squares = (values - self._parts.T @ combination) ** 2
        remainder = np.sqrt(self._sizes * np.bincount(self._strata, self._mass * squares)).sum()
        if self._scored:
            remainder = np.sqrt(self._likely @ squares)
        noises = self._variances * combination**2
        return Error(noises.sum(), float(np.linalg.norm(noises)), remainder)


def _nearest(parts: sparse.csr_array, totals: Values, variances: Values, prior: Values) -> Values:
    """The weights of greatest entropy. Moving some by a factor of e must gain one sigma of fit."""
    typical = (parts**2 @ prior) / np.maximum(abs(parts) @ prior, np.finfo(float).tiny)
    stiffness = np.sqrt(variances) * np.where(typical > 0, typical, 1) / 2
    pulls, weights = np.zeros(len(totals)), prior

    def loss(weights: Values, pulls: Values) -> float:
        return float(weights.sum() - pulls @ totals + stiffness @ pulls**2 / 2)

    for _ in range(_MOST_STEPS):
        slope = totals - parts @ weights - stiffness * pulls
        step = cho_solve(_factored(parts, weights, stiffness), slope, check_finite=False)
        if step @ slope < _SETTLED * np.sqrt(variances.min()):
            break
        shifts = parts.T @ step
        length = _LONGEST_STEP / max(_LONGEST_STEP, shifts.max())
        for size in length / 2.0 ** np.arange(_MOST_STEPS):
            trial = weights * np.exp(size * shifts), pulls + size * step
            if loss(*trial) < loss(weights, pulls):
                weights, pulls = trial
                break
    return weights


def _factored(parts: sparse.csr_array, weights: Values, extra: Values) -> tuple[Values, bool]:
    matrix = (parts.multiply(weights).tocsr() @ parts.T).toarray()
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + _JITTER) + extra)
    return cho_factor(matrix, check_finite=False)  # type: ignore[no-any-return]
