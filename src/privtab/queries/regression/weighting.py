"""Share a score's noise among its cells, so that the intervals are as narrow as can be."""

import numpy as np

from privtab.data.values.number_line import Values
from privtab.queries.regression.fitting import Fit, curvature
from privtab.queries.regression.points import parts_of
from privtab.queries.regression.sums import ModelScores

_ROUNDS, _DAMPING = 12, 0.5  # of the search for the weights
_SHARPNESS = 4  # the mean of this power of the rows' norms stands for their greatest
_CLIPPED, _MOST_CLIPPED = 5.0, 0.01  # rows that are shortened: in sigmas, and of all rows
_CURVATURE = 8  # its error counts at an interval's end, which is two or three sigmas away
_SQUARES = 10  # an error of a third in the residual variance costs as much as doubling a variance
_LIGHTEST = 1e-4  # of the rows' weight on a cell, where the points show next to none


def mixtures_for(fit: Fit) -> Values:
    """They make the numbers uncorrelated, with a mean of zero if the model has an intercept."""
    design, (matrix, _, population, points) = fit.design, fit.stand_in
    terms = design.read(points).terms
    values = np.transpose([terms[at][1] for at in (0, *design.numbers)])
    values[:, 0] *= design.intercept
    weights = population.smooth * design.fitted(matrix @ fit.coefficients)[1]
    return np.linalg.inv(np.linalg.cholesky(curvature(values, weights / weights.sum())))[1:]


def weights_for(query: ModelScores, fit: Fit, group: int, noise: float) -> Values:
    """They lower the product of the estimates' variances. A rare category gets a high weight."""
    design, (matrix, _, population, points) = fit.design, fit.stand_in
    rows, slots = population.smooth, design.starts[-1]
    groups, slope = np.full(len(points), group), design.fitted(matrix @ fit.coefficients)[1]
    parts = parts_of(query.plain(points, groups), query.width)
    terms = parts_of(query.mixed(design.read(points).terms, groups), slots)
    slopes = (terms.multiply(rows * slope).tocsr() @ terms.T).toarray()[:, list(design.slots)]
    sampling = parts[:slots].multiply(rows).tocsr() @ parts[:slots].T
    effects = np.linalg.pinv(slopes)  # of each slot's score on each coefficient
    own = np.einsum("js,sj->j", effects, sampling @ effects.T)
    numbers = [[design.starts[at] for at in pair] for pair in query.number_pairs]
    sizes = abs(parts).power(query.norm)
    weights = 1 / (abs(parts).max(axis=1).toarray().ravel() + _LIGHTEST)
    # A category's rows may be more than they seem, so its own part alone must not shorten them.
    largest = _exceeded_by(abs(parts[[0]]).toarray()[0], rows, _CLIPPED * noise)
    heaviest = np.full(query.width, np.inf)
    heaviest[:slots] = 1 / largest if design.outcome.is_number else 1
    heaviest[design.starts[design.numbers]] = np.inf
    for _ in range(_ROUNDS):
        norms = (weights**query.norm @ sizes) ** (1 / query.norm)
        clip = _exceeded_by(norms, rows, _CLIPPED * noise)
        weights, norms = np.minimum(weights / clip, heaviest), np.minimum(norms / clip, 1)
        found, noises = weights, (noise / weights) ** 2
        variances = own + effects**2 @ noises[:slots]
        gains = list((1 / variances) @ effects**2)
        of_slot = dict(zip(design.slots, variances, strict=True))
        for first, second in numbers:
            gain = (
                _CURVATURE * (gains[first] * of_slot[second] + gains[second] * of_slot[first]) / 2
            )
            gains.append(gain / (1 + gain * noises[len(gains)]))
        if design.outcome.is_number:
            gains.append(1 / ((parts[[-1]] @ rows)[0] ** 2 / _SQUARES + noises[-1]))
        gain = np.array(gains) * noises
        pressure = rows * norms ** (_SHARPNESS - query.norm)
        cost = weights**query.norm * (sizes @ pressure)
        ratio = (gain / gain.sum() + _LIGHTEST) / (cost / cost.sum() + _LIGHTEST)
        weights = weights * ratio ** (_DAMPING / (2 + query.norm))
    return np.nan_to_num(found, nan=1, posinf=1)


def _exceeded_by(norms: Values, rows: Values, few: float) -> float:
    order = np.argsort(-norms)
    at = np.searchsorted(np.cumsum(rows[order]), min(few, _MOST_CLIPPED * rows.sum()))
    return float(norms[order[at]]) * (1 + 1e-6) or 1.0
