"""How wide the intervals of some questions will be: a rehearsal on rows that are made up."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from privtab.columns.discovery import every_step
from privtab.columns.forecast import USUAL_VALUES
from privtab.data.reader.rows import Table
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.domains import Categories, Quantity
from privtab.data.values.fields import OTHER, Field, Format
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import Values
from privtab.data.values.python_types import text_of
from privtab.queries.answer import MISSING
from privtab.queries.answering import Answered
from privtab.queries.ground.needs import MOST_STEPS, Need, Request

_LEAST_ROWS, _FEW, _MOST_ROWS = 4000, 40, 400_000  # in all, in a group, and in all
_FINER = 4  # neighbouring values of a group are so many times closer than its median's error
_BELL_RANGE = 5  # standard deviations between the bounds of a column such as ages
_SKEWED_RANGE = 16  # the same for amounts such as incomes, whose upper bound is far out in a tail
_LONG = 1000  # a range that is longer, and starts near zero, is taken for that of an amount
_YEAR = 365 * DAY  # the spread of dates that have no bounds; that of numbers is 1
_NEAR_ZERO = 0.05  # of the range
_LOGNORMAL = math.sqrt((math.e - 1) * math.e)  # the standard deviation of exp(z)


class MadeUp(NamedTuple):
    """`spreads` has the standard deviation of each column of numbers."""

    table: Table
    spreads: dict[str, float]


def made_up(request: Request, rows: int, stated: Mapping[str, float]) -> MadeUp:
    """Groups are of one size, and no column tells anything about another.

    `stated` has the spreads that need no guess.
    """
    rng, needs, questions = np.random.default_rng(0), request.needs, request.questions
    lists = {name: _values(name, need, request) for name, need in needs.items()}
    areas = [_areas(levels, request) for levels in request.levels]
    sizes = {name: len(own) for name, own in lists.items() if own}
    groups = max(math.prod(sizes.get(name, USUAL_VALUES) for name in x.by) for x in questions)
    groups *= max(map(len, areas), default=1)
    size = min(max(_LEAST_ROWS, _FINER * math.isqrt(rows * groups), _FEW * groups), _MOST_ROWS)
    columns: dict[str, Any] = {}
    spreads: dict[str, float] = {}
    for name, need in needs.items():
        if own := lists[name]:
            columns[name] = rng.permutation(np.resize(own, size))
        else:
            format = _format(name, need, request)
            values = rng.permutation(_numbers(name, need, format, request, size, stated.get(name)))
            columns[name] = format.spell(values)
            spreads |= {name: float(values.std())} if need.outline or need.either else {}
    for paths in areas:
        places = rng.permutation(size) % len(paths)
        columns |= {str(name): own.to_numpy()[places] for name, own in paths.items()}
    return MadeUp(Table.of(pd.DataFrame(columns or {"row": [""] * size})), spreads)


def half_widths(part: Answered) -> Iterator[tuple[str, str, float]]:
    """For each level, and each coefficient: the median over the groups that hold made-up rows."""
    question, found = part.question, dict[tuple[str, str], list[float]]()
    for line in part.lines:
        if not {OTHER, MISSING} & {*line.group, line.column.rpartition("=")[2]}:
            depth = sum(map(bool, line.group[: len(question.levels)]))
            level = ("whole", *question.levels)[depth] if question.levels else ""
            half = (line.high - line.low) / 2
            key = level, line.column if question.terms else ""
            found.setdefault(key, []).append(math.inf if math.isnan(half) else half)
    return ((*key, float(np.median(own))) for key, own in found.items())


def _values(name: str, need: Need, request: Request) -> list[str]:
    """Those of a category. A predictor that the schema leaves out is taken for a number."""
    if need.given and isinstance(need.given.domain, Categories):
        return list(map(text_of, need.given.domain.values))
    if need.numbers or (need.either and not need.named):
        return []
    if need.given and need.given.kind == "number" and need.given.domain:
        whole = replace(need.given, format=need.given.format or NumberFormat())
        if (column := every_step(whole, MOST_STEPS)) and column.line and whole.format:
            return whole.format.spell(column.line.values(np.array(column.starts)))
    is_event = any(x.column == name and x.statistic == "logit" for x in request.questions)
    size = 2 if is_event or not need.labels else USUAL_VALUES
    return [*sorted(need.named), *(f"value {at + 1}" for at in range(size - len(need.named)))]


def _format(name: str, need: Need, request: Request) -> Format:
    given = need.given or Field("number")
    is_dated = given.kind == "date" or any(name in each.dated for each in request.questions)
    return given.format or (DateFormat() if is_dated else NumberFormat(scientific=True))


def _numbers(
    name: str, need: Need, format: Format, request: Request, size: int, spread: float | None
) -> Values:
    """A bell between the bounds, or a long tail for an amount."""
    bands = (each.in_units({name: format}).bands for each in request.questions)
    edges = sorted({edge for own in bands for edge in own.get(name, ())})
    bell, domain = ndtri((np.arange(size) + 0.5) / size), need.given and need.given.domain
    if not (need.outline or need.either):  # it is only cut into bands, which are filled evenly
        return np.resize(np.array([edges[0] - 1, *edges], float), size)
    if not isinstance(domain, Quantity):
        edges, unit = edges or [0], _YEAR / format.seconds if isinstance(format, DateFormat) else 1
        return np.asarray(np.mean(edges) + (spread or np.ptp(edges) or unit) * bell / bell.std())
    length = domain.high - domain.low
    if length > _LONG and abs(domain.low) < _NEAR_ZERO * length:
        values = max(domain.low, 0) + np.exp(bell) / _LOGNORMAL * (spread or length / _SKEWED_RANGE)
    else:
        values = domain.low + length / 2 + bell * (spread or length / _BELL_RANGE)
    return np.asarray(values.clip(domain.low, domain.high))


def _areas(levels: tuple[str, ...], request: Request) -> pd.DataFrame:
    if request.geography is not None:
        return request.geography[list(levels)].drop_duplicates()
    first = _values(levels[0], Need(request.schema.columns.get(levels[0]), labels=True), request)
    lists = [first, *[list(map(str, range(USUAL_VALUES)))] * (len(levels) - 1)]
    return pd.MultiIndex.from_product(lists, names=levels).to_frame(index=False)
