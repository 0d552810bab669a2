"""Survey a table that has rules: find what to model in place of each column that a rule computes.

A later column is modelled by its gap to the earlier ones, a total by its parts, and a determined
column by its source. Like the plain survey, this sees only public facts and noisy answers.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from privtab.columns.column import HOURS, WEEKDAYS, Column, hour_of, weekday_of
from privtab.columns.discovery import (
    _FORMAT,
    _ZOOM,
    SurveyedColumn,
    _noisy_rows,
    _Question,
    _require_any,
    _Survey,
    survey,
)
from privtab.columns.heaping import find_clock, find_grid
from privtab.columns.spread import STANDS_OUT, shared_out
from privtab.columns.voting import ordered_kind
from privtab.common.progress import with_progress
from privtab.data.reader.rows import Heading, Rows
from privtab.data.schema.rule_plan import RulePlan
from privtab.data.schema.rule_reading import misses_sum
from privtab.data.schema.table_schema import TableSchema
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.rules.derivations import MORE, SUM, Offset, Total, read_values
from privtab.rules.derived import Derived
from privtab.rules.lookups import learn_lookup, levels_of

# These add at most 0.09 of its part to the dearest column. A lookup is paid from what is left then.
_KIND = _FORMAT
_STATES = _Question("rules", 0.005, 0.1, 1 / 1000)
_HOURS = _ZOOM._replace(purpose="rules")
_LOOKUP_SHARE = 0.75  # of a column's part of what is left; all rows of a code share its errors
_LOOKUP_RESOLUTION = 1 / 5000  # of the rows, so that one code in a thousand stands out
_COVERED = 0.998  # with this share in common values, a determined column needs no spread
_NARROW = 0.5  # of the earlier column's width; a model's few cells would blur a narrower gap
_USUAL_GAP = 0.25  # of the gaps; they would also lose one value that so many rows share
_FAR = 2  # widths beyond the earlier column, at which a common value is a mark like 9999-12-31


def gap_votes(schema: TableSchema) -> int:
    """The open votes that the rules add: one on the common values of each gap."""
    return len(RulePlan.of(schema.rules, schema.columns).gapped)


def survey_with_rules(
    curator: Curator[Rows], heading: Heading, schema: TableSchema, listed_steps: int = 0
) -> tuple[float, dict[str, Column], dict[str, SurveyedColumn], Derived]:
    """The noisy number of rows, the user's columns, those to model, and how they are related."""
    if not schema.rules:
        rows, found = survey(curator, heading, schema, listed_steps)
        return rows, {name: each.column for name, each in found.items()}, found, Derived()
    ruled = _RuledSurvey(curator, heading, schema)
    return ruled.rows, ruled.columns, ruled.modelled, ruled.derived


