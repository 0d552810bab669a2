"""A log-linear model, fitted and sampled through a crowd of simulated rows: its *particles*.

A row's chance is the product of one factor from each table. Among all distributions that have the
wanted tables, this form has the greatest entropy: it invents no link. Its tables cannot be computed
exactly once many overlap, so they are counted among the particles.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.common.archive import Arrays
from privtab.common.compiled import compiled, in_threads
from privtab.data.values.number_line import Values
from privtab.synthesizers.loglinear.views import (
    LEVELS,
    NO_GROUP,
    Clique,
    Groups,
    Incidence,
    Layout,
    Views,
)

_BLOCK = 256  # rows whose chances stay in the processor's fastest cache
_ROWS_OF_A_THREAD = 16 * _BLOCK
_LARGEST_FACTOR = 1e15  # twenty such factors still fit in a float
_LEAST_EFFECTIVE = 0.25  # the share of particles that the weights may leave in effect
_LEAST_SLACK = 0.3  # of a particle, so that a cell that should be empty soon is


class Target(NamedTuple):
    """A table that the model should have, as shares of all rows."""

    shares: Values
    slack: Values  # an uncertain cell pulls more weakly, and gives way where tables conflict


class Particles:
    def __init__(self, views: Views, groups: Groups, rng: np.random.Generator) -> None:
        self.views, self.groups, self._rng = views, groups, rng
        self._factors: dict[Clique, Values] = {}

    @classmethod
    def independent(
        cls, views: Views, shares: list[Values], count: int, rng: np.random.Generator
    ) -> Self:
        cells = [rng.choice(len(each), count, p=each) for each in shares]
        made = cls(views, views.groups(cells), rng)
        made._factors = {
            (LEVELS * column,): each / each.max() for column, each in enumerate(shares)
        }
        made.aim(
            {
                clique: Target(each, 0 * each)
                for clique, each in zip(made._factors, shares, strict=True)
            }
        )
        return made

    def aim(self, targets: Mapping[Clique, Target]) -> None:
        """A table that is new starts with factors of 1. Single columns are adjusted last."""
        cliques = sorted(targets, key=len, reverse=True)
        self.layout, self._next = Layout(self.views, cliques), 0
        self.shares, self._slack = (
            np.concatenate([each.ravel() for each in part])
            for part in zip(*map(targets.__getitem__, cliques), strict=True)
        )
        sizes = zip(cliques, self.layout.sizes, strict=True)
        self._flat = np.concatenate([self._factors.get(k, np.ones(n)).ravel() for k, n in sizes])
        self._factors = dict(zip(cliques, self.layout.split(self._flat), strict=True))

    def step(self, rate: float, count: int | None = None) -> None:
        """Move the factors towards the targets, and `count` particles towards the new model.

        Gibbs sampling alone cannot move a row between two regions that each need several cells to
        change at once. Weighting the particles by the change of the factors does that.
        """
        layout, weights = self.layout, np.ones(self.groups.shape[1])
        tables = layout.axes, layout.strides, layout.starts
        wanted = self.shares * len(weights), self._slack * len(weights) + _LEAST_SLACK
        self._next = _adjust(self.groups, *tables, *wanted, self._flat, weights, rate, self._next)
        ends = np.cumsum(weights * ((count or len(weights)) / weights.sum())) + self._rng.random()
        ends[-1] = count or len(weights)
        copies = np.diff(ends.astype(int), prepend=0)
        self.groups = _taken(self.groups, np.arange(len(copies), dtype=np.uint32).repeat(copies))
        self.redraw(range(self.views.columns))

    def redraw(self, columns: Iterable[int]) -> None:
        """Gibbs sampling: draw each column in turn, given the rest of its row."""
        order, rows = np.array(columns, np.int64), self.groups.shape[1]
        model = self.layout.incidence, self._flat, self.views.maps, self.views.sizes
        coins = self._rng.random((len(order), rows), np.float32)
        in_threads(
            lambda at: _redraw(self.groups, at, at + _ROWS_OF_A_THREAD, order, coins, *model),
            range(0, rows, _ROWS_OF_A_THREAD),
        )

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
    def from_arrays(cls, arrays: Arrays, cells: list[int], rng: np.random.Generator) -> Self:
        """Compiled loops check no index, so a file's arrays are checked here."""
        maps, particles, axes = arrays["maps"], arrays["particles"], arrays["cliques"]
        used = np.arange(NO_GROUP + 1) < np.repeat(cells, LEVELS)[:, None]
        if maps.dtype != np.uint8 or not np.array_equal(maps != NO_GROUP, used):
            raise ValueError("the views do not fit the columns")
        views, cliques = Views(maps), [tuple(each[each >= 0].tolist()) for each in axes]
        if particles.dtype != np.uint8 or not (
            np.array_equal(views.sizes[::LEVELS], cells) and (particles.max(axis=1) < cells).all()
        ):
            raise ValueError("the particles do not fit the columns")
        made, layout = cls(views, views.groups(particles), rng), Layout(views, cliques)
        parts = [arrays[name].astype(float) for name in ("shares", "slack", "factors")]
        if any(
            x.shape != (layout.starts[-1],) or not (np.isfinite(x) & (x >= 0)).all() for x in parts
        ):
            raise ValueError("the factors do not fit the tables")
        shares, slack, factors = map(layout.split, parts)
        made._factors = dict(zip(cliques, factors, strict=True))
        made.aim(dict(zip(cliques, map(Target, shares, slack), strict=True)))
        return made


