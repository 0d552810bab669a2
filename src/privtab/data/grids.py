"""Open a file as a grid of text cells, whose index is the row number that a spreadsheet shows."""

import csv
import datetime
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.decoding import decode

MOST_BYTES = 2**31
MOST_COLUMNS = 2000
_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also occur inside numbers
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """How to read a file. What is left as None is detected. A `header_row` of 0 means none."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None


@dataclass(frozen=True)
class Grid:
    cells: pd.DataFrame
    notes: tuple[str, ...] = ()
    separator: str | None = None
    header_row: int | None = None  # where the format itself says so


def read_grid(path: Path, layout: Layout) -> Grid:
    content = _content(path)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return _parquet(content)
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, layout.sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise PrivtabError("This is an old or encrypted workbook. Save it as .xlsx or CSV.")
    return _delimited(content, layout)


def text_of(value: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        digits = 7 if isinstance(value, np.float32) else 15
        return "" if value != value else f"{value:.{digits}g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def _content(path: Path) -> bytes:
    if not path.exists() or path.is_dir():
        raise PrivtabError("There is no such file.")
    with path.open("rb") as file:
        packed = file.peek(2)[:2] == b"\x1f\x8b"
        pieces, size = [], path.stat().st_size
        try:
            stream = gzip.GzipFile(fileobj=file) if packed else file
            while size <= MOST_BYTES and (piece := stream.read(1 << 24)):
                pieces.append(piece)
                size = max(size, len(pieces) << 24)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise PrivtabError(f"The gzip file is damaged ({error}).") from None
    if size > MOST_BYTES:
        raise PrivtabError(f"The file is over the limit of {MOST_BYTES >> 30} GiB.")
    return b"".join(pieces)


def _delimited(content: bytes, layout: Layout) -> Grid:
    text, encoding = decode(content, layout.encoding)
    separator = {"tab": "\t", "\\t": "\t"}.get(layout.separator or "", layout.separator)
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's way to name the separator
        separator, text = separator or hint[1], text[hint.end() :]
    if separator and (len(separator) > 1 or not separator.isascii() or separator in '"\r\n'):
        raise PrivtabError(f"A separator is one ASCII character, or 'tab', not {separator!r}.")
    if not text.strip():
        raise PrivtabError("The file is empty.")
    head = text[:2_000_000]
    separator = separator or max(_SEPARATORS, key=lambda each: _regularity(head, each))
    width = _checked_width(max(_widths(head, separator), default=1))
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode(errors="replace")),
            sep=separator,
            header=None,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=separator != " ",
        )
    except pd.errors.ParserError as error:
        raise PrivtabError(_parser_advice(str(error), separator)) from None
    notes = () if encoding.startswith("utf") else (f"Read as {encoding} (see --encoding).",)
    return Grid(cells.set_axis(cells.index + 1), notes, separator)


def _parser_advice(message: str, separator: str) -> str:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        return (
            f"Row {found[2]} has {found[3]} cells, where the table has {found[1]}. "
            f"Put quotes around a cell that holds {separator!r}."
        )
    if found := re.search(r"EOF inside string starting at row (\d+)", message):
        return f"A quote that opens in row {int(found[1]) + 1} is never closed."
    return f"The file is not a table ({message.strip()})."


def _widths(text: str, separator: str) -> list[int]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    widths: list[int] = []
    try:
        widths.extend(map(len, islice(filter(None, rows), _SAMPLE_ROWS)))
    except csv.Error:  # a runaway quote, which the full parse will name
        widths.append(1)
    return widths


def _regularity(text: str, separator: str) -> float:
    """The share of rows that this separator cuts into the usual number of cells, if over one."""
    widths = _widths(text, separator)
    cut = Counter(width for width in widths if width > 1)
    if cut.total() < min(2, len(widths)) or cut.total() < len(widths) / 4:
        return 0.001 * (separator == ",")
    return (max(cut.values(), default=0) + cut.total()) / max(len(widths), 1)


def _checked_width(columns: int) -> int:
    if columns > MOST_COLUMNS:
        raise PrivtabError(f"The file has {columns:,} columns; the limit is {MOST_COLUMNS:,}.")
    return columns


def _parquet(content: bytes) -> Grid:
    import pyarrow

    try:
        table = pd.read_parquet(io.BytesIO(content))
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise PrivtabError(f"The Parquet file is damaged ({error}).") from None
    table = table.reset_index() if any(table.index.names) else table
    _checked_width(table.shape[1])
    columns = [
        np.append(np.array([str(name)], object), text_column(column))
        for name, column in table.items()
    ]
    return Grid(pd.DataFrame(dict(enumerate(columns))), header_row=0)


def text_column(column: pd.Series) -> Any:
    try:
        places, values = pd.factorize(column)
    except TypeError:
        raise PrivtabError(f"The column {column.name!r} holds lists or records.") from None
    kept = values.to_numpy() if column.dtype == np.float32 else values
    return np.array([*map(text_of, kept), ""], object)[places]


def _workbook(content: bytes, sheet: str | None) -> Grid:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            names = [each.title for each in book.worksheets if each.sheet_state == "visible"]
            if sheet is not None and sheet not in book.sheetnames:
                raise PrivtabError(f"There is no sheet {sheet!r}. The sheets are {names}.")
            sheets = {name: _sheet_rows(book[name]) for name in ([sheet] if sheet else names)}
    except PrivtabError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, OSError, EOFError):
        raise PrivtabError("This is a zip file, but not a sound .xlsx workbook.") from None
    filled = {name: sum(map(bool, np.ravel(cells))) for name, cells in sheets.items()}
    tables = [name for name in sheets if filled[name] * 5 > max(filled.values())]
    tables = [name for name in tables if sheets[name].shape[1] > 1] or tables
    if len(tables) != 1:
        raise PrivtabError(f"Choose a sheet with --sheet. The sheets are {names}.")
    notes = [f"Read the sheet {tables[0]!r} (see --sheet)."] if len(names) > 1 else []
    if unsaved := _unsaved_formulas(content):
        notes.append(
            f"{unsaved:,} formula cells hold an error or no saved result, and count as empty. "
            "To fill them, open the workbook in a spreadsheet and save it."
        )
    return Grid(sheets[tables[0]], tuple(notes))


def _sheet_rows(sheet: Any) -> pd.DataFrame:
    sheet.reset_dimensions()  # some programs write a wrong size
    rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    _checked_width(max(map(len, rows), default=0))
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object).fillna("")


def _cell_text(cell: Any) -> str:
    if cell.value is None or cell.data_type == "e":  # an error such as #DIV/0!
        return ""
    text = text_of(cell.value)
    # A code such as 01101 is stored as a number, with a format that restores its zeros.
    padded = text.isdigit() and re.fullmatch("00+", cell.number_format or "")
    return text.zfill(len(cell.number_format)) if padded else text


def _unsaved_formulas(content: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/sheet")]
        unsaved = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>|<v>#[^<]*</v>)?</c>")
        return sum(len(unsaved.findall(archive.read(name))) for name in sheets)