class _RuledSurvey:
    def __init__(self, curator: Curator[Rows], heading: Heading, schema: TableSchema) -> None:
        self._curator, self._plan = curator, RulePlan.of(schema.rules, schema.columns)
        self.rows, names = _noisy_rows(curator), heading.names
        self._keys: dict[str, str] = {}
        for name in self._plan.gapped:
            self._keys[name] = _unused(f"gap before {name}", [*names, *self._keys.values()])
        # A gap counts as one more column, so that it has its own part of the budget.
        self._heading = replace(heading, names=(*names, *self._keys.values()))
        self._schema = schema
        self._schema = replace(schema, columns=self._kinds() | dict(schema.columns), rules=())
        self._surveys = {name: self._survey(name) for name in names}
        self._found: dict[str, SurveyedColumn] = {}
        self._whole: set[str] = set()  # those whose spread has been measured
        self._ranges: dict[str, Values] = {}
        self.columns: dict[str, Column] = {}
        self.modelled: dict[str, SurveyedColumn] = {}
        self.derived = Derived(schema.rules)
        in_turn = dict.fromkeys([*self._plan.steps, *names])
        for name in with_progress(list(in_turn), "Learning the columns"):
            self._learn(name)
        self._learn_lookups()
        self.columns = {name: self.columns[name] for name in names}
        places = {name: at for at, name in enumerate(names)}
        places |= {key: places[name] for name, key in self._keys.items()}
        self.modelled = {k: self.modelled[k] for k in sorted(self.modelled, key=places.__getitem__)}
        steps = {k: self.derived.steps[k] for k in self._plan.steps if k in self.derived.steps}
        self.derived = replace(self.derived, steps=steps)
        _require_any(curator, heading, self.modelled)

    def _survey(self, name: str) -> _Survey:
        return _Survey(self._curator, self.rows, self._heading, self._schema, name)

    def _kinds(self) -> dict[str, Field]:
        """Columns that are compared get one kind. In a vote, a row's first such cell speaks."""
        fields: dict[str, Field] = {}
        for group in self._plan.groups:

            def query(rows: Rows, group: tuple[str, ...] = group) -> list[int]:
                votes = np.full(len(rows), None)
                for name in reversed(group):
                    own = rows.encode(name, None, lambda x, _: np.array([*map(ordered_kind, x)]))
                    votes = np.where(own.astype(bool), own, votes)
                return [int(np.sum(votes == kind)) for kind in ("number", "date")]

            if not (kind := self._plan.stated_kind(group, self._schema.columns)):
                scale = self._survey(group[0]).scale(_KIND)
                kind = ("number", "date")[self._curator.count(_KIND.purpose, query, scale).argmax()]
            fields |= dict.fromkeys(group, Field(kind))
        return fields

    def _surveyed(self, name: str, spreads: bool) -> SurveyedColumn:
        if name not in self._whole and (spreads or name not in self._found):
            self._found[name] = self._surveys[name].surveyed(spreads)
            self._whole |= {name} if spreads else set()
            self.columns[name] = self._found[name].column
            if (found := _range_of(self._found[name])) is not None:
                self._ranges[name] = found
        return self._found[name]

    def _learn(self, name: str) -> None:
        if name in self._plan.sources:
            found = self._surveyed(name, spreads=False)
            if found.common.total() < _COVERED * self.rows and self._surveys[name].has_line:
                self._surveyed(name, spreads=True)
        elif not (self._learn_total(name) or self._learn_gap(name)):
            self.modelled[name] = self._surveyed(name, spreads=True)

    def _learn_total(self, name: str) -> bool:
        parts = self._plan.parts.get(name, ())
        if not parts or not set(parts) <= set(self._ranges):  # a part that is left empty binds none
            return False
        column = self._surveyed(name, spreads=False).column
        column = self.columns[name] = _fine_enough(column, [self.columns[k] for k in parts])
        self._ranges[name] = np.sum([self._ranges[part] for part in parts], axis=0)
        columns, states = dict(self.columns), MORE + 1 + len(column.labels)

        def query(rows: Rows) -> np.ndarray:
            total, *values = (read_values(rows, k, columns[k]) for k in (name, *parts))
            partial = np.isnan(values).any(axis=0)
            more = partial & misses_sum(total, list(np.nan_to_num(values)))
            label = rows.encode(name, column.field.format, column.bins_of)
            state = np.where(np.isnan(total), MORE + 1 + label, np.where(more, MORE, SUM))
            counted = ~np.isnan(total) | (label >= 0)
            return np.bincount((partial * states + state)[counted], minlength=2 * states)

        scale = self._surveys[name].scale(_STATES)
        noisy = self._curator.count(_STATES.purpose, query, scale).reshape(2, states)
        counts = np.where(noisy > STANDS_OUT * scale, noisy, 0.0)
        counts[0, MORE] = 0
        counts[[0, 1], [SUM, MORE]] += ~counts.any(axis=1)
        chances = (counts / counts.sum(axis=1, keepdims=True)).tolist()
        self.derived.steps[name] = Total(name, parts, chances)
        return True

    def _learn_gap(self, name: str) -> bool:
        """False if the column is better modelled as it is, such as an admission after a birth."""
        earlier = tuple(each for each in self._plan.earlier.get(name, ()) if each in self._ranges)
        if name not in self._keys or not earlier:
            return False
        start = max((self._ranges[each] for each in earlier), key=np.sum)
        # Where an admission is missing, a gap from the birth would pass for a very long stay.
        near = start[0] - _NARROW * np.ptp(start)
        earlier = tuple(each for each in earlier if self._ranges[each][0] >= near)
        found = self._surveyed(name, spreads=False)
        format, unit = found.column.field.format, _unit(found.column)
        assert format is not None
        values = zip(found.common, format.parse(found.common), strict=True)
        far = start[1] + _FAR * np.ptp(start)
        marks = tuple(text for text, value in values if value * unit > far > start[1])
        spelling = NumberFormat()
        if isinstance(format, NumberFormat):
            spelling = NumberFormat(format.decimals, scientific=format.scientific)
        gap = Offset(name, self._keys[name], earlier, spelling, marks)
        key = gap.computed(dict(self.columns))
        schema = TableSchema({key: Field("number", spelling)})
        heading = replace(self._heading, dtypes=None)
        gaps = _Survey(self._curator, self.rows, heading, schema, key).surveyed()
        gaps = replace(gaps, column=replace(gaps.column, rest=OTHER))  # which an `Offset` fills in
        if (lengths := _range_of(gaps)) is None:
            return False
        exact = gaps.column.steps_of(gaps.common)
        counts = [gaps.common[text] for text in exact]
        total = sum(counts) + (gaps.spread.masses.sum() if gaps.spread else 0)
        width = np.ptp(lengths) * unit
        if width > _NARROW * np.ptp(start) and max(counts, default=0) < _USUAL_GAP * total:
            # Between dates the gap is what users study, so it stays unless it is the wider.
            if isinstance(format, NumberFormat):
                return False
            own = _range_of(self._surveyed(name, spreads=True))
            if own is not None and np.ptp(own) < width:
                return False
        gap = replace(gap, exact=tuple(spelling.parse(exact)))
        self.columns[name] = self._with_calendar(name, marks)
        if isinstance(format, DateFormat) and format.dated and format.seconds < DAY:
            self.columns[name] = replace(self.columns[name], hours=self._hours(gap, format))
        self._ranges[name] = start + lengths * unit
        self.modelled[key], self.derived.steps[name] = gaps, gap
        return True

    def _with_calendar(self, name: str, marks: tuple[str, ...]) -> Column:
        """A gap knows nothing of the later column's own grid and weekdays."""
        column, scale = self.columns[name], self._surveys[name].scale(_HOURS)
        format, line = column.field.format, column.line
        assert format is not None and line is not None

        def count(code: Callable[[Values], Any], size: int) -> Values:
            def codes(texts: Any, values: Values) -> Any:
                counted = ~np.isnan(values) & ~pd.Index(texts).isin(marks)
                return np.where(counted, code(np.nan_to_num(values)), -1)

            def query(rows: Rows) -> Any:
                return rows.histogram(name, format, codes, size)

            return self._curator.count(_HOURS.purpose, query, scale).astype(float)

        if name not in self._whole:
            grid = find_grid(count, scale, format, line, Counter())
            column = replace(column, grid=grid, clock=find_clock(count, scale, format, Counter()))
        if not (isinstance(format, DateFormat) and format.dated and "%d" in format.pattern):
            return column
        noisy = count(lambda values: weekday_of(values, format.seconds), WEEKDAYS)
        if np.abs(noisy - noisy.mean()).max() <= STANDS_OUT * scale or noisy.sum() <= 0:
            return replace(column, weekdays=())  # no row is mended for the sake of noise
        masses = shared_out(noisy.sum(), noisy, scale)
        return replace(column, weekdays=tuple((masses / masses.sum()).tolist()))

    def _hours(self, gap: Offset, format: DateFormat) -> tuple[float, ...]:
        """A gap of some days is too coarse to give the time of day."""
        columns = dict(self.columns)

        def query(rows: Rows) -> np.ndarray:
            loose = gap.is_loose(gap.of_rows(rows, columns), columns)
            values = read_values(rows, gap.name, columns[gap.name])[loose]
            return np.bincount(hour_of(values, format.seconds), minlength=2 * HOURS)

        scale = self._surveys[gap.name].scale(_HOURS)
        noisy = self._curator.count(_HOURS.purpose, query, scale).astype(float)
        if noisy.max() <= STANDS_OUT * scale:
            return ()
        masses = shared_out(noisy.sum(), noisy, scale)
        return tuple((masses / masses.sum()).tolist())

    def _learn_lookups(self) -> None:
        plan, levels = self._plan, self.derived.levels
        linked = [k for k in plan.steps if any(k in (to, *v) for to, v in plan.sources.items())]
        # A column's list may need a count of its own, and a determined one may yet need a spread.
        part = _LOOKUP_SHARE * self._curator.account.left / (len(self._heading.names) + len(linked))
        scale = max(self._curator.scale(part), _LOOKUP_RESOLUTION * self.rows)
        for name in linked:
            levels[name] = levels_of(self._curator, name, self._found[name], scale)
            if name not in plan.sources:
                continue
            sources = tuple(each for each in plan.sources[name] if not self._found[each].is_empty)
            lookup = None
            if sources and not self._found[name].is_empty:
                lookup = learn_lookup(
                    self._curator, name, sources, name in plan.mutual, levels, self.rows, scale
                )
                self.derived.steps[name] = lookup
            if lookup is None or lookup.modelled:
                self.modelled[name] = self._found[name]