@compiled
def _taken(groups: Groups, rows: NDArray[np.uint32]) -> Groups:
    """`groups[:, rows]`, several times as fast as NumPy's."""
    found = np.empty((len(groups), len(rows)), np.uint8)
    for view in range(len(groups)):
        for at in range(len(rows)):
            found[view, at] = groups[view, rows[at]]
    return found


@compiled
def _adjust(
    groups: Groups,
    axes: Codes,
    strides: Codes,
    starts: Codes,
    wanted: Values,
    slack: Values,
    factors: Values,
    weights: Values,
    rate: float,
    first: int,
) -> int:
    """One damped pass of iterative proportional fitting. Returns the table to go on from."""
    rows = len(weights)
    places, total = np.empty(rows, np.uint32), float(rows)
    for turn in range(len(axes)):
        table = (first + turn) % len(axes)
        places[:] = 0
        for axis, view in enumerate(axes[table]):
            if view >= 0:
                line, stride = groups[view], np.uint32(strides[table, axis])
                for row in range(rows):
                    places[row] += line[row] * stride
        counts, squares = np.zeros((2, starts[table + 1] - starts[table]))
        for row in range(rows):
            counts[places[row]] += weights[row]
            squares[places[row]] += weights[row] ** 2
        ratios = np.empty(len(counts))
        for cell in range(len(counts)):
            at, has = starts[table] + cell, counts[cell] * rows / total
            # Close to the logarithm of the ratio, but finite where a cell is empty.
            ratios[cell] = np.exp(rate * (wanted[at] - has) / ((wanted[at] + has) / 2 + slack[at]))
            factors[at] = min(max(factors[at] * ratios[cell], 1 / _LARGEST_FACTOR), _LARGEST_FACTOR)
        for row in range(rows):
            weights[row] *= ratios[places[row]]
        total = (counts * ratios).sum()
        if total**2 < _LEAST_EFFECTIVE * rows * (squares * ratios**2).sum():
            return (table + 1) % len(axes)
    return 0


@compiled
def _redraw(
    groups: Groups,
    start: int,
    stop: int,
    columns: Codes,
    coins: NDArray[np.float32],
    tables: Incidence,
    factors: Values,
    maps: Groups,
    sizes: Codes,
) -> None:
    chances, found = np.empty((NO_GROUP, _BLOCK)), np.empty(_BLOCK)
    places, drawn = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint64)
    for low in range(start, min(stop, groups.shape[1]), _BLOCK):
        rows = min(_BLOCK, groups.shape[1] - low)
        for turn, column in enumerate(columns):
            cells = sizes[LEVELS * column]
            chances[:cells] = 1.0
            for at in range(tables.first[column], tables.first[column + 1]):
                views, strides = tables.views[at], tables.strides[at]
                places[:] = 0
                for axis in range(1, len(views)):
                    line, stride = groups[views[axis], low:], np.uint32(strides[axis])
                    for row in range(rows if stride else 0):
                        places[row] += line[row] * stride
                own = maps[views[0]]
                for cell in range(cells):
                    if cell == 0 or own[cell] != own[cell - 1]:
                        part = factors[tables.starts[at] + own[cell] * strides[0] :]
                        for row in range(rows):
                            found[row] = part[places[row]]
                    for row in range(rows):
                        chances[cell, row] *= found[row]
            for cell in range(1, cells):
                for row in range(rows):
                    chances[cell, row] += chances[cell - 1, row]
            drawn[:], flips = 0, coins[turn, low:]
            for row in range(rows):
                found[row] = flips[row] * chances[cells - 1, row]
            for cell in range(cells - 1):
                for row in range(rows):
                    drawn[row] += chances[cell, row] <= found[row]
            for view in range(LEVELS * column, LEVELS * (column + 1)):
                line = groups[view, low:]
                for row in range(rows):
                    if 0 < chances[cells - 1, row] < np.inf:
                        line[row] = maps[view, drawn[row]]
