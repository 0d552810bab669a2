"""Draw rows from which an analyst gets a release's own answers. It reads no private row."""

import math
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import pandas as pd

from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows, Table
from privtab.data.reader.text_table import synthetic_table
from privtab.data.values.number_line import Values
from privtab.queries import totals
from privtab.queries.evidence import Evidence
from privtab.queries.groups import group_of_rows
from privtab.queries.question import Question
from privtab.synthesizers.contents import Contents
from privtab.synthesizers.declared.aims import Aim, Pool, aims_of, places_in
from privtab.synthesizers.declared.exchanging import Equations, added, exchanged

_FEWEST_ROWS = 1000  # meeting the answers with fewer would bend everything else
_FEWEST_SPARE, _MOST_ROWS, _MOST_VALUES = 10_000, 200_000, 5e6  # at once, for memory
_REPEATS, _MOST_DRAWS = 0.01, 3  # the share of repeated rows beyond which more spare ones are drawn
_PLAIN_GAP = 2.5  # standard errors; among thousands of empty groups, few get rows from noise
# The variance of an equation's slack, in steps of one row: a little, and more for each step of the
# answer's own error. A column's shares get more, so that they give way to an answer.
_LEAST_SLACK, _ANSWER_SLACK = 0.1, 0.003
_LEAST_BAND_SLACK, _BAND_SLACK = 2, 0.2


class Agreement(Storable):
    """`rows` is the noisy size of the table that the counts and sums are for."""

    questions: tuple[Question, ...]
    aims: tuple[Aim, ...]
    rows: float

    @classmethod
    def of(cls, contents: Contents) -> Self:
        """Of a model that has just been fitted."""
        evidence = Evidence(contents.log)
        (whole,) = totals.answers(Question("count"), evidence)
        aims = tuple(aims_of(evidence, contents.columns))
        return cls(contents.log.public.questions, aims, max(whole.estimate, 1))

    def text(
        self,
        contents: Contents,
        draw: Callable[[int], pd.DataFrame],
        rows: int,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """`draw` gives so many of the model's own rows."""
        width = len(contents.bands) + sum(each.width for each in self.aims)
        parts = math.ceil(rows / np.clip(_MOST_VALUES / width, _FEWEST_SPARE, _MOST_ROWS))
        size, found = max(math.ceil(rows / parts), _FEWEST_ROWS), []
        for _ in range(parts):
            text = draw(size)
            for _ in range(_MOST_DRAWS):
                text = pd.concat([text, draw(max(len(text), _FEWEST_SPARE))], ignore_index=True)
                pool = Pool(rows_of(text), size, size / self.rows)
                equations = [*_bands(contents, pool), *(_equations(x, pool) for x in self.aims)]
                picks = exchanged(equations, size, rng)
                if len(np.unique(picks)) >= (1 - _REPEATS) * size:
                    break
            found.append(text.take(picks))
        return pd.concat(found, ignore_index=True)[:rows]


def rows_of(text: pd.DataFrame) -> Rows:
    return Rows(Table.of(synthetic_table(text)))


def _bands(contents: Contents, pool: Pool) -> Iterator[Equations]:
    """Each modelled column is held near the shares that it has in the model's own rows."""
    for axis in contents.axes():
        if isinstance(axis.source, str):
            places = axis.codes(pool.rows)[:, None] + 1
            counts = np.bincount(places[: pool.own, 0], minlength=len(axis) + 1).astype(float)
            slack = _LEAST_BAND_SLACK + _BAND_SLACK * np.sqrt(counts)
            yield Equations(places, np.ones(places.shape), counts, slack)


def _equations(aim: Aim, pool: Pool) -> Equations:
    group = group_of_rows(aim.groups, pool.rows)
    values, *arrays = aim.terms(pool, group)
    (wanted, error), places = (each.ravel() for each in arrays), places_in(group, aim.width)
    is_set = np.isfinite(wanted + error)[places] & (group >= 0)[:, None]
    values = np.where(is_set & np.isfinite(values), values, 0)

    def total(parts: Values) -> Values:
        return added(places[: len(parts)], parts, len(wanted))

    sizes, gaps = total(np.abs(values)), total(values[: pool.own]) - wanted
    with np.errstate(all="ignore"):  # where no row can be in an equation
        wanted = wanted + _left_over(gaps, error, aim.model_error * sizes * pool.own / len(values))
        step = total(values**2) / sizes
    slack = step * (_LEAST_SLACK * step + _ANSWER_SLACK * error)
    return Equations(places, values, np.where(sizes, wanted, 0), np.where(sizes, slack, 1))


def _left_over(gaps: Values, error: Values, model_error: Values) -> Values:
    """Of the gap from an answer to the model, so that rows are not bent to fit mere noise.

    Next to nothing is left if the answer is surer than the model, or plainly refutes it. At most,
    under three quarters of the way to the end of the interval is left.
    """
    doubt = model_error**4 + (gaps / _PLAIN_GAP) ** 4
    return np.nan_to_num(gaps / (1 + doubt / error**4))
