"""Learn whether a column holds numbers or dates, and how they are written."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from privtab.columns.column import UNKNOWN, Codes
from privtab.columns.discovery import Price
from privtab.columns.queries import Vote, tallied
from privtab.columns.spread import STANDS_OUT
from privtab.columns.voting import SHAPES, Ballot, usual_decimal, vote_field
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.fields import Field, Format
from privtab.data.values.number_format import NumberFormat
from privtab.privacy.log import Query
from privtab.queries.ground.buyer import Buyer
from privtab.queries.ground.needs import Need, Request

_FORMAT = Price("the format of {}", 0.001, 0.04, 1 / 70)  # 5% of the rows can show a format
_FINEST = 4  # decimals; from so many on, a column is taken to have no step
_MANY_ROWS = 1_000_000  # among so many, any dates in an unclear order stand out as unread
_MOMENTS = DateFormat("%Y-%m-%d %H:%M:%S")
_UNITS = [("", "", False)] + [
    unit
    for sign, space in product("$€£¥\\%円", ("", " "))
    for unit in ((sign + space, "", False), ("", space + sign, False))
]


class Decimals(Query):
    """The numbers that need each count of decimals, and last the texts that are no number or gap.

    Unlike a vote, it makes no text of a Parquet file's values. Dates are counted in days.
    """

    column: str
    format: Format

    def exact(self, rows: Rows) -> Codes:
        return np.asarray(rows.summed(self._counts))

    def _counts(self, rows: Rows) -> Codes:
        values = rows.numbers(self.column, self.format)
        values /= DAY // self.format.seconds if isinstance(self.format, DateFormat) else 1
        places: Any = sum(values.round(each) != values for each in range(_FINEST))
        places[np.isnan(values)] = UNKNOWN
        places[rows.unread(self.column, self.format)] = _FINEST + 1
        return tallied([places], [_FINEST + 2])


class FormatPoll:
    """The `Poll` on one column's format. It pays for each vote once."""

    def __init__(self, buyer: Buyer, name: str, need: Need) -> None:
        self._buyer, self._name, self._need = buyer, name, need
        self._purpose, self._tallies = _FORMAT.purpose.format(name), dict[str, Counter[Any]]()
        self._scale = buyer.scale(_FORMAT, buyer.rows)
        self.floor = STANDS_OUT * buyer.tail * self._scale

    def field(self, request: Request) -> Field:
        """Plain numbers need one count. It has no format if the column is best read as text."""
        given, conventions = self._need.given, request.schema.conventions
        field = given if given and given.kind in ("number", "date") else None
        plain = NumberFormat(decimal=conventions.decimal or usual_decimal(request.separator))
        *places, unread = self._count(Decimals(self._name, plain))
        shown = (at for at, count in enumerate(places) if count > self.floor)
        decimals = max(shown, default=int(np.argmax(places)))
        plain = replace(plain, decimals=decimals, scientific=decimals == _FINEST)
        needs_votes = plain.decimal == "," and not conventions.decimal
        if self._buyer.rows > _MANY_ROWS and unread > self.floor > max(places):
            _, *times, strays = self._count(Decimals(self._name, _MOMENTS))
            if strays < self.floor and not (field and field.kind == "number"):
                format = _MOMENTS if max(times) > self.floor else DateFormat()
                return replace(field or Field("date"), format=format)
        if unread > min(self.floor, sum(places)) or (field and field.kind == "date"):
            shapes = self.vote(Ballot("shape"), SHAPES)
            bare = shapes["whole"] + shapes["decimal"]
            numbers, dates = bare + shapes["decorated"], shapes["date"]
            if not (field or self._need.numbers) and shapes["word"] > max(numbers, dates):
                return Field("category")
            field = field or Field("date" if dates > max(numbers, self.floor) else "number")
            needs_votes |= field.kind == "date" or shapes["decorated"] > min(self.floor, bare)
        field = field or Field("number")
        if needs_votes:
            with suppress(PrivtabError):  # noise hid the order of day and month: no date is read
                return vote_field(
                    self, self._name, Counter(), field, conventions, request.separator
                )
        return replace(field, format=plain)

    def vote(self, ballot: Ballot, options: Sequence[Any]) -> Counter[Any]:
        if ballot.question not in self._tallies:
            noisy = self._count(Vote(self._name, ballot, options))
            self._tallies[ballot.question] = Counter(dict(zip(options, noisy, strict=True)))
        return self._tallies[ballot.question]

    def open_vote(self, ballot: Ballot) -> Counter[Any]:
        """Without a delta for it, a unit is one of the usual ones."""
        if self._need.votes_on_format and self._buyer.curator.log.open_votes:
            return self._buyer.common(self._purpose, Vote(self._name, ballot), self._scale)
        return self.vote(ballot, _UNITS) if ballot.question == "unit" else Counter()

    def _count(self, query: Query) -> list[int]:
        return list(self._buyer.curator.count(self._purpose, query, self._scale).answer.tolist())
