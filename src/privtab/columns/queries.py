"""The queries that count a table's rows. In each, a row adds one to at most one count."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from privtab.columns.column import HOURS, UNKNOWN, WEEKDAYS, Codes, Column, hour_of, weekday_of
from privtab.columns.heaping import GridBallot
from privtab.columns.spread import Spread
from privtab.columns.voting import Ballot
from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows, Source
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import Format
from privtab.data.values.number_line import NumberLine, Values
from privtab.data.values.python_types import TYPES
from privtab.privacy.log import Query


def tallied(codes: Sequence[Codes], shape: Sequence[int]) -> Codes:
    """The rows in each cell, given each row's place on each axis. `UNKNOWN` is not counted."""
    padded = [size + 1 for size in shape]
    cells = np.ravel_multi_index(tuple(codes), padded, mode="wrap")
    counts = np.bincount(cells, minlength=math.prod(padded)).reshape(padded)
    return counts[(slice(UNKNOWN),) * len(shape)]


class RowCount(Query):
    def exact(self, rows: Rows) -> list[int]:
        return [rows.summed(len)]


class Vote(Query):
    """How many of a column's texts vote for each of the `options`, or for anything without them."""

    source: Source
    ballot: Ballot
    options: Sequence[Any] | None = None

    def exact(self, rows: Rows) -> Counter[Any] | list[int]:
        tally = rows.tally(self.source, self.ballot)
        return tally if self.options is None else [tally[each] for each in self.options]


class TypeVote(Query):
    """How many values in a DataFrame's column have each of the Python `TYPES`."""

    name: str

    def exact(self, rows: Rows) -> list[int]:
        tally = rows.types(self.name)
        return [tally[each] for each in TYPES]


class Intervals(Storable):
    line: NumberLine
    starts: Values
    stops: Values

    def __len__(self) -> int:
        return len(self.starts)

    def __call__(self, values: Values) -> Any:
        return Spread(self.starts, self.stops, self.stops).locate(self.line.steps(values))


class Weekdays(Storable):
    format: DateFormat

    def __len__(self) -> int:
        return WEEKDAYS

    def __call__(self, values: Values) -> Codes:
        return weekday_of(values, self.format.seconds)


class Hours(Storable):
    format: DateFormat

    def __len__(self) -> int:
        return 2 * HOURS

    def __call__(self, values: Values) -> Codes:
        return hour_of(values, self.format.seconds)


Coding = Intervals | Weekdays | Hours | GridBallot


class ValueCount(Query):
    """The numbers or dates of a column with each code, leaving out the texts that are `skipped`."""

    source: Source
    format: Format
    skipped: Sequence[str]
    coding: Coding

    def exact(self, rows: Rows) -> Codes:
        def codes(texts: Any, values: Values) -> Any:
            counted = ~np.isnan(values) & ~pd.Index(texts).isin(self.skipped)
            return np.where(counted, self.coding(np.nan_to_num(values)), UNKNOWN)

        return tallied([rows.encode(self.source, self.format, codes)], [len(self.coding)])


class Axis(Storable):
    """A column's bins, sorted into `groups`. By default each bin is its own."""

    source: Source
    column: Column
    groups: Codes | None = None

    def __len__(self) -> int:
        return self.column.size if self.groups is None else int(self.groups.max()) + 1

    def codes(self, rows: Rows) -> Codes:
        def groups(texts: Any, values: Values) -> Any:
            bins = rows.once(self, lambda: self.column.bins_of(texts, values).astype(np.int32))
            return bins if self.groups is None else np.append(self.groups, UNKNOWN)[bins]

        return np.asarray(rows.encode(self.source, self.column.field.format, groups))


class CrossTable(Query):
    """The rows in each combination of groups. With one axis it is a histogram."""

    axes: Sequence[Axis]

    def exact(self, rows: Rows) -> Codes:
        return tallied([axis.codes(rows) for axis in self.axes], list(map(len, self.axes)))


class Examples(Query):
    """Each row's groups, for training. A row is one example, and changes no other."""

    axes: Sequence[Axis]

    def exact(self, rows: Rows) -> Codes:
        return np.column_stack([axis.codes(rows) for axis in self.axes])
