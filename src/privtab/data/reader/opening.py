"""Tell a file's format by its first bytes, and open it as a grid."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path

from privtab.common.errors import PrivtabError
from privtab.data.reader.delimited import read_delimited, require_text_size
from privtab.data.reader.grids import MOST_ROWS, Grid, Layout
from privtab.data.reader.parquet import read_parquet
from privtab.data.reader.statistical import read_statistical
from privtab.data.reader.unpacking import Packed
from privtab.data.reader.workbooks import read_xls, read_xlsx

_FORMATS: dict[str, tuple[bytes, Callable[[bytes, Layout, int], Grid]]] = {
    ".xlsx": (rb"PK\x03\x04", read_xlsx),
    ".xls": (rb"\xd0\xcf\x11\xe0", read_xls),
    "Parquet": (rb"PAR1([\x00-\x1f]|\Z)", read_parquet),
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


def read_grid(path: Path, layout: Layout, most_rows: int = MOST_ROWS) -> Grid:
    """Open a file of any supported format, zipped, gzipped or not.

    Args:
        path: The file. Its extension is not looked at.
        layout: What is known of how to read it.
        most_rows: A file with more rows is refused.

    Returns:
        Its cells as text.
    """
    file = Packed(path)
    grid = _by_format(file, layout, most_rows)
    notes = (_guess_note(grid), *grid.notes) if grid.origin.encoding_guessed else grid.notes
    return replace(grid, origin=replace(grid.origin, member=file.member), notes=notes)


def _guess_note(grid: Grid) -> str:
    """Few people know an encoding's name, but anyone can see that a word is garbled."""
    texts = chain(grid.names or (), *(grid.cells[key].cat.categories for key in grid.cells))
    examples = [text[:30] for text in islice(filterfalse(str.isascii, texts), 3)]
    return f"Read as {grid.origin.encoding}. If {examples} looks garbled, give another --encoding."


def _by_format(file: Packed, layout: Layout, most_rows: int) -> Grid:
    head = next(file.pieces(), b"")[:_HEAD_BYTES]
    for name, signature in _UNREAD_FORMATS.items():
        if re.match(signature, head.replace(b"\0", b"")):
            raise PrivtabError(
                f"This is {name}. Save its table as CSV, an Excel workbook (.xlsx) or Parquet."
            )
    for name, (signature, read) in _FORMATS.items():
        if re.match(signature, head):
            try:
                with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                    return read(file.content(), layout, most_rows)
            except (PrivtabError, MemoryError, ImportError):
                raise
            except Exception as error:  # these libraries raise almost anything on a damaged file
                raise PrivtabError(
                    f"This binary file is not a sound {name} file: it is cut off, damaged, "
                    f"encrypted, or of another kind ({error})."
                ) from None
    require_text_size(file.pieces(), most_rows)
    return read_delimited(file.content(), layout, most_rows)
