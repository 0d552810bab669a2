"""The pass up: each area pools its own measurement with the sum of its children's."""

from typing import NamedTuple

import numpy as np

from privtab.census.measurement import Measurements, Noisy
from privtab.census.posterior import update_counts
from privtab.census.table import Array, Hierarchy, family_sums

UNKNOWN = 1e12  # a variance that stands for no evidence where arithmetic needs a finite one


class Normal(NamedTuple):
    """Unbiased estimates, a row per area, with a variance per row that may be infinite."""

    values: Array
    variances: Array

    def at(self, areas: slice | Array) -> "Normal":
        return Normal(self.values[areas], self.variances[areas])

    def pooled(self, other: "Normal") -> "Normal":
        if np.isinf(other.variances).all():
            return self
        own, others = 1 / self.variances, 1 / other.variances
        weights = others / np.maximum(own + others, 1e-300)
        with np.errstate(divide="ignore"):
            variances = 1 / (own + others)
        return Normal(self.values + weights[:, None] * (other.values - self.values), variances)

    def summed(self, starts: Array) -> "Normal":
        return Normal(
            family_sums(self.values, starts), np.add.reduceat(self.variances, starts[:-1])
        )


class Evidence:
    """On one level: its own noisy counts, and an independent estimate from everything else."""

    def __init__(self, own: Noisy, other: Normal | None) -> None:
        self.gaussian = own.gaussian
        self._own, self._variances = own, own.variances
        nothing = Normal(np.broadcast_to(0.0, own.values.shape), np.full(len(own.values), np.inf))
        self._other = other or nothing

    def linear(self, areas: slice | Array = slice(None)) -> Normal:
        own = Normal(self._own.values[areas], self._variances[areas])
        return own.pooled(self._other.at(areas))

    def update(self, means: Array, variances: Array, areas: slice = slice(None)) -> None:
        scales, normal = self._own.scales[areas], self._other.at(areas)
        if self.gaussian:
            scales, normal = np.full(len(scales), np.inf), self.linear(areas)
        values = np.array(normal.values, np.float64, order="C")
        update_counts(means, variances, self._own.values[areas], scales, values, normal.variances)


def gather(
    hierarchy: Hierarchy, measurements: Measurements, *, pool: bool = True
) -> tuple[list[Evidence], list[Evidence]]:
    """The evidence on each level's cells and totals, top first.

    Without `pool`, children speak only for a parent that was not measured itself.
    """
    cells: list[Evidence] = []
    totals: list[Evidence] = []
    for depth in reversed(range(len(hierarchy.sizes))):
        own, below = measurements.cells[depth], None
        width = own.values.shape[1]
        added = Normal(own.values.sum(axis=1, keepdims=True, dtype=float), width * own.variances)
        if cells and (pool or np.isinf(own.scales).any()):
            below = cells[0].linear().summed(hierarchy.starts[depth])
            of_totals = totals[0].linear().summed(hierarchy.starts[depth])
            if not pool:
                below.variances[np.isfinite(own.scales)] = np.inf
                of_totals.variances[np.isfinite(own.scales)] = np.inf
            added = added.pooled(of_totals)
        cells.insert(0, Evidence(own, below))
        totals.insert(0, Evidence(measurements.totals[depth], added))
    return cells, totals
