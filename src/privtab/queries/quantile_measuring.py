"""Measure quantiles: a choice in each group for the estimate, then a table for the interval.

Every cell of a table adds its noise to a rank. So the table has few cuts, which crowd round each
group's choice. Where there are too many quantiles to choose each, one plain histogram serves all.
"""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy.special import expit, logit

from privtab.columns.column import Codes
from privtab.data.reader.rows import Rows
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.privacy.log import Query
from privtab.queries.known import Ground
from privtab.queries.quantile_scale import FARTHEST, Scale, roundness, tidy
from privtab.queries.question import Question
from privtab.queries.tally import Cuts, Dimension, Labels, Numbers, Tally, Windows

_ROW = 2**30  # in a score; 500 million rows then still fit 64 bits
_FOR_CHOICES = 0.7  # of the cost; sampling hides the table's noise sooner than the estimate's
_CANDIDATES = 2**12, 2**16  # enough for a group far narrower than the whole, and for a huge one
_MOST_SCORES = 2**23  # of all groups together
_HEAPING = 0.6  # a power of roundness; it halves the error on coarse values, and adds 2% on smooth
_FIRST_CUT = 1 / 12  # of the usual reach of an interval, for a group that is larger or narrower
_LAST_CUT = 4.0  # in log-odds from a choice: for a median, 2% of the rows are beyond it
_MOST_CHOSEN = 5  # quantiles; each adds its cuts to every group
_BINS = 2.5  # times the root of rows over noise; estimates are best with fewer, intervals with more
_IN_THE_TAIL = np.array([1, 2, 3.5, 6])  # log-odds beyond a quantile, where the outline is a guess
_MOST_CUTS = 40  # on each side of a choice; more would narrow an interval by under 10%


class Nearness(Query):
    """For each group and candidate: minus the rows that lie between it and the quantile.

    The last axis of `table` has a bin round each candidate. The bin that holds the quantile scores
    0, however many rows are tied in it.
    """

    table: Tally
    candidates: Values
    quantile: float

    @property
    def bound(self) -> int:
        """A row below a cut moves its excess up by 1 - quantile, and another down by quantile."""
        return max(self._share, _ROW - self._share)

    def exact(self, rows: Rows) -> Codes:
        counts = rows.once(self.table, lambda: self.table.exact(rows))
        counts = counts.reshape(-1, counts.shape[-1])[:, :-1]  # without the gaps
        through = counts.cumsum(axis=1) * _ROW - counts.sum(axis=1, keepdims=True) * self._share
        return np.asarray(np.minimum(np.minimum(through, counts * _ROW - through), 0))

    @property
    def _share(self) -> int:
        return round(self.quantile * _ROW)


