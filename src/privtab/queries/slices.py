"""A column's pooled counts in each of the groups that a question asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from privtab.columns.column import UNKNOWN, Codes
from privtab.data.values.number_line import Values
from privtab.queries.evidence import Evidence, Side
from privtab.queries.groups import Grouping
from privtab.queries.pooling import Noisy, Pooled, cells_by, crossed, one_hot, pooled
from privtab.queries.signs import Counts

_NO_COLUMN = Side("", [None], np.ones(1), np.ones(1), np.zeros(1, np.int64))


@dataclass(frozen=True, eq=False)
class Slices:
    """Counts with a row for each of `names_of` the groupings, and a column for each place.

    Attributes:
        side: The column's. Without a column it has one bin.
        sure: The rows that are surely in the group.
        maybe: The rows in cells that straddle its edge, if any do. Any part of them can be in it.
        likely: A guess at all its rows, in which those cells are shared out.
        counted: False for a group that the table left out.
        histogram: All rows in each of the side's bins, if a place holds several.
        sizes: The `sure` and `maybe` rows of each whole group, if a finer table has them.
    """

    side: Side
    sure: Noisy
    maybe: Noisy | None
    likely: Values
    counted: NDArray[np.bool_]
    histogram: Noisy | None = None
    sizes: tuple[Noisy, Noisy] | None = None

    @property
    def cells(self) -> Counts:
        variances = np.sum([each.deviations**2 for each in (self.sure, self.maybe) if each], axis=0)
        return Counts(self.likely, variances, self.sure.gaussian)

    def merged(self, classes: Codes) -> Self:
        """With a class for each place as the new places."""
        groups, size = len(self.likely), int(classes.max()) + 1
        members = one_hot(classes, size)
        sums = sparse.kron(sparse.eye_array(groups), members.T, "csr")
        return replace(
            self,
            side=replace(self.side, places=classes[self.side.places]),
            sure=self.sure.sums(sums, groups, size),
            maybe=self.maybe and self.maybe.sums(sums, groups, size),
            likely=self.likely @ members,
        )


class _Placed(NamedTuple):
    """Sparse: each place of a side by each group of its column."""

    sure: Any
    reached: Any
    likely: Any
    counted: NDArray[np.bool_]

    @property
    def vagueness(self) -> float:
        sure = self.sure.sum(axis=0) / self.reached.sum(axis=0).clip(1)
        return float(np.sum(np.where(self.counted, 1 - sure, 2)) / max(len(sure), 1))


def sliced(
    evidence: Evidence, groupings: Sequence[Grouping], column: str | Grouping = ""
) -> Iterator[Slices]:
    """From each table that has all the columns, the best first.

    A column is given by its name for its values, or by a `Grouping` for the shares of its groups.
    """
    name = column if isinstance(column, str) else column.column
    by = {each.column for each in groupings}
    pool = pooled(evidence, filter(None, [*by, name]))

    def ranked(columns: set[str], column: str | Grouping) -> list[Pooled]:
        holding = [each for each in pool if each.columns == columns]
        return sorted(holding, key=lambda each: _rank(each, groupings, column, pool))

    for table in ranked(by | {name} - {""}, column):
        found = _sliced(table, groupings, name, pool)
        if found.side.size < len(found.side.texts) and len(table.sides) > 1:
            found = replace(found, histogram=_histogram(found.side, pool))
        if found.maybe and name and name not in by and (finer := ranked(by, "")):
            whole = _sliced(finer[0], groupings, "", pool)
            if whole.counted.all():
                nothing = whole.sure.sums(sparse.csr_array((len(whole.likely),) * 2), -1, 1)
                found = replace(found, sizes=(whole.sure, whole.maybe or nothing))
        yield found


def _rank(
    table: Pooled, groupings: Sequence[Grouping], column: str | Grouping, pool: list[Pooled]
) -> tuple[float, float]:
    vagueness = sum(
        _placed(each, table.sides[table.axis_of(each.column)], pool).vagueness for each in groupings
    )
    if isinstance(column, Grouping):
        vagueness += _placed(column, table.sides[_last(table, column.column)], pool).vagueness
    elif column and (side := table.sides[_last(table, column)]).knots is None:
        vagueness += np.mean(side.lows != side.highs) / side.size if side.format else np.inf
    return round(vagueness, 9), float(table.cells.variances.sum())


def _last(table: Pooled, column: str) -> int:
    """A table can have a column twice: first for the groups, and then for the values."""
    return max(at for at, side in enumerate(table.sides) if side.column == column)


def _sliced(table: Pooled, groupings: Sequence[Grouping], name: str, pool: list[Pooled]) -> Slices:
    axes = [table.axis_of(each.column) for each in groupings]
    placed = [_placed(x, table.sides[at], pool) for x, at in zip(groupings, axes, strict=True)]
    side = table.sides[_last(table, name)] if name else _NO_COLUMN
    values = [cells_by(table, _last(table, name), sparse.eye_array(side.size))] if name else []
    sure, reached, likely = (
        crossed(table, [*map(cells_by, [table] * len(axes), axes, matrices), *values])
        for matrices in ([each[kind] for each in placed] for kind in range(3))
    )
    counted = reduce(np.kron, (each.counted for each in placed), np.ones(1, bool))
    shape, maybe = (len(counted), side.size), reached - sure
    return Slices(
        side,
        table.cells.sums(sure, *shape),
        table.cells.sums(maybe, *shape) if maybe.count_nonzero() else None,
        (likely @ table.cells.counts.ravel()).reshape(shape),
        counted,
    )


def _placed(grouping: Grouping, side: Side, pool: list[Pooled]) -> _Placed:
    parts, members = grouping.parts(side), one_hot(side.places % side.size, side.size).T
    histogram = _histogram(side, pool)
    rows = histogram.counts.clip(0) + 1 if histogram else np.ones(len(side.texts))
    likely = sparse.csr_array((members * rows) @ parts / (members @ rows).clip(1)[:, None])
    reached = (likely > 0) * 1.0
    sure = sparse.csr_array(reached * (reached.sum(axis=1) == 1)[:, None])
    # Bins are left out where they show no sign of rows, which matters to a group of no others.
    counted = parts[np.flatnonzero(side.places != UNKNOWN)].sum(axis=0) > 0
    listed = grouping.listed
    return _Placed(sure[:, listed], reached[:, listed], likely[:, listed], counted[listed])


def _histogram(side: Side, pool: list[Pooled]) -> Noisy | None:
    for each in pool:
        if each.columns == {side.column} and each.sides[0].has_bins_of(side):
            is_whole = each.cells.counts.shape == (len(side.texts),)
            if is_whole and np.array_equal(each.sides[0].places, np.arange(len(side.texts))):
                return each.cells
    return None
