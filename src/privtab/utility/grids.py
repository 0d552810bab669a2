"""The grid that a column's real values keep to, such as whole thousands or firsts of a month."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.common.thresholds import CHANCE
from privtab.data.values.date_format import DAY
from privtab.utility.chance import chance_of_so_few

Values = NDArray[np.float64]
Grid = tuple[dict[str, Any], NDArray[np.bool_]]  # what it is, and which values are on it
LEAST_ON_A_GRID = 12  # distinct values: chance makes them all even once in 4,000 times
_KEPT = 0.9  # of the real values must be on a grid: real tables have exceptions
_MOST_DECIMALS = 4
_ROUND_STEPS = [each * 10**power for power in range(9) for each in (5, 10, 25)]
_ROUND_SECONDS = (900, 3600, DAY, 7 * DAY)


def grid_left(real: Values, made: Values, seconds: int | None) -> dict[str, Any]:
    """The grid of the `real` values that most of the `made` ones leave, if beyond chance.

    `seconds` is the length of one unit, if they are dates or times.

    Returns:
        The shares of `real` and `synthetic` values on it, and an `example` that is not. It is a
        `step` from an `offset`, or a `day` of the month, where -1 is the last. Or nothing.
    """
    values, places = np.unique(np.append(real, made), return_inverse=True)
    seen, drawn = (np.bincount(x, minlength=len(values)) for x in np.split(places, [len(real)]))
    if seen.max() > len(real) / 2:  # a spike, as at 0, would be on every grid and hide the rest
        drawn[seen.argmax()], seen[seen.argmax()] = 0, 0
    if not (seen.any() and drawn.any()) or np.abs(values).max() * 10**_MOST_DECIMALS > 2**62:
        return {}
    found: dict[str, Any] = {"real": 0, "synthetic": 0}
    for grid, on in (*_steps(values, seen, seconds), *_days(values, seen, seconds)):
        held, kept = seen[on].sum(), drawn[on].sum()
        shares = {"real": held / seen.sum(), "synthetic": kept / drawn.sum()}
        is_plain = np.count_nonzero(seen[on]) > LEAST_ON_A_GRID or grid == {"step": 1, "offset": 0}
        if (
            is_plain
            and shares["real"] >= _KEPT
            and shares["real"] - shares["synthetic"] > found["real"] - found["synthetic"]
            and chance_of_so_few(kept, drawn.sum(), held, seen.sum()) < CHANCE
        ):
            found = grid | shares | {"example": values[np.where(on, 0, drawn).argmax()]}
    return found if "example" in found else {}


def _steps(values: Values, seen: NDArray[Any], seconds: int | None) -> Iterator[Grid]:
    """Round steps and the values' own common step, in units of their last decimal."""
    for scale in 10 ** np.arange(_MOST_DECIMALS + 1):
        whole = np.abs(values * scale - (units := (values * scale).round())) < 1e-6
        if seen[whole].sum() >= _KEPT * seen.sum():
            break
    else:
        return
    numbers = units.astype(np.int64)
    held = numbers[whole & (seen > 0)]
    usual = [each // seconds for each in _ROUND_SECONDS] if seconds else _ROUND_STEPS
    for step in sorted({1, int(np.gcd.reduce(held - held[0])), *usual} - {0}, reverse=True):
        if step <= max(int(np.ptp(held)), 1):
            offset = _commonest(numbers % step, seen)
            grid = {"step": step / scale, "offset": offset / scale}
            yield grid, whole & (numbers % step == offset)


def _days(values: Values, seen: NDArray[Any], seconds: int | None) -> Iterator[Grid]:
    if seconds:
        days = (values * seconds // DAY).astype(np.int64).astype("datetime64[D]")
        of_month = (days - days.astype("datetime64[M]")).astype(np.int64) + 1
        yield {"day": (day := _commonest(of_month, seen))}, of_month == day
        yield {"day": -1}, (days + 1).astype("datetime64[M]") != days.astype("datetime64[M]")


def _commonest(keys: NDArray[np.int64], weights: NDArray[Any]) -> int:
    distinct, places = np.unique(keys, return_inverse=True)
    return int(distinct[np.bincount(places, weights).argmax()])
