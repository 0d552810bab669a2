"""A release's answers as equations that synthetic rows can meet.

A mean is right when the rows' distances from it add up to zero, a median when as many rows lie on
each side, and a regression when its score is zero. The model stores what it needs for this.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from privtab.columns.column import Codes
from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows
from privtab.data.values.number_line import Values
from privtab.queries.groups import Grouping
from privtab.queries.regression.design import Design
from privtab.queries.regression.fitting import curvature
from privtab.queries.tally import Numbers
from privtab.queries.totals import indicators
from privtab.synthesizers.declared.exchanging import added

SIGMAS = 1.96  # in half an interval
_SAFE_TIES = 3  # rows; a quantile stays so far inside a run of equal values


class Pool(NamedTuple):
    """The first `own` rows are the model's, and are `scale` times as many as the real table's."""

    rows: Rows
    own: int
    scale: float


class Terms(NamedTuple):
    """Each row's `values` in the equations of its group, which have a row in the other arrays.

    At the answer, they add up to `totals`. At the ends of its interval, to `under` less or to
    `over` more. NaN stands where there is no answer.
    """

    values: Values
    totals: Values
    under: Values
    over: Values


class Aim(Storable):
    """The answers to one question."""

    groups: Sequence[Grouping]

    def terms(self, pool: Pool, group: Codes) -> Terms:
        """`group` is each row's place, or -1."""
        raise NotImplementedError


class FigureAim(Aim):
    """`figures` has the low ends, the estimates and the high ends, by group and by share."""

    room = 0.6
    statistic: str
    column: Numbers | Grouping | None
    quantile: float
    figures: Values

    def terms(self, pool: Pool, group: Codes) -> Terms:
        values, (low, estimate, high) = self._values(pool.rows), self.figures
        values[group < 0] = np.nan

        def summed(parts: Values) -> Values:
            places = places_in(group[: pool.own], values.shape[1])
            own = np.where(np.isnan(values), 0, parts)[: pool.own]
            return added(places, own, estimate.size).reshape(estimate.shape)

        if self.statistic in ("count", "sum"):
            return Terms(
                values, *pool.scale * np.array([estimate, estimate - low, high - estimate])
            )
        at, sizes = estimate[group], summed(np.ones(values.shape))
        if self.statistic in ("mean", "share"):
            return Terms(values - at, 0 * estimate, *sizes * np.diff(self.figures, axis=0))
        ties, short = summed(values == at), self.quantile * sizes - summed(values < at)
        margin = np.minimum(ties / 2, _SAFE_TIES)
        part = short.clip(margin, ties - margin) / ties.clip(1)
        ranks = self.quantile - (values < at) - part[group] * (values == at) + 0 * values
        under = summed((low[group] <= values) & (values < at))
        return Terms(ranks, 0 * estimate, under, summed((at < values) & (values <= high[group])))

    def _values(self, rows: Rows) -> Values:
        if isinstance(self.column, Grouping):
            return np.column_stack(list(indicators(self.column, rows).values()))
        return (self.column.of(rows) if self.column else np.ones(len(rows)))[:, None]


class ModelAim(Aim):
    """A regression's coefficients in each group, and their covariance."""

    room = 0.3
    design: Design
    coefficients: Values
    covariances: Values

    def terms(self, pool: Pool, group: Codes) -> Terms:
        """The scores are mixed so that their errors are independent, and of unit variance."""
        matrix, outcome, usable = self.design.of(pool.rows)
        values = np.zeros(matrix.shape)
        for place in np.flatnonzero(np.isfinite(self.covariances.sum(axis=(1, 2)))):
            if len(own := matrix[inside := usable & (group == place)]):
                fitted, slope = self.design.fitted(own @ self.coefficients[place])
                scores = own * (outcome[inside] - fitted)[:, None]
                bend = curvature(own, slope * pool.own / len(matrix))
                effects = scores @ np.linalg.inv(bend)
                values[inside] = effects @ eigh(effects.T @ effects, self.covariances[place])[1]
        reach = np.full(self.coefficients.shape, SIGMAS)
        return Terms(values, 0 * reach, reach, reach)


def places_in(group: Codes, width: int) -> Codes:
    """Of each row's equations, if each group has `width` of them."""
    return group.clip(0)[:, None] * width + np.arange(width)
