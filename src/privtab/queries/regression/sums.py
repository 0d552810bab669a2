"""A regression's own queries: sums over the complete rows of each group, in one pass."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import numpy as np

from privtab.columns.column import UNKNOWN, Codes
from privtab.data.reader.rows import Rows
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.privacy.log import Measurement, Query
from privtab.queries.question import Question
from privtab.queries.regression.design import Design
from privtab.queries.tally import Dimension, Knots, Tally

_FINE = 2**10  # parts of a unit, so that a row's own rounding is nothing beside the noise
_FINEST_UNIT = 2**12  # the parts of 2,000 million rows still add up exactly in a float
_LEAST_UNIT = 2  # for each cell that a row touches, since each is rounded
_QUICK_SCALE = 4000  # the exact sampler is slow to set up for a larger one

Block = list[tuple[Codes, Values]]  # each row's cells, and parts whose sizes add up to 1 at most


class Sums(Query):
    """A row adds to each of several blocks of cells, at most that block's weight times `unit`.

    Attributes:
        euclidean: The bound is the length of a row's change, which only Gaussian noise may use.
    """

    design: Design
    groups: Sequence[Dimension]
    weights: Values
    unit: int
    euclidean: bool

    @property
    def width(self) -> int:
        """The cells of one group."""
        raise NotImplementedError

    @property
    def touched(self) -> int:
        """The most cells that a row adds to."""
        return len(self.weights)

    def blocks(self, rows: Rows, groups: Codes) -> Iterator[Block]:
        """A row with a gap has parts of zero."""
        raise NotImplementedError

    @property
    def bound(self) -> int:
        """Each cell is rounded, which can add one for each that a row touches."""
        power = 1 + self.euclidean
        rounding = (1 + 1 / _FINE) * self.touched ** (1 / power)
        return math.ceil(self.unit * np.linalg.norm(self.weights, power) + rounding)

    def exact(self, rows: Rows) -> Codes:
        return np.asarray((rows.summed(self._fine) + _FINE // 2) // _FINE)

    def _fine(self, rows: Rows) -> Codes:
        groups, counted = np.zeros(len(rows), np.int64), np.ones(len(rows), bool)
        for axis in self.groups:
            assert not isinstance(axis, Knots)
            places = axis.places(rows)
            groups, counted = groups * len(axis) + places, counted & (places != UNKNOWN)
        groups *= counted
        total = np.zeros(math.prod(map(len, self.groups)) * self.width)
        for weight, block in zip(self.weights, self.blocks(rows, groups), strict=True):
            for cells, parts in block:
                whole = np.rint(np.nan_to_num(parts) * (weight * self.unit * _FINE)) * counted
                total += np.bincount(groups * self.width + cells, whole, len(total))
        return total.astype(np.int64).reshape(-1, self.width)


class Pairs(Sums):
    """The table of every two variables."""

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return list(combinations([len(each.axis) for each in self.design.variables], 2))

    @property
    def width(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def touched(self) -> int:
        corners = [1 + each.is_number for each in self.design.variables]
        return sum(map(math.prod, combinations(corners, 2)))

    def blocks(self, rows: Rows, groups: Codes) -> Iterator[Block]:
        usable, start = self.design.read(rows).usable, 0
        corners = [_corners(each.axis, rows, usable) for each in self.design.variables]
        for pair, (height, width) in zip(combinations(corners, 2), self.shapes, strict=True):
            yield [(start + i * width + j, a * b) for (i, a), (j, b) in product(*pair)]
            start += height * width

    def tallies(self, entry: Measurement) -> list[Measurement]:
        """As if each table had been measured on its own. They are of the complete rows alone."""
        pairs = combinations([each.axis for each in self.design.variables], 2)
        parts = np.split(entry.answer, np.cumsum(list(map(math.prod, self.shapes)))[:-1], 1)
        queries = (Tally((*self.groups, *pair), self.unit) for pair in pairs)
        return [
            replace(entry, query=query, answer=part.reshape(list(map(len, query.axes))))
            for query, part in zip(queries, parts, strict=True)
        ]


class ModelScores(Sums):
    """The score at an earlier estimate: each slot's value times the residual.

    Further cells hold the curvature for every two numbers, and for `ols` the squared residual.

    Attributes:
        coefficients: For each group and slot, in working units.
        clip: The largest residual.
        stretches: Where each number lies, as rows of lows, highs, counts.
    """

    coefficients: Values
    clip: float
    stretches: Mapping[str, Values]
    question: Question

    def serves(self, question: Question) -> bool:
        """Whether this is its model, in any order of the terms and with any bases."""
        numbers = {each.column for each in self.design.predictors if each.is_number}
        first, second = (
            (
                (each.statistic, each.column, each.value, tuple(each.by)),
                {(x.column, x.column in numbers and not x.categorical) for x in each.terms},
                {name: tuple(edges) for name, edges in each.bands.items()},
            )
            for each in (self.question, question)
        )
        return first == second

    @property
    def width(self) -> int:
        return int(self.design.starts[-1] + len(self.weights) - len(self.design.predictors) - 1)

    def blocks(self, rows: Rows, groups: Codes) -> Iterator[Block]:
        usable, outcome, terms = self.design.read(rows)
        index = sum(self.coefficients[groups, slots] * values for slots, values in terms)
        fitted, slope = self.design.fitted(np.asarray(index))
        residual = np.clip((outcome - fitted) / self.clip, -1, 1) * usable
        for slots, values in terms:
            yield [(slots, np.clip(values * residual, -1, 1))]
        slope = slope / self.design.fitted(np.zeros(1))[1]  # which is its greatest
        products = [terms[i][1] * terms[j][1] * slope for i, j in number_pairs(self.design)]
        products += [residual**2] * self.design.outcome.is_number
        for cell, parts in enumerate(products, self.design.starts[-1]):
            yield [(np.full(len(rows), cell), np.clip(parts, -1, 1))]


def number_pairs(design: Design) -> list[tuple[int, int]]:
    """Places among the terms, of which the intercept is the first."""
    numbers = [at for at, each in enumerate(design.predictors, 1) if each.is_number]
    return list(combinations_with_replacement(numbers, 2))


def measure_sums(curator: Curator, purpose: str, query: Sums, cost: float) -> Measurement:
    """In units as fine as the noise allows."""
    query = replace(query, euclidean=curator.gaussian)
    norm = np.linalg.norm(query.weights, 1 + curator.gaussian)
    fitting = _QUICK_SCALE / (curator.scale(cost) * norm)
    query = replace(query, unit=int(np.clip(fitting, _LEAST_UNIT, _FINEST_UNIT)))
    return curator.count(purpose, query, curator.scale(cost, query.bound))


def _corners(axis: Dimension, rows: Rows, usable: Any) -> Block:
    if not isinstance(axis, Knots):
        return [(axis.places(rows) * usable, usable)]
    places, shares = axis.split(rows)
    return [(places * usable, (1 - shares) * usable), (places * usable + 1, shares * usable)]
