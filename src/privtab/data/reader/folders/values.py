"""The texts and numbers of an Arrow column, with no step in Python for each usual value.

Each is exactly what a table in memory gives: `tidy(text_of(value))`, and a format's reading of it.
A value for which no quick way is certain goes through those very functions.
"""

import math
import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from privtab.common.compiled import compiled
from privtab.data.reader.grids import frame_texts, tidy
from privtab.data.reader.parquet import NESTED, frame_of
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import GAP_MARKS, Format
from privtab.data.values.number_line import Values
from privtab.data.values.python_types import text_of

Chunks = Sequence[pa.Array]  # of one column; files may differ in its type
_TEXT = pa.large_string()
_STRINGS = pa.string(), _TEXT
_KINDS = {
    "text": r"(large_)?(string|binary)|fixed_size_binary",
    "numbers": r"u?int|(half)?float|double|decimal",
    "dates": r"date|timestamp(?!.*tz=)",
}
# Letters that `tidy` never changes: of Western Europe, and the kana, kanji and full-width forms.
_LETTERS = r"\x{c0}-\x{17f}\x{3041}-\x{3096}\x{30a1}-\x{30fc}\x{4e00}-\x{9fff}\x{ff01}-\x{ff5e}"
_TIDY = rf"^([(-<>-~{_LETTERS}]([ -~{_LETTERS}]*[!-~{_LETTERS}])?)?$"
_PLAIN_NUMBER = r"^-?\d{1,30}(\.\d+)?$"
_ISO_PATTERN = re.compile(r"%Y-%m-%d([ T]%H:%M(:%S)?[^%]*)?")
_USUAL_YEARS = np.datetime64("1800", "s"), np.datetime64("2100", "s")
_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float holds exactly
_DIGITS_OF_A_BIT, _SPLITTER = math.log10(2), 2**27 + 1


def kind_of(type: pa.DataType) -> str | None:
    """Types of one kind write a value alike. A column of gaps alone has none."""
    type = type.value_type if pa.types.is_dictionary(type) else type
    if pa.types.is_nested(type) or pa.types.is_null(type):
        return NESTED if pa.types.is_nested(type) else None
    if pa.types.is_decimal(type) and type.scale:  # 5.00 and 5 would be two people
        return f"decimals with {type.scale} places"
    kinds = (kind for kind, names in _KINDS.items() if re.match(names, str(type)))
    return next(kinds, re.sub(r"\d*\[\w+]$|(?<=\[)\w+, ", "", str(type)))  # in any unit of time


def plain_column(batch: pa.RecordBatch, name: str) -> pa.Array:
    """Whatever can fail does so here, and so in the first pass, before anything is spent.

    A time of day becomes its text. So does a column that needs its file's metadata, as months do.
    """
    field = batch.schema.field(name)
    is_extension = b"ARROW:extension:name" in (field.metadata or {})
    if is_extension or re.match(r"extension|halffloat|.*_view|time\d", str(field.type)):
        texts = frame_texts(frame_of(batch.select([name]))[[name]])[0]
        return _widened(pa.array(texts))
    if pa.types.is_dictionary(field.type):
        return _widened(batch[name])
    if _is_dated(field.type):
        pc.min_max(batch[name]).as_py()  # some years have no text
    about = batch.schema.pandas_metadata if field.type == pa.float32() else None
    dtypes = {each["field_name"]: each["numpy_type"] for each in about["columns"]} if about else {}
    # pandas hands the values of this one dtype to Python as doubles.
    return batch[name].cast(pa.float64()) if dtypes.get(name) == "float[pyarrow]" else batch[name]


def coded_texts(chunks: Chunks) -> pa.DictionaryArray:
    """Each row's text. The dictionary has each text once, and may have some that no row has."""
    coded = []
    for run in _runs(chunks):
        run = run.dictionary_encode()
        texts = pa.concat_arrays([_texts(run.dictionary), pa.array([""], _TEXT)])
        distinct = texts.dictionary_encode()
        codes = distinct.indices.take(run.indices.cast(pa.int32()).fill_null(len(texts) - 1))
        coded.append(pa.DictionaryArray.from_arrays(codes, distinct.dictionary, safe=False))
    return _runs(coded)[0]


def row_texts(chunks: Chunks) -> pa.Array:
    """The same with no dictionary, which is quicker for keys that seldom repeat."""
    texts = (
        _texts(run).fill_null("")
        if pa.types.is_integer(run.type) or run.type in _STRINGS
        else coded_texts([run]).dictionary_decode()
        for run in _runs(chunks)
    )
    return pa.concat_arrays(texts)


def numbers_of(chunks: Chunks, format: Format) -> Values:
    """Each row's number or date, and NaN where it has none."""
    found = []
    for run in _runs(chunks):
        values = _quickly(run, format)
        unsure = np.isnan(values) & (isinstance(format, DateFormat) or not _is_dated(run.type))
        if np.count_nonzero(unsure) > run.null_count:
            texts = coded_texts([run.filter(unsure)])
            values[unsure] = _parsed(texts.dictionary, format)[texts.indices.to_numpy()]
        found.append(values)
    return np.concatenate(found) if found[1:] else found[0]


