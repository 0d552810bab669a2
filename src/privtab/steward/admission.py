"""What a holder states about a table, and which of its rows a curator then gets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.data.reader.people import people_of
from privtab.data.reader.rows import Table
from privtab.data.schema.table_schema import (
    SchemaLike,
    TableSchema,
    as_schema,
    bounded,
    public_part,
)
from privtab.data.values.domains import Quantity
from privtab.privacy.randomness import Randomness
from privtab.privacy.unit import Unit

Mask = NDArray[np.bool_]
_CONTROL_STREAM, CAP_STREAM = 8, 9


def stated(schema: SchemaLike, decimal: str | None, dates: str | None) -> TableSchema:
    """All that the arguments of a command say about the columns."""
    schema = as_schema(schema)
    said = {name: value for name, value in {"decimal": decimal, "dates": dates}.items() if value}
    return replace(schema, conventions=replace(schema.conventions, **said))


def stated_unit(person: str | None, max_rows: int | None, one_row_each: bool) -> Unit:
    unit = Unit.asked(person, max_rows, one_row_each)
    if not (unit.person or one_row_each is True):
        raise PrivtabError(
            "State whom a row stands for: one_row_each=True if each row is a different person, or "
            "person= and max_rows= if one can have several."
        )
    return unit


def names_given(schema: TableSchema, *arguments: str | Sequence[str] | None) -> set[str]:
    """The column names that the holder has written out. A draft's came from the file."""
    lists = ([each] if isinstance(each, str) else each or () for each in arguments)
    return {*public_part(schema).columns}.union(*lists, *(rule.columns for rule in schema.rules))


def with_unit(table: Table, unit: Unit, control: float) -> Table:
    """The person column is emptied, so that no query can read it."""
    table = replace(table, heading=replace(table.heading, unit=unit, share=1 - control))
    if not unit.person:
        return table
    people, texts = people_of(table.text, unit.person), table.text.cells.copy(deep=False)
    texts[unit.person] = pd.Categorical.from_codes(np.zeros(len(texts), int), pd.Index([""]))
    return replace(table, text=replace(table.text, cells=texts), people=people)


def kept_and_aside(table: Table, control: float, seed: int | None) -> tuple[Mask, Mask]:
    """The members and the control rows. Each unit has its own coins, and changes no other's."""
    coins, people = Randomness(seed, _CONTROL_STREAM), table.people
    if people is None:
        aside = coins.uniform(len(table)) < control
        return ~aside, aside
    kept = table.heading.unit.kept(people, Randomness(seed, CAP_STREAM).uniform(len(table)))
    aside = coins.uniform(people.max() + 1)[people] < control
    return kept & ~aside, kept & aside


def spelling_sets_step(schema: TableSchema) -> TableSchema:
    """In a release, a `Quantity` that keeps the default step gives the bounds alone."""
    columns = dict(schema.columns)
    for name, each in columns.items():
        if isinstance(own := each.domain, Quantity) and own.step == 1 and not each.format:
            columns[name] = replace(each, domain=bounded(None, own.low, own.high, own.missing))
    return replace(schema, columns=columns)
