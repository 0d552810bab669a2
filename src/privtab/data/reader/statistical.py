"""Read a Stata, SPSS or SAS file as its program shows it: with labels, dates and times."""

import io
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.decoding import codec_name, likeliest_encoding
from privtab.data.reader.grids import (
    Grid,
    Layout,
    clock_text,
    frame_cells,
    require_bytes,
    require_size,
    tidy,
)
from privtab.data.reader.origin import Origin
from privtab.data.values.python_types import text_of

_BYTE_FOR_BYTE = "ISO-8859-1"  # read so, the text can be decoded here as that of any other file
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")
_1960, _1582 = datetime(1960, 1, 1), datetime(1582, 10, 14)


def _moment(epoch: datetime, unit: str, value: float) -> str:
    return text_of(epoch + timedelta(**{unit: value}))


def _day(epoch: datetime, in_a_day: int, value: float) -> str:
    return _moment(epoch, "days", value // in_a_day)


def _first_month(months: int, value: float) -> str:
    years, month = divmod(int(value) * months, 12)
    return f"{1960 + years:04}-{month + 1:02}"


def _week(value: float) -> str:
    years, week = divmod(int(value), 52)  # Stata's last week takes the rest of the year
    return _moment(datetime(1960 + years, 1, 1), "weeks", week)


# The first display format that matches says what a number means. pyreadstat knows only the plainest
# of these, wraps a time of over 24 hours, and would convert a labelled code such as -9.
_TIMES: dict[str, dict[str, Callable[[float], str]]] = {
    "Stata": {
        r"%-?t[cC]_?[Hh][Hh]": lambda value: clock_text(value / 1000 % 86_400),
        r"%-?t[cC]": partial(_moment, _1960, "milliseconds"),
        r"%-?t?d": partial(_day, _1960, 1),
        r"%-?tw": _week,
        r"%-?tm": partial(_first_month, 1),
        r"%-?tq": partial(_first_month, 3),
        r"%-?th": partial(_first_month, 6),
    },
    "SPSS": {
        r"DATETIME|YMDHMS": partial(_moment, _1582, "seconds"),
        r"MOYR|QYR": lambda value: _day(_1582, 86_400, value)[:7],
        r"[AEJS]?DATE|WKYR": partial(_day, _1582, 86_400),
        r"[DM]?TIME": clock_text,
    },
    "SAS": {
        r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601(D[NTXZ]|LX)"
        r"|NLDATM[A-Z]*)[\d.]*$": partial(_moment, _1960, "seconds"),
        r"(TOD|TIMEAMPM)[\d.]*$": lambda value: clock_text(value % 86_400),
        r"(TIME|HHMM|MMSS|([BE]|IS)8601T[MZ]|NLTIME)[\d.]*$": clock_text,
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]"
        r"|WEEK[UVW]|JULIAN|JULDAY|NENGO|MINGUO|([BE]|IS)8601DA|NLDATE[A-Z]*|DAY|DOWNAME|WEEKDAY"
        r"|MONNAME|MONTH|QTRR?|YEAR)[\d.]*$": partial(_day, _1960, 1),
    },
}


