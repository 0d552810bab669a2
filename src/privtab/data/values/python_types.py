"""The one Python type of a synthetic column, which is never looked up in the real values.

pandas infers some dtypes from the values, so that one NaN turns int64 into float64. Those are not
public. Each cell votes for its own type instead, and the type follows from the noisy answers.
"""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.values.fields import GAP_MARKS, OTHER

_INFERRED = "int64 uint64 float64 complex128 bool object datetime64[ns] timedelta64[ns]".split()


def text_of(value: Any) -> str:
    """A typed cell as a CSV file would hold it.

    Args:
        value: A number, date, duration, string or missing value.

    Returns:
        Its text, which is empty if it is missing. A whole float reads as the integer, since one
        gap turns a column of integers into floats. A duration is in seconds, with the unit.

    Example:
        >>> [text_of(each) for each in (3, 3.0, 0.1 + 0.2, None, pd.Timedelta("26h"))]
        ['3', '3', '0.3', '', '93600 s']
    """
    if isinstance(value, float | np.floating):
        if value.is_integer() and abs(float(value)) <= 2**64:
            return str(int(value))
        digits = 15 if isinstance(value, float) else 7
        return "" if value != value else f"{value:.{digits}g}"
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        raise PrivtabError("A cell holds a list or a record. Give each value its own column.")
    if pd.isna(value):
        return ""
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, dt.timedelta | np.timedelta64):
        return f"{value / np.timedelta64(1, 's'):.9f}".rstrip("0").rstrip(".") + " s"
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def clock_text(seconds: float) -> str:
    """A time of day or a length of time, such as "26:05:00", from its `seconds`."""
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' * (round(seconds) < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest:02}"


def _number(text: str) -> int | float:
    return int(text) if text.removeprefix("-").isdigit() else float(text)


def _clock_reading(text: str) -> pd.Timestamp:
    return pd.Timestamp(text).tz_localize(None).as_unit("ns")


# The classes of each type, and how its text is read. A bool is an int and a datetime is a date,
# so those come first.
_TYPES: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "text": (str, str),
    "bool": (bool | np.bool_, {"True": True, "False": False}.__getitem__),
    "duration": (dt.timedelta | np.timedelta64, pd.Timedelta),
    "number": (int | float | np.number, _number),
    "decimal": (Decimal, Decimal),
    "datetime": (dt.datetime | np.datetime64, _clock_reading),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
}
TYPES = tuple(_TYPES)


def declared_dtype(dtype: Any) -> str | None:
    """A dtype that someone must have asked for, such as Int8 or category."""
    return None if str(dtype) in _INFERRED or isinstance(dtype, pd.SparseDtype) else str(dtype)


def type_name(kind: type) -> str:
    return next((name for name, (base, _) in _TYPES.items() if issubclass(kind, base)), "text")


def type_names(column: pd.Series) -> Any:
    """The type of each cell, which is missing for a gap."""
    values = column.astype(object) if column.dtype == "category" else column
    if values.dtype == object:
        codes, kinds = pd.factorize(np.fromiter(map(type, values), object, len(values)))
    else:
        codes, kinds = np.zeros(len(values), int), np.array([values.dtype.type], object)
    places = [TYPES.index(type_name(kind)) for kind in kinds]
    codes = np.where(column.isna(), -1, np.array(places, int)[codes])
    return pd.Categorical.from_codes(codes, pd.Index(TYPES))


@dataclass(frozen=True)
class PythonType:
    name: str = "text"  # one of TYPES
    dtype: str | None = None
    ordered: bool = False  # of a pandas category
    listed: tuple[Any, ...] = ()  # the values of a public list, which come back as they were given

    def convert(self, cells: pd.Series, possible: Sequence[str]) -> pd.Series:
        """`possible` has every label of the column, and the ends of its range.

        The dtype follows from those, so that it is the same in every sample. A type other than text
        cannot hold a gap's mark or "(other)", which become missing. Any other word makes it text.
        """
        places, distinct = pd.factorize(cells)
        try:
            typed = self._cast(self._values(list(distinct)), self._values(possible))
        except (ValueError, KeyError, ArithmeticError):
            return cells.mask(cells == "")
        return typed.iloc[places].reset_index(drop=True)

    def _values(self, cells: Sequence[str]) -> pd.Series:
        known = {text_of(value).strip(): value for value in self.listed}

        def value(cell: str) -> Any:
            if cell in known:
                return known[cell]
            blank = not cell or (self.name != "text" and cell.lower() in (*GAP_MARKS, OTHER))
            try:
                return np.nan if blank else _TYPES[self.name][1](cell)
            except pd.errors.OutOfBoundsDatetime:
                return np.nan

        return pd.Series([value(cell) for cell in cells], dtype=object)

    def _cast(self, values: pd.Series, examples: pd.Series) -> pd.Series:
        if self.dtype == "category":
            categories = pd.Index(examples.dropna().drop_duplicates().infer_objects())
            return values.astype(pd.CategoricalDtype(categories, self.ordered))
        plain = (
            object if self.name == "text" and not self.listed else examples.infer_objects().dtype
        )
        dtype: Any = pd.api.types.pandas_dtype(self.dtype or plain)
        if isinstance(dtype, pd.DatetimeTZDtype):  # the text is the clock's reading in that zone
            clock = values.astype("datetime64[ns]").dt
            summer = np.ones(len(values), bool)
            return clock.tz_localize(dtype.tz, summer, "shift_forward").astype(dtype)
        if dtype.kind in "iu":
            limits = np.iinfo(str(getattr(dtype, "numpy_dtype", dtype)))
            whole = [v if v != v else min(max(round(v), limits.min), limits.max) for v in values]
            values = pd.Series(whole, dtype=object)
            if examples.hasnans and isinstance(dtype, np.dtype):
                dtype = pd.array(np.zeros(0, dtype)).dtype  # its twin that can hold a gap
        return values.astype(dtype)
