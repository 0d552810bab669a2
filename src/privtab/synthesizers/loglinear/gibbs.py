"""Gibbs sampling from a log-linear model, which is most of the time of a fit.

A band's chance is the product of one factor from each table that holds its column. The factors
are copied so that those of all the column's bands lie side by side, as a *line*. The processor
then multiplies several bands at once.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.common.compiled import compiled, in_threads
from privtab.data.values.number_line import Values
from privtab.synthesizers.loglinear.views import LEVELS, Groups, Layout, Tables, Views, locate

_LANES = 8  # bands at once; those past the end of a line are computed, and ignored
_BLOCK = 256  # rows whose chances stay in the processor's cache
_ROWS_OF_A_THREAD = 16 * _BLOCK


class Gibbs:
    """Each axis of each table has a line for each cell of that table's other axes."""

    def __init__(self, views: Views, layout: Layout) -> None:
        numbered, others, sources = layout.split(np.arange(layout.starts[-1])), [], []
        holding = list(map(layout.holding, range(views.columns)))
        for column, tables in enumerate(holding):
            for table in tables:
                clique = list(layout.cliques[table])
                axis = [view // LEVELS for view in clique].index(column)
                lines = np.moveaxis(numbered[table], axis, -1)
                sources.append(lines[..., views.of_bands(clique.pop(axis))].ravel())
                others.append(tuple(clique))
        starts, first = (np.cumsum([0, *map(len, each)]) for each in (sources, holding))
        tables = Layout(views, others).tables._replace(starts=starts)
        self._model = tables, first, views.maps, views.sizes
        self._sources = np.concatenate([*sources, np.zeros(_LANES, int)])

    def set_factors(self, factors: Values) -> None:
        self._lines = factors[self._sources]

    def redraw(self, groups: Groups, columns: Iterable[int], rng: np.random.Generator) -> None:
        """Draw each of these columns in turn, given the rest of its row."""
        order, rows = np.array(columns, np.int64), groups.shape[1]
        coins = rng.random((len(order), rows), np.float32)
        in_threads(
            lambda start: _redraw(groups, start, order, coins, self._lines, *self._model),
            range(0, rows, _ROWS_OF_A_THREAD),
        )


@compiled
def _redraw(
    groups: Groups,
    start: int,
    columns: Codes,
    coins: NDArray[np.float32],
    lines: Values,
    tables: Tables,
    first: Codes,  # a column's tables run from its entry to the next column's
    maps: Groups,
    sizes: Codes,
) -> None:
    below = np.zeros((maps.shape[1] + _LANES, _BLOCK))  # the chance of all earlier bands
    places, begins = np.empty(_BLOCK, np.uint16), np.empty((first[-1], _BLOCK), np.uint32)
    points, drawn = np.empty(_BLOCK), np.empty(_BLOCK, np.uint64)
    for low in range(start, min(start + _ROWS_OF_A_THREAD, groups.shape[1]), _BLOCK):
        rows = min(_BLOCK, groups.shape[1] - low)
        for turn, column in enumerate(columns):
            bands, count = sizes[LEVELS * column], first[column + 1] - first[column]
            for at in range(count):
                locate(groups, low, rows, tables, first[column] + at, places)
                begin = tables.starts[first[column] + at]
                for row in range(rows):
                    begins[at, row] = begin + places[row] * np.uint8(bands)
            for band in range(0, bands, _LANES):
                part, sums = lines[band:], below[band:]
                for row in range(rows):
                    total, chances = sums[0, row], _product(part, begins, count, row)
                    for lane in range(_LANES):
                        total += chances[lane]
                        sums[lane + 1, row] = total
            for row in range(rows):
                drawn[row], points[row] = 0, coins[turn, np.uint64(low + row)] * below[bands, row]
            for band in range(1, bands):
                for row in range(rows):
                    drawn[row] += below[band, row] <= points[row]
            for row in range(rows):
                if 0 < below[bands, row] < np.inf:
                    for level in range(LEVELS):
                        view = np.uint64(LEVELS * column + level)
                        groups[view, np.uint64(low + row)] = maps[view, drawn[row]]


@intrinsic
def _product(_: Any, lines: Any, begins: Any, count: Any, row: Any) -> Any:
    """`math.prod(lines[begin : begin + _LANES] for begin in begins[:count, row])`, as a tuple.

    numba makes no vector instructions of so short a loop, so this writes them in LLVM's terms.
    """
    vector, lanes = ir.VectorType(ir.DoubleType(), _LANES), types.UniTuple(types.float64, _LANES)

    def build(context: Any, code: Any, _: Any, given: Any) -> Any:
        factors = context.make_array(lines)(context, code, given[0]).data
        table = context.make_array(begins)(context, code, given[1])
        product = cgutils.alloca_once_value(code, vector(1.0))
        with cgutils.for_range(code, given[2]) as loop:
            begin = cgutils.get_item_pointer(context, code, begins, table, [loop.index, given[3]])
            line = code.gep(factors, [code.zext(code.load(begin), cgutils.intp_t)])
            line = code.load(code.bitcast(line, vector.as_pointer()), align=8)
            code.store(code.fmul(code.load(product), line), product)
        return code.load(code.bitcast(product, context.get_value_type(lanes).as_pointer()))

    return lanes(lines, begins, count, row), build
