"""The bytes of a file, or of the one table in a gzip or zip file."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

from privtab.common.errors import PrivtabError
from privtab.data.grids import require_size

MOST_BYTES = 2**31
_PIECE_BYTES = 2**24
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}
_NO_TABLE = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|read_?me|licen[sc]e|thumbs\.db)|(/|\.(pdf|docx?|md|html?|png|jpe?g))$",
    re.IGNORECASE,
)


def unpack(path: Path, most_rows: int) -> tuple[bytes, str | None]:
    """The content of `path`, and its name if it was in a zip. Stops at over `most_rows` lines."""
    if not path.exists() or path.is_dir():
        raise PrivtabError("There is no such file.")
    _require_bytes(path.stat().st_size)
    content = path.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            return _within_limits(gzip.open(io.BytesIO(content)), most_rows), None
        if content.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if member := _table_in(archive.namelist()):
                return _within_limits(archive.open(member), most_rows), member
    except PrivtabError:
        raise
    except (EOFError, OSError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise PrivtabError(
            f"This zip, gzip or .xlsx file is damaged or encrypted ({error})."
        ) from None
    return content, None


def _table_in(names: list[str]) -> str | None:
    """Chosen by its name alone, so that no row has a say. None for a workbook, which is a zip."""
    if _OFFICE_PARTS & set(names) or any(name.startswith("xl/") for name in names):
        return None
    tables = [name for name in names if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        raise PrivtabError(
            f"The zip must hold one table, but it holds {(tables or names)[:10]}. Unzip it, and "
            "give the table's file."
        )
    return tables[0]


def _within_limits(stream: IO[bytes] | gzip.GzipFile, most_rows: int) -> bytes:
    content, lines = io.BytesIO(), 0
    while piece := stream.read(_PIECE_BYTES):
        _require_bytes(content.tell() + len(piece))
        lines += 0 if b"\0" in piece else piece.count(b"\n")
        require_size(lines, 1, most_rows)
        content.write(piece)
    return content.getvalue()


def _require_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise PrivtabError(f"The file is over the limit of {MOST_BYTES >> 30} GiB.")
