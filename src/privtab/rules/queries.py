"""The queries that learn a schema's rules. In each, a row adds one to at most one count."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from privtab.columns.column import HOURS, UNKNOWN, Codes, Column
from privtab.columns.queries import Axis, Hours, tallied
from privtab.columns.voting import ordered_kind
from privtab.data.reader.rows import Rows
from privtab.privacy.log import Query
from privtab.rules.derivations import (
    MORE,
    OTHER_SOURCE,
    SUM,
    UNLISTED,
    Lookup,
    Offsets,
    place_in,
    read_values,
)
from privtab.rules.draft import misses_sum

KINDS = ("number", "date")


class KindVote(Query):
    """The rows whose first number or date, among these columns, is of each of the `KINDS`."""

    names: Sequence[str]

    def exact(self, rows: Rows) -> list[int]:
        votes = np.full(len(rows), None)
        for name in reversed(self.names):
            own = rows.encode(name, None, lambda texts, _: np.array([*map(ordered_kind, texts)]))
            votes = np.where(own.astype(bool), own, votes)
        return [int(np.sum(votes == kind)) for kind in KINDS]


class TotalStates(Query):
    """The rows in each cell of `Total.chances`. The total is the first of the `columns`."""

    columns: Mapping[str, Column]

    def exact(self, rows: Rows) -> Codes:
        total, *parts = (read_values(rows, *each) for each in self.columns.items())
        lacks_a_part, own = np.isnan(parts).any(axis=0), Axis(*next(iter(self.columns.items())))
        more = lacks_a_part & misses_sum(total, list(np.nan_to_num(parts)))
        label = own.codes(rows)
        label = np.where(label == UNKNOWN, UNKNOWN, MORE + 1 + label)
        state = np.where(np.isnan(total), label, np.where(more, MORE, SUM))
        return tallied([lacks_a_part.astype(int), state], [2, MORE + 1 + len(own.column.labels)])


class LooseHours(Query):
    """The hours of the moments whose offset leaves the time of day open."""

    offsets: Offsets
    hours: Hours

    def exact(self, rows: Rows) -> Codes:
        offset, columns = self.offsets.offset, self.offsets.columns
        loose = offset.is_loose(offset.of_rows(rows, columns), columns)
        values = read_values(rows, offset.name, columns[offset.name])[loose]
        return tallied([self.hours(values)], [2 * HOURS])


class LookupTable(Query):
    """A column's bins by the place of each row, which is its nearest source that has a value."""

    lookup: Lookup
    levels: Mapping[str, Column]

    def exact(self, rows: Rows) -> Codes:
        lookup, levels = self.lookup, self.levels
        located = {
            name: rows.encode(name, levels[name].field.format, partial(place_in, levels[name]))
            for name in lookup.sources
        }
        own = Axis(lookup.name, levels[lookup.name])
        size = sum(levels[each].size for each in lookup.sources) + 2
        places = lookup.places(located, levels)
        places = np.where(places == UNLISTED, OTHER_SOURCE, places) % size
        return tallied([places, own.codes(rows)], [size, len(own)])
