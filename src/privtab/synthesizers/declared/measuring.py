"""Measure a release's declared questions, from what it has learned of their columns."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from privtab.columns.column import Codes, Column
from privtab.columns.discovery import Wish
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.queries.ground.needs import needs_of
from privtab.queries.known import Ground, Known, Outline
from privtab.queries.measuring import jobs_of, measure, weight_of
from privtab.queries.question import Question
from privtab.queries.tally import Labels, Numbers
from privtab.rules.draft import values_of
from privtab.synthesizers.contents import Contents

_MOST_SHARE = 0.85  # of what the histograms leave; the rest still buys the strongest links
_HALF_CLAIM = 6  # which gets half of that, as counts in 36 groups do
_ONE_VOTE, _ALL_VOTES = 0.15, 0.3  # of the budget; the first about halves a column's threshold
_SKETCH_ROWS = 20_000  # one of them stands for fewer rows than a histogram can see
_MOST_LISTED = 200  # values of a number that are groups, as many as discovery keeps
_TAIL = 2.0 ** -np.arange(6, 15)
_RANKS = np.sort([*np.linspace(0, 1, 33), *_TAIL, *1 - _TAIL])  # of an outline's edges


def wishes_of(questions: Sequence[Question], schema: TableSchema) -> dict[str, Wish]:
    needs = needs_of(questions, schema)
    unlisted = sum(each.votes_on_labels for each in needs.values())
    share = min(_ONE_VOTE, _ALL_VOTES / max(unlisted, 1))
    return {k: Wish(v.numbers or v.either, share * v.votes_on_labels) for k, v in needs.items()}


def measure_questions(curator: Curator, contents: Contents, is_last: bool) -> None:
    """A question on a column that was not learned is left out. It then gets no interval."""
    fit = curator.log.public
    sketch, known = _sketch(contents, np.random.default_rng(fit.seed)), {}
    for name, need in needs_of(fit.questions, fit.schema).items():
        column, drawn = contents.columns[name], sketch[name]
        known[name] = Known(_labels(name, column, drawn, need.named))
        if (format := column.field.format) and column.line:
            values = values_of(drawn.to_numpy(object), format)
            if outline := _outline(values, contents.rows):
                known[name] = Known(known[name].labels, Numbers(name, format, column.line), outline)
    possible = [
        each
        for each in fit.questions
        if all(name in contents for name in each.columns)
        and all(known[k].numbers for k, v in needs_of([each], fit.schema).items() if v.numbers)
    ] or [Question("count")]
    ground = Ground(known, contents.rows)
    claim = sum(weight_of(job) * math.sqrt(_answers(job[0], ground)) for job in jobs_of(possible))
    share = 1 if is_last else _MOST_SHARE * claim / (claim + _HALF_CLAIM)
    measure(curator, possible, ground, share * curator.account.left)


def _answers(question: Question, ground: Ground) -> int:
    """About how many it has."""

    def size(name: str) -> int:
        return max(len(ground.grouping(name, question)) - 2, 2)  # the gap and the rest are rare

    terms = (
        x.column for x in question.terms if x.column in question.bands or not ground.is_number(x)
    )
    return math.prod(map(size, question.by)) * max(sum(map(size, terms)), len(question.terms), 1)


def _sketch(contents: Contents, rng: np.random.Generator) -> pd.DataFrame:
    """Rows from the histograms alone. They also show the columns that a rule computes."""

    def unlinked(rows: int) -> Codes:
        ends = (each.shares.cumsum()[:-1] for each in contents.bands.values())
        points = (np.arange(rows) + 0.5) / rows
        return np.column_stack([np.searchsorted(x, rng.permutation(points)) for x in ends])

    return contents.text(unlinked, min(math.ceil(contents.rows), _SKETCH_ROWS), rng)


def _labels(name: str, column: Column, drawn: pd.Series, named: Collection[str]) -> Labels:
    """Numbers in their order, and then words. Only a public list has no place for the rest."""
    texts = drawn.unique() if drawn.nunique() <= _MOST_LISTED else ()
    steps = column.steps_of([*column.common.values(), *texts])
    words = [x or column.field.gap for x in column.labels if x != OTHER]
    values = dict.fromkeys([*sorted(steps, key=steps.__getitem__), *words, *sorted(named)])
    return Labels(
        name, tuple(values), bool(words) and not column.line and OTHER not in column.labels
    )


def _outline(values: Values, rows: float) -> Outline | None:
    if not len(read := np.sort(values[~np.isnan(values)])):
        return None
    lows = np.unique(np.quantile(read, _RANKS, method="lower"))
    starts = np.searchsorted(read, lows)
    counts = np.diff(starts, append=len(read))
    return Outline(lows, read[starts + counts - 1], counts * rows / len(values))
