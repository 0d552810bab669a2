"""The family of counts, shares, sums and means."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from privtab.columns.column import UNKNOWN
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import OTHER, Format
from privtab.data.values.number_line import NumberLine, Values
from privtab.privacy.curator import Curator
from privtab.queries.answer import MISSING, Answer
from privtab.queries.evidence import Evidence, Side
from privtab.queries.groups import Grouping, group_of_rows, grouping_of, names_of
from privtab.queries.known import Ground, Outline
from privtab.queries.parsing import near
from privtab.queries.question import Question
from privtab.queries.slices import Slices, sliced
from privtab.queries.tally import Dimension, Knots, Labels, tally
from privtab.queries.totals_intervals import Amounts, Figures, means, sums
from privtab.queries.totals_tails import amounts_of

_SPARE_KNOTS = 2.0 ** np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 17])  # times the outline's reach
_ROOM = 1.4  # a knot that a bound follows more closely than this would double the noise there
_MOST_HALVINGS = 12  # of that reach
_LEFT_OUT = "The table that has these columns left out these rows, as they seemed too few."
_BANDED = "The interval allows for the coarse bands of the table that has these columns."
_UNNAMED = "This value was not counted on its own, so it may have no rows."


def weight(job: Sequence[Question]) -> float:
    """The noise of an amount has several knots in it."""
    return 3 if job[0].statistic in ("sum", "mean") else 1


def measure(
    curator: Curator,
    job: Sequence[Question],
    groups: Sequence[Dimension],
    ground: Ground,
    cost: float,
) -> None:
    first, axes = job[0], list(groups)
    if first.statistic == "share":
        axes.append(ground.grouping(first.column, first))
    elif first.column:
        known = ground.columns[first.column]
        assert known.numbers and known.outline
        axes.append(Knots(known.numbers, knots_for(known.outline, known.numbers.line)))
    what = {"count": "counts", "share": "shares of "}.get(first.statistic, "sums of ")
    tally(curator, what + first.column + f" by {', '.join(first.by)}" * bool(first.by), axes, cost)


def knots_for(outline: Outline, line: NumberLine) -> Values:
    """From the median, at distances that double, and on past the outline to any bound.

    The farthest knot with rows makes most of the noise, so the nearer ones cost little. They show
    the variance. Those beyond cost nothing unless they turn out to be needed.
    """
    lows, highs, rows = outline.lows, outline.highs, outline.counts + 1e-9
    if not outline.counts.any():  # it knows no more than the bounds
        lows, highs = np.clip([[-1.0], [1.0]], line.low, line.high)
    steps = np.repeat(np.append(0, rows.cumsum()), 2)[1:-1]
    edges = np.column_stack([lows, highs]).ravel()
    values = np.interp(np.linspace(0, rows.sum(), 101), steps, edges)
    median = values[50]
    bulk = np.mean(abs(values - median)) or max(abs(median), line.step) or 1
    knots = [median]
    for sign, end, bound in ((-1, lows[0], line.low), (1, highs[-1], line.high)):
        reach = max(abs(end - median), bulk / 2)
        halvings = min(round(math.log2(2 * reach / bulk)), _MOST_HALVINGS)
        distances = reach * np.append(0.5 ** np.arange(halvings + 1), _SPARE_KNOTS)
        is_inside = _ROOM * distances < abs(bound - median)
        knots += np.where(is_inside, median + sign * distances, bound).tolist()
    return np.unique(knots)


def answers(question: Question, evidence: Evidence) -> list[Answer]:
    groupings = [grouping_of(name, question, evidence) for name in question.by]
    if not (names := names_of(groupings)):
        return [Answer(("",) * len(groupings), question.column, math.nan)]
    solve = _shares if question.statistic == "share" else _amounts
    columns = list(solve(question, groupings, evidence))
    return [
        Answer(name, column, *(float(each[at]) for each in figures), notes[at])
        for at, name in enumerate(names)
        for column, figures, notes in columns
    ]


def of_rows(question: Question, rows: Rows, evidence: Evidence) -> list[Answer]:
    groupings = [grouping_of(name, question, evidence) for name in question.by]
    names, groups = names_of(groupings), group_of_rows(groupings, rows)
    if question.statistic == "share":
        values = indicators(parts_of(question, evidence), rows)
    elif not question.column:
        values = {"": np.ones(len(rows))}
    elif format := _format_of(question, evidence):
        values = {question.column: rows.numbers(question.column, format)}
    else:
        return []
    grouped = pd.DataFrame(values, pd.RangeIndex(len(rows))).groupby(groups)
    if question.statistic in ("share", "mean"):
        table = grouped.mean()
    else:  # there may be any number of synthetic rows
        whole = _amounts(Question("count"), [], evidence)
        table = grouped.sum() * next(whole)[1].estimate[0] / max(len(rows), 1)
    lines = table.reindex(range(len(names))).to_dict("records")
    return [
        Answer(name, str(column), value)
        for name, line in zip(names, lines, strict=True)
        for column, value in line.items()
    ]


def indicators(parts: Grouping, rows: Rows) -> dict[str, Values]:
    """For each share, 1 in the rows that count towards it, and NaN in those with a gap."""
    places = parts.axis.places(rows)
    is_gap = np.isin(places, [UNKNOWN, _gap_of(parts)])
    return {name: np.where(is_gap, np.nan, places == at) for name, at in _columns_of(parts)}


def measured_together(evidence: Evidence) -> list[tuple[str, ...]]:
    """The largest sets of columns that share a table. Any of a set can be asked about together."""
    sets = dict.fromkeys(
        tuple(sorted({side.column for side in table.sides} - {""})) for table in evidence.tables
    )
    inside = {part for each in sets for n in range(len(each)) for part in combinations(each, n)}
    return sorted(each for each in sets if each and each not in inside)


Column = tuple[str, Figures, list[str]]  # a name, and the figures and the note of each group


def _amounts(question: Question, by: Sequence[Grouping], evidence: Evidence) -> Iterator[Column]:
    name, why = question.column, ""
    for slices in sliced(evidence, by, name) if not name or _format_of(question, evidence) else ():
        if not name:
            one = np.ones(1)
            amounts = Amounts(one, one, one, one == 0, one, slices.likely)
            yield _column("", sums(slices, amounts, evidence), slices, slices.counted)
            return
        if slices.side.format and (found := amounts_of(slices)):
            figures = (means if question.statistic == "mean" else sums)(slices, found[0], evidence)
            yield _column(name, figures, slices, slices.counted, _assumed(slices.side, found[1]))
            return
        why = "Some values lie beyond the last bin that was measured, and have no bound."
    yield _nothing(name, by, why)


def _shares(question: Question, by: Sequence[Grouping], evidence: Evidence) -> Iterator[Column]:
    """A share is the mean of an amount that is 1 or 0."""
    parts = parts_of(question, evidence)
    if not (whole := next(sliced(evidence, by, parts), None)) or not parts.names:
        yield from (_nothing(x, by) for x, _ in _columns_of(parts) or [(question.column, 0)])
        return
    side, places = whole.side, whole.side.places % whole.side.size
    shares = parts.parts(side).tocsc()
    gaps = shares[:, [_gap_of(parts)]].toarray()[:, 0] * (_gap_of(parts) != UNKNOWN)
    none = np.where((gaps == 1) | (shares.sum(axis=1) == 0), np.nan, 0)
    rows = whole.histogram.counts if whole.histogram else whole.likely.sum(axis=0)[places]
    for column, at in _columns_of(parts):
        own = shares[:, [at]].toarray()[:, 0]
        # Places with the same kinds of bin are alike, and thousands of them would be slow.
        kinds = sum(2**k * (np.bincount(places, x) > 0) for k, x in enumerate(_kinds(own, none)))
        slices = whole.merged(np.unique(kinds, return_inverse=True)[1])
        ends = (own + gaps > 1 - 1e-9) * (own > 0) + none, own + none, (own > 0) + none
        amounts = Amounts(*ends, (gaps > 0) | np.isnan(none), rows.clip(0), slices.likely)
        is_counted = (side.places[own > 0] != UNKNOWN).any() or not own.any()
        figures, note = means(slices, amounts, evidence), ""
        if question.value and not (own == 1).any():
            named = [x for x in side.texts if x not in (None, OTHER)]
            hint = near(question.value, named)  # type: ignore[arg-type]
            if not own.any() and not side.format:
                raise PrivtabError(f"{question.value!r} is no value of {parts.column!r}.{hint}")
            note = _UNNAMED + hint
        yield _column(column, figures, whole, whole.counted & is_counted, note)


def _kinds(own: Values, none: Values) -> list[Values]:
    return [np.isnan(none) * 1.0, own, (1 - own) * ~np.isnan(none)]


def parts_of(question: Question, evidence: Evidence) -> Grouping:
    """The groups of the column whose shares are asked for."""
    if question.value is None or question.column in question.bands:
        return grouping_of(question.column, question, evidence)
    axis = Labels(question.column, tuple(dict.fromkeys([question.value, ""])), closed=False)
    return Grouping(question.column, [question.value], axis, np.zeros(1, np.int64))


def _gap_of(parts: Grouping) -> int:
    if isinstance(parts.axis, Labels):
        values = parts.axis.values
        return values.index("") if "" in values and parts.names != [""] else UNKNOWN
    return len(parts.axis) - 1


def _columns_of(parts: Grouping) -> list[tuple[str, int]]:
    listed = zip(parts.names, parts.listed.tolist(), strict=True)
    return [(f"{parts.column}={name}", at) for name, at in listed if name != MISSING]


def _format_of(question: Question, evidence: Evidence) -> Format | None:
    """None for a column that was not measured."""
    name = question.column
    sides = [side for table in evidence.tables for side in table.sides if side.column == name]
    format = next((side.format for side in sides if side.format), None)
    if sides and not format:
        raise PrivtabError(f"{name!r} was measured as text, so it has no {question.statistic}.")
    if isinstance(format, DateFormat) and format.dated and question.statistic == "sum":
        raise PrivtabError(f"{name!r} holds dates, which have a mean but no sum.")
    return format


def _assumed(side: Side, ends: Values) -> str:
    assert side.format
    is_short = ends[0] > np.nanmin(side.lows), ends[1] < np.nanmax(side.highs)
    limits = zip(("below", "above"), _spelled(side.format, ends), is_short, strict=True)
    words = " or ".join(f"{way} {end}" for way, end, is_assumed in limits if is_assumed)
    return words and f"The interval assumes that no value is {words}."


def _spelled(format: Format, values: Values) -> list[str]:
    return (
        format.spell(values)
        if isinstance(format, DateFormat)
        else [f"{float(f'{x:.4g}'):.12g}" for x in values]
    )


def _column(name: str, figures: Figures, slices: Slices, counted: Values, note: str = "") -> Column:
    is_coarse = slices.maybe or (slices.histogram and slices.side.format)
    note = " ".join(filter(None, [_BANDED * bool(is_coarse), note]))
    figures = Figures(*(np.where(counted, each, np.nan) for each in figures))
    return name, figures, [note if each else _LEFT_OUT for each in counted]


def _nothing(name: str, by: Sequence[Grouping], why: str = "") -> Column:
    size = math.prod(len(each.names) for each in by)
    return name, Figures(*np.full((3, size), np.nan)), [why] * size
