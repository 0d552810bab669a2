"""Spend a whole budget on questions."""

from collections.abc import Mapping, Sequence

from privtab.common.storable import Storable
from privtab.data.reader.rows import Heading, Rows
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.fields import Field
from privtab.privacy.curator import Curator
from privtab.privacy.log import Log
from privtab.queries.buying import buy
from privtab.queries.measuring import measure
from privtab.queries.question import Question


class Asked(Storable):
    """The public facts in the log of a `query`. `columns` are those that the schema states."""

    heading: Heading
    columns: Mapping[str, Field]
    questions: tuple[Question, ...]


def ask(
    rows: Rows,
    heading: Heading,
    questions: Sequence[Question],
    schema: TableSchema,
    epsilon: float,
    delta: float | None,
    seed: int | None,
) -> Curator:
    """Returns the curator, with its finished log."""
    facts = Asked(heading, schema.columns, tuple(questions))
    curator = Curator(rows, Log(epsilon, None, heading.unit, public=facts), seed=seed)
    ground = buy(curator, questions, schema)
    measure(curator, questions, ground, curator.account.left)
    return curator
