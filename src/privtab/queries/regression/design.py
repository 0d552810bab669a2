"""How a regression reads a row: its outcome, and a column of the design for each coefficient."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from privtab.columns.column import UNKNOWN, Codes
from privtab.common.errors import PrivtabError
from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows
from privtab.data.values.fields import OTHER
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import Values
from privtab.queries.question import Question
from privtab.queries.tally import Cuts, Dimension, Knots, Labels

Mask = NDArray[np.bool_]


class Variable(Storable):
    """A number, if its axis has knots, and otherwise a category.

    `chosen` is the place of a predictor's base or of an outcome's event. A number is worked with
    as its distance from `centre`, in units that bring its knots within -1 and 1.
    """

    column: str
    axis: Dimension
    chosen: int = UNKNOWN
    centre: float = 0.0

    @property
    def is_number(self) -> bool:
        return isinstance(self.axis, Knots)

    @property
    def unit(self) -> float:
        if not isinstance(self.axis, Knots):
            return 1.0
        return float(np.abs(self.axis.knots - self.centre).max()) or 1.0

    @cached_property
    def names(self) -> list[str]:
        """Of each place, with "" for the gap. Bands are numbered, and a number has one place."""
        if isinstance(self.axis, Labels):
            return [*self.axis.values, OTHER][: len(self.axis)]
        return [*map(str, range(len(self.axis) - 1)), ""] if isinstance(self.axis, Cuts) else ["1"]

    def of(self, rows: Rows) -> tuple[Codes, Values]:
        """Each row's place, and its value there, which is NaN for a gap."""
        if isinstance(self.axis, Knots):
            values = (self.axis.numbers.of(rows) - self.centre) / self.unit
            return np.zeros(len(rows), np.int64), values
        places = self.axis.places(rows)
        values = np.array([1 if name else np.nan for name in (*self.names, "")])
        return np.maximum(places, 0), values[places]


class Reading(NamedTuple):
    """Rows as a design reads them. Those that are not `usable` have values of zero."""

    usable: Mask
    outcome: Values
    terms: list[tuple[Codes, Values]]  # a slot and a value, for the intercept and each predictor


class Design(Storable):
    """There is a *slot* for the intercept and for each place of each predictor.

    All but the gaps and the bases have coefficients.
    """

    outcome: Variable
    predictors: tuple[Variable, ...]
    intercept: bool

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.predictors, self.outcome)

    @property
    def numbers(self) -> list[int]:
        """The places of the numbers among the terms, of which the intercept is the first."""
        return [at for at, each in enumerate(self.predictors, 1) if each.is_number]

    @cached_property
    def starts(self) -> Codes:
        """The first slot of the intercept and of each predictor, and then the number of slots."""
        return np.cumsum([0, 1, *(len(each.names) for each in self.predictors)])

    @cached_property
    def slots(self) -> dict[int, tuple[str, int]]:
        """The column and the place of each coefficient, by its slot. The intercept has none."""
        found = {0: ("", 0)} if self.intercept else {}
        for start, each in zip(self.starts[1:-1].tolist(), self.predictors, strict=True):
            for at, name in enumerate(each.names):
                if name and at != each.chosen:
                    found[start + at] = each.column, at
        return found

    def read(self, rows: Rows) -> Reading:
        *terms, (places, outcome) = (each.of(rows) for each in self.variables)
        usable = ~np.isnan(sum((values for _, values in terms), outcome))
        if not self.outcome.is_number:
            outcome = outcome * (places == self.outcome.chosen)
        terms = [(np.zeros_like(places), np.ones(len(rows))), *terms]
        slotted = zip(self.starts[:-1], terms, strict=True)
        terms = [(start + at, np.where(usable, values, 0)) for start, (at, values) in slotted]
        return Reading(usable, np.where(usable, outcome, 0), terms)

    def of(self, rows: Rows) -> tuple[Values, Values, Mask]:
        """The design matrix and the outcome in working units, and the rows without a gap."""
        usable, outcome, terms = self.read(rows)
        matrix = np.zeros((len(rows), self.starts[-1]))
        for slots, values in terms:
            matrix[np.arange(len(rows)), slots] = values
        return matrix[:, list(self.slots)], outcome, usable

    def fitted(self, index: Values) -> tuple[Values, Values]:
        """The expected outcome at these values of the linear predictor, and its slope."""
        if self.outcome.is_number:
            return index, np.ones_like(index)
        chances = expit(index)
        return chances, chances * (1 - chances)

    def natural(self) -> tuple[Values, Values]:
        """The matrix and the shift that bring coefficients into the columns' own units."""
        matrix, shift = np.eye(self.starts[-1]), np.zeros(self.starts[-1])
        for slot, each in zip(self.starts[1:-1], self.predictors, strict=True):
            matrix[slot, slot], matrix[0, slot] = 1 / each.unit, -each.centre / each.unit
        shift[0], kept = self.outcome.centre, list(self.slots)
        return self.outcome.unit * matrix[np.ix_(kept, kept)], shift[kept]


def design_of(question: Question, axes: Mapping[str, Dimension]) -> Design:
    """Without an intercept, the first category has no base, as in statsmodels."""

    def variable(name: str, chosen: str | None, default: int | None) -> Variable:
        axis = axes[name]
        if isinstance(axis, Knots):
            return Variable(name, axis, centre=float(np.median(axis.knots)) * question.intercept)
        names = Variable(name, axis).names
        if chosen is not None and chosen not in names:
            raise PrivtabError(f"{chosen!r} is not among the measured values of {name!r}.")
        if default is None:
            return Variable(name, axis)
        known = [each for each in names if each not in ("", OTHER)] or [OTHER]
        known = sorted(known, key=_order) if isinstance(axis, Labels) else known
        return Variable(name, axis, names.index(known[default] if chosen is None else chosen))

    categories = [x for x in question.terms if not isinstance(axes[x.column], Knots)]
    baseless = [] if question.intercept else categories[:1]
    predictors = (variable(x.column, x.base, None if x in baseless else 0) for x in question.terms)
    outcome = variable(question.column, question.value, -1)
    return Design(outcome, tuple(predictors), question.intercept)


def _order(text: str) -> Any:
    return np.nan_to_num(NumberFormat().parse([text])[0], nan=np.inf), text
