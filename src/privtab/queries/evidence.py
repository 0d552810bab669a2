"""The noisy tables of any log in one form, whichever method measured them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from privtab.columns.column import UNKNOWN, Codes
from privtab.columns.queries import Axis, CrossTable
from privtab.data.values.fields import OTHER, Format
from privtab.data.values.number_format import LARGEST
from privtab.data.values.number_line import NumberLine, Values
from privtab.privacy.log import Log, Measurement
from privtab.queries.tally import Cuts, Dimension, Labels, Tally, Windows


@dataclass(frozen=True, eq=False)
class Side:
    """One axis of a table: the bins of a column, and the place in which each was counted.

    Attributes:
        texts: The one text of each bin: "" for a gap, `OTHER` for every text that has no bin, and
            None for a stretch of numbers.
        lows: The least number that a row in each bin can have. Infinite if it has no bound, and NaN
            if the bin holds no numbers.
        highs: The greatest.
        places: `UNKNOWN` for a bin that the table left out.
        knots: If rows were split between neighbours, the value of each bin but the gap.
    """

    column: str
    texts: Sequence[str | None]
    lows: Values
    highs: Values
    places: Codes
    format: Format | None = None
    knots: Values | None = None


@dataclass(frozen=True, eq=False)
class NoisyTable:
    """Unbiased counts of rows. Each has its own independent noise, with this `variance`."""

    sides: Sequence[Side]
    counts: Values
    variance: float
    gaussian: bool


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a log says, and how it is to be read.

    Attributes:
        level: The chance that an interval covers.
        register: The table is the whole population, so that it has no sampling error.
    """

    log: Log
    level: float = 0.95
    register: bool = False

    @property
    def share(self) -> float:
        """Of the table's rows that were measured. A count or a sum is divided by it."""
        return float(self.log.public.heading.share)

    @property
    def sampling(self) -> float:
        """The factor on the sampling variance that the measured rows would have if independent.

        At worst, the K rows of a person are copies. In a register, only the control is chance.
        """
        return self.log.unit.max_rows * (1 - self.share * self.register)

    @cached_property
    def tables(self) -> list[NoisyTable]:
        found = []
        for entry in self.log.entries:
            if isinstance(entry, Measurement) and isinstance(entry.query, Tally | CrossTable):
                unit = entry.query.unit if isinstance(entry.query, Tally) else 1
                sides = [side_of(axis) for axis in entry.query.axes]
                variance = variance_of(entry) / unit**2
                found.append(NoisyTable(sides, entry.answer / unit, variance, entry.gaussian))
        return found


def variance_of(entry: Measurement) -> float:
    if entry.gaussian:
        return float(entry.scale**2)
    return 0.5 / math.sinh(min(0.5 / entry.scale, 300)) ** 2


def side_of(axis: Dimension | Axis) -> Side:
    if isinstance(axis, Axis):
        return _binned(axis)
    places = np.arange(len(axis))
    if isinstance(axis, Labels):
        none = np.full(len(axis), np.nan)
        return Side(axis.column, [*axis.values, OTHER][: len(axis)], none, none, places)
    if isinstance(axis, Windows):  # its bins differ by group, so they are no column's
        none = np.full(len(axis), np.nan)
        return Side("", [None] * len(axis), none, none, places)
    numbers, knots = axis.numbers, None
    low, high = _ends(numbers.line)
    if isinstance(axis, Cuts):
        lows, highs = [low, *axis.edges], [*np.nextafter(axis.edges, -np.inf), high]
    else:
        knots = axis.knots
        lows, highs = [low, *knots[:-1]], [*knots[1:], high]
    ends = np.append(lows, np.nan), np.append(highs, np.nan)
    return Side(numbers.column, [*[None] * len(lows), ""], *ends, places, numbers.format, knots)


def _binned(axis: Axis) -> Side:
    """A value outside the spread was counted in its nearest interval, which so reaches to it."""
    column, none = axis.column, np.full(len(axis.column.labels), np.nan)
    lows = highs = np.empty(0)
    if (line := column.line) and column.starts:
        starts, stops = np.array(column.starts), np.array(column.stops)
        spread = np.setdiff1d(np.arange(len(starts)), list(column.common))
        middles = (stops[spread[:-1]] + starts[spread[1:]]) / 2
        middles = np.floor(middles) if line.step else middles
        firsts, lasts = starts.copy(), stops - 1 if line.step else stops.copy()
        apart = stops[spread[:-1]] < starts[spread[1:]]
        firsts[spread[1:][apart]], lasts[spread[:-1][apart]] = middles[apart], middles[apart]
        lows, highs = line.values(firsts), line.values(lasts)
        if len(spread):
            lows[spread[0]], highs[spread[-1]] = _ends(line)
    texts = [*map(column.common.get, range(len(lows))), *column.labels]
    places = np.arange(column.size) if axis.groups is None else axis.groups
    assert places.min() >= UNKNOWN
    name = axis.source if isinstance(axis.source, str) else ""  # a rule's offset is no column
    ends = np.append(lows, none), np.append(highs, none)
    return Side(name, texts, *ends, places, column.field.format)


def _ends(line: NumberLine) -> tuple[float, float]:
    return (
        line.low if line.low > -LARGEST else -np.inf,
        line.high if line.high < LARGEST else np.inf,
    )
