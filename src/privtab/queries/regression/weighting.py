"""Share a score's noise among its cells, so that the intervals are as narrow as can be."""

from collections.abc import Callable
from typing import Any

import numpy as np

from privtab.columns.column import Codes
from privtab.data.values.number_line import Values
from privtab.queries.regression.fitting import Fit, curvature
from privtab.queries.regression.points import parts_of
from privtab.queries.regression.sums import ModelScores

_ROUNDS, _DAMPING = 12, 0.5  # of the search for the weights
_SHARPNESS = 4  # the mean of this power of the rows' norms stands for their greatest
_CLIPPED, _MOST_CLIPPED = 5.0, 0.005  # rows that are shortened: in sigmas, and of all rows
_STRICTER = 3  # a linear model shortens so many times fewer, since far rows can all lean one way
_CURVATURE = 8  # its error counts at an interval's end, which is two or three sigmas away
_SQUARES = 10  # an error of a third in the residual variance costs as much as doubling a variance
_LIGHTEST = 1e-4  # keeps a cell's weight finite where the points show next to no rows


def mixtures_for(fit: Fit) -> Values:
    """They make the numbers uncorrelated, with a mean of zero if the model has an intercept."""
    design, (matrix, _, population, points) = fit.design, fit.stand_in
    terms = design.read(points).terms
    values = np.transpose([terms[at][1] for at in (0, *design.numbers)])
    values[:, 0] *= design.intercept
    weights = population.smooth * design.fitted(matrix @ fit.coefficients)[1]
    return np.linalg.inv(np.linalg.cholesky(curvature(values, weights / weights.sum())))[1:]


def weights_for(query: ModelScores, fit: Fit, group: int, noise: float) -> Values:
    """They lower the product of the estimates' variances. A rare category gets a high weight.

    Each round moves weight to the cells whose share of the gain is above their share of the norm.
    """
    design, rows = fit.design, fit.stand_in.population.smooth
    groups, few = np.full(len(rows), group), min(_CLIPPED * noise, _MOST_CLIPPED * rows.sum())
    few /= _STRICTER if design.outcome.is_number else 1
    parts = parts_of(query.plain(fit.stand_in.points, groups), query.width)
    gains_at, sizes = _gains(query, fit, groups, parts), abs(parts).power(query.norm)
    # A category's rows may be more than they seem, so its own part alone must not shorten them.
    residual = _exceeded_by(abs(parts[[0]]).toarray()[0], rows, few)
    heaviest = np.full(query.width, np.inf)
    heaviest[: design.starts[-1]] = 1 / residual if design.outcome.is_number else 1
    heaviest[design.starts[design.numbers]] = np.inf
    trial = 1 / (abs(parts).max(axis=1).toarray().ravel() + _LIGHTEST)
    for _ in range(_ROUNDS):
        norms = (trial**query.norm @ sizes) ** (1 / query.norm)
        clip = _exceeded_by(norms, rows, few)
        weights = np.minimum(trial / clip, heaviest)
        gain = gains_at((noise / weights) ** 2)
        pressure = rows * np.minimum(norms / clip, 1) ** (_SHARPNESS - query.norm)
        cost = weights**query.norm * (sizes @ pressure)
        ratio = (gain / gain.sum() + _LIGHTEST) / (cost / cost.sum() + _LIGHTEST)
        trial = weights * ratio ** (_DAMPING / (2 + query.norm))
    return np.asarray(np.nan_to_num(weights, posinf=0))


def _gains(query: ModelScores, fit: Fit, groups: Codes, parts: Any) -> Callable[[Values], Values]:
    """From the variance of each cell's noise to its shares of the estimates' variances, summed."""
    design, (matrix, _, population, points) = fit.design, fit.stand_in
    rows, slots = population.smooth, design.starts[-1]
    terms = parts_of(query.mixed(design.read(points).terms, groups), slots)
    slopes = terms.multiply(rows * design.fitted(matrix @ fit.coefficients)[1]).tocsr() @ terms.T
    effects = np.linalg.pinv(slopes.toarray()[:, list(design.slots)])  # of slots on coefficients
    sampling = (effects @ parts[:slots]) ** 2 @ rows
    first, second = design.starts[np.array(query.number_pairs, np.int64).reshape(-1, 2)].T
    squares = [_SQUARES / (parts[[-1]] @ rows)[0] ** 2] if design.outcome.is_number else []

    def gains(noises: Values) -> Values:
        variances = np.zeros(slots)
        variances[list(design.slots)] = own = sampling + effects**2 @ noises[:slots]
        rates = (1 / np.where(own > 0, own, np.inf)) @ effects**2  # a constant has no effects
        crossed = (rates[first] * variances[second] + rates[second] * variances[first]) / 2
        further = np.append(_CURVATURE * crossed, squares) * noises[slots:]
        return np.append(rates * noises[:slots], further / (1 + further))

    return gains


def _exceeded_by(norms: Values, rows: Values, few: float) -> float:
    order = np.argsort(-norms)
    at = np.searchsorted(np.cumsum(rows[order]), few)
    return float(norms[order[at]]) * (1 + 1e-6) or 1.0
