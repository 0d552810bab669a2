"""Unpack a file, tell its format by its first bytes, and open it as a grid."""

import gzip
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import IO

from privtab.common.errors import PrivtabError
from privtab.data.reader.delimited import read_delimited, within_limits
from privtab.data.reader.grids import (
    MOST_LINE_BYTES,
    MOST_ROWS,
    NO_TABLE,
    Grid,
    Layout,
    naming_damage,
    require_bytes,
)
from privtab.data.reader.parquet import PARQUET, read_parquet
from privtab.data.reader.statistical import read_statistical
from privtab.data.reader.workbooks import XLS, ZIP, open_sheets, read_workbook

_FORMATS: dict[str, tuple[bytes, Callable[[bytes, Layout, int], Grid]]] = {
    ".xlsx": (ZIP, read_workbook),
    ".xls": (XLS, read_workbook),
    "Parquet": (PARQUET, read_parquet),
    "Stata": (rb"<stata_dta>|[h-s][\x01\x02]\x01", partial(read_statistical, "Stata", "read_dta")),
    "SPSS": (rb"\$FL[23]", partial(read_statistical, "SPSS", "read_sav")),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", partial(read_statistical, "SAS", "read_sas7bdat")),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", partial(read_statistical, "SAS", "read_xport")),
}
_TEXT_START = rb"(?is)(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*"
_UNREAD_FORMATS = {  # matched without NUL bytes, so that UTF-16 is known too
    "a binary file, not a text file": (
        rb"%PDF-|\x89PNG|\xff\xd8\xff|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf"
    ),
    "an OpenDocument file": rb"(?s)PK\x03\x04.{,26}mimetype",
    "JSON": _TEXT_START + rb'((\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*(\[|"|\]\s*\Z))',
    "HTML, a web page": (
        _TEXT_START + rb"(<(!doctype html|html|head|meta|body|style|table|div)[\s>]|mime-version:)"
    ),
    "XML": _TEXT_START + rb"<(\?xml|!--|workbook\s)",
}
_HEAD_BYTES = 4096
_OFFICE_PART = re.compile(r"\[Content_Types]\.xml$|mimetype$|xl/")


def read_grid(path: Path, layout: Layout, most_rows: int = MOST_ROWS) -> Grid:
    """Open a file of any supported format, zipped, gzipped or not.

    Args:
        path: The file. Its extension is not looked at.
        layout: What is known of how to read it.
        most_rows: A file with more rows is refused.

    Returns:
        All of it, as text.
    """
    pieces, member = _unpacked(path)
    grid = _by_format(pieces, layout, most_rows)
    notes = (_guess_note(grid), *grid.notes) if grid.origin.encoding_guessed else grid.notes
    return replace(grid, origin=replace(grid.origin, member=member), notes=notes)


def sheet_names(path: Path) -> list[str]:
    """The visible sheets of the workbook at `path`. Any other file has none."""
    with suppress(PrivtabError), naming_damage("Excel"):  # `read_grid` will name the fault
        pieces = _unpacked(path)[0] if path.is_file() else iter([])  # a pipe can be read only once
        if (first := next(pieces, b"")).startswith((ZIP, XLS)):
            return list(open_sheets(_joined(chain([first], pieces)), None)[0])
    return []


def _guess_note(grid: Grid) -> str:
    """Few people know an encoding's name, but anyone can see that a word is garbled."""
    texts = chain(grid.names or (), *(grid.texts[key].cat.categories for key in grid.texts))
    examples = [text[:30] for text in islice(filterfalse(str.isascii, texts), 3)]
    return f"Read as {grid.origin.encoding}. If {examples} looks garbled, give another --encoding."


def _by_format(pieces: Iterator[bytes], layout: Layout, most_rows: int) -> Grid:
    first = next(pieces, b"")
    head, pieces = first[:_HEAD_BYTES], chain([first], pieces)
    for name, signature in _UNREAD_FORMATS.items():
        if re.match(signature, head.replace(b"\0", b"")):
            raise PrivtabError(
                f"This is {name}. Save its table as CSV, an Excel workbook (.xlsx) or Parquet."
            )
    for name, (signature, read) in _FORMATS.items():
        if re.match(signature, head):
            with naming_damage(name), warnings.catch_warnings(action="ignore"):  # about styles
                return read(_joined(pieces), layout, most_rows)
    return read_delimited(_joined(within_limits(pieces, most_rows)), layout, most_rows)


def _unpacked(path: Path) -> tuple[Iterator[bytes], str | None]:
    """The content, in pieces that can be measured before all are held, and its name in a zip."""
    if not path.exists() or path.is_dir():
        raise PrivtabError("There is no such file.")
    require_bytes(path.stat().st_size)
    with path.open("rb") as file:  # once, since it may be a pipe
        saved = _joined(iter(partial(file.read, MOST_LINE_BYTES), b""))
    if saved.startswith(b"\x1f\x8b"):
        return _pieces(gzip.open(io.BytesIO(saved))), None
    with naming_damage("zip or .xlsx"):
        archive = saved.startswith(ZIP) and zipfile.ZipFile(io.BytesIO(saved))
        if not archive or any(map(_OFFICE_PART.match, names := archive.namelist())):
            return _pieces(io.BytesIO(saved)), None
        tables = list(filterfalse(NO_TABLE.search, names))  # by name, so that no row has a say
        if len(tables) != 1:
            raise PrivtabError(
                f"The zip must hold one table, but it holds {(tables or names)[:10]}. Unzip it, "
                "and give the table's file."
            )
        return _pieces(archive.open(tables[0])), tables[0]


def _pieces(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    with naming_damage("zip or gzip"):
        yield from iter(partial(file.read, MOST_LINE_BYTES), b"")


def _joined(pieces: Iterable[bytes]) -> bytes:
    whole = io.BytesIO()  # `join` would hold it all twice
    for piece in pieces:
        require_bytes(whole.tell() + len(piece))
        whole.write(piece)
    return whole.getvalue()
