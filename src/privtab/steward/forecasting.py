"""What each budget will buy for some questions, before any is spent."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.schema.table_schema import SchemaLike, as_schema, public_part
from privtab.privacy.ledger import check_budget
from privtab.privacy.unit import ROW, Unit
from privtab.privacy.without_rows import require_rows
from privtab.queries.answering import answered
from privtab.queries.asking import empty_log
from privtab.queries.evidence import Evidence
from privtab.queries.forecast import half_widths, made_up
from privtab.queries.needs import Request
from privtab.queries.parsing import Names, Numbers, QuestionsLike, read_questions
from privtab.queries.question import Question
from privtab.queries.rehearsal import WeightedRows, rehearsed
from privtab.queries.spelling import title_of
from privtab.steward.admission import spelling_sets_step
from privtab.steward.geography import GeographyLike, public_areas
from privtab.steward.question_checks import check_level, check_questions

SPREAD = "spread"
_MOST_ROWS = 500_000_000


def plan_query(
    *,
    rows: int,
    epsilons: Sequence[float],
    delta: float = 1e-9,
    schema: SchemaLike = None,
    by: Names = (),
    bands: Numbers = None,
    count: bool = False,
    share: Names = (),
    sum: Names = (),
    mean: Names = (),
    median: Names = (),
    quantile: Numbers = None,
    ols: Names = (),
    logit: Names = (),
    questions: QuestionsLike = None,
    levels: Names = (),
    geography: GeographyLike = None,
    level: float = 0.95,
    register: bool = False,
    max_rows: int | None = None,
) -> pd.DataFrame:
    """Forecast the intervals of a `query`, from public facts alone.

    It runs the query on made-up rows, whose groups are of one size and whose columns are unrelated.
    A column that no schema lists has 8 values, and a predictor that it leaves out is a number.

    Args:
        rows: A rough number of rows, known without the data. With `max_rows`, of those kept.
        epsilons: The budgets to compare.
        delta: As for `query`.
        schema: As for `query`.
        by: As for `query`.
        bands: As for `query`.
        count: As for `query`.
        share: As for `query`.
        sum: As for `query`.
        mean: As for `query`.
        median: As for `query`.
        quantile: As for `query`.
        ols: As for `query`.
        logit: As for `query`.
        questions: As for `query`.
        levels: As for `query`.
        geography: As for `query`.
        level: As for `query`.
        register: As for `query`.
        max_rows: The most rows to keep of each person, if a person is to be protected.

    Returns:
        Half the width of a typical interval, with a column for each epsilon, and a line for each
        question and each of its levels and coefficients. It is infinite where there will be none.
        The column "spread" has the standard deviation that was assumed for the question's column:
        a guess from its bounds, or 1 if it has none. The widths are in proportion to it.

    Example:
        >>> widths = plan_query(rows=20_000, epsilons=[0.1, 1], by="region", count=True)
        >>> bool(widths[0.1].item() > widths[1].item() > 0)
        True
    """
    require_rows(rows, _MOST_ROWS)
    check_level(level)
    if not len(epsilons):
        raise PrivtabError("Give one or more epsilons.")
    groups = {"by": by, "bands": bands, "levels": levels}
    totals = {"count": count, "share": share, "sum": sum, "mean": mean}
    others = {"median": median, "quantile": quantile, "ols": ols, "logit": logit}
    asked = read_questions(questions, **groups, **totals, **others) or (Question("count"),)
    stated = spelling_sets_step(public_part(as_schema(schema)))
    used = {k: v for k, v in stated.columns.items() if any(k in x.columns for x in asked)}
    stated = replace(stated, columns=used, rules=(), unfilled=(), guessed={})
    request = Request(asked, stated, geography=public_areas(geography, asked))
    table, spreads = made_up(request)
    check_questions(asked, table.text, stated, None)
    unit = ROW if max_rows is None else Unit.asked("person", max_rows)
    weighted, figures = WeightedRows(table, rows), dict[object, dict[tuple[str, str], float]]()
    for epsilon in epsilons:
        check_budget(epsilon, delta)
        log = empty_log(replace(table.heading, unit=unit), request, epsilon, delta)
        evidence = Evidence(rehearsed(weighted, log, request)[1], level, register)
        for part in answered(asked, evidence):
            is_amount = part.question.statistic not in ("count", "share", "logit")
            spread = spreads.get(part.question.column, math.nan) if is_amount else math.nan
            for *names, half in half_widths(part):
                line = title_of(part.question), ", ".join(filter(None, names)) or "each"
                figures.setdefault(SPREAD, {})[line] = spread
                figures.setdefault(epsilon, {})[line] = half
    plan = pd.DataFrame(figures).reindex(columns=[SPREAD, *epsilons])
    return plan.fillna(dict.fromkeys(epsilons, math.inf)).rename_axis(["question", "part"])