def _unused(name: str, taken: list[str]) -> str:
    return _unused(name + "'", taken) if name in taken else name


def _unit(column: Column) -> int:
    return column.field.format.seconds if isinstance(column.field.format, DateFormat) else 1


def _range_of(found: SurveyedColumn) -> Values | None:
    """Where the middle four fifths of the values lie. For dates, in seconds."""
    line, spread = found.column.line, found.spread
    masses = Counter[float]()
    for text, step in found.column.steps_of(found.common).items():
        masses[step] += found.common[text]
    steps, weights = np.array(list(masses)), np.array(list(masses.values()))
    if spread is not None:
        steps = np.concatenate([steps, spread.starts, spread.stops])
        weights = np.concatenate([weights, spread.masses / 2, spread.masses / 2])
    if line is None or not len(steps):
        return None
    ends = np.quantile(steps, [0.1, 0.9], weights=weights, method="inverted_cdf")
    return line.values(ends) * _unit(found.column)


def _fine_enough(total: Column, parts: list[Column]) -> Column:
    """A total needs the decimals of each part, even if few real totals show them."""
    format = total.field.format
    assert isinstance(format, NumberFormat)
    formats = [format, *(p.field.format for p in parts if isinstance(p.field.format, NumberFormat))]
    finest = min(formats, key=lambda each: each.step)
    format = replace(format, decimals=finest.decimals, scientific=finest.scientific)
    return replace(total, field=replace(total.field, format=format))
