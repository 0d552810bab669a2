"""Ask the curator what a column is, at a price that falls as the table grows."""

import math
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from privtab.columns.column import Codes
from privtab.columns.discovery import COARSEST, Price
from privtab.columns.queries import Intervals, RowCount, tallied
from privtab.columns.spread import STANDS_OUT, Look, Spread, find_spread
from privtab.data.reader.rows import Rows
from privtab.data.values.number_format import LARGEST
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.privacy.log import Query
from privtab.queries.known import Outline
from privtab.queries.tally import Numbers

# Each `most` is a share of what is left, so no run of purchases can use up the budget.
_POWERS = Price("the range of {}", 0.005, 0.15, 1 / 200)  # a power of two needs 2% of the rows
_ZOOM = Price("the range of {}", 0.002, 0.05, 1 / 120)
_FIT_ZOOM = _ZOOM._replace(most=0.15)  # for a fitted number, whose variance no bounds limit
_GROUPS = Price("the groups of {}", 0.05, 0.25, 1 / 7)  # a threshold is about 7 sigmas
_COVERED = 0.97  # of the rows; the rest may be rare values, or the noise of the number of rows
_COUNT_SHARES = 0.003, 0.02  # the second is spent only if the first leaves the size in doubt
_SURE_COUNT = 8  # scales
_UNCROWDED = 2  # columns; more of them share these prices
_LAPLACE_TAIL = 2.8  # noise passes 5 Gaussian sigmas as rarely as so many times 5 Laplace scales
_COARSE_SHARE, _COARSE_WIDTH = 1 / 3, 1 / 8  # a bin with more of the rows and of the range is cut


class Stretches(Query):
    """The numbers or dates of a column in each of some intervals."""

    numbers: Numbers
    intervals: Intervals

    def exact(self, rows: Rows) -> Codes:
        return np.asarray(rows.summed(self._counts))

    def _counts(self, rows: Rows) -> Codes:
        values = self.numbers.of(rows)
        return tallied([self.intervals(values[~np.isnan(values)])], [len(self.intervals)])


class Buyer:
    """It buys for so many `columns`."""

    def __init__(self, curator: Curator, columns: int) -> None:
        self.curator, self._crowd = curator, max(1, columns / _UNCROWDED)
        self.tail = 1 if curator.gaussian else _LAPLACE_TAIL

    @cached_property
    def rows(self) -> float:
        budget = self.curator.account.budget
        scales = [self.curator.scale(share * budget) for share in _COUNT_SHARES]
        for scale in np.clip(COARSEST, scales[-1], scales).tolist():
            rows = self.curator.count("the number of rows", RowCount(), scale).answer[0]
            if rows > _SURE_COUNT * scale:
                break
        return max(float(rows), scale)

    def scale(self, price: Price, rows: float) -> float:
        """The noise that so many rows can bear."""
        coarsest = self.curator.scale(price.least * self.curator.account.budget / self._crowd)
        finest = self.curator.scale(self._most(price))
        return max(finest, min(price.resolution * rows / self.tail, coarsest, COARSEST))

    def groups(self, name: str, query: Query) -> Counter[Any]:
        """Those with about the root of all rows. If they leave many out, it tries for less."""
        purpose, scale = _GROUPS.purpose.format(name), self.scale(_GROUPS, math.sqrt(self.rows))
        found = self.common(purpose, query, scale)
        if not self.covers(found) and (finest := self.scale(_GROUPS, 0)) < scale / 2:
            found |= self.common(purpose, query, finest)
        return found

    def covers(self, found: Counter[Any]) -> bool:
        return found.total() > _COVERED * self.rows

    def common(self, purpose: str, query: Query, scale: float) -> Counter[Any]:
        found = self.curator.common(purpose, query, scale)
        return Counter(dict(zip(found.values, found.answer.tolist(), strict=True)))

    def outline(self, numbers: Numbers, is_fitted: bool) -> Outline:
        """If nothing stands out, it has one empty bin."""
        line, purpose = numbers.line, _POWERS.purpose.format(numbers.column)
        price = _FIT_ZOOM if is_fitted and line.high >= LARGEST else _ZOOM
        zoom, looks = self.scale(price, self.rows), list[Look]()

        def look(starts: Values, stops: Values, scale: float) -> Look:
            query = Stretches(numbers, Intervals(line, starts, stops))
            noisy = self.curator.count(purpose, query, scale).answer.astype(float)
            looks.append(Look(Spread(starts, stops, noisy), scale * self.tail))
            return looks[-1]

        def measure(starts: Values, stops: Values) -> Look:
            if looks:
                return look(starts, stops, zoom)
            first = look(starts, stops, scale := self.scale(_POWERS, self.rows))
            # A column that is mostly gaps or zeros has fewer rows to show its range.
            seen = first.counts.masses * (first.counts.masses > STANDS_OUT * first.scale)
            finer = self.scale(_POWERS, seen.sum() - seen[first.counts.locate(line.steps(0))])
            return look(starts, stops, finer) if finer < scale / 2 else first

        spread = find_spread(measure, line, zoom * self.tail, _is_fine)
        if not len(spread.masses):
            ends = np.array([[line.low], [line.high]])
            return Outline(ends[0], ends[1], np.zeros(1))
        highs = line.values(spread.stops) - (1 if line.floor else line.step)
        lows, highs = np.clip([line.values(spread.starts), highs], line.low, line.high)
        return Outline(lows, np.maximum(lows, highs), spread.masses)

    def _most(self, price: Price) -> float:
        return price.most * self.curator.account.left / self._crowd


def _is_fine(spread: Spread) -> bool:
    """A lone value, however common, is narrow beside the others, and needs no closer look."""
    wide = spread.stops - spread.starts > _COARSE_WIDTH * (spread.stops[-1] - spread.starts[0])
    return not (spread.masses[wide] > _COARSE_SHARE * spread.masses.sum()).any()
