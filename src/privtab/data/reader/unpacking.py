"""The bytes of a file, or of the one table in a gzip or zip file."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import MOST_LINE_BYTES, require_bytes

_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}
_NO_TABLE = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|(read_?me|licen[sc]e)(\.txt)?$|thumbs\.db$)"
    r"|(/|\.(pdf|docx?|md|html?|png|jpe?g))$",
    re.IGNORECASE,
)


class Packed:
    """The file at `path`. Its content can be measured piece by piece, before it is held whole."""

    def __init__(self, path: Path) -> None:
        if not path.exists() or path.is_dir():
            raise PrivtabError("There is no such file.")
        require_bytes(path.stat().st_size)
        with path.open("rb") as file:  # once, since it may be a pipe
            self._saved = _joined(_pieces(file))
        self._gzipped = self._saved.startswith(b"\x1f\x8b")
        self.member: str | None = None
        if self._saved.startswith(b"PK\x03\x04"):
            with _naming_damage():
                self.member = _table_in(zipfile.ZipFile(io.BytesIO(self._saved)).namelist())

    def pieces(self) -> Iterator[bytes]:
        """The content, in pieces of the size of the longest line that is allowed."""
        file = io.BytesIO(self._saved)
        with _naming_damage():
            if self.member:
                with zipfile.ZipFile(file) as archive, archive.open(self.member) as member:
                    yield from _pieces(member)
            else:
                yield from _pieces(gzip.GzipFile(fileobj=file) if self._gzipped else file)

    def content(self) -> bytes:
        """All of the content."""
        return _joined(self.pieces()) if self.member or self._gzipped else self._saved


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


def _pieces(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    size = 0
    for piece in iter(partial(file.read, MOST_LINE_BYTES), b""):
        require_bytes(size := size + len(piece))
        yield piece


def _joined(pieces: Iterable[bytes]) -> bytes:
    whole = io.BytesIO()  # `join` would hold it all twice
    whole.writelines(pieces)
    return whole.getvalue()


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except PrivtabError:
        raise
    except (EOFError, OSError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise PrivtabError(
            f"This zip, gzip or .xlsx file is damaged or encrypted ({error})."
        ) from None
