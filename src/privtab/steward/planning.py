"""What each budget will buy for a table, before any is spent."""

import math
from collections.abc import Sequence

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import MOST_ROWS
from privtab.data.schema.table_schema import SchemaLike, as_schema
from privtab.privacy.without_rows import require_rows
from privtab.synthesizers.loglinear.forecast import TABLES, Forecast

_TENTH = 0.1  # the share of the rows in a cell that is large, and still common


def plan_table(
    *,
    rows: int,
    epsilons: Sequence[float],
    schema: SchemaLike = None,
    columns: int | None = None,
    delta: float = 1e-9,
    control: float = 0.1,
    max_rows: int | None = None,
    target: str | None = None,
    keep: Sequence[Sequence[str]] = (),
) -> pd.DataFrame:
    """Forecast the noise of a `release` by the default method, from public facts alone.

    The errors are those of the measured counts. They leave out the model's error, which is all
    that there is to a table that is not measured.

    Args:
        rows: A rough number of rows, known without the data. With `max_rows`, of those kept.
        epsilons: The budgets to compare.
        schema: As for `release`.
        columns: How many the table has. By default, those that the schema names.
        delta: As for `release`.
        control: As for `release`.
        max_rows: The most rows to keep of each person, if a person is to be protected.
        target: As for `release`.
        keep: As for `release`.

    Returns:
        A column for each epsilon, and a line for each figure, in rows of the whole table.
        "smallest category, not listed" is the size at which a value is published half of the time.
        "smallest category, listed" is where a value of the schema's longest list stands out from
        the noise. Each "cell" line is the standard deviation of the noise in one count, or NaN if
        that table is not measured. The "control" line is that of the chance in setting rows aside,
        which no budget lessens. "cross-tables" is how many will be measured.

    Example:
        >>> figures = plan_table(rows=50_000, columns=12, epsilons=[0.5, 2])
        >>> smallest = figures.loc["smallest category, not listed"]
        >>> bool(smallest[0.5] > smallest[2] > 0)
        True
    """
    require_rows(rows, MOST_ROWS)
    if not 0 <= control <= 0.5:
        raise PrivtabError(f"control must be from 0 to 0.5, not {control}.")
    if not len(epsilons):
        raise PrivtabError("Give one or more epsilons.")
    stated, figures = as_schema(schema), {}
    variance = rows * _TENTH * (1 - _TENTH) * control / (1 - control)
    chance = {f"control's error in a cell of {_TENTH:.0%}": math.sqrt(variance)} if control else {}
    for epsilon in epsilons:
        model = Forecast(epsilon=epsilon, delta=delta, schema=stated, target=target, keep=keep)
        fitted = max(1, round(rows * (1 - control)))
        found = model.figures(columns, fitted, max_rows)
        tables = {TABLES: found.pop(TABLES)} if TABLES in found else {}
        figures[epsilon] = {k: v / (1 - control) for k, v in found.items()} | chance | tables
    return pd.DataFrame(figures).rename_axis(columns="epsilon")
