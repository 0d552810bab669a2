"""A first schema, read from the private rows for their holder to edit."""

from dataclasses import replace

import pandas as pd

from privtab.data.reader.rows import Table, TableLike
from privtab.data.schema.table_schema import MOST_CATEGORIES, Drafted, bounded
from privtab.data.schema.table_schema import TableSchema as TableSchema  # the package offers it
from privtab.data.values.domains import Categories
from privtab.data.values.fields import Field
from privtab.report.case import Question
from privtab.steward.admission import stated
from privtab.steward.intake import take_in


def draft_schema(
    table: TableLike, *, decimal: str | None = None, dates: str | None = None
) -> TableSchema:
    """Kinds, bounds and categories as they are in the rows, to edit.

    Each entry is marked, and a release skips it until `declared_public` names its column.

    Args:
        table: The private rows, or the path of their file.
        decimal: The decimal mark, "." or ",", where the cells leave it open.
        dates: "dmy" or "mdy", where the cells leave it open.

    Example:
        >>> print(draft_schema(pd.DataFrame({"fee": ["$1.50", "$20.00"]})).columns["fee"])
        number, like $1234.12
    """
    case = take_in(Table.of(table), stated(None, decimal, dates), Question())
    fields = {k: v if v.withheld else _described(v, case.real[k]) for k, v in case.fields.items()}
    return TableSchema({name: Drafted(**vars(each)) for name, each in fields.items()}, public=True)


def _described(field: Field, values: pd.Series) -> Field:
    if field.format:
        domain = bounded(field.format, values.min(), values.max(), values.hasnans)
        return replace(field, domain=domain)
    commonest = values.value_counts().index[:MOST_CATEGORIES]
    return replace(field, domain=Categories(tuple(sorted(commonest)), values.hasnans))
