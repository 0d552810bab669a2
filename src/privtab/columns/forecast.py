"""What a survey will spend and find, guessed from the schema. Made-up columns fill its silences."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from privtab.columns.column import Column
from privtab.columns.discovery import (
    _COMMON,
    _FORMAT,
    _POWERS,
    _ZOOM,
    SurveyedColumn,
    _needs_nothing,
    _noisy_rows,
    _Survey,
)
from privtab.columns.spread import Spread
from privtab.data.reader.rows import Heading
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import NumberLine, Values
from privtab.privacy.rehearsal import Rehearsal

USUAL_VALUES = 8  # of a category with no list, and the common values of a number
_USUAL_ZOOMS = 2
_NUMBER_EVERY = 3  # of the columns whose kind is not stated, one in so many is taken for a number
_STEPS = 1024.0  # of a made-up number: one power of two, with room for every bin


class StandIn:
    """In place of `Rows`. Numbers fill their bins evenly, and the k-th label has a share of 1/k."""

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return self._rows

    def histogram(self, name: str, format: Any, code: Any, size: int) -> Values:
        shares = np.ones(size) if format else 1 / np.arange(1, size + 1)
        return np.asarray(self._rows * shares / shares.sum())


def expected_survey(
    curator: Rehearsal, heading: Heading, schema: TableSchema, listed_steps: int
) -> dict[str, SurveyedColumn]:
    """As `survey`, and it charges the curator for the questions that such columns usually need."""
    rows, found, unstated = _noisy_rows(curator), {}, 0
    for name in heading.names:
        own, given = _Survey(curator, rows, heading, schema, name), schema.columns.get(name)
        if given and _needs_nothing(given):
            found[name] = own.surveyed()
        elif listed := own.listed(listed_steps):
            found[name] = listed
        else:
            unstated += not given
            is_ordered = given.kind != "category" if given else unstated % _NUMBER_EVERY == 0
            votes = not given or (is_ordered and not given.format)
            spread = [_POWERS, *[_ZOOM] * _USUAL_ZOOMS] * is_ordered
            for question in [_COMMON, *[_FORMAT] * votes, *spread]:
                curator.spend(own.scale(question))
            found[name] = _made_up(is_ordered, rows, own.scale(_COMMON))
    return found


def expected_threshold(curator: Rehearsal, heading: Heading, rows: float) -> int:
    """The noisy count that a value needs, in a column that has no list."""
    own = _Survey(curator, rows, heading, TableSchema({}), heading.names[0])
    return curator.threshold(own.scale(_COMMON))


def _made_up(is_ordered: bool, rows: float, scale: float) -> SurveyedColumn:
    texts = tuple(map(str, range(USUAL_VALUES)))
    found = SurveyedColumn(Column(Field("category"), (*texts, OTHER)), Counter(), scale)
    if is_ordered:
        column = Column(Field("number", NumberFormat()), line=NumberLine(0, 1, 0, 2 * _STEPS))
        spread = Spread(*np.array([[_STEPS], [2 * _STEPS], [rows]]))
        found = replace(found, column=column, spread=spread)
    return replace(found, common=Counter(dict.fromkeys(texts, round(rows / USUAL_VALUES / 2))))
