"""Each column at three resolutions, and many tables of such *views* laid end to end.

View `3 * column + level` sorts a column's cells into groups: one for each cell at level 0, and
fewer at each later level. A *clique* is the views of one table, in rising order.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from privtab.columns.bands import Bands, merge_lightest
from privtab.columns.column import Codes
from privtab.common.compiled import compiled, in_threads
from privtab.data.values.number_line import Values

Clique = tuple[int, ...]
Groups = NDArray[np.uint8]  # the group of each row in each view, with a line for each view
LEVELS = 3
NO_GROUP = 255  # of a real cell that has no place, as a value outside a public list
_MOST_INTERVALS = (16, 6)  # of a number, at the coarser levels
_RARE = (0.003, 0.015)  # labels with a smaller share are one group at those levels
_WORTH_MERGING = 1.2  # a view that is hardly coarser would only add a rival candidate
_BLOCK = 4096  # rows whose places stay in the processor's fastest cache
_WORK_OF_A_THREAD = 1 << 22


class Views:
    """`maps[view, cell]` is the cell's group, or `NO_GROUP` past the column's last cell."""

    def __init__(self, maps: Groups) -> None:
        self.maps, self.columns = maps, len(maps) // LEVELS
        self.sizes = np.where(maps == NO_GROUP, 0, maps).max(axis=1).astype(np.int64) + 1
        by_column = self.sizes.reshape(-1, LEVELS)
        # The finest view with the same groups, for each column and level.
        self.at = (by_column[:, :, None] == by_column[:, None]).argmax(axis=2)
        self.at += LEVELS * np.arange(self.columns)[:, None]

    @classmethod
    def of(cls, columns: Iterable[Bands]) -> Self:
        found = [groups for cells in columns for groups in _nested_groups(cells)]
        maps = np.full((len(found), NO_GROUP + 1), NO_GROUP, np.uint8)
        for line, groups in zip(maps, found, strict=True):
            line[: len(groups)] = groups
        return cls(maps)

    def clique(self, columns: Iterable[int], level: int) -> Clique:
        return tuple(int(self.at[column, level]) for column in columns)

    def shape(self, clique: Clique) -> tuple[int, ...]:
        return tuple(self.sizes[list(clique)].tolist())

    def of_cells(self, view: int) -> Codes:
        """The group of each of the column's cells."""
        return self.maps[view, : self.sizes[view - view % LEVELS]].astype(np.int64)

    def groups(self, cells: Sequence[NDArray[np.integer]] | NDArray[np.integer]) -> Groups:
        """From a line of cells for each column. A cell of -1 is in no group."""
        return np.array([line[cells[view // LEVELS]] for view, line in enumerate(self.maps)])

    def places(self, clique: Clique, margin: Clique) -> Codes:
        """For each cell of a table, its cell in a margin with fewer or coarser views."""
        places, axes = np.zeros(self.shape(clique), np.int64), [v // LEVELS for v in clique]
        for view in margin:
            axis = axes.index(view // LEVELS)
            coarser = np.empty(places.shape[axis], np.int64)
            coarser[self.of_cells(clique[axis])] = self.of_cells(view)
            places = places * self.sizes[view] + along(coarser, axis, places.ndim)
        return places.ravel()


class Incidence(NamedTuple):
    """A line for each axis of each table. Those of column j run from `first[j]` to the next's."""

    first: Codes
    starts: NDArray[np.uint64]
    views: NDArray[np.uint64]  # the axis's own view, and then those of the table's other axes
    strides: NDArray[np.uint64]  # 0 where a table has no more axes


class Layout:
    """Where the cells of each clique's table lie in one flat array."""

    def __init__(self, views: Views, cliques: Sequence[Clique]) -> None:
        self.cliques, self._views, width = cliques, views, max(map(len, cliques))
        self.axes = np.array([(*each, *(-1,) * (width - len(each))) for each in cliques])
        shapes = np.where(self.axes < 0, 1, views.sizes[self.axes])
        self.sizes = shapes.prod(axis=1)
        self.strides = (self.axes >= 0) * (self.sizes[:, None] // shapes.cumprod(axis=1))
        self.starts = np.append(0, self.sizes.cumsum())

    def split(self, flat: Values) -> list[Values]:
        parts = zip(self.cliques, pairwise(self.starts), strict=True)
        return [flat[start:stop].reshape(self._views.shape(each)) for each, (start, stop) in parts]

    def sums(self, flat: NDArray[np.number]) -> Values:
        return np.add.reduceat(flat, self.starts[:-1])

    def count(self, groups: Groups) -> NDArray[np.int32]:
        """The rows in each cell of each table. A row counts once in a table, or not at all."""
        counts, step = np.empty(self.starts[-1], np.int32), 1 + _WORK_OF_A_THREAD // groups.shape[1]
        axes, strides, starts = self.axes, self.strides, self.starts
        in_threads(
            lambda at: _count(groups, axes[at:][:step], strides[at:], starts[at:], counts),
            range(0, len(axes), step),
        )
        return counts

    @cached_property
    def incidence(self) -> Incidence:
        tables, axes = np.nonzero(self.axes >= 0)
        order = np.argsort(self.axes[tables, axes] // LEVELS, kind="stable")
        tables, axes = tables[order, None], axes[order, None]
        own_first = np.argsort(np.arange(self.axes.shape[1]) != axes, axis=1, kind="stable")
        views = self.axes[tables, own_first]
        first = np.searchsorted(views[:, 0] // LEVELS, np.arange(self._views.columns + 1))
        parts = self.starts[tables[:, 0]], views.clip(0), self.strides[tables, own_first]
        return Incidence(first, *(each.astype(np.uint64) for each in parts))


def along(line: NDArray[np.number], axis: int, axes: int) -> Values:
    """The line, shaped to broadcast along one axis of a table."""
    return np.reshape(line, [-1 if each == axis else 1 for each in range(axes)])


def _nested_groups(cells: Bands) -> Iterable[Codes]:
    """Intervals merge with their neighbours and stay first. Rare labels become the last group."""
    groups, ordered = np.arange(len(cells.shares)), cells.ordered
    yield groups
    for most, least in zip(_MOST_INTERVALS, _RARE, strict=True):
        shares = np.bincount(groups, cells.shares).astype(float)
        merged = np.arange(len(shares))
        if ordered > _WORTH_MERGING * most:
            merged[:ordered] = merge_lightest(shares[:ordered], most)
        rare = ordered + np.flatnonzero(shares[ordered:] < least)
        if len(rare) > 1:
            merged[rare] = len(shares)
        ordered = len(set(merged[:ordered]))
        yield (groups := np.unique(merged, return_inverse=True)[1][groups])


@compiled
def _count(
    groups: Groups, axes: Codes, strides: Codes, starts: Codes, counts: NDArray[np.int32]
) -> None:
    places = np.empty(_BLOCK, np.uint32)
    for table in range(len(axes)):
        size = np.uint32(starts[table + 1] - starts[table])
        own = np.zeros(size + 1, np.int32)  # the last cell takes the rows that have no place
        for low in range(0, groups.shape[1], _BLOCK):
            rows = min(_BLOCK, groups.shape[1] - low)
            places[:rows] = 0
            for axis, view in enumerate(axes[table]):
                if view >= 0:
                    line, stride = groups[view, low:], np.uint32(strides[table, axis])
                    for row in range(rows):
                        places[row] += size if line[row] == NO_GROUP else line[row] * stride
            for row in range(rows):
                own[min(places[row], size)] += 1
        for cell in range(size):  # a slice would take seconds longer to compile
            counts[starts[table] + cell] = own[cell]
