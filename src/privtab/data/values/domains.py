"""What a column may hold, stated without looking at private rows."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from privtab.common.errors import PrivtabError


@dataclass(frozen=True)
class Quantity:
    """Public bounds of a column of numbers. A value beyond a bound counts as that bound.

    Attributes:
        low: The least value.
        high: The greatest value.
        step: Values lie at multiples of this above `low`.
        missing: Whether cells may be empty.

    Example:
        >>> Quantity(30, 200, step=0.1).missing
        False
    """

    low: float
    high: float
    step: float = 1
    missing: bool = False

    def __post_init__(self) -> None:
        if not (-math.inf < self.low <= self.high < math.inf and 0 < self.step < math.inf):
            raise PrivtabError(f"{self} needs finite bounds in order, and a step above 0.")
        if (self.high - self.low) / self.step > 2**52:
            raise PrivtabError(f"{self} has more steps than a float can count: use a larger step.")


@dataclass(frozen=True)
class Categories:
    """A public list of a column's values. Any other value is ignored, and never generated.

    Attributes:
        values: Text or numbers, all distinct.
        missing: Whether cells may be empty.
    """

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
            twice = tuple(each for each, count in Counter(plain).items() if count > 1)[:5]
            got = f"{twice} more than once" if twice else "none"
            raise PrivtabError(f"Categories must be distinct and not empty; got {got}.")


Domain = Quantity | Categories
Schema = Mapping[str, Domain]