def measure(
    curator: Curator,
    job: Sequence[Question],
    groups: Sequence[Dimension],
    ground: Ground,
    cost: float,
) -> None:
    known, purpose = ground.columns[job[0].column], f"quantiles of {job[0].column}"
    assert known.numbers and known.outline
    scale = Scale.of(known.outline, known.numbers.line)
    quantiles, count = np.unique([each.quantile for each in job]), math.prod(map(len, groups))
    size = ground.rows / count
    last: Dimension
    if not _is_worth_choosing(curator, quantiles, size, cost):
        bins = _BINS * math.sqrt(size / (_variance(curator, cost) + 1 / 8))
        bins = np.clip(bins, 4, min(_CANDIDATES[0], _MOST_SCORES // count))
        last = Cuts(known.numbers, _plain_cuts(scale, quantiles, round(bins)))
    else:
        choosing, cost = _FOR_CHOICES * cost, (1 - _FOR_CHOICES) * cost
        most = min(int(np.clip(4 * size, *_CANDIDATES)), _MOST_SCORES // count)
        chosen = _chosen(curator, purpose, groups, known.numbers, scale, quantiles, most, choosing)
        variance = _variance(curator, cost)
        ladders = [
            _ladder(scale, *found, _rungs(quantile, size, variance, len(quantiles)))
            for quantile, found in zip(quantiles, chosen, strict=True)
        ]
        edges = np.sort(np.hstack(ladders))
        last = Windows(cast(Sequence[Labels | Cuts], tuple(groups)), known.numbers, edges)
    curator.count(purpose, Tally((*groups, last)), curator.scale(cost))


def _chosen(
    curator: Curator,
    purpose: str,
    groups: Sequence[Dimension],
    numbers: Numbers,
    scale: Scale,
    quantiles: Values,
    most: int,
    cost: float,
) -> list[tuple[Values, Values, Values]]:
    """For each quantile and group: the choice, and the log-odds at which it starts and stops."""
    odds = np.sinh(np.linspace(-1, 1, most + 1) * np.arcsinh(FARTHEST))
    candidates, firsts = np.unique(scale.roundest(odds[:-1], odds[1:]), return_index=True)
    odds = np.append(odds[firsts], odds[-1])
    table = Tally((*groups, Cuts(numbers, (candidates[:-1] + candidates[1:]) / 2)))
    found, heaping = [], roundness(candidates) ** _HEAPING
    for quantile in quantiles.tolist():
        # A group's quantile is likeliest near that of all the rows.
        prior = np.diff(expit(odds - logit(quantile))).clip(1e-12) * heaping
        query = Nearness(table, candidates, quantile)
        winners = curator.choose_each(purpose, query, cost / len(quantiles), prior)
        found.append((candidates[winners], odds[winners], odds[winners + 1]))
    return found


def _ladder(scale: Scale, chosen: Values, starts: Values, stops: Values, rungs: Values) -> Values:
    """Each group's cuts. A heap at a cut is on the side of the choice, which has its own bin."""
    below, above = scale.near(starts[:, None] - rungs[::-1]), scale.near(stops[:, None] + rungs)
    return np.column_stack([below, chosen, np.nextafter(np.column_stack([chosen, above]), np.inf)])


def _rungs(quantile: float, size: float, variance: float, ladders: int) -> Values:
    """In log-odds from a choice. Closer rungs lose less to rounding, but each adds its noise."""
    sampling = size * quantile * (1 - quantile)
    each = variance * ladders * (quantile**2 + (1 - quantile) ** 2)
    usual = min(2 * math.sqrt(sampling / 2 + 8 * each) / sampling, 1)
    ends = np.arcsinh(np.log([_FIRST_CUT, _LAST_CUT / usual]))
    counts = np.arange(3, _MOST_CUTS + 1)
    steps = np.ptp(ends) / (counts - 1)
    widths = np.sqrt(sampling / 2 + each * (counts + 1)) * np.expm1(steps) / steps
    return usual * np.exp(np.sinh(np.linspace(*ends, counts[widths.argmin()])))


def _is_worth_choosing(curator: Curator, quantiles: Values, size: float, cost: float) -> bool:
    """By squared errors in ranks. A histogram's is its noise, and its guess within one bin."""
    plain = (
        math.sqrt(size * _variance(curator, cost) / 2) * 2 * np.sqrt(quantiles * (1 - quantiles))
    )
    scale = curator.scale(_FOR_CHOICES * cost / len(quantiles)) / (2 if curator.gaussian else 1)
    chosen = 8 * (np.maximum(quantiles, 1 - quantiles) * scale) ** 2
    return len(quantiles) <= _MOST_CHOSEN and chosen.sum() < plain.sum()


def _plain_cuts(scale: Scale, quantiles: Values, bins: int) -> Values:
    """Closer in the tails, as ranks there are more certain. A heap gets a bin of its own."""
    odds = logit(np.sin(np.linspace(0, np.pi / 2, bins + 1)[1:-1]) ** 2)
    lower, higher = logit(quantiles[0]) - _IN_THE_TAIL, logit(quantiles[-1]) + _IN_THE_TAIL
    odds = np.sort([*lower[lower < odds[0]], *odds, *higher[higher > odds[-1]]])
    values, repeats = np.unique(scale.near(odds), return_counts=True)
    heaps, half = values[repeats > 1], scale.step / 2
    return np.union1d(
        tidy(values - half), np.maximum(tidy(heaps + half), np.nextafter(heaps, np.inf))
    )


def _variance(curator: Curator, cost: float) -> float:
    return curator.scale(cost) ** 2 * (1 if curator.gaussian else 2)
