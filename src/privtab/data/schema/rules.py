"""The rules between columns that a schema states, and their entries in its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from privtab.common.errors import PrivtabError
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import OTHER, Format
from privtab.data.values.number_line import Values

_SHAPES = {
    "order": "order: [admitted, discharged]",
    "sum": "sum: {total: total, parts: [room, drugs]}",
    "never": "never: {sex: m, ward: maternity}",
    "determines": "determines: {from: education, to: years}",
}
_SHOWN_VALUES = 12  # of a list, in a message


@dataclass(frozen=True)
class Order:
    """No column is above a later one."""

    columns: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"order": list(self.columns)}

    def __str__(self) -> str:
        return " <= ".join(self.columns)


@dataclass(frozen=True)
class Sum:
    total: str
    parts: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.parts, self.total)

    def to_dict(self) -> dict[str, Any]:
        return {"sum": {"total": self.total, "parts": list(self.parts)}}

    def __str__(self) -> str:
        return f"{self.total} = {' + '.join(self.parts)}"


@dataclass(frozen=True)
class Never:
    """No row has one of the listed values in each of the columns. "" is a gap."""

    values: Mapping[str, tuple[str, ...]]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.values)

    def to_dict(self) -> dict[str, Any]:
        return {"never": {k: list(v) if v[1:] else v[0] for k, v in self.values.items()}}

    def __str__(self) -> str:
        def shown(values: tuple[str, ...]) -> str:
            more = len(values) - _SHOWN_VALUES
            return " or ".join(map(repr, values[:_SHOWN_VALUES])) + f" or {more} more" * (more > 0)

        return "never " + " with ".join(f"{k} {shown(v)}" for k, v in self.values.items())


@dataclass(frozen=True)
class Determines:
    """Rows with one value of `source` have one value of `to`."""

    source: str
    to: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.source, self.to)

    def to_dict(self) -> dict[str, Any]:
        return {"determines": {"from": self.source, "to": self.to}}

    def __str__(self) -> str:
        return f"{self.source} determines {self.to}"


Rule = Order | Sum | Never | Determines


def period_of(format: Format | None) -> str | None:
    """NumPy's unit for a date that names no day."""
    if not isinstance(format, DateFormat) or not format.dated or "%d" in format.pattern:
        return None
    return "M" if any(field in format.pattern for field in ("%m", "%b", "%B")) else "Y"


def in_units(values: Values, own: Format | None, other: Format | None) -> Values:
    """An order compares dates as `other` would show them. So a moment is not after its own day."""
    if not (isinstance(own, DateFormat) and isinstance(other, DateFormat)):
        return values
    if own.dated != other.dated:
        return np.full(len(values), np.nan)
    seconds = values * own.seconds
    if period := period_of(other):
        moments = np.nan_to_num(seconds).astype("int64").astype("datetime64[s]")
        starts = moments.astype(f"datetime64[{period}]").astype("datetime64[s]").astype("int64")
        seconds = np.where(np.isnan(seconds), np.nan, starts)
    return np.floor(seconds / other.seconds)


def rule_from_dict(entry: Any) -> Rule:
    """`entry` comes from a file in which every scalar is text."""
    if not isinstance(entry, dict) or len(entry) != 1 or not set(entry) <= set(_SHAPES):
        raise PrivtabError(f"Start each rule with a dash and one of {', '.join(_SHAPES)}.")
    rule: Rule
    match entry:
        case {"order": [_, _, *_] as names} if _are_texts(names):
            rule = Order(tuple(names))
        case {"sum": {"total": str(total), "parts": parts, **more}} if (
            _are_texts(parts) and not more
        ):
            rule = Sum(total, tuple(parts))
        case {"determines": {"from": str(source), "to": str(to), **more}} if not more:
            rule = Determines(source, to)
        case {"never": dict(given)} if given and all(_are_texts(_listed(given[k])) for k in given):
            rule = Never({k: tuple(map(str.strip, _listed(v))) for k, v in given.items()})
            if any(OTHER in values for values in rule.values.values()):
                raise PrivtabError(f"{OTHER} is no value, so a rule cannot name it.")
        case _:
            raise PrivtabError(f"Write it like `{_SHAPES[next(iter(entry))]}`.")
    if len(set(rule.columns)) < len(rule.columns):
        raise PrivtabError(f"`{rule}` names a column twice.")
    return rule


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, str) for v in values)
