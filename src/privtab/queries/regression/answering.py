"""A line for each coefficient of each group."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.data.reader.rows import Rows
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import Values
from privtab.queries.answer import Answer
from privtab.queries.evidence import Evidence
from privtab.queries.groups import group_of_rows, names_of
from privtab.queries.question import Question
from privtab.queries.regression.design import Design
from privtab.queries.regression.fitting import MOST_SLOTS, Fit, solve
from privtab.queries.regression.sources import Source, source_of
from privtab.queries.tally import Cuts, Knots

_INTERCEPT = "Intercept"  # as statsmodels names it
_TOO_WIDE = f"A model may have about {MOST_SLOTS} coefficients."
_UNBOUNDED = "The noise hides too much of these rows to bound this coefficient."
_BANDED = "The interval allows for what the measured bands hide."


class Fitted(NamedTuple):
    """In the working units of `design.of`. The covariance is that of noise and sampling."""

    design: Design
    coefficients: Values
    covariance: Values


def answers(question: Question, evidence: Evidence) -> list[Answer]:
    if not (source := _source(question, evidence)):
        return [Answer(("",) * len(question.by), "", math.nan)]
    design, lines = source.design, []
    contrasts, shifts = design.natural()
    for group, fit, blurred in _fits(source, evidence):
        for at, (column, place) in enumerate(design.slots.values()):
            line = Answer(group, _name(source, column, place), math.nan, note=_note(source))
            if line.column == f"{column}={OTHER}" and OTHER not in source.categories[column].names:
                continue  # there is no sign of such rows
            needed = {(x.column, x.chosen) for x in design.variables if column in ("", x.column)}
            needed |= {(column, place), (design.outcome.column, design.outcome.chosen)}
            if design.starts[-1] > MOST_SLOTS:
                line = line._replace(note=_TOO_WIDE)
            elif fit and not needed & blurred:
                low, high = np.add(fit.interval(contrasts[at], evidence.level), shifts[at])
                estimate = contrasts[at] @ fit.coefficients + shifts[at]
                line = line._replace(estimate=estimate, low=low, high=high)
                if math.isinf(high - low):
                    line = line._replace(note=f"{_UNBOUNDED} {line.note}")
            lines.append(line)
    return lines


def fits(question: Question, evidence: Evidence) -> list[Fitted | None]:
    """One for each group, or None where the log does not determine it."""
    if not (source := _source(question, evidence)):
        return []
    found = _fits(source, evidence)
    return [x and Fitted(x.design, x.coefficients, x.covariance) for _, x, _ in found]


def of_rows(question: Question, rows: Rows, evidence: Evidence) -> list[Answer]:
    if not (source := _source(question, evidence)) or source.design.starts[-1] > MOST_SLOTS:
        return []
    design, groups, lines = source.design, group_of_rows(source.groupings, rows), []
    (matrix, outcome, usable), (contrasts, shifts) = design.of(rows), design.natural()
    for at, group in enumerate(names_of(source.groupings)):
        own = usable & (groups == at)
        estimates = (
            contrasts @ solve(design, matrix[own], outcome[own], np.ones(own.sum())) + shifts
        )
        gram = matrix[own].T @ matrix[own]  # a coefficient that these rows lack is outside its span
        is_known = np.isclose(contrasts @ np.linalg.pinv(gram) @ gram, contrasts).all(1)
        for slot, each in zip(
            design.slots.values(), np.where(is_known, estimates, np.nan), strict=True
        ):
            lines.append(Answer(group, _name(source, *slot), each))
    return lines


def _source(question: Question, evidence: Evidence) -> Source | None:
    source = source_of(question, evidence)
    if source and question.statistic == "logit" and question.value is None:
        values = [each for each in source.design.outcome.names if each not in ("", OTHER)]
        if len(values) > 2:
            raise PrivtabError(
                f"{question.column!r} has more than two values. Name the one to predict, as in "
                f"'{question.column}=VALUE ~ ...'."
            )
    return source


def _fits(
    source: Source, evidence: Evidence
) -> Iterator[tuple[tuple[str, ...], Fit | None, frozenset[tuple[str, int]]]]:
    design, gaussian = source.design, evidence.log.gaussian
    for at, group in enumerate(with_progress(names_of(source.groupings), "Fitting")):
        if design.starts[-1] <= MOST_SLOTS and (found := source.group(at)):
            fit = Fit(design, found.stand_in, evidence.sampling, gaussian, source.scored)
            yield group, fit, found.blurred
        else:
            yield group, None, frozenset()


def _name(source: Source, column: str, place: int) -> str:
    if not (grouping := source.categories.get(column)):
        return column or _INTERCEPT
    [variable] = (each for each in source.design.variables if each.column == column)
    return f"{column}={(grouping if isinstance(variable.axis, Cuts) else variable).names[place]}"


def _note(source: Source) -> str:
    """What the coefficients mean, and what their intervals assume."""
    design, sentences = source.design, []
    if not design.outcome.is_number:
        sentences.append(f"Predicts {_name(source, design.outcome.column, design.outcome.chosen)}.")
    if bases := [_name(source, x.column, x.chosen) for x in design.predictors if x.chosen >= 0]:
        sentences.append(f"Base: {', '.join(bases)}.")
    numbers = [each.axis for each in design.variables if isinstance(each.axis, Knots)]
    ranges = [
        f"{x.numbers.column} {' to '.join(x.numbers.format.spell(x.knots[[0, -1]]))}"
        for x in numbers
        if x.knots[0] > x.numbers.line.low or x.knots[-1] < x.numbers.line.high
    ]
    if numbers and not source.scored:
        sentences.append(_BANDED)
    if ranges:
        sentences.append(f"Assumes nothing far beyond {'; '.join(ranges)}.")
    return " ".join(sentences)
