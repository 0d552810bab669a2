"""Make siblings non-negative and add up to their parent, in real or in whole numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.common.compiled import compiled

Array = NDArray[Any]
# How strongly an area that has been rounded down so far is favoured in its next cell. At 0 small
# areas are emptied; a large value would round against the remainders, and add error to each cell.
_CARRY = 0.25
_WORTH_SORTING = 400  # comparisons; below this, picking the largest each time beats a sort


@compiled
def project_families(values: Array, variances: Array, totals: Array, starts: Array) -> None:
    """In place. The answer is max(0, value + shift × variance) for one shift per column.

    Michelot's iteration finds the shift: solve for the siblings still above zero, drop those that
    this sends below it, and repeat. All columns advance together, which vectorises.
    """
    cells = values.shape[1]
    shift, mass, weight = np.empty(cells), np.empty(cells), np.empty(cells)
    for parent in range(len(totals)):
        first, last = starts[parent], starts[parent + 1]
        shift[:] = np.inf
        moved = True
        while moved:
            mass[:], weight[:] = 0.0, 0.0
            for child in range(first, last):
                for cell in range(cells):
                    value, variance = values[child, cell], variances[child, cell]
                    above = value + shift[cell] * variance > 0
                    mass[cell] += value if above else 0.0
                    weight[cell] += variance if above else 0.0
            moved = False
            for cell in range(cells):
                total = totals[parent, cell]
                lower = (total - mass[cell]) / weight[cell] if total > 0 else -np.inf
                if lower < shift[cell]:
                    shift[cell], moved = lower, True
        for child in range(first, last):
            for cell in range(cells):
                moved_to = values[child, cell] + shift[cell] * variances[child, cell]
                values[child, cell] = max(moved_to, 0.0)


@compiled
def round_families(values: Array, totals: Array, starts: Array, rounded: Array) -> None:
    """Round each value down or up, keeping every family's sum.

    The largest remainders go up. On its own that rule would round a small area down in every cell
    and empty it, so each area carries a part of its rounding error on to its next cell.
    """
    widest = np.diff(starts).max()
    owed, claims = np.empty(widest), np.empty(widest)
    for parent in range(len(totals)):
        first, size = starts[parent], starts[parent + 1] - starts[parent]
        owed[:size] = 0.0
        for cell in range(values.shape[1]):
            spare = int(totals[parent, cell])
            for sibling in range(size):
                value = values[first + sibling, cell]
                whole = int(value)
                rounded[first + sibling, cell] = whole
                spare -= whole
                part = value - whole
                claims[sibling] = part + _CARRY * owed[sibling] if part > 0 else -1e300
                owed[sibling] += part
            if spare * size > _WORTH_SORTING:
                for sibling in np.argsort(-claims[:size])[:spare]:
                    rounded[first + sibling, cell] += 1
                    owed[sibling] -= 1
                continue
            for _ in range(spare):
                best = 0
                for sibling in range(1, size):
                    best = sibling if claims[sibling] > claims[best] else best
                rounded[first + best, cell] += 1
                owed[best] -= 1
                claims[best] = -np.inf
