"""Refuse, before anything is spent, a table whose spelling the noisy votes could not settle.

It reads the rows exactly, so its refusal is for their holder alone.
"""

from collections import Counter
from collections.abc import Callable

from privtab.columns.discovery import Discovery
from privtab.columns.inspection import sample_of
from privtab.columns.voting import (
    order_of,
    proven_decimal,
    proven_order,
    unclear_order,
    usual_decimal,
)
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Table
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.number_format import NumberFormat, decimal_mark
from privtab.privacy.without_rows import Rehearsal

_MARGIN = 1.8  # times a vote's floor, which leaves nearly three standard deviations to spare


def require_clear_votes(table: Table, schema: TableSchema, epsilon: float, delta: float) -> None:
    """`table` has the rows that will be fitted, and `schema` only what is public."""
    heading, sample = table.heading, sample_of(table.text)
    curator = Rehearsal(lambda _: None, epsilon, delta, heading.unit.max_rows, 1)
    floor = Discovery(curator, len(table), heading, schema, heading.names[0]).floor
    floor *= sample.size / len(table)

    def tally(name: str, key: Callable[[str], str | None]) -> Counter[str]:
        """Empty for a column that is too small to be learned at all."""
        found = sample.tally(name, key)
        return found if found.total() > floor / 2 else Counter()

    for name in heading.names:
        if (given := schema.columns.get(name)) and given.format:
            continue
        field = sample.field(name, given, schema.conventions)
        if field.kind == "date" and not schema.conventions.dates:
            orders = tally(name, order_of)
            if orders.total() > sample.size / 100 and not proven_order(orders, _MARGIN * floor):
                raise unclear_order(name)
        elif isinstance(field.format, NumberFormat) and not schema.conventions.decimal:
            marks, usual = tally(name, decimal_mark), usual_decimal(heading.separator)
            voted = proven_decimal(marks, _MARGIN * floor) or usual
            if (
                voted != field.format.decimal
                and marks["1,200"] + marks["1.200"] > sample.size / 100
            ):
                raise PrivtabError(
                    f"Too few numbers in column {name!r} show whether a mark as in 1,200 or 1.200 "
                    "stands before decimals. Give --decimal , or --decimal . to name the mark."
                )
