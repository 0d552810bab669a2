"""Estimate true counts from noisy ones and a forecast. This reads no row, and costs no privacy.

Each table shows for itself how far its forecast can be trusted (empirical Bayes).
"""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from scipy.special import log_ndtr

from privtab.data.values.number_line import Values

_NARROWEST = 0.02  # of the forecast; the spreads that are tried rise from here
_SPREAD_STEP = 2.5  # a mixture of these is close to any spread between two of them
_SPREAD_POWER = 0.7  # a forecast's error grows faster than chance (0.5), and slower than itself
_TRUST = 0.1  # cells' worth of belief in each narrow spread, which steadies a tiny table
_DOUBT = 0.02  # the same for the wide spreads, and for an empty cell
_EM_STEPS = 40
_BANDWIDTHS = (0.04, 0.08, 0.16, 0.3)  # as shares of an axis
_PULLS = (0.1, 0.5, 2, 8, 30, 100, 400)  # towards the forecast itself, as precisions of a ratio
_ROUGHNESS = 0.05  # the variance of a cell's own ratio, so that no large cell rules its neighbours
_LEAST_RATIO = 0.02
_BENDS, _BENDING_STEPS = np.array([1, 1, 0.6, 0.4]), 10  # the usual size of each term of a cubic


def shrunk(noisy: Values, forecast: Values, scale: float) -> tuple[Values, Values]:
    """Each cell's posterior mean and variance. Every forecast must be above zero.

    A cell is empty, or its count is normal around its forecast and not negative. The chance of
    each spread is fitted to the table. Many empty cells thus teach that a small count is noise.
    """
    y, mean = noisy.reshape(-1, 1), forecast.reshape(-1, 1)
    unit = mean**_SPREAD_POWER * np.average(mean, weights=mean) ** (1 - _SPREAD_POWER)
    widest = max(3.0, float(((np.abs(y - mean) - 3 * scale) / unit).max()))
    spreads = np.geomspace(
        _NARROWEST, widest, min(16, 2 + int(np.log(widest / _NARROWEST) / np.log(_SPREAD_STEP)))
    )
    prior = mean + (unit * spreads) ** 2
    total = prior + scale**2
    centre, width = mean + prior / total * (y - mean), scale * np.sqrt(prior / total)
    positive = log_ndtr(centre / width)
    fit = positive - log_ndtr(mean / np.sqrt(prior)) - ((y - mean) ** 2 / total + np.log(total)) / 2
    centre += width * np.exp(-((centre / width) ** 2 + np.log(2 * np.pi)) / 2 - positive)
    fit = np.hstack([fit, -((y / scale) ** 2) / 2 - np.log(scale)])
    likelihood = np.exp(fit - fit.max(axis=1, keepdims=True))
    beliefs = np.append(np.where(spreads < 1, _TRUST, _DOUBT), _DOUBT)
    weights = np.ones(len(beliefs))
    for _ in range(_EM_STEPS):
        weights = weights * (1 / (likelihood @ weights) @ likelihood) + beliefs
    chances = (likelihood * weights)[:, :-1] / (likelihood @ weights)[:, None]
    means = (chances * centre).sum(axis=1).clip(0)
    variances = ((chances * (centre**2 + width**2)).sum(axis=1) - means**2).clip(0)
    return means.reshape(noisy.shape), variances.reshape(noisy.shape)


def smoothed(noisy: Values, forecast: Values, scale: float, ordered: Sequence[int]) -> Values:
    """The forecast, corrected by how wrong it is in each cell's neighbours.

    `ordered` says how many cells of each axis lie in a row. A cell's own count is left out, so the
    correction that best predicts the noisy counts also best predicts the true ones. It tries the
    axes alone as well as together: neighbouring incomes are alike, where neighbouring areas of a
    list may not be.
    """
    weights = forecast / (scale**2 + _ROUGHNESS * forecast**2 + forecast)
    both, found = np.stack([weights * noisy, weights * forecast]), [forecast]
    axes = [axis for axis, length in enumerate(ordered, 1) if length > 3]
    sizes = {1, len(axes) - 1, len(axes)} - {0, -1}
    for bandwidth, some in product(_BANDWIDTHS, [x for n in sizes for x in combinations(axes, n)]):
        near = both
        for axis in some:
            length = ordered[axis - 1]
            kernel, places = np.eye(both.shape[axis]), np.arange(length) / length
            kernel[:length, :length] = np.exp(-np.abs(places[:, None] - places) / bandwidth)
            near = np.moveaxis(np.tensordot(kernel, near, (1, axis)), 0, axis)
        seen, expected = near - both
        ratios = ((seen + pull) / (expected.clip(0) + pull) for pull in _PULLS)
        found += [forecast * ratio.clip(_LEAST_RATIO) for ratio in ratios]
    return min(found, key=lambda each: float(((noisy - each) ** 2).sum()))


def tilted(
    noisy: Values, forecast: Values, scale: float, axis: int, length: int
) -> tuple[Values, float]:
    """The forecast, with each line along the first `length` cells of `axis` bent to its counts.

    The logarithm of the factor is a cubic in a cell's place. Unlike an average of neighbours, that
    carries a trend to the ends: an area with few middle incomes has still fewer high ones. Also
    returns what fitting the noise has taken from the squared error (Mallows' penalty).
    """
    found = forecast.copy()
    counts, lines = (np.moveaxis(each, axis, -1)[..., :length] for each in (noisy, found))
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), len(_BENDS) - 1)
    prior, terms, fitted = np.diag(_BENDS**-2), np.zeros((*lines.shape[:-1], len(_BENDS))), lines
    for _ in range(_BENDING_STEPS):  # Gauss-Newton
        weights = fitted / (scale**2 + fitted + _ROUGHNESS * fitted**2)
        slope = (weights * (counts - fitted)) @ basis - terms @ prior
        curve = np.einsum("...i,ij,ik->...jk", weights * fitted, basis, basis) + prior
        terms += np.linalg.solve(curve, slope[..., None])[..., 0].clip(-0.5, 0.5)
        fitted = lines * np.exp(terms @ basis.T)
    lines[:] = fitted
    free = len(_BENDS) - np.trace(np.linalg.solve(curve, prior[None]), axis1=-2, axis2=-1)
    return found, float(2 * scale**2 * free.sum())
