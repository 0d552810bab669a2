"""Share the budget between levels, and between cells and totals, from public facts alone."""

from dataclasses import dataclass

import numpy as np

from privtab.census.table import Array, Hierarchy
from privtab.common.errors import PrivtabError

_LEAST_SHARE = 0.015  # of the budget; a measurement that gets less is nearly all noise
_NO_FINER_LEVEL = 2**62  # so many areas that the lowest level keeps its whole weight


@dataclass(frozen=True)
class Split:
    """How the budget is shared. A level's cells are measured if they vary by more than the noise.

    A cell of m people varies between areas with a variance of about m + m^1.5 / 2. Its `signal` is
    that variance over the squared scale of an equal split's noise. With all three settings at 0 the
    split is equal.

    Args:
        knee: The ratio of signal to noise, in standard deviations, at which a level's cells get
            half of their full weight. They weigh `signal / (signal + knee²)`.
        totals: The part of the remaining weight that goes to each area's total population.
        overlap: Areas with k children each are partly measured through them, so both weights are
            scaled by (1 - 1/k) to this power.
    """

    knee: float = 1.0
    totals: float = 0.1
    overlap: float = 1.0

    def __post_init__(self) -> None:
        if not all(0 <= each < np.inf for each in (self.knee, self.totals, self.overlap)):
            raise PrivtabError(f"{self} needs finite settings, 0 or more.")

    def shares(
        self, hierarchy: Hierarchy, cells: int, people: float, scale: float, measured: Array
    ) -> Array:
        """Divide the budget.

        Args:
            hierarchy: The tree of areas.
            cells: The number of cells in an area's table.
            people: The population, which must be public or already noised.
            scale: The scale of the noise under an equal split.
            measured: For each level, whether it needs any budget.

        Returns:
            A row per level, top first, with the shares of its cells and of its totals. They add up
            to 1.
        """
        sizes = np.array(hierarchy.sizes)
        per_cell = max(people, 1.0) / sizes / cells
        signal = (per_cell + per_cell**1.5 / 2) / scale**2
        useful = signal / (signal + self.knee**2)
        finer = np.array([sizes[sizes > size].min(initial=_NO_FINER_LEVEL) for size in sizes])
        needed = measured * (1 - sizes / finer) ** self.overlap
        weights = np.column_stack([useful, self.totals * (1 - useful)]) * needed[:, None]
        if cells == 1:
            weights = np.column_stack([weights.sum(axis=1), np.zeros(len(weights))])
        weights[weights < _LEAST_SHARE * weights.sum()] = 0
        # Every level below takes its mix from the first, so its cells are always measured.
        first = measured.argmax()
        weights[first, 0] = weights.max()
        return np.asarray(weights / weights.sum())
