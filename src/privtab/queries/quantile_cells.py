"""What each table of a log says of one column's values, in the groups that a question asks for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import UNKNOWN, Codes
from privtab.data.values.number_line import Values
from privtab.privacy.log import Choices, Measurement
from privtab.queries.evidence import Evidence, NoisyTable, side_of, variance_of
from privtab.queries.groups import Grouping
from privtab.queries.quantile_measuring import Nearness
from privtab.queries.question import Question
from privtab.queries.tally import Cuts, Tally, Windows


class Cells(NamedTuple):
    """Noisy counts of rows with a value from `lows` to `highs`, each under its group.

    A cell that is not `sure` may hold rows of other groups too, or rows with a gap.
    """

    groups: Codes
    sure: NDArray[np.bool_]
    lows: Values
    highs: Values
    counts: Values
    variance: float
    gaussian: bool

    def mirrored(self) -> "Cells":
        return self._replace(lows=-self.highs, highs=-self.lows)


def cells_of(column: str, groupings: Sequence[Grouping], evidence: Evidence) -> list[Cells]:
    found = []
    for table, lows, highs, whole in (
        *_binned(column, groupings, evidence),
        *_windowed(column, evidence),
    ):
        if members := _members(groupings, table.sides, table.counts.shape):
            cells, groups, sure = members
            lows, highs, whole = (
                np.broadcast_to(x, table.counts.shape).ravel()[cells] for x in (lows, highs, whole)
            )
            kept = lows <= highs  # not a gap, nor a bin between equal cuts
            parts = groups, sure & whole, lows, highs, table.counts.ravel()[cells]
            found.append(Cells(*(x[kept] for x in parts), table.variance, table.gaussian))
    return found


def chosen(question: Question, groupings: Sequence[Grouping], evidence: Evidence) -> Values:
    """Each group's estimate if the curator chose one for just its rows, and otherwise NaN."""
    found = np.full(math.prod(len(each.names) for each in groupings), np.nan)
    for entry in evidence.log.entries:
        if not (isinstance(entry, Choices) and isinstance(query := entry.query, Nearness)):
            continue
        sides, shape = list(map(side_of, query.table.axes)), tuple(map(len, query.table.axes))
        is_asked = (sides[-1].column, query.quantile) == (question.column, question.quantile)
        if is_asked and (members := _members(groupings, sides[:-1], shape[:-1])):
            cells, groups, sure = members
            same = sure & (np.bincount(groups)[groups] == 1)
            found[groups[same]] = query.candidates[entry.winners[cells[same]]]
    return found


def _binned(column, groupings, evidence):
    """Each table of the column, summed over the axes that the question does not read."""
    for table in evidence.tables:
        names = [side.column for side in table.sides]
        if column not in names or any(UNKNOWN in side.places for side in table.sides):
            continue
        own = len(names) - 1 - names[::-1].index(column)
        kept = sorted({own, *(names.index(x.column) for x in groupings if x.column in names)})
        counts = table.counts.sum(tuple(at for at in range(len(names)) if at not in kept))
        variance, side = table.variance * table.counts.size / counts.size, table.sides[own]
        lows, highs = np.full((2, table.counts.shape[own]), np.nan)
        np.fmin.at(lows, side.places, side.lows)
        np.fmax.at(highs, side.places, side.highs)
        whole = np.bincount(side.places, np.isnan(side.lows), len(lows)) == 0
        along = [-1 if at == own else 1 for at in kept]
        summed = NoisyTable([table.sides[at] for at in kept], counts, variance, table.gaussian)
        yield summed, lows.reshape(along), highs.reshape(along), whole.reshape(along)


def _windowed(column, evidence):
    for entry in evidence.log.entries:
        if not (isinstance(entry, Measurement) and isinstance(entry.query, Tally)):
            continue
        axis = entry.query.axes[-1] if entry.query.axes else None
        if isinstance(axis, Windows) and axis.numbers.column == column:
            low, high = (
                x[0]
                for x in (lambda s: (s.lows, s.highs))(side_of(Cuts(axis.numbers, np.empty(0))))
            )
            ends = np.ones((len(axis.edges), 1))
            lows = np.hstack([ends * low, axis.edges, ends * np.nan])
            highs = np.hstack([np.nextafter(axis.edges, -np.inf), ends * high, ends * np.nan])
            sides = list(map(side_of, entry.query.axes))
            table = NoisyTable(sides, entry.answer * 1.0, variance_of(entry), entry.gaussian)
            yield table, lows.reshape(entry.answer.shape), highs.reshape(entry.answer.shape), True


def _members(groupings, sides, shape):
    """Pairs of a cell and a group that its rows can be in, and whether they must be."""
    names, cells = [side.column for side in sides], np.arange(math.prod(shape))
    groups = np.zeros_like(cells)
    for each in groupings:
        if each.column not in names:
            return None
        at = names.index(each.column)
        reached = np.zeros((shape[at], len(each.names)), bool)
        np.logical_or.at(reached, sides[at].places, each.reached(sides[at]))
        pairs, places = np.nonzero(reached[np.unravel_index(cells, shape)[at]])
        cells, groups = cells[pairs], groups[pairs] * len(each.names) + places
    return cells, groups, np.bincount(cells)[cells] == 1
