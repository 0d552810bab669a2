"""What discovery will spend and find, guessed from the schema. Made-up columns fill the rest."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from privtab.columns.column import Column
from privtab.columns.discovery import (
    COMMON,
    FORMAT,
    POWERS,
    ZOOM,
    Discovered,
    Discovery,
    needs_nothing,
    noisy_rows,
)
from privtab.columns.queries import CrossTable, RowCount
from privtab.columns.spread import Spread
from privtab.data.reader.rows import Heading
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import NumberLine
from privtab.privacy.log import Query
from privtab.privacy.without_rows import Rehearsal

USUAL_VALUES = 8  # of a category with no list, and the common values of a number
_USUAL_ZOOMS = 2
_NUMBER_EVERY = 3  # of the columns whose kind is not stated, one in so many is taken for a number
_STEPS = 1024.0  # of a made-up number: one power of two, with room for every bin


def expected_answer(rows: int, query: Query) -> Any:
    """Numbers fill their bins evenly, and the k-th label has a share of 1/k."""
    if not isinstance(query, CrossTable):
        return [rows]
    (column,) = (axis.column for axis in query.axes)
    shares = np.ones(column.size) if column.field.format else 1 / np.arange(1, column.size + 1)
    return rows * shares / shares.sum()


def expected_discovery(
    curator: Rehearsal, heading: Heading, schema: TableSchema, listed_steps: int
) -> dict[str, Discovered]:
    """It charges the curator for the questions that such columns usually need."""
    rows, found, unstated = noisy_rows(curator), {}, 0
    for name in heading.names:
        own, given = Discovery(curator, rows, heading, schema, name), schema.columns.get(name)
        if given and needs_nothing(given):
            found[name] = own.discovered()
        elif listed := own.listed(listed_steps):
            found[name] = listed
        else:
            unstated += not given
            is_ordered = given.kind != "category" if given else unstated % _NUMBER_EVERY == 0
            votes = not given or (is_ordered and not given.format)
            spread = [POWERS, *[ZOOM] * _USUAL_ZOOMS] * is_ordered
            for price in [COMMON, *[FORMAT] * votes, *spread]:
                own.ask(price, RowCount())  # only its cost matters
            found[name] = _made_up(name, is_ordered, rows, own.scale(COMMON))
    return found


def expected_threshold(curator: Rehearsal, heading: Heading, rows: float) -> int:
    """The noisy count that a value needs, in a column that has no list."""
    own = Discovery(curator, rows, heading, TableSchema({}), heading.names[0])
    return curator.threshold(own.scale(COMMON))


def _made_up(name: str, is_ordered: bool, rows: float, scale: float) -> Discovered:
    texts = tuple(map(str, range(USUAL_VALUES)))
    found = Discovered(name, Column(Field("category"), (*texts, OTHER)), Counter(), scale)
    if is_ordered:
        column = Column(Field("number", NumberFormat()), line=NumberLine(0, 1, 0, 2 * _STEPS))
        spread = Spread(*np.array([[_STEPS], [2 * _STEPS], [rows]]))
        found = replace(found, column=column, spread=spread)
    return replace(found, common=Counter(dict.fromkeys(texts, round(rows / USUAL_VALUES / 2))))
