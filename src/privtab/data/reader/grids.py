"""A file or a DataFrame as a grid of texts, each of which depends on its own value alone."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError, concerning
from privtab.common.spreadsheet import without_guard
from privtab.data.values.python_types import text_of

MOST_ROWS = 5_000_000
MOST_COLUMNS = 2000
MOST_TEXTS = 300_000_000  # several GiB while they are read
MOST_BYTES = 2**31
MOST_LINE_BYTES = 2**22
NO_TABLE = re.compile(  # what lies beside a table in a zip or a folder
    r"(^|/)(__MACOSX/|\.[^./]|(read_?me|licen[sc]e)(\.txt)?$|thumbs\.db$)"
    r"|(/|\.(pdf|docx?|md|html?|png|jpe?g))$",
    re.IGNORECASE,
)
_ROWS_AT_ONCE = 200  # few enough to stay in the processor's cache
_ZONES = pd.Timestamp("1678", tz="UTC")  # pandas crashes on an earlier time in a named zone
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\ufeff\u200b\u200e\u200f"))


@dataclass(frozen=True)
class Layout:
    """How to read a file. What is left as None is detected.

    Args:
        encoding: A codec's name, such as "cp932".
        separator: One character, or "tab".
        sheet: The name of a workbook's sheet.
        header_row: The row of column names, counted from 1, or 0 if there is none.
        header_rows: How many rows, from that one down, make up the names.
        quotes: "enclose" trusts that quotes enclose cells, and "literal" reads them as text.
            With None they enclose cells, but those that may swallow rows are refused.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    header_rows: int = 1
    quotes: str | None = None

    def __post_init__(self) -> None:
        if (self.header_row or 0) < 0 or self.header_rows < 1:
            raise PrivtabError("--header-row must be 0 or more, and --header-rows 1 or more.")
        if self.quotes not in (None, "enclose", "literal"):
            raise PrivtabError(f"quotes must be 'enclose' or 'literal', not {self.quotes!r}.")


@dataclass(frozen=True)
class Origin:
    """The facts about a file that its holder can be asked to confirm.

    Args:
        format: Such as "delimited text", "Excel workbook" or "Parquet file".
        member: The file's name inside a zip.
        encoding: The codec's own name, such as "utf-8" or "cp932". None if the format fixes it.
        encoding_guessed: Whether it is an old one, not Unicode, that nobody stated.
        separator: That of a delimited file.
        sheet: That of a workbook.
        sheet_chosen: Whether the reader chose it among several.
        header_row: The first row of names, or 0 if the columns were numbered. None if the format
            keeps the names apart from the rows.
        header_rows: How many rows make up the names.
    """

    format: str
    member: str | None = None
    encoding: str | None = None
    encoding_guessed: bool = False
    separator: str | None = None
    sheet: str | None = None
    sheet_chosen: bool = False
    header_row: int | None = None
    header_rows: int = 1

    def phrases(self) -> tuple[str, ...]:
        """The facts in words, such as `("Excel workbook", "sheet 'Data'", "header in row 1")`."""
        first, more = self.header_row, self.header_rows - 1
        rows = f"rows {first} to {first + more}" if first and more else f"row {first}"
        header = f"header in {rows}" if first else "no header"
        phrases = (
            self.format,
            self.member and f"{self.member!r} in the zip",
            self.encoding and f"encoding {self.encoding}",
            self.separator and f"separator {self.separator!r}",
            self.sheet and f"sheet {self.sheet!r}",
            None if first is None else header,
        )
        return tuple(filter(None, phrases))


@dataclass(frozen=True)
class Grid:
    """Every text of a file, before its header is found.

    Args:
        texts: Columns of categorical text. The index is the row number that a spreadsheet shows.
        origin: What was taken as public to read it.
        notes: Warnings for the data's holder.
        lengths: The number of texts that each row was written with, unless there are `names`.
        names: The columns' names, if the format keeps them apart from the rows.
        comments: The rows of a delimited file that are comments, and so cannot be the header.
    """

    texts: pd.DataFrame
    origin: Origin
    notes: tuple[str, ...] = ()
    lengths: "pd.Series[int]" = field(default_factory=pd.Series)
    names: Sequence[str] | None = None
    comments: frozenset[int] = frozenset()

    @cached_property
    def filled_rows(self) -> pd.DataFrame:
        """The `texts`, without the blank rows."""
        return self.texts[(self.texts != "").any(axis=1)]


