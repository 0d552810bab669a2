"""The distance from a row to the closest row of another table, by Gower's measure."""

import numpy as np
from numpy.typing import NDArray

from privtab.common.compiled import compiled, in_threads
from privtab.utility.coding import CodedTables, Codes, Values, mid_ranks

Points = NDArray[np.float32]
_GAP = -1  # as far from every value as a column allows, and no distance from another gap
_QUERIES_AT_ONCE, _ROWS_AT_ONCE = 64, 256  # blocks that stay in the processor's cache


def gower_points(tables: CodedTables) -> Points:
    """A row per column. A number is its real rank, scaled to a range of 1; a category is its code.

    Capping each difference at 1 then serves both kinds.
    """
    points = []
    for column in tables.columns.values():
        values, ranks = column.values, mid_ranks(column.holders)
        if column.numeric and len(ranks):
            values = (ranks - ranks[0]) / (np.ptp(ranks) or 1)
        points.append(column.of_rows(values, _GAP))
    return np.array(points, np.float32)


def nearest_distances(queries: Points, points: Points, count: int = 1) -> Values:
    """Each query's `count` least distances, rising. They are infinite where the points run out.

    A distance runs from 0 for a copy, to 1 for a row that is unlike the other in every column.
    """
    # Like rows are put together, by categories first, so that most blocks can be passed over.
    keys = np.lexsort((-points.max(axis=1), (points == points.round()).all(axis=1)))
    coarse = (each[keys].round().clip(max=127).astype(np.int8) for each in (points, queries))
    rows, asked = map(np.lexsort, coarse)
    points, starts = points.take(rows, axis=1), range(0, len(rows), _ROWS_AT_ONCE)
    boxes = np.array([end.reduceat(points, starts, axis=1).T for end in (np.minimum, np.maximum)])

    def search(batch: Points) -> Points:
        order = np.abs(boxes - batch[len(batch) // 2]).clip(0, 1).sum(axis=(0, 2)).argsort()
        return _least_sums(batch, points, boxes, order, count)

    batches = np.array_split(queries.T[asked], 1 + len(asked) // _QUERIES_AT_ONCE)
    sums: Values = np.concatenate(in_threads(search, batches), dtype=float)
    return sums[asked.argsort()] / len(points)


@compiled
def _least_sums(queries: Points, points: Points, boxes: Points, order: Codes, count: int) -> Points:
    """Go through the blocks in their `order`. `boxes` has the least and greatest values of each."""
    least = np.full((len(queries), count), np.inf, np.float32)
    sums, zero, one = np.empty(_ROWS_AT_ONCE, np.float32), np.float32(0), np.float32(1)
    for block in order:
        start, lows, highs = block * _ROWS_AT_ONCE, boxes[0, block], boxes[1, block]
        size = min(_ROWS_AT_ONCE, points.shape[1] - start)
        for query in range(len(queries)):
            bound = zero  # it is summed as the rows are, so rounding keeps it below them all
            for column, value in enumerate(queries[query]):
                bound += min(max(lows[column] - value, value - highs[column], zero), one)
            if bound >= least[query, -1]:
                continue
            sums[:] = 0
            for column in range(len(points)):
                value, values = queries[query, column], points[column, start : start + size]
                for row in range(size):
                    difference = abs(values[row] - value)
                    sums[row] += difference if difference < one else one
            # Counting vectorises and inserting does not; few blocks hold a closer row.
            closer, own, worst = 0, least[query], least[query, -1]
            for row in range(size):
                closer += sums[row] < worst
            for row in range(size if closer else 0):
                if sums[row] < worst:
                    place = count - 1
                    while place and own[place - 1] > sums[row]:
                        own[place] = own[place - 1]
                        place -= 1
                    own[place] = sums[row]
                    worst = own[-1]
    return least
