"""Share the budget between levels, and between cells and totals, from public facts alone."""

from dataclasses import dataclass

import numpy as np

from privtab.census.table import Array, Hierarchy
from privtab.common.errors import PrivtabError

_LEAST_SHARE = 0.015  # of the budget; a measurement that gets less is nearly all noise
_NO_FINER_LEVEL = 2**62  # so many areas that the lowest level keeps its whole weight
# By whether the noise is Gaussian: the scale that the whole budget buys at an epsilon of about 0.4.
# Under more noise, a group of 40 people would hardly show even with an equal split.
_MOST_SCALE = {False: 2.51, True: 15.0}
# A parent hands its share down if its own variance then grows by at most this factor. With equal
# shares and Laplace noise that is a family of up to five, whose own variances fall to a quarter.
_MOST_LOSS = 1.51


def variation_of(people: Array) -> Array:
    """The usual variance between areas of a cell with so many people."""
    return np.asarray(people + people**1.5 / 2)


@dataclass(frozen=True)
class Split:
    """How the budget is shared. A level's cells are measured if they vary by more than the noise.

    A cell of m people varies between areas with a variance of about m + m^1.5 / 2. Its `signal` is
    that variance over the squared scale of an equal split's noise. With its three numbers at 0 the
    split is equal.

    Args:
        knee: The ratio of signal to noise, in standard deviations, at which a level's cells get
            half of their full weight. They weigh `signal / (signal + knee²)`.
        totals: The part of the remaining weight that goes to each area's total population.
        overlap: Areas with k children each are partly measured through them, so both weights are
            scaled by (1 - 1/k) to this power.
        unusual_places: From an epsilon of 0.4, keep groups of 40 people in a few cells. They are
            lost at any level that is measured poorly, so the split is then equal, and the three
            numbers have no effect. Without it the mean error is lower, and only clear groups stay.
    """

    knee: float = 1.0
    totals: float = 0.1
    overlap: float = 1.0
    unusual_places: bool = True

    def __post_init__(self) -> None:
        if not all(0 <= each < np.inf for each in (self.knee, self.totals, self.overlap)):
            raise PrivtabError(f"{self} needs finite settings, 0 or more.")

    def shares(
        self,
        hierarchy: Hierarchy,
        cells: int,
        people: float,
        scale: float,
        measured: Array,
        *,
        gaussian: bool = False,
    ) -> Array:
        """Divide the budget.

        Args:
            hierarchy: The tree of areas.
            cells: The number of cells in an area's table.
            people: The population, which must be public or already noised.
            scale: The scale of the noise under an equal split.
            measured: For each level, whether it needs any budget.
            gaussian: Whether the noise is Gaussian, and not Laplace.

        Returns:
            A row per level, top first, with the shares of its cells and of its totals. They add up
            to 1.
        """
        if self.shows_groups(scale, measured, gaussian=gaussian):
            return np.outer(measured / measured.sum(), [1, 0])
        sizes = np.array(hierarchy.sizes)
        per_cell = max(people, 1.0) / sizes / cells
        variation = variation_of(per_cell)
        signal = variation / scale**2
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

    def shows_groups(self, scale: float, measured: Array, *, gaussian: bool = False) -> bool:
        """Whether groups of 40 people are to be kept.

        Args:
            scale: The scale of the noise under an equal split.
            measured: For each level, whether it needs any budget.
            gaussian: Whether the noise is Gaussian, and not Laplace.
        """
        whole = scale / measured.sum() ** (0.5 if gaussian else 1)  # what the whole budget buys
        return self.unusual_places and bool(whole <= _MOST_SCALE[gaussian])


def hand_down(hierarchy: Hierarchy, shares: Array, merge: bool, gaussian: bool) -> list[Array]:
    """For each level, the shares of each area's cells and total, from those of the levels.

    With `merge`, a parent with few children is not measured. They get its shares, and their sum
    measures it. Every line of areas from the top down still spends the whole budget.
    """
    # A share divides the variance of Gaussian noise, and the scale of Laplace noise.
    found, power = [shares[:1].copy()], 1 if gaussian else 2
    for starts, below in zip(hierarchy.starts, shares[1:], strict=True):
        children, own = np.diff(starts), found[-1].sum(axis=1)
        # The parent's precision if both levels are measured and pooled, and if only the children.
        apart = own**power + below.sum() ** power / children
        through = (own + below.sum()) ** power / children
        handed = found[-1] * (merge & (apart <= _MOST_LOSS * through))[:, None]
        found[-1] -= handed
        found.append(below + np.repeat(handed, children, axis=0))
    return found
