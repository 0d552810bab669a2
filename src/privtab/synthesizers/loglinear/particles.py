"""A log-linear model, fitted and sampled through a crowd of simulated rows: its *particles*.

A row's chance is the product of one factor from each table. Among all distributions that have the
wanted tables, this form has the greatest entropy: it invents no link. Its tables cannot be computed
exactly once many overlap, so they are counted among the particles.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from privtab.common.archive import Arrays
from privtab.common.compiled import compiled
from privtab.data.values.number_line import Values
from privtab.synthesizers.loglinear.gibbs import Gibbs
from privtab.synthesizers.loglinear.views import (
    LEVELS,
    Clique,
    Groups,
    Layout,
    Tables,
    Views,
    locate,
)

_LARGEST_FACTOR = 1e15  # twenty such factors still fit in a float
_LEAST_EFFECTIVE = 0.25  # the share of particles that the weights may leave in effect
_LEAST_SLACK = 0.3  # of a particle, so that a cell that should be empty soon is


class Target(NamedTuple):
    """A table that the model should have, as shares of all rows."""

    shares: Values
    slack: Values  # an uncertain cell pulls more weakly, and gives way where tables conflict


class Particles:
    def __init__(
        self, views: Views, groups: Groups, factors: dict[Clique, Values], rng: np.random.Generator
    ) -> None:
        self.views, self.groups, self._factors, self._rng = views, groups, factors, rng

    @classmethod
    def independent(
        cls, views: Views, shares: list[Values], count: int, rng: np.random.Generator
    ) -> Self:
        groups = views.groups([rng.choice(len(each), count, p=each) for each in shares])
        singles: dict[Clique, Values] = {(LEVELS * at,): each for at, each in enumerate(shares)}
        made = cls(views, groups, {k: v / v.max() for k, v in singles.items()}, rng)
        made.aim({k: Target(v, 0 * v) for k, v in singles.items()})
        return made

    def aim(self, targets: Mapping[Clique, Target]) -> None:
        """A table that is new starts with factors of 1. Single columns are adjusted last."""
        cliques = sorted(targets, key=len, reverse=True)
        self.layout, self._next = Layout(self.views, cliques), 0
        self.shares = np.concatenate([targets[each].shares for each in cliques], axis=None)
        self._slack = np.concatenate([targets[each].slack for each in cliques], axis=None)
        sizes = zip(cliques, self.layout.sizes, strict=True)
        self._flat = np.concatenate([self._factors.get(k, np.ones(n)) for k, n in sizes], axis=None)
        self._factors = dict(zip(cliques, self.layout.split(self._flat), strict=True))
        self._gibbs = Gibbs(self.views, self.layout)
        self._gibbs.set_factors(self._flat)

    def step(self, rate: float, count: int | None = None) -> None:
        """Move the factors towards the targets, and `count` particles towards the new model.

        Gibbs sampling alone cannot move a row between two regions that each need several bands to
        change at once. Weighting the particles by the change of the factors does that.
        """
        tables, weights = self.layout.tables, np.ones(rows := self.groups.shape[1])
        wanted = self.shares * rows, self._slack * rows + _LEAST_SLACK
        self._next = _adjust(self.groups, tables, *wanted, self._flat, weights, rate, self._next)
        self._gibbs.set_factors(self._flat)
        ends = np.cumsum(weights * ((count or rows) / weights.sum())) + self._rng.random()
        ends[-1] = count or rows
        copies = np.diff(ends.astype(int), prepend=0)
        self.groups = self.groups.take(np.arange(rows).repeat(copies), axis=1)
        self.redraw(range(self.views.columns))

    def redraw(self, columns: Iterable[int]) -> None:
        self._gibbs.redraw(self.groups, columns, self._rng)

    def tables(self, layout: Layout, steps: int = 0, rate: float = 0.0) -> Values:
        """The model's tables, as shares. Each further step averages out more of their chance."""
        counts = layout.count(self.groups)
        for _ in range(steps):
            self.step(rate)
            counts += layout.count(self.groups)
        return counts / np.float32((1 + steps) * self.groups.shape[1])

    def to_arrays(self) -> Arrays:
        return {
            "maps": self.views.maps,
            "particles": self.groups[::LEVELS].copy(),
            "cliques": self.layout.axes,
            "shares": self.shares.astype(np.float32),
            "slack": self._slack.astype(np.float32),
            "factors": self._flat.astype(np.float32),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, bands: Sequence[int], rng: np.random.Generator) -> Self:
        """Compiled loops check no index, so a file's arrays are checked here."""
        views, particles = Views.checked(arrays["maps"], bands), arrays["particles"]
        if particles.dtype != np.uint8 or not (particles.max(axis=1) < bands).all():
            raise ValueError("the particles do not fit the columns")
        cliques = [tuple(each[each >= 0].tolist()) for each in arrays["cliques"]]
        parts = np.array([arrays[name] for name in ("shares", "slack", "factors")], float)
        layout, usable = Layout(views, cliques), np.isfinite(parts) & (parts >= 0)
        if parts.shape[1:] != (layout.starts[-1],) or not usable.all():
            raise ValueError("the factors do not fit the tables")
        shares, slack, factors = map(layout.split, parts)
        made = cls(views, views.groups(particles), dict(zip(cliques, factors, strict=True)), rng)
        made.aim(dict(zip(cliques, map(Target, shares, slack), strict=True)))
        return made


@compiled
def _adjust(
    groups: Groups,
    tables: Tables,
    wanted: Values,
    slack: Values,
    factors: Values,
    weights: Values,
    rate: float,
    first: int,
) -> int:
    """One damped pass of iterative proportional fitting. Returns the table to go on from."""
    rows, starts = len(weights), tables.starts
    places, total = np.empty(rows, np.uint16), float(rows)
    for turn in range(len(tables.axes)):
        table = (first + turn) % len(tables.axes)
        locate(groups, np.int64(0), rows, tables, table, places)
        sums = np.zeros((starts[table + 1] - starts[table], 2))  # of weights, and of their squares
        for row in range(rows):
            place, weight = places[row], weights[row]
            sums[place, 0] += weight
            sums[place, 1] += weight * weight
        ratios, before, total, squares = np.empty(len(sums)), total, 0.0, 0.0
        for cell in range(len(sums)):
            at, has = starts[table] + cell, sums[cell, 0] * rows / before
            # Close to the logarithm of the ratio, but finite where a cell is empty.
            ratios[cell] = np.exp(rate * (wanted[at] - has) / ((wanted[at] + has) / 2 + slack[at]))
            factors[at] = min(max(factors[at] * ratios[cell], 1 / _LARGEST_FACTOR), _LARGEST_FACTOR)
            total += sums[cell, 0] * ratios[cell]
            squares += sums[cell, 1] * (ratios[cell] * ratios[cell])
        for row in range(rows):
            weights[row] *= ratios[places[row]]
        if total * total < _LEAST_EFFECTIVE * rows * squares:
            return (table + 1) % len(tables.axes)
    return 0
