"""Learn, from noisy counts alone, how far the areas of a level stray from their parents' mix.

For an area of n people, the cells' departures from the parent's mix have the covariance
n × diag(mix), which is sampling variance, plus n^1.5 × B, which is overdispersion: places really
differ. B is shared by the level. Its off-diagonal terms let one cell predict another: many men of
30 suggest many women of 30.
"""

import numpy as np

from privtab.census.table import Array

_POWER = 1.5  # between 1 (people are independent) and 2 (large areas differ as much as small ones)
_MOST_LINKED_CELLS = 400  # B costs the square of this for each area
_AREAS_PER_LINKED_CELL = 4  # with fewer, each half of the areas is too small to estimate B
_PRIOR_SCALE = 4.0  # weighs as one observation, so it decides only where there is no evidence
_LEAST_SCALE = 0.05  # noise can push the estimate below 0, as if all areas were alike
_REWEIGHTINGS = 3  # the weights depend on the estimate, and settle quickly
_LEAST_MEAN = 1e-4  # a negative binomial prior needs a mean above 0
_LEAST_PART_OF_EXPECTED = 0.2  # a linear prediction from noisy cells could otherwise go below 0
_MOST_RELATIVE_VARIANCE = 4  # a nearly empty cell's ratio would otherwise be unbounded


class Dispersion:
    """B, by the weighted method of moments.

    `mix` is that of the whole territory. `fpc` is the finite population correction: the share of
    the parent outside an area. Without `link`, cells are taken one at a time.
    """

    def __init__(
        self, mix: Array, residuals: Array, sizes: Array, fpc: Array, noise: Array, link: bool
    ) -> None:
        exposure, squares = fpc * sizes**_POWER, float(mix @ mix)
        chance = fpc * sizes + len(mix) * noise
        excess = (residuals**2).sum(axis=1) - chance
        diagonal_scale = _PRIOR_SCALE
        for _ in range(_REWEIGHTINGS):
            weights = exposure / (exposure * diagonal_scale * squares + chance + 1e-9) ** 2
            observed = weights @ excess * squares + _PRIOR_SCALE
            diagonal_scale = max(_LEAST_SCALE, observed / (weights @ exposure * squares**2 + 1))
        self._mix, self._scale = mix, diagonal_scale  # B is this times diag(mix²), if not linked
        self._covariance: Array | None = None  # B itself
        self._regressions: dict[int, tuple[Array, Array]] = {}
        most_linked = min(_MOST_LINKED_CELLS, len(sizes) / _AREAS_PER_LINKED_CELL)
        if not (link and 2 < len(mix) <= most_linked):
            return
        unit = np.sqrt(mix + 0.1 / len(mix))  # the offset keeps rare cells from dominating
        halves = []
        for half in (slice(0, None, 2), slice(1, None, 2)):
            weight, own = weights[half], residuals[half]
            moments = (own.T * weight) @ own
            moments -= np.diag(weight @ (fpc * sizes)[half] * mix + weight @ noise[half])
            halves.append(moments / (weight @ exposure[half] + 1e-300) / np.outer(unit, unit))
        # Directions from one half, and their strength from the other: noise then finds no pattern.
        covariance = np.zeros_like(halves[0])
        for found, checked in (halves, halves[::-1]):
            directions = np.linalg.eigh(found).eigenvectors
            strengths = ((checked @ directions) * directions).sum(axis=0).clip(0)
            covariance += (directions * strengths) @ directions.T / 2
        # As far as the halves disagree, fall back on taking cells one at a time.
        agreement = np.vdot(*halves) / (np.square(halves[0] + halves[1]).sum() / 4 + 1e-300)
        agreement = np.clip(agreement, 0, 1) ** 2
        linked = agreement * covariance * np.outer(unit, unit)
        self._covariance = linked + (1 - agreement) * diagonal_scale * np.diag(mix**2)

    def unlinked(self, sizes: Array) -> Array:
        """For each area, a cell's overdispersion over its squared mean, if cells are not linked."""
        return np.asarray(self._scale * sizes ** (_POWER - 2))

    def prior(
        self, expected: Array, sizes: Array, size_variances: Array, seen: Array, noise: Array
    ) -> tuple[Array, Array]:
        """Each cell's mean and variance, given its area's size and the area's other cells.

        `noise` is the variance of each value in `seen`.
        """
        expected = np.maximum(expected, _LEAST_MEAN)
        means = expected.copy()
        relative = np.empty_like(expected)
        relative[:] = self.unlinked(sizes)[:, None]
        if self._covariance is not None:
            # Areas alike in size and noise, to within a factor of two, share one regression.
            # A class packs both exponents in one number.
            classes = 1000 * np.log2(sizes).round() + np.log2(noise.clip(2.0**-4, 2.0**60)).round()
            for each in np.unique(classes):
                areas = np.flatnonzero(classes == each)
                slopes, relative[areas] = self._regression(int(each))
                means[areas] += (seen[areas] - expected[areas]) @ slopes
            np.maximum(means, _LEAST_PART_OF_EXPECTED * expected, out=means)
        relative += (size_variances / sizes**2)[:, None]
        relative *= expected
        relative += 1
        return means, means * relative

    def _regression(self, key: int) -> tuple[Array, Array]:
        """Slopes of each cell on all the others, and the relative variance that they leave."""
        if key not in self._regressions:
            assert self._covariance is not None
            size, noise = 2.0 ** round(key / 1000), 2.0 ** (key - 1000 * round(key / 1000))
            chance = size * self._mix + noise
            precision = np.linalg.inv(size**_POWER * self._covariance + np.diag(chance))
            diagonal = precision.diagonal()
            left = (1 / diagonal - chance).clip(0) / (size * self._mix + 0.01) ** 2
            slopes = np.eye(len(chance)) - precision / diagonal
            self._regressions[key] = slopes, left.clip(0, _MOST_RELATIVE_VARIANCE)
        return self._regressions[key]
