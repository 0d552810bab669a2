"""Learn, from noisy counts alone, how far the areas of a level stray from their parents' mix.

For an area of n people, the cells' departures from the parent's mix have the covariance
n × diag(mix), which is chance, plus n^1.5 × B, which is the character of the place. B is shared by
the level. Its off-diagonal terms let one cell speak for another: many men of 30 suggest many women
of 30.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from privtab.census.table import Array

_POWER = 1.5
_MOST_LINKED_CELLS = 400  # B costs the square of this for each area
_LEAST_MEAN = 1e-4


@dataclass(frozen=True)
class Spread:
    mix: Array  # of the whole territory
    alone: float  # B = alone × diag(mix²), if cells are taken one at a time
    linked: Array | None  # B itself
    _regressions: dict[int, tuple[Array, Array]] = field(default_factory=dict)

    @classmethod
    def learn(
        cls, mix: Array, residuals: Array, sizes: Array, room: Array, noise: Array, link: bool
    ) -> Self:
        """By weighted moments. `room` is the part of its parent that an area does not fill."""
        reach, squares = room * sizes**_POWER, float(mix @ mix)
        chance = room * sizes + len(mix) * noise
        excess = (residuals**2).sum(axis=1) - chance
        alone = 4.0
        for _ in range(3):
            weights = reach / (reach * alone * squares + chance + 1e-9) ** 2
            # The last term is a weak prior, which decides when there is no evidence.
            alone = max(0.05, (weights @ excess * squares + 4) / (weights @ reach * squares**2 + 1))
        if not (link and 2 < len(mix) <= min(_MOST_LINKED_CELLS, len(sizes) / 4)):
            return cls(mix, alone, None)
        unit = np.sqrt(mix + 0.1 / len(mix))
        halves = []
        for half in (slice(0, None, 2), slice(1, None, 2)):
            weight, own = weights[half], residuals[half]
            moments = (own.T * weight) @ own
            moments -= np.diag(weight @ (room * sizes)[half] * mix + weight @ noise[half])
            halves.append(moments / (weight @ reach[half] + 1e-300) / np.outer(unit, unit))
        # Directions from one half, and their strength from the other: noise then finds no pattern.
        linked = np.zeros_like(halves[0])
        for found, checked in (halves, halves[::-1]):
            directions = np.linalg.eigh(found).eigenvectors
            strengths = ((checked @ directions) * directions).sum(axis=0).clip(0)
            linked += (directions * strengths) @ directions.T / 2
        # As far as the halves disagree, fall back on taking cells one at a time.
        trust = np.vdot(*halves) / (np.square(halves[0] + halves[1]).sum() / 4 + 1e-300)
        trust = np.clip(trust, 0, 1) ** 2
        linked = trust * linked * np.outer(unit, unit) + (1 - trust) * alone * np.diag(mix**2)
        return cls(mix, alone, linked)

    def prior(
        self, expected: Array, sizes: Array, doubt: Array, seen: Array, noise: Array
    ) -> tuple[Array, Array]:
        """Each cell's mean and variance, given its area's size and the area's other cells.

        `doubt` is the variance of the size, and `noise` that of each value in `seen`.
        """
        expected = np.maximum(expected, _LEAST_MEAN)
        means = expected.copy()
        relative = np.empty_like(expected)
        relative[:] = (self.alone * sizes ** (_POWER - 2))[:, None]
        if self.linked is not None:
            # Areas alike in size and noise, to within a factor of two, share one regression.
            classes = 1000 * np.log2(sizes).round() + np.log2(noise.clip(2.0**-4, 2.0**60)).round()
            for each in np.unique(classes):
                areas = np.flatnonzero(classes == each)
                slopes, relative[areas] = self._regression(int(each))
                means[areas] += (seen[areas] - expected[areas]) @ slopes
            np.maximum(means, 0.2 * expected, out=means)
        relative += (doubt / sizes**2)[:, None]
        relative *= expected
        relative += 1
        return means, means * relative

    def _regression(self, key: int) -> tuple[Array, Array]:
        """Slopes of each cell on all the others, and the relative variance that they leave."""
        if key not in self._regressions:
            assert self.linked is not None
            size, noise = 2.0 ** round(key / 1000), 2.0 ** (key - 1000 * round(key / 1000))
            chance = size * self.mix + noise
            precision = np.linalg.inv(size**_POWER * self.linked + np.diag(chance))
            diagonal = precision.diagonal()
            left = (1 / diagonal - chance).clip(0) / (size * self.mix + 0.01) ** 2
            self._regressions[key] = np.eye(len(chance)) - precision / diagonal, left.clip(0, 4)
        return self._regressions[key]
