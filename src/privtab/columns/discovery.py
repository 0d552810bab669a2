"""Learn what each column is, from public facts and the curator's noisy answers alone.

A column's common values come first, then its kind and format, then where its other values lie.
Whatever a schema states is not asked. What is not spent here is left for the model.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from privtab.columns.column import HOURS, WEEKDAYS, Column, hour_of, weekday_of
from privtab.columns.heaping import find_clock, find_grid
from privtab.columns.spread import STANDS_OUT, Look, Spread, find_spread, shared_out
from privtab.columns.voting import FEW_VALUES, name_hint, vote_field
from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.data.reader.rows import Heading, Rows
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.domains import Categories, Quantity
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_line import Values, on_a_line
from privtab.data.values.python_types import TYPES, PythonType, text_of, type_name
from privtab.privacy.curator import Curator

Key = TypeVar("Key", bound=Hashable)
MOST_CELLS = 4500  # of all columns together; the networks' work grows with its square
_MOST_COMMON_VALUES = 200  # of a column
_COUNT_SHARE = 0.005  # the count only sets scales and sizes, and one query needs little
_SURE = 5  # standard deviations; a wrong type would spoil a whole column
_COARSEST = 1000  # a larger scale saves next to nothing, and its exact sampler is slow to set up


class _Question(NamedTuple):
    """It gets the noise that its answer can bear, if that costs between the two shares."""

    purpose: str
    least: float  # of a column's equal part of the budget
    most: float
    resolution: float  # a noise scale of this fraction of the rows is small enough


# A column asks for its type, its common values, 5 votes on its format, its powers of two and 5
# zooms, and 2 more for a grid; a date asks for 4 votes and 4 more zooms than that. So at most 0.87
# of the budget can go here.
_TYPE = _Question("Python types", 0.001, 0.02, 1 / 40)  # a majority decides
_COMMON = _Question("common values", 0.1, 0.25, 1 / 1500)  # the threshold is then 1 row in 200
_FORMAT = _Question("kinds and formats", 0.002, 0.03, 1 / 400)  # 1% of the cells can show a format
_POWERS = _Question("spread of the other values", 0.04, 0.15, 1 / 1000)  # it follows a thin tail
_ZOOM = _Question("spread of the other values", 0.005, 0.03, 1 / 600)  # it cuts only heavy bins


@dataclass(frozen=True)
class SurveyedColumn:
    """A column with no intervals yet, and the noisy counts from which to make them."""

    column: Column
    common: Counter[str]
    common_scale: float
    spread: Spread | None = None
    looks: Sequence[Look] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.column.size or self.spread or any(self.common))


def open_votes(heading: Heading, schema: TableSchema, listed_steps: int = 0) -> int:
    """At most two for a column: its common values, and its unit or its date pattern."""
    steps = 0 if schema.rules else listed_steps  # a rule needs to know where the values lie
    given = [x for x in schema.columns.values() if _needs_nothing(x) or _every_step(x, steps)]
    return 2 * (len(heading.names) - len(given))


def survey(
    curator: Curator[Rows], heading: Heading, schema: TableSchema, listed_steps: int = 0
) -> tuple[float, dict[str, SurveyedColumn]]:
    """The noisy number of rows, and what was found of each column.

    A number whose bounds and format allow at most `listed_steps` values gets a bin for each.
    """
    rows = _noisy_rows(curator)
    names = with_progress(heading.names, "Learning the columns")
    surveys = ((name, _Survey(curator, rows, heading, schema, name)) for name in names)
    found = {name: each.listed(listed_steps) or each.surveyed() for name, each in surveys}
    _require_any(curator, heading, found)
    return rows, found


def _noisy_rows(curator: Curator[Rows]) -> float:
    scale = curator.scale(_COUNT_SHARE * curator.account.budget)
    return max(1.0, float(curator.count("row count", lambda rows: [len(rows)], scale)[0]))


def _require_any(
    curator: Curator[Rows], heading: Heading, found: dict[str, SurveyedColumn]
) -> None:
    if all(each.is_empty for each in found.values()):
        scale = min(each.common_scale for each in found.values())
        needed = (
            f": a value needs about {curator.threshold(scale):,} rows" if scale < np.inf else ""
        )
        raise PrivtabError(
            f"The budget is too small to learn the bounds or categories of {list(heading.names)}"
            f"{needed}. Give them from public knowledge "
            "with --schema (`privtab schema` drafts one), use fewer columns, or raise epsilon."
        )


def _needs_nothing(given: Field) -> bool:
    return given.withheld or isinstance(given.domain, Categories)


def _every_step(given: Field | None, most: int) -> Column | None:
    if not (given and given.kind == "number" and given.format and given.domain):
        return None
    field, line = on_a_line(given)
    first, last = line.steps(np.array([line.low, line.high]))
    if not (line.step and last - first < most):
        return None
    steps, gap = np.arange(first, last + 1), ("",) * given.domain.missing
    return Column(field, gap, line, tuple(steps.tolist()), tuple((steps + 1).tolist()))


def _shares(masses: Values) -> tuple[float, ...]:
    return tuple((masses / masses.sum()).tolist())


class _Survey:
    """The questions about one column. It is also the `Poll` of the votes on its format."""

    def __init__(
        self, curator: Curator[Rows], rows: float, heading: Heading, schema: TableSchema, name: str
    ) -> None:
        self._curator, self._rows, self._heading = curator, rows, heading
        self._name, self._given = name, schema.columns.get(name)
        self._conventions, self._dtype = schema.conventions, (heading.dtypes or {}).get(name)
        self._described: tuple[Column, Counter[str]] | None = None
        self._looks: list[Look] = []
        self.floor = STANDS_OUT * self.scale(_FORMAT)

    @property
    def has_line(self) -> bool:
        return bool(self._described and self._described[0].line)

    def vote(self, key: Callable[[str], Key | None], options: Sequence[Key]) -> Counter[Key]:
        return self._listed(_FORMAT, lambda rows: rows.tally(self._name, key), options)

    def open_vote(
        self, key: Callable[[str], Key | None], question: _Question = _FORMAT
    ) -> Counter[Key]:
        name, scale = self._name, self.scale(question)
        return self._curator.common(question.purpose, lambda rows: rows.tally(name, key), scale)

    def listed(self, most: int) -> SurveyedColumn | None:
        if (column := _every_step(self._given, most)) is None:
            return None
        column = replace(column, type=self._python_type(column.field))
        return SurveyedColumn(column, Counter(), np.inf)

    def surveyed(self, spreads: bool = True) -> SurveyedColumn:
        """Without `spreads` it stops at the format, and a later call goes on from there."""
        given = self._given or (Field("category") if self._dtype == "category" else None)
        if given and _needs_nothing(given):
            return SurveyedColumn(self._declared(given), Counter(), np.inf)
        self._described = self._described or self._describe(given)
        (column, common), spread = self._described, None
        if column.line and spreads:
            column, spread = self._spread(column, common)
        if not given and not spread and (len(common) <= FEW_VALUES or not column.line):
            kind = "category" if any(common) else name_hint(self._name) or "category"
            column = Column(Field(kind), type=column.type, rest=column.rest)
        if spread or any(common) or (column.line and not spreads):  # otherwise it is left empty
            column = replace(column, labels=self._labels(column, common))
        return SurveyedColumn(column, common, self.scale(_COMMON), spread, tuple(self._looks))

    def _describe(self, given: Field | None) -> tuple[Column, Counter[str]]:
        most = min(_MOST_COMMON_VALUES, MOST_CELLS // len(self._heading.names) - 2)
        common = Counter(dict(self.open_vote(str, _COMMON).most_common(most)))
        field = vote_field(
            self, self._name, common, given, self._conventions, self._heading.separator
        )
        column = Column(field, type=self._python_type(field, not any(common)))
        if field.format:
            field, line = on_a_line(field)
            column = replace(column, field=field, line=line, rest=field.gap)
            if field.domain:  # a public domain admits no label, and no value beyond its bounds
                common = Counter({text: common[text] for text in column.steps_of(common)})
        return column, common

    def _declared(self, given: Field) -> Column:
        if not isinstance(given.domain, Categories):
            return Column(given)
        values = given.domain.values
        labels = [text_of(each).strip() for each in values]
        as_text = labels == list(values) or self._heading.dtypes is None
        kind = self._python_type(given) if as_text else PythonType(listed=values)
        labels += [""] * given.domain.missing
        return Column(Field("category"), tuple(dict.fromkeys(labels)), type=self._with_dtype(kind))

    def _labels(self, column: Column, common: Counter[str]) -> tuple[str, ...]:
        """The common values that have no place on the line, then the gap and the rest."""
        field, order = column.field, self._heading.orders.get(self._name, ())
        if isinstance(field.domain, Quantity):
            return ("",) * field.domain.missing
        words = sorted(set(common) - {"", field.gap, OTHER} - set(column.steps_of(common)))
        places = {value: place for place, value in enumerate(order)}
        return (*sorted(words, key=lambda word: places.get(word, len(order))), "", OTHER)

    def _python_type(self, field: Field, blank: bool = False) -> PythonType:
        if self._heading.dtypes is None:
            return PythonType()
        if self._dtype not in (None, "category"):
            return PythonType(type_name(pd.api.types.pandas_dtype(self._dtype).type), self._dtype)
        tally = self._listed(_TYPE, lambda rows: rows.types(self._name), TYPES)
        name, count = tally.most_common(1)[0]
        if count <= _SURE * self.scale(_TYPE):
            name = "number" if field.kind == "number" or (blank and not field.format) else "text"
        return PythonType(name) if field.format else self._with_dtype(PythonType(name))

    def _with_dtype(self, kind: PythonType) -> PythonType:
        return replace(kind, dtype=self._dtype, ordered=self._name in self._heading.orders)

    def _spread(self, column: Column, common: Counter[str]) -> tuple[Column, Spread | None]:
        line, format = column.line, column.field.format
        assert line is not None and format is not None

        def histogram(code: Callable[[Values], Any], size: int, scale: float) -> Values:
            """Of the cells that are read as values, and are not common."""

            def codes(texts: Any, values: Values) -> Any:
                counted = ~np.isnan(values) & ~pd.Index(texts).isin(list(common))
                return np.where(counted, code(np.nan_to_num(values)), -1)

            def query(rows: Rows) -> Any:
                return rows.histogram(self._name, format, codes, size)

            return self._curator.count(_ZOOM.purpose, query, scale).astype(float)

        def measure(starts: Values, stops: Values, scale: float) -> Values:
            intervals = Spread(starts, stops, np.zeros(len(starts)))
            noisy = histogram(lambda x: intervals.locate(line.steps(x)), len(starts), scale)
            self._looks.append(Look(Spread(starts, stops, noisy), scale))
            return noisy

        def masses(code: Callable[[Values, int], Any], size: int, unit: int) -> Values:
            noisy = histogram(lambda values: code(values, unit), size, zoom)
            return shared_out(spread.masses.sum(), noisy, zoom)

        zoom = self.scale(_ZOOM)
        spread = find_spread(measure, line, self.scale(_POWERS), zoom)
        if not len(spread.masses):
            if not column.field.domain or common.total() > self._rows / 2:
                return column, None
            low, high = line.steps(np.array([[line.low], [line.high]]))  # all that is known
            spread = Spread(low, line.after(high), np.array([self._rows]))
        count = partial(histogram, scale=zoom)
        grid = find_grid(count, zoom, format, line, common)
        column = replace(column, grid=grid, clock=find_clock(count, zoom, format, common))
        if isinstance(format, DateFormat) and format.dated:
            if "%d" in format.pattern:
                column = replace(
                    column, weekdays=_shares(masses(weekday_of, WEEKDAYS, format.seconds))
                )
            if format.seconds < DAY:
                later, sharp = masses(hour_of, 2 * HOURS, format.seconds).reshape(2, HOURS)
                # An hour's very start is too thin to stand out, but as likely as its other moments.
                sharp = sharp.clip(later / max(3600 // format.seconds - 1, 1))
                column = replace(column, hours=_shares(np.append(later, sharp)))
        steps = {step: common[text] for text, step in column.steps_of(common).items()}
        return column, spread if column.field.domain else spread.tapered(line, steps)

    def _listed(
        self, question: _Question, tally: Callable[[Rows], Counter[Key]], options: Sequence[Key]
    ) -> Counter[Key]:
        def query(rows: Rows) -> list[int]:
            return list(map(tally(rows).__getitem__, options))

        noisy = self._curator.count(question.purpose, query, self.scale(question))
        return Counter(dict(zip(options, noisy.tolist(), strict=True)))

    def scale(self, question: _Question) -> float:
        part = self._curator.account.budget / len(self._heading.names)
        finest, coarsest = (self._curator.scale(s * part) for s in (question.most, question.least))
        return max(finest, min(question.resolution * self._rows, coarsest, _COARSEST))
