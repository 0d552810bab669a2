"""Learn the groups, formats and ranges that a schema leaves out, from noisy answers."""

from collections.abc import Sequence

import numpy as np

from privtab.columns.queries import RowCount
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.domains import Categories
from privtab.data.values.fields import Field
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import on_a_line
from privtab.data.values.python_types import text_of
from privtab.privacy.curator import Curator
from privtab.queries.known import Ground, Known, Outline
from privtab.queries.question import Question
from privtab.queries.tally import Cuts, Labels, Numbers, tally


def buy(curator: Curator, questions: Sequence[Question], schema: TableSchema) -> Ground:
    budget, columns = curator.account.budget, {}
    rows = curator.count("row count", RowCount(), curator.scale(0.005 * budget)).answer[0]
    for name in dict.fromkeys(name for each in questions for name in each.columns):
        field = schema.columns[name]
        if isinstance(field.domain, Categories):
            values = (*map(text_of, field.domain.values), *[""] * field.domain.missing)
            columns[name] = Known(Labels(name, values, True))
            continue
        format = field.format or NumberFormat()
        line = on_a_line(Field("number", format, domain=field.domain))[1]
        numbers = Numbers(name, format, line)
        edges = np.unique(
            line.low + (line.high - line.low) * np.append(2.0 ** -np.arange(8), np.arange(8) / 8)
        )
        counts = tally(curator, "outlines", [Cuts(numbers, edges[1:-1])], 0.05 * budget).answer[:-1]
        columns[name] = Known(None, numbers, Outline(edges[:-1], edges[1:], counts.clip(0) * 1.0))
    return Ground(columns, max(float(rows), 1))