def require_size(rows: int, columns: int = 1, most_rows: int = MOST_ROWS) -> None:
    """Refuse a table with too many `rows`, `columns` or texts, before memory is spent on it."""
    # A title and a header do not count against the limit.
    sizes = (rows - 100, most_rows), (columns, MOST_COLUMNS), (rows * columns, MOST_TEXTS)
    for unit, (size, most) in zip(("rows", "columns", "cells"), sizes, strict=True):
        if size > most:
            raise PrivtabError(f"The file is over the limit of {most:,} {unit}.")


def require_bytes(size: int) -> None:
    """Refuse a file whose `size`, as it is saved or once it is unpacked, is too great."""
    if size > MOST_BYTES:
        raise PrivtabError(f"The file, once unpacked, is over the limit of {MOST_BYTES >> 30} GiB.")


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (PrivtabError, MemoryError, ImportError):
        raise
    except Exception as error:  # these libraries raise almost anything on a damaged file
        raise PrivtabError(
            f"This binary file is not a sound {name} file: it is cut off, damaged, encrypted, or "
            f"of another kind ({error})."
        ) from None


def frame_texts(frame: pd.DataFrame) -> pd.DataFrame:
    """The text of each value of `frame`, with columns numbered from 0 and rows from 1."""
    columns = {}
    for place, (name, column) in enumerate(frame.items()):
        with concerning(f"Column {name!r}"):
            columns[place] = _text_column(column)
    return pd.DataFrame(columns, pd.RangeIndex(1, len(frame) + 1))


def _text_column(column: pd.Series) -> "pd.Categorical[Any]":
    """The tidy text of each value of `column`, as categories."""
    if column.dtype.kind == "O":  # not by distinct value: 1, 1.0 and True are equal
        held = column.to_numpy(object)
        return categorical(*_coded(x if type(x) is str else text_of(x) for x in held))
    places, values = pd.factorize(column)
    if isinstance(values, pd.DatetimeIndex) and values.tz and (early := values < _ZONES).any():
        values = values.where(~early).astype(object).where(~early, values.tz_convert("UTC"))
    codes, texts = _coded([*map(text_of, values.array), ""])
    return categorical(codes[places], texts)


def in_blocks(rows: Iterator[list[str]]) -> Iterator[pa.Array]:
    """The `rows`, a few at a time, as Arrow lists of text."""
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        yield pa.array(block, pa.list_(pa.large_string()))


def texts_of(blocks: Iterable[pa.Array], most_rows: int) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """Tidy and pad `blocks` of rows. Returns the texts, and the length that each row had."""
    rows, size, counts, pieces = 0, 0, [np.zeros(0, np.int32)], []
    for block in blocks:
        counts.append(block.value_lengths().to_numpy())
        require_size(rows := rows + len(block), int(counts[-1].max()), most_rows)
        # A workbook stores a text once, however often it is used.
        size += pyarrow.compute.binary_length(block.flatten()).sum().as_py() or 0
        require_bytes(size)
        pieces.append(block.flatten().dictionary_encode())
    kind = pa.dictionary(pa.int32(), pa.large_string())
    written, lengths = pa.chunked_array(pieces, kind).combine_chunks(), np.concatenate(counts)
    codes, texts = _coded(written.dictionary.to_pylist())
    width, index = int(lengths.max(initial=0)), pd.RangeIndex(1, rows + 1)
    require_size(rows, width, most_rows)
    padded = np.zeros((rows, width), np.int32)
    padded[np.arange(width) < lengths[:, None]] = codes[written.indices.to_numpy()]
    columns = {place: categorical(column, texts) for place, column in enumerate(padded.T)}
    return pd.DataFrame(columns, index), pd.Series(lengths, index)


def _coded(written: Iterable[str]) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """A code for each text, and the tidy form of each code. Code 0 is the empty text."""
    raw: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    codes = np.fromiter(map(raw.__getitem__, written), np.int32)
    tidied: dict[str, int] = defaultdict(count().__next__)
    merged = np.fromiter(map(tidied.__getitem__, map(tidy, raw)), np.int32)
    return merged[codes], np.array(list(tidied), object)


def categorical(codes: NDArray[Any], texts: NDArray[Any]) -> "pd.Categorical[Any]":
    places, used = pd.factorize(codes)
    return pd.Categorical.from_codes(places, pd.Index(texts[used], dtype=object), validate=False)


def plain_name(name: str) -> str:
    """A column's `name`, whatever its case and width."""
    return unicodedata.normalize("NFKC", name).casefold()


def tidy(text: str) -> str:
    """The `text`, without the spaces and marks that a spreadsheet does not show."""
    if text.isalnum() and text.isascii():
        return text
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = text.strip()
    if text.startswith('="') and text.endswith('"'):  # how exports protect leading zeros
        return text[2:-1]
    return without_guard(text.replace("\r\n", "\n"))
