"""The tables that may be measured next, and the query that scores them against the real rows."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.columns.queries import Axis
from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows
from privtab.data.values.number_line import Values
from privtab.privacy.log import Query
from privtab.synthesizers.loglinear.particles import Particles
from privtab.synthesizers.loglinear.views import LEVELS, Clique, Groups, Layout, Views

_ROW, _WEIGHT = 16, 256  # scores are whole numbers, in these fractions of a row and of a weight
_MOST_PAIRS, _MOST_CELLS = 60_000, 20_000_000  # a wider table is offered only its coarser pairs
_NEW_TRIPLES = 300  # sets of columns, in a round
_LARGEST_TRIPLE = 6000
_USUAL_CELLS = 50  # a table with so many visible cells gets the usual budget
_COST_POWER, _LEAST_COST, _MOST_COST = 0.55, 0.15, 4.0  # near 2/3, the best for a sum of errors
_TOLERANCE = 0.8  # of the noise's scale; measuring hardly lessens a smaller error
_PRICE = 12  # noise scales of gain that the usual budget would buy elsewhere
# An error in a small table recurs in many others, and one in a large table in few.
_TRIPLE_WEIGHT, _SMALL_CELLS, _SIZE_POWER = 0.6, 10, 0.25
_UNASKED_WEIGHT = 0.5


class Errors(Storable):
    """Each table's score: what its cells' errors exceed the noise by, so empty cells cost nothing.

    `axes` are the columns by their bands, and `weights` are at most `_WEIGHT`.
    """

    axes: Sequence[Axis]
    views: Views
    layout: Layout
    expected: NDArray[np.int32]
    tolerated: NDArray[np.int32]
    weights: Codes
    prices: Codes

    def exact(self, rows: Rows) -> Codes:
        def groups() -> Groups:
            return self.views.groups([axis.codes(rows).astype(np.int16) for axis in self.axes])

        counts = rows.once(self.layout, lambda: self.layout.count(rows.once(self.views, groups)))
        gains = (np.abs(_ROW * counts - self.expected) - self.tolerated).clip(0)
        return np.asarray(self.weights * self.layout.sums(gains) - self.prices)


class Scores(Query):
    """The scores of the candidates at the places `among`."""

    bound = _ROW * _WEIGHT
    batches: Sequence[Errors]
    among: Codes

    def exact(self, rows: Rows) -> Codes:
        scores = [rows.once(each, partial(each.exact, rows)) for each in self.batches]
        return np.asarray(np.concatenate(scores)[self.among])


def visibility(counts: Values, scale: float) -> Values:
    """Near 1 for a cell that stands far above the noise, and near 0 for one far below it."""
    return counts / (counts + np.float32(scale))


def costs_of(visible: Values) -> Values:
    """The multiple of the usual budget that a table gets, by its number of visible cells."""
    return ((visible / _USUAL_CELLS) ** _COST_POWER).clip(_LEAST_COST, _MOST_COST)


class Candidates:
    """Every pair, and each triple in which two pairs have been measured.

    `is_asked` says whether the user asked for a table of these columns. `coverage` is the share of
    each column's real values that have a place in the model.

    Attributes:
        cliques: All candidates so far.
        columns: Those of each, and then -1.
    """

    def __init__(
        self,
        views: Views,
        axes: Sequence[Axis],
        coverage: Values,
        is_asked: Callable[[set[int]], bool],
        rng: np.random.Generator,
    ) -> None:
        self._views, self._axes, self._is_asked, self._rng = views, axes, is_asked, rng
        self._coverage, self._triples = np.append(coverage, 1), set[tuple[int, ...]]()
        self._batches: list[tuple[Layout, Values]] = []
        self.cliques, self.columns = list[Clique](), np.empty((0, 3), np.int64)
        pairs, kept = list(combinations(range(views.columns), 2)), set[Clique]()
        for level in reversed(range(LEVELS)):
            more = kept | {views.clique(pair, level) for pair in pairs}
            if kept and (
                len(more) > _MOST_PAIRS or views.sizes[list(more)].prod(1).sum() > _MOST_CELLS
            ):
                break
            kept = more
        self._add(kept)

    def extend(self, measured: Iterable[Clique], rows: float) -> None:
        links: list[set[int]] = [set() for _ in range(self._views.columns)]
        for clique in measured:
            for first, second in combinations((view // LEVELS for view in clique), 2):
                links[first].add(second)
                links[second].add(first)
        paths = ((hub, *ends) for hub, own in enumerate(links) for ends in combinations(own, 2))
        new = sorted({tuple(sorted(path)) for path in paths} - self._triples)
        new = [new[at] for at in self._rng.permutation(len(new))[:_NEW_TRIPLES]]
        self._triples.update(new)
        cliques = {self._views.clique(each, level) for each in new for level in range(LEVELS)}
        largest = min(_LARGEST_TRIPLE, rows / 4)
        self._add({each for each in cliques if math.prod(self._views.shape(each)) <= largest})

    def covered(self, clique: Clique) -> float:
        return float(self._coverage[[view // LEVELS for view in clique]].prod())

    def offer(self, model: Particles, rows: float, scale: float) -> tuple[Values, Sequence[Errors]]:
        """The multiple of the usual budget that each would get, and the queries of their scores.

        `scale` is that of the noise which the usual budget buys.
        """
        scored = (self._scored(*batch, model, rows, scale) for batch in self._batches)
        costs, batches = zip(*scored, strict=True)
        return np.concatenate(costs), batches

    def _add(self, cliques: set[Clique]) -> None:
        if ordered := sorted(cliques):
            layout, width = Layout(self._views, ordered), len(ordered[0])
            asked = [self._is_asked({view // LEVELS for view in each}) for each in ordered]
            weights = np.where(asked, 1, _UNASKED_WEIGHT) * _TRIPLE_WEIGHT ** (width - 2)
            self._batches.append((layout, weights))
            own = np.pad(layout.axes // LEVELS, ((0, 0), (0, 3 - width)), constant_values=-1)
            self.cliques, self.columns = self.cliques + ordered, np.vstack([self.columns, own])

    def _scored(
        self, layout: Layout, weights: Values, model: Particles, rows: float, scale: float
    ) -> tuple[Values, Errors]:
        covered = self._coverage[layout.axes // LEVELS].prod(axis=1)
        forecast = model.tables(layout) * np.float32(rows * covered).repeat(layout.sizes)
        visible = layout.sums(visibility(forecast, scale))
        costs = costs_of(visible)
        # A forecast has the particles' chance in it, which no measurement would mend.
        chance = forecast * np.float32(rows / model.groups.shape[1])
        noise = np.sqrt(np.float32(scale**2 / costs).repeat(layout.sizes) + chance)
        tolerated = np.rint(noise * np.float32(_ROW * _TOLERANCE)).astype(np.int32)
        expected = np.rint(_ROW * forecast).astype(np.int32)
        weights = weights * (visible / _SMALL_CELLS).clip(1) ** -_SIZE_POWER
        whole = np.rint(_WEIGHT * weights).clip(0, _WEIGHT).astype(np.int64)
        prices = np.rint(_ROW * _WEIGHT * _PRICE * scale * costs).astype(np.int64)
        return costs, Errors(self._axes, self._views, layout, expected, tolerated, whole, prices)
