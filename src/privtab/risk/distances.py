"""The distance from a row to the closest row of another table, by Gower's measure."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.compiled import compiled, in_threads
from privtab.data.values.tables import is_quantity

Points = NDArray[np.float32]
_GAP = -1e6  # as far from every value as a column allows, and no distance from another gap
_QUERIES_AT_ONCE, _ROWS_AT_ONCE = 128, 1024  # blocks that stay in the processor's cache


def gower_points(tables: list[pd.DataFrame]) -> list[Points]:
    """A row per column. A number is scaled by its range in the first table; a category is a code.

    Capping each difference at 1 then serves both kinds.
    """
    points = np.empty((tables[0].shape[1], sum(map(len, tables))), np.float32)
    for row, name in zip(points, tables[0].columns, strict=True):
        column, first = pd.concat([table[name] for table in tables]), tables[0][name]
        if is_quantity(first) and first.max() > first.min():
            scaled = (column - first.min()) / (first.max() - first.min())
            row[:] = scaled.clip(-1e5, 1e5).fillna(_GAP)
        else:
            row[:] = pd.factorize(column)[0]
    cuts = np.cumsum([len(table) for table in tables[:-1]])
    return np.hsplit(points, cuts)


def closest_distances(queries: Points, points: Points) -> NDArray[np.float64]:
    """From 0 for a copy, to 1 for a row that is unlike every other in every column."""
    return nearest_distances(queries, points, 1)[:, 0]


def nearest_distances(queries: Points, points: Points, count: int) -> NDArray[np.float64]:
    """Each query's `count` least distances, rising. They are infinite where the points run out."""
    starts = range(0, queries.shape[1], _QUERIES_AT_ONCE)
    batches = [np.ascontiguousarray(queries[:, at : at + _QUERIES_AT_ONCE].T) for at in starts]
    points = np.ascontiguousarray(points)
    found = in_threads(lambda batch: _least_sums(batch, points, count), batches)
    return np.concatenate(found).astype(np.float64) / len(points)


@compiled
def _least_sums(queries: Points, points: Points, count: int) -> Points:
    least, one = np.full((len(queries), count), np.inf, np.float32), np.float32(1)
    sums = np.empty(_ROWS_AT_ONCE, np.float32)
    for start in range(0, points.shape[1], _ROWS_AT_ONCE):
        size = min(_ROWS_AT_ONCE, points.shape[1] - start)
        for query in range(len(queries)):
            sums[:] = 0
            for column in range(len(points)):
                value, values = queries[query, column], points[column, start : start + size]
                for row in range(size):
                    gap = abs(values[row] - value)
                    sums[row] += gap if gap < one else one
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
