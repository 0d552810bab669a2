"""Read a Stata, SPSS or SAS file as its program shows it: with labels, dates and times."""

import io
import re
import tomllib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader import grids
from privtab.data.reader.decoding import encoding_of
from privtab.data.reader.grids import Grid, Layout, Origin, frame_texts, tidy
from privtab.data.values.python_types import clock_text, text_of

_BYTE_FOR_BYTE = "ISO-8859-1"  # read so, the text can be decoded here as that of any other file
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")
_TIMES = tomllib.loads(Path(__file__).with_name("time_formats.toml").read_text("utf-8"))
_MONTHS_IN = {"months": 1, "quarters": 3, "half-years": 6}


def read_statistical(
    program: str, reader: str, content: bytes, layout: Layout, most_rows: int
) -> Grid:
    """The grid of a file of `program`, which pyreadstat's function `reader` opens."""
    import pyreadstat

    def read(**settings: Any) -> Any:
        if program != "SAS":  # whose labels are in another file
            settings["user_missing"] = True
        function = getattr(pyreadstat, reader)
        return function(io.BytesIO(content), disable_datetime_conversion=True, **settings)

    about = read(metadataonly=True, encoding=_BYTE_FOR_BYTE)[1]
    rows = about.number_rows or 0  # some files do not say
    grids.require_size(rows, about.number_columns, most_rows)
    grids.require_bytes(rows * sum(about.variable_storage_width.values()))
    if program == "Stata" and b"<strls>GSO" in content:
        grids.require_bytes(_long_text_size(content))
    declared = None
    with suppress(pyreadstat.ReadstatError, UnicodeError):  # a wrong declaration counts as none
        own = "UTF-8" if _UNICODE_STATA.match(content) else read(metadataonly=True)[1].file_encoding
        if own and not layout.encoding:
            (frame, about), declared = read(row_limit=2 * most_rows), own.lower()
    if not declared:
        frame, about = read(row_limit=2 * most_rows, encoding=_BYTE_FOR_BYTE)
    grids.require_size(len(frame), frame.shape[1], most_rows)
    words = _words_beyond_ascii(frame, about)
    encoding, decoded = (declared, {}) if declared else _decoded(words, layout.encoding)
    for name in frame:
        places, values = pd.factorize(frame[name])
        texts = map(_spelling(program, name, about, decoded), values)
        frame[name] = np.array([*texts, ""], object)[places]
    guessed = bool(words) and not (layout.encoding or encoding.startswith("utf"))
    origin = Origin(f"{program} file", encoding=encoding, encoding_guessed=guessed)
    return Grid(frame_texts(frame), origin, names=[decoded.get(name, name) for name in frame])


def _long_text_size(content: bytes) -> int:
    """Stata stores a repeated strL once. pyreadstat copies it for each row, and pandas does not."""
    try:
        frame = pd.read_stata(io.BytesIO(content), convert_dates=False, convert_categoricals=False)
    except UnicodeError:  # it is left to --encoding
        return 0
    return sum(sum(map(len, column)) for _, column in frame.select_dtypes(object).items())


def _words_beyond_ascii(frame: pd.DataFrame, about: Any) -> list[str]:
    labels = (table.values() for table in about.variable_value_labels.values())
    texts = (column.unique() for _, column in frame.select_dtypes(object).items())
    words = (word for some in (frame.columns, *labels, *texts) for word in some)
    return [word for word in words if isinstance(word, str) and not word.isascii()]


def _decoded(words: list[str], encoding: str | None) -> tuple[str, dict[str, str]]:
    """The encoding of `words` that were read byte for byte, and the true text of each."""
    stored = {word: word.encode(_BYTE_FOR_BYTE) for word in words}
    encoding = encoding_of(b"\n".join(stored.values()), encoding)
    try:
        return encoding, {word: each.decode(encoding) for word, each in stored.items()}
    except UnicodeDecodeError as error:
        raise PrivtabError(
            f"The text {error.object[:60]!r} is not valid {encoding}. Mend it, or name the "
            "encoding with --encoding."
        ) from None


def _spelling(program: str, name: str, about: Any, decoded: dict[str, str]) -> Callable[[Any], str]:
    """A value's label, or else its text. A code for a missing answer needs a label to stay."""
    stored, display = about.readstat_variable_types[name], about.original_variable_types[name]
    times = [kind for kind, key in _TIMES[program]["formats"] if re.match(key, display or "")]
    missing = [(each["lo"], each["hi"]) for each in about.missing_ranges.get(name, ())]

    def plain(value: Any) -> str:
        if isinstance(value, str):  # among numbers, it is one of Stata's .a to .z
            return decoded.get(value, value) if stored == "string" else f".{value}"
        if times:
            with suppress(OverflowError, ValueError):  # beyond the year 9999
                return _time_text(value, times[0], _TIMES[program])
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

    return text


def _time_text(value: float, kind: str, units: dict[str, Any]) -> str:
    """`kind` and `units` are those of `time_formats.toml`."""
    if kind in ("time of day", "duration"):
        seconds = value / units["second"]
        return clock_text(seconds if kind == "duration" else seconds % 86_400)
    if kind == "moment":
        return text_of(units["epoch"] + value * (timedelta(seconds=1) / units["second"]))
    if kind == "weeks":
        years, week = divmod(int(value), 52)  # Stata's last week takes the rest of the year
        return text_of(datetime(1960 + years, 1, 1) + timedelta(weeks=week))
    if kind in _MONTHS_IN:
        years, month = divmod(int(value) * _MONTHS_IN[kind], 12)
        return f"{1960 + years:04}-{month + 1:02}"
    day = text_of(units["epoch"] + timedelta(days=value // units["day"]))
    return day if kind == "day" else day[:7]