def are_unread(chunks: Chunks, values: Values) -> NDArray[np.bool_]:
    """Which rows have no value, and yet no mark of a gap."""
    unread, start = np.isnan(values), 0
    for run in _runs(chunks):
        own, start = unread[start : start + len(run)], start + len(run)
        own &= np.asarray(run.is_valid())
        if not _is_dated(run.type):
            texts = coded_texts([run.filter(own)])
            own[own] = ~are_gaps(texts.dictionary)[texts.indices.to_numpy()]
    return unread


def are_gaps(texts: pa.Array) -> NDArray[np.bool_]:
    """Which of the `texts` mark a missing number, date or person."""
    return np.asarray(pc.is_in(pc.ascii_lower(texts), pa.array(GAP_MARKS, texts.type)))


def _widened(coded: pa.DictionaryArray) -> pa.Array:
    """The values of several files together may outnumber the codes of one."""
    return coded.cast(pa.dictionary(pa.int32(), coded.type.value_type))


def _is_dated(type: pa.DataType) -> bool:
    """The text of such a value is neither a number nor a gap."""
    return bool(pa.types.is_date(type) or pa.types.is_timestamp(type))


def _runs(chunks: Chunks) -> list[pa.Array]:
    """Neighbours of one type are joined, so that small files cost little."""
    runs = (list(run) for _, run in groupby(chunks, lambda chunk: chunk.type))
    joined = (pa.chunked_array(run).combine_chunks() if run[1:] else run[0] for run in runs)
    return [run.cast(_TEXT) if pa.types.is_null(run.type) else run for run in joined]


def _texts(values: pa.Array) -> pa.Array:
    type = values.type
    if pa.types.is_integer(type) or pa.types.is_decimal(type) or pa.types.is_date32(type):
        return values.cast(_TEXT)
    if pa.types.is_floating(type):  # one gap makes pandas save a column of codes as floats
        floats = values.to_numpy(zero_copy_only=False)
        others = ~((np.abs(floats) < 2**53) & (np.rint(floats) == floats))
        whole = pa.array(np.where(others, 0, floats).astype(np.int64)).cast(_TEXT)
        return pc.replace_with_mask(whole, others, pa.array(map(text_of, floats[others]), _TEXT))
    if type not in _STRINGS:
        return pa.array(frame_texts(frame_of(pa.table({"": values})))[0].to_numpy(), _TEXT)
    untidy = pc.invert(pc.match_substring_regex(values, _TIDY))
    tidied = pa.array(map(tidy, values.filter(untidy).to_pylist()), _TEXT)
    return pc.replace_with_mask(values.cast(_TEXT), untidy, tidied)


def _parsed(texts: pa.Array, format: Format) -> Values:
    values = np.full(len(texts), np.nan)
    if not isinstance(format, DateFormat) and format.decimal == ".":
        plain = pc.match_substring_regex(texts, _PLAIN_NUMBER)
        values[np.asarray(plain)] = texts.filter(plain).cast(pa.float64())
    unsure = np.isnan(values)
    values[unsure] = format.parse(texts.filter(unsure).to_pylist())
    return values


def _quickly(run: pa.Array, format: Format) -> Values:
    """NaN where only the text can tell."""
    if isinstance(format, DateFormat):
        if _is_dated(run.type) and _ISO_PATTERN.fullmatch(format.pattern):
            clock = run.to_pandas(date_as_object=False).dt.tz_localize(None)
            seconds = clock.to_numpy().astype("datetime64[s]")
            is_usual = (_USUAL_YEARS[0] <= seconds) & (seconds < _USUAL_YEARS[1])
            return np.where(is_usual, seconds.view(np.int64) // format.seconds, np.nan)
    elif pa.types.is_integer(run.type):
        return np.array(run, float)
    elif pa.types.is_floating(run.type) and format.decimal == ".":
        return _as_written(np.array(run, float), 15 if run.type == pa.float64() else 7)
    return np.full(len(run), np.nan)


@compiled
def _as_written(values: Values, digits: int) -> Values:
    """`text_of` rounds a fraction to so many `digits`, so that 0.1 + 0.2 is 0.3.

    A whole number of up to 15 digits, divided by an exact power of ten, is the float of its text.
    """
    for at, value in enumerate(values):
        if not 1e-7 < abs(value) < 1e15:
            values[at] = 0 if value == 0 else np.nan
        elif value != np.rint(value):
            places = max(digits - 1 - math.floor(math.frexp(value)[1] * _DIGITS_OF_A_BIT), 0)
            places += abs(value) * _POWERS[places] < _POWERS[digits - 1]  # it may be one short
            shifted = value * _POWERS[places]
            whole = np.rint(shifted)
            if abs(whole - shifted) == 0.5:  # most ties come of rounding the product
                whole = np.rint(shifted + np.sign(_lost(value, _POWERS[places])) / 4)
            values[at] = whole / _POWERS[places]
    return values


@compiled
def _lost(first: float, second: float) -> float:
    """The exact product less the rounded one, from halves of 26 bits (Dekker, 1971)."""
    a, b = first * _SPLITTER, second * _SPLITTER
    a, b = a - (a - first), b - (b - second)
    rest_a, rest_b = first - a, second - b
    return a * b - first * second + a * rest_b + rest_a * b + rest_a * rest_b
