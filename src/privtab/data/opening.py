"""Tell a file's format by its first bytes, and open it as a grid."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.delimited import read_delimited
from privtab.data.grids import MOST_ROWS, Grid, Layout, require_size, text_column
from privtab.data.origin import Origin
from privtab.data.unpacking import unpack
from privtab.data.workbooks import read_xls, read_xlsx

_OTHER_BINARY = re.compile(rb"%PDF-|\x89PNG|\xff\xd8\xff|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf")


def read_grid(path: Path, layout: Layout, most_rows: int = MOST_ROWS) -> Grid:
    """Open a file of any supported format, zipped, gzipped or not.

    Args:
        path: The file. Its extension is not looked at.
        layout: What is known of how to read it.
        most_rows: A file with more rows is refused.

    Returns:
        Its cells as text.
    """
    content, member = unpack(path, most_rows)
    grid = _by_format(content, layout, most_rows)
    return replace(grid, origin=replace(grid.origin, member=member))


def _by_format(content: bytes, layout: Layout, most_rows: int) -> Grid:
    if _OTHER_BINARY.match(content):
        raise PrivtabError(
            "This is a binary file, not a text file. Give CSV, Excel, Parquet, Stata, SPSS or SAS."
        )
    for name, (signature, read) in _FORMATS.items():
        if re.match(signature, content):
            try:
                with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                    return read(content, layout.sheet, most_rows)
            except (PrivtabError, MemoryError, ImportError):
                raise
            except Exception as error:  # these libraries raise almost anything on a damaged file
                raise PrivtabError(
                    f"This binary file is not a sound {name} file: it is damaged, encrypted, or "
                    f"of another kind ({error})."
                ) from None
    return read_delimited(content, layout, most_rows)


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The text of each cell of `frame`, with columns numbered from 0 and rows from 1."""
    columns = {}
    for place, (name, column) in enumerate(frame.items()):
        try:
            columns[place] = text_column(column)
        except PrivtabError as error:
            raise PrivtabError(f"Column {name!r}: {error}") from None
    return pd.DataFrame(columns, pd.RangeIndex(1, len(frame) + 1))


def _typed(name: str, frame: pd.DataFrame) -> Grid:
    return Grid(frame_cells(frame), Origin(f"{name} file"), names=list(map(str, frame.columns)))


def _parquet(content: bytes, _: str | None, most_rows: int) -> Grid:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(content))
    require_size(file.metadata.num_rows, file.metadata.num_columns, most_rows)
    # As floats, long integers would lose digits as soon as one is missing.
    frame = file.read().to_pandas(integer_object_nulls=True)
    return _typed("Parquet", frame.reset_index() if any(frame.index.names) else frame)


def _statistical(name: str, reader: str, content: bytes, _: str | None, most_rows: int) -> Grid:
    import pyreadstat

    # SAS keeps its value labels in another file.
    labels = {} if name == "SAS" else {"apply_value_formats": True, "formats_as_category": False}
    read = getattr(pyreadstat, reader)
    frame, about = read(io.BytesIO(content), row_limit=2 * most_rows, **labels)
    require_size(len(frame), frame.shape[1], most_rows)
    # Widened to 64 bits, Stata's 61.3 would read as 61.2999992370605.
    narrow = [k for k in frame.select_dtypes(float) if about.readstat_variable_types[k] == "float"]
    return _typed(name, frame.astype(dict.fromkeys(narrow, "float32")))


_FORMATS: dict[str, tuple[bytes, Callable[[bytes, str | None, int], Grid]]] = {
    ".xlsx": (rb"PK\x03\x04", read_xlsx),
    ".xls": (rb"\xd0\xcf\x11\xe0", read_xls),
    "Parquet": (rb"PAR1[\x00-\x1f]", _parquet),
    "Stata": (rb"<stata_dta>|[h-s][\x01\x02]\x01", partial(_statistical, "Stata", "read_dta")),
    "SPSS": (rb"\$FL[23]", partial(_statistical, "SPSS", "read_sav")),
    "SAS": (rb"\x00{12}\xc2\xea\x81\x60", partial(_statistical, "SAS", "read_sas7bdat")),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", partial(_statistical, "SAS", "read_xport")),
}
