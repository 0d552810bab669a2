"""Counts as an Excel workbook, with areas down and categories across."""

import math
import re
import tempfile
from collections.abc import Iterator, Mapping
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from privtab.census.table import TOP, Array, Categories, Hierarchy, codes_of
from privtab.common.errors import PrivtabError
from privtab.common.files import replacing
from privtab.common.progress import with_progress

ABOUT = {  # the blocks of the README that the last sheet shows, and their headings
    "introduction": "Counts with added noise",
    "guarantee": "The guarantee",
    "errors": "The errors",
    "cautions": "What not to do",
}
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_MOST_CELLS = 10_000_000  # of a sheet; more take many minutes to write, and to open
# XML cannot hold control characters. Excel spells them _xHHHH_, so that text needs escaping too.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NARROWEST, _WIDEST = 10, 40  # a column's width, in characters


def require_fit(hierarchy: Hierarchy, categories: Categories) -> None:
    """Refuse what a workbook cannot hold. This reads public lists alone."""
    rows = sum(hierarchy.sizes) + len(categories) + 1
    columns = len(hierarchy.levels) + math.prod(map(len, categories.values())) + 2
    texts = chain(hierarchy.levels, categories, *categories.values(), *hierarchy.codes or ())
    longest = max(len(_escaped(str(each)).encode("utf-16-le")) // 2 for each in texts)
    for what, size, limit in (
        ("rows", rows, _EXCEL_ROWS),
        ("columns", columns, _EXCEL_COLUMNS),
        ("cells", rows * columns, _MOST_CELLS),
        ("characters in one name", longest, _EXCEL_CHARACTERS),
    ):
        if size > limit:
            raise PrivtabError(
                f"The workbook would have {size:,} {what}; the limit is {limit:,}. Use the format "
                "csv or parquet."
            )


def write_workbook(
    path: Path,
    tree: Hierarchy,
    categories: Categories,
    sheets: Mapping[str, list[Array]],
    about: Mapping[str, list[str]],
    zeros: bool,
) -> None:
    """`sheets` has a table for each level under the name of its numbers, and `about` the lines."""
    # openpyxl spools each sheet to a temporary file, and takes no argument for its place. In the
    # system's folder it would outlive a kill. The output's scratch folder does not.
    usual, tempfile.tempdir = tempfile.tempdir, str(path.parent)
    try:
        with replacing(path) as scratch:
            book = Workbook(write_only=True)
            for name, tables in sheets.items():
                _add_table(book, name, tree, categories, tables, zeros)
            _add_about(book.create_sheet("About"), about)
            book.save(scratch)
    finally:
        tempfile.tempdir = usual


def _add_table(
    book: Any, name: str, tree: Hierarchy, categories: Categories, tables: list[Array], zeros: bool
) -> None:
    sheet = book.create_sheet("Counts" if name == "count" else name.title())
    levels, cells, keys = tree.levels, list(product(*categories.values())), list(_keys(tree))
    totals = name == "count" and len(cells) > 1  # the ends of intervals do not add up
    headers = [
        [*[None] * len(levels), variable, *(cell[place] for cell in cells)]
        for place, variable in enumerate(categories)
    ]
    headers.append(["level", *levels, *[name] * len(cells), *["total"] * totals])
    for place, texts in enumerate(zip_longest(*headers, *keys), 1):
        # A character of Japanese takes three bytes, and twice the width.
        longest = max((len(each) + len(each.encode())) // 2 for each in texts if each)
        width = min(max(longest + 3, _NARROWEST), _WIDEST)
        sheet.column_dimensions[get_column_letter(place)].width = width
    sheet.freeze_panes = f"{get_column_letter(len(levels) + 2)}{len(headers) + 1}"
    last = f"{get_column_letter(len(headers[-1]))}{len(headers) + len(keys)}"
    sheet.auto_filter.ref = f"A{len(headers)}:{last}"
    for row in headers:
        sheet.append([_text(sheet, each, bold=True) for each in row])
    rows = zip(with_progress(keys, f"Writing the {name} sheet"), chain(*tables), strict=True)
    for key, counts in rows:
        numbers = [*counts.tolist(), *[int(counts.sum())] * totals]
        shown = numbers if zeros else [each or None for each in numbers]
        sheet.append([*(_text(sheet, each) for each in key), *shown])


def _keys(tree: Hierarchy) -> Iterator[list[str | None]]:
    """For each area, top first: its level, and its code at each level."""
    blank, paths = [None] * len(tree.levels), [list[str]()]
    yield [TOP, *blank]
    for depth, codes in enumerate(codes_of(tree), 1):
        paths = [[*paths[up], code] for up, code in zip(tree.parents(depth), codes, strict=True)]
        yield from ([tree.levels[depth - 1], *path, *blank[depth:]] for path in paths)


def _add_about(sheet: Any, about: Mapping[str, list[str]]) -> None:
    sheet.column_dimensions["A"].width = 120
    for block, heading in ABOUT.items():
        sheet.append([_text(sheet, heading, bold=True)])
        for paragraph in filter(None, about[block]):
            cell = _text(sheet, paragraph)
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            sheet.append([cell])
        sheet.append([])


def _text(sheet: Any, text: str | None, *, bold: bool = False) -> Any:
    """A cell that stays text: no formula, no error code, and no number without its zeros."""
    if text is None:
        return None
    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type, cell.number_format = "s", "@"
    if bold:
        cell.font = Font(name="Calibri", size=11, bold=True)
    return cell


def _escaped(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
