"""Draw rows from which an analyst gets a release's own answers. It reads no private row."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from privtab.columns.column import Column
from privtab.common.errors import PrivtabError
from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows, Table
from privtab.data.reader.text_table import TextTable
from privtab.queries import regression, totals
from privtab.queries.evidence import Evidence
from privtab.queries.families import family_of
from privtab.queries.groups import group_of_rows, grouping_of, names_of
from privtab.queries.question import Question
from privtab.queries.tally import Numbers
from privtab.synthesizers.contents import Contents
from privtab.synthesizers.declared.aims import SIGMAS, Aim, FigureAim, ModelAim, Pool, places_in
from privtab.synthesizers.declared.exchanging import Equations, added, exchanged

_FEWEST_ROWS, _MOST_ROWS = 1000, 200_000  # that are matched at once
_FEWEST_SPARE, _SPARE = 20_000, 1
_FARTHEST = 0.5
_CLOSENESS = 0.01
_MARGIN_SLACK = 0.2
_ROW_SLACK = 0.1


class Agreement(Storable):
    """`rows` is the size of the table that the counts and sums are for."""

    aims: tuple[Aim, ...]
    rows: float

    @classmethod
    def of(cls, contents: Contents) -> Self:
        """Of a model that has just been fitted."""
        evidence, aims = Evidence(contents.log), []
        formats = {name: field.format for name, field in contents.fields.items()}
        for question in contents.log.public.questions:
            with suppress(PrivtabError):  # a column was not learned
                aims += _aims(question.in_units(formats), evidence, contents.columns)
        return cls(tuple(aims), max(totals.answers(Question("count"), evidence)[0].estimate, 1))

    def text(
        self,
        contents: Contents,
        draw: Callable[[int], pd.DataFrame],
        rows: int,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """`draw` gives so many of the model's own rows."""
        parts = []
        for part in np.array_split(np.arange(max(rows, _FEWEST_ROWS)), 1 + rows // _MOST_ROWS):
            own = len(part)
            text = pd.concat([draw(own), draw(max(_SPARE * own, _FEWEST_SPARE))], ignore_index=True)
            pool = Pool(rows_of(text), own, own / self.rows)
            equations = [*_margins(contents, pool), *(_equations(aim, pool) for aim in self.aims)]
            parts.append(text.take(exchanged(equations, own, rng)))
        return pd.concat(parts, ignore_index=True)[:rows]


def rows_of(text: pd.DataFrame) -> Rows:
    unsorted = {name: pd.CategoricalDtype(texts.unique()) for name, texts in text.items()}
    return Rows(Table.of(TextTable(text.astype(unsorted), "The synthetic table")))


def _aims(question: Question, evidence: Evidence, columns: Mapping[str, Column]) -> Iterator[Aim]:
    """None if the question has no answer."""
    groups = [grouping_of(name, question, evidence) for name in question.by]
    if family_of(question) is regression:
        fits = regression.fits(question, evidence)
        if known := next(filter(None, fits), None):
            coefficients = np.array([(each or known).coefficients for each in fits])
            covariances = [x.covariance if x else np.nan * known.covariance for x in fits]
            yield ModelAim(groups, known.design, coefficients, np.array(covariances))
        return
    lines, column = family_of(question).answers(question, evidence), columns.get(question.column)
    figures = np.array([(each.low, each.estimate, each.high) for each in lines]).T
    if np.isnan(figures[:1]).all():
        return
    read: Any = None
    if question.statistic == "share":
        read = totals.parts_of(question, evidence)
    elif column:
        assert column.field.format and column.line
        read = Numbers(question.column, column.field.format, column.line)
    figures = figures.reshape(3, len(names_of(groups)), -1)
    yield FigureAim(groups, question.statistic, read, question.quantile, figures)


def _margins(contents: Contents, pool: Pool) -> Iterator[Equations]:
    """Each modelled column is held near the shares of its bands in the model's own rows."""
    for axis in contents.axes():
        if isinstance(axis.source, str):
            places = axis.codes(pool.rows)[:, None] + 1
            counts = np.bincount(places[: pool.own, 0], minlength=len(axis) + 1) * 1.0
            yield Equations(
                places, np.ones(places.shape), counts, _MARGIN_SLACK * np.sqrt(counts) + 2
            )


def _equations(aim: Aim, pool: Pool) -> Equations:
    group = group_of_rows(aim.groups, pool.rows)
    values, *arrays = aim.terms(pool, group)
    wanted, under, over = (each.ravel() for each in arrays)
    places, size = places_in(group, values.shape[1]), len(wanted)
    error = (under + over) / (2 * SIGMAS)
    is_set = np.isfinite(wanted + error)
    values = np.where(np.isfinite(values) & is_set[places] & (group >= 0)[:, None], values, 0)
    squares = added(places, values**2, size)
    sizes = added(places, np.abs(values), size)
    room = aim.room * sizes * pool.own / len(values)
    gap = added(places[: pool.own], values[: pool.own], size) - wanted
    with np.errstate(invalid="ignore"):
        kept = gap * error**2 / (error**2 + room**2)
    wanted = wanted + kept.clip(-_FARTHEST * under, _FARTHEST * over)
    step = squares / (sizes + (sizes == 0))
    slack = step * (_CLOSENESS * error + _ROW_SLACK * step)
    is_set &= squares > 0
    return Equations(places, values, np.where(is_set, wanted, 0), np.where(is_set, slack, 1))
