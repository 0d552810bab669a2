"""What a column may hold, stated without looking at private rows."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from privtab.common.errors import PrivtabError


@dataclass(frozen=True)
class Quantity:
    """Multiples of `step` from `low` to `high`. A value beyond a bound counts as that bound."""

    low: float
    high: float
    step: float = 1
    missing: bool = False  # whether cells may be empty

    def __post_init__(self) -> None:
        if not (-math.inf < self.low <= self.high < math.inf and 0 < self.step < math.inf):
            raise PrivtabError(f"{self} needs finite bounds in order, and a step above 0.")
        if (self.high - self.low) / self.step > 2**52:
            raise PrivtabError(f"{self} has more steps than a float can count: use a larger step.")


@dataclass(frozen=True)
class BinnedQuantity(Quantity):
    """Its histogram is cut at these numbers of steps above `low`, and not evenly."""

    cuts: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "cuts", tuple(self.cuts))


@dataclass(frozen=True)
class Categories:
    """A value that is not listed is ignored, and is never generated."""

    values: tuple[str | int | float, ...]
    missing: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.values, str):
            raise PrivtabError(f"List the categories, as in ['a', 'b'], not {self.values!r}.")
        plain = tuple(each.item() if hasattr(each, "item") else each for each in self.values)
        object.__setattr__(self, "values", plain)
        if not all(isinstance(each, str | int | float) and each == each for each in plain):
            raise PrivtabError("Categories must be text or numbers; for gaps, set missing=True.")
        if len(set(plain)) < len(plain) or not (plain or self.missing):
            raise PrivtabError(f"Categories must be distinct and not empty; got {plain}.")


Column = Quantity | Categories
Schema = Mapping[str, Column]


def column_to_dict(column: Column) -> dict[str, Any]:
    return {"kind": type(column).__name__.lower()} | asdict(column)


def column_from_dict(stored: Mapping[str, Any]) -> Column:
    fields = {name: value for name, value in stored.items() if name != "kind"}
    kinds = {kind.__name__.lower(): kind for kind in (Quantity, BinnedQuantity, Categories)}
    column: Column = kinds[stored["kind"]](**fields)
    return column
