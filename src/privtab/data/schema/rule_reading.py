"""What a rule means for the cells of one row, real or synthetic.

A gap, "(other)" or any other cell that is not read as a value breaks no order and no sum.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import GAP_MARKS, Field, Format
from privtab.data.values.number_line import Values

Mask = NDArray[np.bool_]
Texts = NDArray[Any]
_ROUNDING = 1e-11  # of a sum's terms: a number is spelled with 12 significant digits or more


def values_of(texts: Texts, format: Format | None) -> Values:
    if format is None:
        return np.full(len(texts), np.nan)
    places, distinct = pd.factorize(texts)
    return np.array(format.parse(distinct), float)[places]


def period_of(format: Format | None) -> str | None:
    """NumPy's unit for a date that names no day."""
    if not isinstance(format, DateFormat) or not format.dated or "%d" in format.pattern:
        return None
    return "M" if any(field in format.pattern for field in ("%m", "%b", "%B")) else "Y"


def in_units(values: Values, own: Format | None, other: Format | None) -> Values:
    """Dates as `other` would show them. So a moment is not after its own day."""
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


def misses_sum(total: Values, parts: Sequence[Values]) -> Mask:
    sizes = np.abs(total) + np.sum(np.abs(parts), axis=0)
    return np.asarray(np.abs(total - np.sum(parts, axis=0)) > _ROUNDING * sizes)


def is_gap(texts: Texts, field: Field) -> Mask:
    places, distinct = pd.factorize(texts)
    marks = GAP_MARKS if field.format else {""}
    return np.array([x == field.gap or x.lower() in marks for x in distinct], bool)[places]


def is_among(texts: Texts, values: Values, field: Field, listed: Sequence[str]) -> Mask:
    """Numbers and dates match in any spelling, and "" matches any mark of a gap."""
    found = pd.Index(texts, dtype=object).isin(listed)
    found |= np.isin(values, values_of(np.array(listed, object), field.format))
    return found | is_gap(texts, field) if "" in listed else found
