"""The family of quantiles.

A population's quantile is the least value with that share of the rows at or below it. An interval
also covers a table's quantile by any rule that interpolates between two neighbouring rows.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.values.number_format import NumberFormat
from privtab.queries.answer import Answer
from privtab.queries.evidence import Evidence, side_of
from privtab.queries.groups import group_of_rows, grouping_of, names_of
from privtab.queries.quantile_bounds import interpolated, lowest
from privtab.queries.quantile_cells import cells_of, chosen
from privtab.queries.quantile_measuring import measure as measure
from privtab.queries.quantile_scale import tidy
from privtab.queries.question import Question
from privtab.queries.tally import Tally

_UNBOUNDED = "Too few rows were measured to bound it on {}."


def weight(job: Sequence[Question]) -> float:
    return 2 if len({each.quantile for each in job}) == 1 else 3


def answers(question: Question, evidence: Evidence) -> list[Answer]:
    column, quantile = question.column, question.quantile
    groupings = [grouping_of(name, question, evidence) for name in question.by]
    names, format = names_of(groupings), _format_of(column, evidence)
    if not (tables := cells_of(column, groupings, evidence)):
        return [Answer(name, column, np.nan) for name in names]
    lows = lowest(tables, quantile, len(names), evidence)
    highs = -lowest([each.mirrored() for each in tables], 1 - quantile, len(names), evidence)
    least, most = min(x.lows.min() for x in tables), max(x.highs.max() for x in tables)
    lows, highs = np.where(
        lows > highs, [[least], [most]], [lows, highs]
    )  # noise in an empty group
    estimates = chosen(question, groupings, evidence)
    if np.isnan(estimates).any():
        shape = max(cells_of(column, (), evidence), key=lambda x: len(np.unique(x.lows)))
        guesses = interpolated(tables, shape, quantile, len(names))
        if step := format.step if isinstance(format, NumberFormat) else 1:
            guesses = np.rint(guesses / step) * step
        estimates = np.where(np.isnan(estimates), guesses, estimates)
    sure = np.concatenate([each.groups[each.sure] for each in tables])
    is_known = np.bincount(sure, minlength=len(names)) > 0
    figures = np.array([estimates.clip(lows, highs), *np.where(is_known, [lows, highs], np.nan)])
    open_ends = ((lows == least) & (lows < highs)) + 2 * ((highs == most) & (lows < highs))
    notes = ["", *map(_UNBOUNDED.format, ("the low side", "the high side", "either side"))]
    return [
        Answer(name, column, *line, notes[at])
        for name, line, at in zip(
            names, tidy(figures).T.tolist(), open_ends * is_known, strict=True
        )
    ]


def of_rows(question: Question, rows: Rows, evidence: Evidence) -> list[Answer]:
    groupings = [grouping_of(name, question, evidence) for name in question.by]
    values = pd.Series(rows.numbers(question.column, _format_of(question.column, evidence)))
    found = values.groupby(group_of_rows(groupings, rows)).quantile(question.quantile)
    names = enumerate(names_of(groupings))
    return [Answer(name, question.column, found.get(at, np.nan)) for at, name in names]


def _format_of(column, evidence):
    tables = (getattr(getattr(x, "query", None), "table", None) for x in evidence.log.entries)
    sides = [side_of(x.axes[-1]) for x in tables if isinstance(x, Tally)]
    sides += [side for table in evidence.tables for side in table.sides]
    for side in sides:
        if side.column == column and side.format and not np.isnan(side.lows).all():
            return side.format
    raise PrivtabError(f"{column!r} was not measured as a number, so it has no quantiles.")
