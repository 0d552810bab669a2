"""Learn the groups, formats and ranges that a schema leaves out, from noisy answers."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from privtab.columns.discovery import every_step
from privtab.columns.queries import Vote
from privtab.columns.voting import Ballot
from privtab.data.values.domains import Categories
from privtab.data.values.fields import Field
from privtab.data.values.number_line import on_a_line
from privtab.data.values.python_types import text_of
from privtab.privacy.curator import Curator
from privtab.queries.areas import Path, PathVote, Tree, in_order
from privtab.queries.ground.buyer import Buyer
from privtab.queries.ground.formats import FormatPoll
from privtab.queries.ground.needs import MOST_STEPS, Need, Request
from privtab.queries.groups import MOST_GROUPS
from privtab.queries.known import Ground, Known
from privtab.queries.tally import Labels, Numbers, Steps

_KEPT = 0.9  # of the longest bought list, at each step towards the limit on groups


class Purchase:
    """It buys all that a request needs, at once."""

    def __init__(self, curator: Curator, request: Request) -> None:
        self._request, self._needs = request, request.needs
        wanted = sum(x.votes_on_labels or x.numbers for x in self._needs.values())
        self._buyer = Buyer(curator, wanted + sum(map(bool, request.levels.values())))
        self._found: dict[Any, Counter[Any]] = {}  # by a column's name, or by a tuple of levels
        self._columns = {name: self._known(name, need) for name, need in self._needs.items()}
        for levels, depths in request.levels.items():
            self._found[levels] = self._paths(levels, depths)
        needs_rows = any(each.statistic not in ("count", "share") for each in request.questions)
        self._rows = self._buyer.rows if needs_rows else math.nan

    def ground(self) -> Ground:
        """With every group that was found."""
        columns = dict(self._columns)
        for name in columns.keys() & self._found.keys():
            labels = _open_labels(name, [*self._found[name], *self._needs[name].named])
            columns[name] = replace(columns[name], labels=labels)
        return Ground(columns, self._rows, {x: self._tree(x) for x in self._request.levels})

    def within_limits(self) -> Ground:
        """If a question has too many groups, the rarest that were bought join the rest."""
        for each in self._request.questions:
            bought = [key for key in (each.levels, *each.columns) if key in self._found]
            while any(map(self._found.get, bought)) and self.ground().size(each) > MOST_GROUPS:
                longest = max(bought, key=lambda key: len(self._found[key]))
                kept = int(_KEPT * len(self._found[longest]))
                self._found[longest] = Counter(dict(self._found[longest].most_common(kept)))
        return self.ground()

    def _known(self, name: str, need: Need) -> Known:
        field, labels = self._field(name, need), None
        numbers = Numbers(name, field.format, on_a_line(field)[1]) if field.format else None
        if need.labels or (need.either and not numbers):
            if (labels := listed_labels(name, field, numbers)) is None:
                self._found[name] = self._buyer.groups(name, Vote(name, Ballot("text")))
        elif need.named:
            labels = _open_labels(name, list(need.named))
        if numbers and (need.outline or need.either):
            is_fitted = any(x.terms and name in x.columns for x in self._request.questions)
            return Known(labels, numbers, self._buyer.outline(numbers, is_fitted))
        return Known(labels, numbers)

    def _field(self, name: str, need: Need) -> Field:
        """It has a format if the column is to be read as numbers or dates."""
        given = need.given
        is_range = given and given.kind == "number" and given.domain and need.labels
        if (need.numbers or need.either or is_range) and not (given and given.format):
            return FormatPoll(self._buyer, name, need).field(self._request)
        return given or Field("category")

    def _paths(self, levels: tuple[str, ...], depths: range) -> Counter[Path]:
        """An area is known from its children, so it needs a vote only if those leave rows out."""
        found = Counter[Path]()
        for depth in reversed(depths):
            found |= (own := self._buyer.groups(levels[depth - 1], PathVote(levels[:depth])))
            if self._buyer.covers(own):
                break
        return found

    def _tree(self, levels: tuple[str, ...]) -> Tree:
        if (geography := self._request.geography) is not None:
            return Tree.of(levels, geography[list(levels)].itertuples(False, None), closed=True)
        first = listed_labels(levels[0], self._request.schema.columns.get(levels[0]), None)
        listed = [(code,) for code in first.values] if first else []
        return Tree.of(levels, [*listed, *self._found[levels]], closed=False)


def listed_labels(name: str, field: Field | None, numbers: Numbers | None) -> Labels | None:
    if field and isinstance(field.domain, Categories):
        values = [text_of(each).strip() for each in field.domain.values]
        return Labels(name, tuple(dict.fromkeys(values + [""] * field.domain.missing)), True)
    if numbers and (column := every_step(field, MOST_STEPS)) and column.field.format:
        values = column.field.format.spell(numbers.line.values(np.array(column.starts)))
        return Steps(name, (*values, ""), True, numbers)
    return None


def _open_labels(name: str, texts: Sequence[str]) -> Labels:
    return Labels(name, (*in_order(texts), ""), closed=False)
