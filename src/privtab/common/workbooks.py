"""Write Excel workbooks in which a user's text stays text."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from privtab.common.files import replacing

# XML cannot hold control characters. Excel spells them _xHHHH_, so that text needs escaping too.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NARROWEST, _WIDEST = 10, 40  # a column's width, in characters


@contextmanager
def new_workbook(path: Path, about: Mapping[str, Iterable[str]]) -> Iterator[Any]:
    """It ends with a sheet of the paragraphs in `about`, under their headings."""
    # openpyxl spools each sheet to a temporary file, and takes no argument for its place. In the
    # system's folder it would outlive a kill. The output's scratch folder does not.
    usual, tempfile.tempdir = tempfile.tempdir, str(path.parent)
    try:
        with replacing(path) as scratch:
            yield (book := Workbook(write_only=True))
            _add_about(book.create_sheet("About"), about)
            book.save(scratch)
    finally:
        tempfile.tempdir = usual


def start_table(
    sheet: Any,
    headers: Sequence[Sequence[str | None]],
    rows: Sequence[Sequence[str | None]],
    frozen: int,
) -> None:
    """Write the `headers`, with a filter. The columns fit `rows`, and the `frozen` stay in view."""
    for place, texts in enumerate(zip_longest(*headers, *rows), 1):
        # A character of Japanese takes three bytes, and twice the width.
        longest = max((len(each) + len(each.encode())) // 2 for each in texts if each)
        width = min(max(longest + 3, _NARROWEST), _WIDEST)
        sheet.column_dimensions[get_column_letter(place)].width = width
    sheet.freeze_panes = f"{get_column_letter(frozen + 1)}{len(headers) + 1}"
    last = f"{get_column_letter(len(headers[-1]))}{len(headers) + len(rows)}"
    sheet.auto_filter.ref = f"A{len(headers)}:{last}"
    for row in headers:
        sheet.append([text_cell(sheet, each, bold=True) for each in row])


def text_cell(sheet: Any, text: str | None, *, bold: bool = False) -> Any:
    """A cell that stays text: no formula, no error code, and no number without its zeros."""
    if text is None:
        return None
    cell = WriteOnlyCell(sheet, escaped(text))
    cell.data_type, cell.number_format = "s", "@"
    if bold:
        cell.font = Font(name="Calibri", size=11, bold=True)
    return cell


def escaped(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _add_about(sheet: Any, about: Mapping[str, Iterable[str]]) -> None:
    sheet.column_dimensions["A"].width = 120
    for heading, paragraphs in about.items():
        sheet.append([text_cell(sheet, heading, bold=True)])
        for paragraph in filter(None, paragraphs):
            cell = text_cell(sheet, paragraph)
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            sheet.append([cell])
        sheet.append([])