def read_statistical(
    program: str, reader: str, content: bytes, layout: Layout, most_rows: int
) -> Grid:
    """The cells of a file of `program`, which pyreadstat's function `reader` opens."""
    import pyreadstat

    def read(**settings: Any) -> Any:
        if program != "SAS":  # whose labels are in another file
            settings["user_missing"] = True
        function = getattr(pyreadstat, reader)
        return function(io.BytesIO(content), disable_datetime_conversion=True, **settings)

    about = read(metadataonly=True, encoding=_BYTE_FOR_BYTE)[1]
    rows = about.number_rows or 0  # some files do not say
    require_size(rows, about.number_columns, most_rows)
    require_bytes(rows * sum(about.variable_storage_width.values()))
    if program == "Stata" and b"<strls>GSO" in content:
        require_bytes(_long_text_size(content))
    declared = None
    if not layout.encoding:
        with suppress(pyreadstat.ReadstatError, UnicodeError):  # a wrong declaration counts as none
            own = read(metadataonly=True)[1].file_encoding
            if own := "UTF-8" if _UNICODE_STATA.match(content) else own:
                (frame, about), declared = read(row_limit=2 * most_rows), own.lower()
    if not declared:
        frame, about = read(row_limit=2 * most_rows, encoding=_BYTE_FOR_BYTE)
    require_size(len(frame), frame.shape[1], most_rows)
    words = _words_beyond_ascii(frame, about)
    encoding, decoded = (declared, {}) if declared else _decoded(words, layout.encoding)
    for name in frame:
        frame[name] = _shown(frame[name], about, _TIMES[program], decoded)
    guessed = bool(words) and not (layout.encoding or encoding.startswith("utf"))
    origin = Origin(f"{program} file", encoding=encoding, encoding_guessed=guessed)
    return Grid(frame_cells(frame), origin, names=[decoded.get(name, name) for name in frame])


def _long_text_size(content: bytes) -> int:
    """Stata stores a repeated strL once. pyreadstat copies it for each row, and pandas does not."""
    try:
        frame = pd.read_stata(io.BytesIO(content), convert_dates=False, convert_categoricals=False)
    except UnicodeError:  # it is left to --encoding
        return 0
    return sum(sum(map(len, column)) for _, column in frame.select_dtypes(object).items())


def _words_beyond_ascii(frame: pd.DataFrame, about: Any) -> list[str]:
    labels = (table.values() for table in about.variable_value_labels.values())
    cells = (column.unique() for _, column in frame.select_dtypes(object).items())
    words = (word for some in (frame.columns, *labels, *cells) for word in some)
    return [word for word in words if isinstance(word, str) and not word.isascii()]


def _decoded(words: list[str], encoding: str | None) -> tuple[str, dict[str, str]]:
    """The encoding of `words` that were read byte for byte, and the true text of each."""
    stored = {word: word.encode(_BYTE_FOR_BYTE) for word in words}
    encoding = codec_name(encoding or likeliest_encoding(b"\n".join(stored.values())))
    try:
        return encoding, {word: each.decode(encoding) for word, each in stored.items()}
    except UnicodeDecodeError as error:
        raise PrivtabError(
            f"The text {error.object[:60]!r} is not valid {encoding}. Mend it, or name the "
            "encoding with --encoding."
        ) from None


def _shown(
    column: pd.Series,
    about: Any,
    times: Mapping[str, Callable[[float], str]],
    decoded: Mapping[str, str],
) -> "np.ndarray[Any, Any]":
    """Each value's label, or else its text. A code for a missing answer needs a label to stay."""
    name = column.name
    stored, display = about.readstat_variable_types[name], about.original_variable_types[name]
    spell = next((f for key, f in times.items() if re.match(key, display or "", re.A)), None)
    missing = [(each["lo"], each["hi"]) for each in about.missing_ranges.get(name, ())]

    def plain(value: Any) -> str:
        if isinstance(value, str):  # among numbers, it is one of Stata's .a to .z
            return decoded.get(value, value) if stored == "string" else f".{value}"
        if spell:
            with suppress(OverflowError, ValueError):  # beyond the year 9999
                return spell(value)
        # Widened to 64 bits, Stata's 61.3 would read as 61.2999992370605.
        return text_of(np.float32(value) if stored == "float" else value)

    table = about.variable_value_labels.get(name, {})
    labels = {code: tidy(decoded.get(label, label)) for code, label in table.items()}
    uses = Counter(labels.values())

    def text(value: Any) -> str:
        if label := labels.get(value):
            return label if uses[label] == 1 else f"{label} ({plain(value)})"
        tagged = isinstance(value, str) and stored != "string"
        return "" if tagged or any(lo <= value <= hi for lo, hi in missing) else plain(value)

    places, values = pd.factorize(column)
    return np.array([*map(text, values), ""], object)[places]
