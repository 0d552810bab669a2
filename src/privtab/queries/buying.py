"""Learn the groups, formats and ranges that a schema leaves out, from noisy answers."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from privtab.columns.column import Codes
from privtab.columns.discovery import every_step
from privtab.columns.queries import Vote
from privtab.columns.voting import SHAPES, Ballot, vote_field
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.domains import Categories
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import on_a_line
from privtab.data.values.python_types import text_of
from privtab.privacy.curator import Curator
from privtab.queries.buyer import Buyer, FormatPoll
from privtab.queries.known import Ground, Known
from privtab.queries.needs import MOST_STEPS, Need, needs_of
from privtab.queries.question import Question
from privtab.queries.tally import Labels, Numbers

MOST_GROUPS = 100_000  # of a question; a group has up to a few hundred cells


class Steps(Labels):
    """A place for each step of a short public range, however it is spelled, and one for a gap."""

    numbers: Numbers

    def places(self, rows: Rows) -> Codes:
        line = self.numbers.line
        places = line.steps(self.numbers.of(rows)) - line.steps(line.low)
        return np.nan_to_num(places, nan=len(self) - 1).astype(np.int64)


def buy(
    curator: Curator,
    questions: Sequence[Question],
    schema: TableSchema,
    separator: str | None = None,
) -> Ground:
    needs = needs_of(questions, schema)
    buyer = Buyer(curator, sum(x.votes_on_labels or x.numbers for x in needs.values()))
    columns, votes = {}, {}
    for name, need in needs.items():
        field = _field(buyer, name, need, schema, separator)
        numbers = Numbers(name, field.format, on_a_line(field)[1]) if field.format else None
        is_number = numbers is not None
        outline = buyer.outline(numbers) if numbers and (need.outline or need.either) else None
        labels = None
        if need.labels or (need.either and not is_number):
            if (labels := _listed(name, field, numbers)) is None:
                votes[name] = buyer.groups(name, Vote(name, Ballot("text")))
                labels = _labels(name, {*votes[name], *need.named})
        elif need.named:
            labels = _labels(name, need.named)
        columns[name] = Known(labels, numbers, outline)
    needs_rows = any(each.statistic not in ("count", "share") for each in questions)
    return Ground(columns, buyer.rows if needs_rows else math.nan)


def _field(
    buyer: Buyer, name: str, need: Need, schema: TableSchema, separator: str | None
) -> Field:
    """It has a format if the column is to be read as numbers or dates."""
    given = need.given
    is_range = given and given.kind == "number" and given.domain and need.labels
    if not (need.numbers or need.either or is_range) or (given and given.format):
        return given or Field("category")
    poll = FormatPoll(buyer, name, need.votes_on_format)
    if not given or given.kind not in ("number", "date"):
        shapes = poll.vote(Ballot("shape"), SHAPES)
        numeric = shapes["whole"] + shapes["decimal"] + shapes["decorated"]
        is_text = shapes["word"] > max(numeric, shapes["date"]) or shapes["code"] > poll.floor
        if is_text and not need.numbers:
            return Field("category")
        given = Field("date" if shapes["date"] > max(numeric, poll.floor) else "number")
    with suppress(PrivtabError):  # if noise hides the order of day and month, no date is read
        return vote_field(poll, name, Counter(), given, schema.conventions, separator)
    return Field("number", NumberFormat())


def _listed(name: str, field: Field, numbers: Numbers | None) -> Labels | None:
    if isinstance(field.domain, Categories):
        values = [text_of(each).strip() for each in field.domain.values]
        return Labels(name, tuple(dict.fromkeys(values + [""] * field.domain.missing)), True)
    if numbers and (column := every_step(field, MOST_STEPS)) and column.field.format:
        values = column.field.format.spell(numbers.line.values(np.array(column.starts)))
        return Steps(name, (*values, ""), True, numbers)
    return None


def _labels(name: str, found: Iterable[str]) -> Labels:
    """Numbers in their order, then words, then the gap."""
    texts = list(set(found) - {"", OTHER})
    numbers = np.nan_to_num(NumberFormat().parse(texts), nan=np.inf)
    return Labels(
        name, (*(text for _, text in sorted(zip(numbers, texts, strict=True))), ""), False
    )
