"""Answer an analyst's questions from a public folder alone."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from privtab.common.archive import damaged
from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import Layout
from privtab.data.reader.rows import Rows, Table
from privtab.data.reader.text_table import read_text_table
from privtab.privacy.ledger_file import LOG, read_log
from privtab.privacy.log import Log
from privtab.queries.evidence import Evidence
from privtab.queries.parsing import Names, Numbers, QuestionsLike, read_questions
from privtab.queries.question import Question
from privtab.steward.answer_files import Answers
from privtab.steward.question_checks import check_level, require_columns, require_own_names

if TYPE_CHECKING:
    from privtab.steward.releasing import Release


def estimate(
    release: "str | PathLike[str] | Release",
    *,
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
    level: float = 0.95,
    register: bool = False,
) -> pd.DataFrame:
    """Answer questions from all that a release measured. It needs no private row, and is free.

    Where the measurements do not determine an answer, it has no interval, and its note says what
    to ask the holder for. With no question, it answers those that the holder declared.

    Args:
        release: The folder of a `release` or a `query`, its `public/`, or a `Release`.
        by: The columns whose values make the groups.
        bands: Where each band after the first starts, as in `{"age": [20, 40, 60]}`.
        count: Count the rows of each group.
        share: Columns for the share of each value, or "COL=VALUE" for that of one.
        sum: Columns to add up.
        mean: Columns to average.
        median: Columns for their medians.
        quantile: Columns with their quantiles, as in `{"income": [0.25, 0.75]}`.
        ols: Formulas of linear regressions, such as "hours ~ age + C(sex)".
        logit: Formulas of logistic regressions, such as "paid=yes ~ age + sex".
        questions: More questions: the path of a YAML file, or a list of dicts with these keys.
        levels: Columns of areas, largest first.
        level: The chance that an interval covers.
        register: The table was the whole population, so the intervals leave out sampling.

    Returns:
        The groups, and then `statistic`, `column`, `estimate`, `low`, `high` and `note`.

    Example:
        >>> from privtab.steward import release
        >>> table = pd.DataFrame({"ward": ["east", "west", "west", "west"] * 2000})
        >>> made = release(table, epsilon=4, one_row_each=True)
        >>> estimate(made, share="ward=east")["estimate"].round(2).item()
        0.25
    """
    groups = {"by": by, "bands": bands, "levels": levels}
    totals = {"count": count, "share": share, "sum": sum, "mean": mean}
    others = {"median": median, "quantile": quantile, "ols": ols, "logit": logit}
    asked = read_questions(questions, **groups, **totals, **others)
    return estimated(release, asked, level, register).frame


def estimated(
    release: "str | PathLike[str] | Release",
    questions: Sequence[Question],
    level: float = 0.95,
    register: bool = False,
) -> Answers:
    check_level(level)
    if not isinstance(release, str | PathLike):
        log = import_module("privtab.synthesizers.table_model").contents_of(release.model).log
        rows = Table.of(release.synthetic)
        return _answers(log, questions, level, register, cache(lambda: Rows(rows)))
    path = _log_in(Path(release))
    import_module("privtab.steward.refitting")
    import_module("privtab.queries.asking")
    with damaged(path):
        log = read_log(path)
        return _answers(log, questions, level, register, cache(lambda: _synthetic(path, log)))


def _answers(
    log: Log,
    questions: Sequence[Question],
    level: float,
    register: bool,
    synthetic: Callable[[], Rows | None],
) -> Answers:
    questions = questions or getattr(log.public, "questions", ()) or [Question("count")]
    require_own_names(questions)
    used = (name for each in questions for name in each.columns)
    require_columns(used, log.public.heading.names, "The release")
    return Answers.of(questions, Evidence(log, level, register), synthetic)


def _log_in(folder: Path) -> Path:
    if path := next(filter(Path.is_file, (folder / "public" / LOG, folder / LOG)), None):
        return path
    raise PrivtabError(f"{folder} has no {LOG}.")


def _synthetic(path: Path, log: Log) -> Rows | None:
    if not (file := path.with_name("synthetic.csv")).is_file():
        return None
    layout = Layout(encoding="utf-8", separator=log.public.heading.separator or ",", header_row=1)
    return Rows(Table.of(read_text_table(file, layout)))
