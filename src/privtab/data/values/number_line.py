"""The evenly spaced values that a column of numbers or dates can take."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.domains import Quantity
from privtab.data.values.fields import Field
from privtab.data.values.number_format import LARGEST, MOST_DECIMALS

Values = NDArray[np.float64]
_ANY_STEP = 1e11  # bounds that came without `decimals` have more steps than this to their largest


@dataclass(frozen=True)
class NumberLine:
    """The values `origin + step * k` from `low` to `high`. With a step of 0, all of them."""

    origin: float
    step: float
    low: float
    high: float
    floor: bool = False  # a time belongs to its own day, and a number to the nearest step

    def steps(self, values: Any) -> Values:
        moved = (np.clip(values, self.low, self.high) - self.origin) / (self.step or 1)
        return np.asarray(np.floor(moved) if self.floor else np.rint(moved) if self.step else moved)

    def values(self, steps: Values) -> Values:
        return self.origin + steps * (self.step or 1)

    def after(self, steps: Any) -> Values:
        """Where an interval that holds this point alone stops."""
        return np.asarray(np.maximum(steps + bool(self.step), np.nextafter(steps, np.inf)), float)


def on_a_line(field: Field) -> tuple[Field, NumberLine]:
    """A public step sets the format's decimals. Otherwise the format sets the step."""
    format, domain = field.format, field.domain
    bounds = (domain.low, domain.high) if isinstance(domain, Quantity) else None
    if isinstance(format, DateFormat):
        # Days, from the year 1, so that no power of two falls among the dates of today.
        day, ends = DAY // format.seconds if format.dated else 1, bounds or format.limits
        return field, NumberLine(format.limits[0], day, ends[0], ends[1], floor=True)
    assert format is not None
    if not isinstance(domain, Quantity) or max(-domain.low, domain.high) > _ANY_STEP * domain.step:
        return field, NumberLine(0, format.step, *(bounds or (-LARGEST, LARGEST)))
    low, step = domain.low, domain.step
    digits = (Decimal(f"{each:.15g}").normalize().as_tuple() for each in (low, step))
    places = max(0, *(-int(each.exponent) for each in digits))
    format = replace(format, decimals=min(places, MOST_DECIMALS), scientific=places > MOST_DECIMALS)
    # The origin is the value nearest to zero, around which a search lays its powers of two.
    origin, last = low - step * round(low / step), int((domain.high - low) / step + 1e-9)
    return replace(field, format=format), NumberLine(origin, step, low, low + last * step)
