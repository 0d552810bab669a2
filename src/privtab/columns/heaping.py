"""Values that lie on a grid: thousands, prices in .99, quarter hours, the firsts of months.

A bin says only that a value lies in an interval. Two noisy counts find the grid that a column
favours, and how strongly, so that a value drawn within the interval favours it as much.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from privtab.columns.spread import STANDS_OUT
from privtab.common.storable import Storable
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import Format
from privtab.data.values.number_format import LARGEST
from privtab.data.values.number_line import NumberLine, Values

_MONTH = 365.2425 / 12  # days
_FAINT = 0.1  # of the values; fewer on a grid are no heap, and more off it are no accident
_RUN = 4  # so many common values next to another are no codes like 998 and 999, and show no grid
_EXACT = 2.0**52  # beyond it, a float has lost its last digits


@dataclass(frozen=True)
class Grid:
    """The whole numbers `offset` past each multiple of `period`, or of so many months."""

    period: int
    offset: int = 0
    months: bool = False  # the numbers are days since 1970
    loose: float = 0.0  # the chance of a number off the grid, over that of one on it

    def point(self, index: Any) -> Values:
        starts = np.asarray(index * self.period, float)
        return (_as(starts, "M", "D") if self.months else starts) + self.offset

    def index(self, numbers: Any) -> Values:
        """Of the first point that is not below each number."""
        before = np.asarray(numbers - self.offset - 1, float)
        return (_as(before, "D", "M") if self.months else before) // self.period + 1

    def holds(self, numbers: Values) -> Any:
        if self.months:
            return self.point(self.index(numbers)) == numbers
        return self.point(np.rint((numbers - self.offset) / self.period)) == numbers

    def nearest(self, numbers: Values, low: Any, high: Any) -> Values:
        """The nearest point from `low` to `high`, or the number itself if there is none."""
        index, first, last = self.index(numbers), self.index(low), self.index(high + 1) - 1
        index -= numbers - self.point(index - 1) < self.point(index) - numbers
        return np.where(first <= last, self.point(index.clip(first, last)), numbers)

    def heaped(self, numbers: Values, starts: Any, stops: Any, rng: np.random.Generator) -> Values:
        """Move numbers that were drawn evenly from intervals to the grid's points in them."""
        first = self.index(starts)
        points = self.index(stops) - first
        # The even draw has already given each point as much as any other number.
        pull = points * (1 - self.loose)
        moved = rng.random(len(numbers)) * (pull + self.loose * (stops - starts)) < pull
        return np.where(moved, self.point(first + rng.random(len(numbers)) * points // 1), numbers)


class GridBallot(Storable):
    """A value votes for the first grid that holds its step, or for one more place if none does."""

    grids: tuple[Grid, ...]
    line: NumberLine
    period: int = 0  # with one, only the remainder of a value is looked at

    def __len__(self) -> int:
        return len(self.grids) + 1

    def __call__(self, values: Values) -> Any:
        return _first_holding(self.grids, self.steps(values))

    def steps(self, values: Values) -> Values:
        return self.line.steps(values % self.period if self.period else values)


Count = Callable[[GridBallot], Values]  # noisy, of a column's uncommon values


def _coarsest_first(*grids: Grid) -> tuple[Grid, ...]:
    return tuple(sorted(grids, key=lambda grid: -grid.period))


_NUMBERS = _coarsest_first(  # in units of the last decimal place
    *(Grid(base * 10**power) for base in (5, 10, 25) for power in range(9)),
    *map(Grid, (2, 15, 20, 30, 60, 125, 200, 900, 3600, 86_400)),
    *(Grid(period, period - 1) for period in (10, 50, 100, 1000)),
    *(Grid(10**power * 100, 10**power * end) for power in (0, 1) for end in (90, 95, 98)),
)
_DAYS = _coarsest_first(
    *(Grid(period, day, True) for period in (12, 3) for day in (0, -1)),
    *(Grid(1, day, True) for day in range(-1, 28)),
)
_MINUTES = _coarsest_first(*map(Grid, (5, 10, 15, 20, 30, 60)))
_SECONDS = _coarsest_first(*(Grid(60 * x.period) for x in _MINUTES), *map(Grid, (10, 15, 30, 60)))


def find_grid(
    count: Count, scale: float, format: Format, line: NumberLine, common: Counter[str]
) -> Grid | None:
    """The grid of the line's steps. For dates those are days, and it counts them from 1970."""
    if not isinstance(format, DateFormat):
        if not format.step or line.step != format.step:  # a coarser public step is the grid
            return None
        return _voted(count, scale, GridBallot(_NUMBERS, line), format, common)
    if not format.dated:
        return _voted(count, scale, GridBallot(_clock_grids(format), line), format, common)
    if "%d" not in format.pattern:
        return None
    return _voted(count, scale, GridBallot(_DAYS, _every(line.step)), format, common)


def find_clock(count: Count, scale: float, format: Format, common: Counter[str]) -> Grid | None:
    """The grid of the times of day, if a date has them. Whole hours have shares of their own."""
    if not (isinstance(format, DateFormat) and format.dated and format.seconds < 3600):
        return None
    past_the_hour = GridBallot(_clock_grids(format), _every(1), 3600 // format.seconds)
    return _voted(count, scale, past_the_hour, format, common)


def counted_grid(steps: Values, noisy: Values, scale: float) -> Grid | None:
    """The grid that a noisy count of each single step shows, so that nothing more is asked."""
    for grid in _NUMBERS:
        held = grid.holds(steps)
        on, off = noisy[held & (steps != 0)], noisy[~held]
        least = min(STANDS_OUT * scale * len(off) ** 0.5, _FAINT * on.sum())
        is_clear = np.count_nonzero(on > STANDS_OUT * scale) >= _RUN
        if is_clear and off.sum() <= least and off.max(initial=0) <= (1 + STANDS_OUT) * scale:
            return grid
    return None


def _clock_grids(format: DateFormat) -> tuple[Grid, ...]:
    return _SECONDS if format.seconds == 1 else _MINUTES


def _every(step: float) -> NumberLine:
    return NumberLine(0, step, -LARGEST, LARGEST, floor=True)


def _voted(
    count: Count, scale: float, ballot: GridBallot, format: Format, common: Counter[str]
) -> Grid | None:
    """Most columns ask once, or not at all if their common values already show no grid."""
    grids, known = ballot.grids, ballot.steps(np.nan_to_num(format.parse(common)))
    if np.count_nonzero(np.diff(np.unique(known)) == 1) >= _RUN:
        return None
    # Each common value adds a little evidence. One code, such as 9999, must not outvote the rest.
    places = _first_holding(grids, known)
    evidence = scale * np.bincount(places + 1, minlength=len(grids) + 2)[1:]
    noisy, (profiles, plain) = count(ballot) + evidence, _profiles(grids)
    # By least squares, the tally is a mixture of values on no grid and of values on the best one.
    own = profiles - np.outer(profiles @ plain / (plain @ plain), plain)
    lengths = np.linalg.norm(own, axis=1)
    scores = own @ noisy / lengths
    best = int(scores.argmax())
    if scores[best] <= max(STANDS_OUT * scale, _FAINT * noisy.sum() * lengths[best]):
        return None
    grid, (on, off) = grids[best], count(replace(ballot, grids=(grids[best],)))
    commonly = np.sum(list(common.values()), where=_first_holding((grid,), known) == 0)
    if off <= min(STANDS_OUT * scale, _FAINT * (on + commonly)):
        return grid
    others = grid.period * (_MONTH if grid.months else 1) - 1
    return replace(grid, loose=float(off / others / on)) if 0 < off < others * on else None


def _first_holding(grids: tuple[Grid, ...], numbers: Values) -> Any:
    """Zero abstains, with -1."""
    places = np.full(len(numbers), len(grids))
    for place in reversed(range(len(grids))):
        places[grids[place].holds(numbers)] = place
    return np.where((numbers == 0) | (np.abs(numbers) > _EXACT), -1, places)


@cache
def _profiles(grids: tuple[Grid, ...]) -> tuple[Values, Values]:
    """How the points of each grid would vote, and how all whole numbers would."""
    indices = np.arange(1, 3001)
    votes = (_first_holding(grids, each.point(indices)) for each in (*grids, Grid(1)))
    shares = np.array([np.bincount(x, minlength=len(grids) + 1) / len(x) for x in votes])
    return shares[:-1], shares[-1]


def _as(numbers: Values, unit: str, other: str) -> Values:
    """Days since 1970 as months, or months as the days on which they start."""
    moments = numbers.astype(np.int64).astype(f"datetime64[{unit}]")
    return np.asarray(moments.astype(f"datetime64[{other}]").astype(np.int64), float)
