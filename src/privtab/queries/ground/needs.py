"""What the questions need to know of each column, and how much of it the schema leaves open."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from privtab.columns.discovery import every_step
from privtab.columns.voting import name_hint
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.domains import Categories
from privtab.data.values.fields import Field
from privtab.queries.question import Question

MOST_STEPS = 200  # of a public range that has a group for each; among more, most would be empty
_VOTES_ON_GROUPS = 2  # for one list, if the first leaves many rows out


@dataclass
class Need:
    """What is asked of one column.

    Attributes:
        given: What the schema says of it.
        labels: Its values make groups or categories.
        named: The values that the questions name, which are public.
        numbers: It is read as numbers or dates.
        outline: It also matters where they lie.
        either: It is a predictor, which is a number or a category by its texts.
    """

    given: Field | None = None
    labels: bool = False
    named: set[str] = field(default_factory=set)
    numbers: bool = False
    outline: bool = False
    either: bool = False

    @property
    def votes_on_labels(self) -> bool:
        is_listed = self.given and isinstance(self.given.domain, Categories)
        return (self.labels or self.either) and not (
            is_listed or every_step(self.given, MOST_STEPS)
        )

    @property
    def votes_on_format(self) -> bool:
        """With no list of options, as for the pattern of a date."""
        is_stated = self.given and (self.given.format or self.given.kind == "number")
        return (self.numbers or self.either) and not is_stated


@dataclass(frozen=True)
class Request:
    """All that is public before a row is read. `geography` has a line for each smallest area."""

    questions: Sequence[Question]
    schema: TableSchema
    separator: str | None = None
    geography: pd.DataFrame | None = None

    @property
    def needs(self) -> dict[str, Need]:
        return needs_of(self.questions, self.schema)

    @property
    def levels(self) -> dict[tuple[str, ...], range]:
        """Each hierarchy, with the depths whose areas must be bought."""
        return {
            x.levels: _unlisted(x.levels, self.schema) if self.geography is None else range(0)
            for x in self.questions
            if x.levels
        }

    @property
    def lists(self) -> int:
        """The most that are bought."""
        areas = sum(map(len, self.levels.values()))
        return areas + sum(each.votes_on_labels for each in self.needs.values())

    @property
    def open_votes(self) -> int:
        return _VOTES_ON_GROUPS * self.lists + sum(x.votes_on_format for x in self.needs.values())


def needs_of(questions: Sequence[Question], schema: TableSchema) -> dict[str, Need]:
    """The columns of `levels` are not among them."""
    needs = defaultdict[str, Need](Need)
    for each in questions:
        for name in each.by:
            needs[name].labels |= name not in each.bands
        for name in each.bands:
            needs[name].numbers = True
        for term in (term for term in each.terms if term.column not in each.bands):
            need, given = needs[term.column], schema.columns.get(term.column)
            is_text = given.kind not in ("number", "date") if given else name_hint(term.column)
            if term.categorical or is_text:
                need.labels = True
            elif given:
                need.numbers = need.outline = True
            else:
                need.either = True
            need.named |= set(filter(None, [term.base]))
        if each.value is not None:
            needs[each.column].named.add(each.value)
        elif each.statistic in ("share", "logit"):
            needs[each.column].labels |= each.column not in each.bands
        elif each.column:
            needs[each.column].numbers = needs[each.column].outline = True
    for name, need in needs.items():
        need.given = schema.columns.get(name)
    return dict(needs)


def _unlisted(levels: Sequence[str], schema: TableSchema) -> range:
    """The depths that need a vote without a geography. A list does not give its areas' parents."""
    first = schema.columns.get(levels[0])
    return range(1 + bool(first and isinstance(first.domain, Categories)), len(levels) + 1)
