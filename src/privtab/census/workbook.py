"""Counts as an Excel workbook, with areas down and categories across."""

import math
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from privtab.census import readme
from privtab.census.margins import Margins
from privtab.census.table import Array, Hierarchy
from privtab.common.errors import PrivtabError
from privtab.common.files import replacing
from privtab.common.progress import with_progress

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_MOST_CELLS = 10_000_000  # of a sheet; more take many minutes to write, and to open
# XML cannot hold control characters. Excel spells them _xHHHH_, so that text needs escaping too.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_NARROWEST, _WIDEST = 10, 40  # a column's width, in characters


def require_fit(hierarchy: Hierarchy, categories: Mapping[str, Sequence[str]]) -> None:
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
    path: Path, release: readme.Public, record: Mapping[str, Any], *, zeros: bool
) -> None:
    with replacing(path) as scratch, _temporary_files_in(path.parent):
        book = Workbook(write_only=True)
        _add_table(book.create_sheet("Counts"), release, release.by_level, "count", zeros)
        if release.margins:
            ends = list(map(Margins.bounds, release.margins, release.by_level))
            for side, name in enumerate(("low", "high")):
                tables = [each[side] for each in ends]
                _add_table(book.create_sheet(name.title()), release, tables, name, zeros)
        _add_notes(book.create_sheet("About"), release, record)
        book.save(scratch)


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """openpyxl spools each sheet to a temporary file, and takes no argument for its place.

    In the system's folder it would outlive a kill. The output's scratch folder does not.
    """
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


def _add_table(
    sheet: Any, release: readme.Public, tables: list[Array], name: str, zeros: bool
) -> None:
    levels, categories = release.hierarchy.levels, release.categories
    cells = list(product(*categories.values()))
    totals = name == "count" and len(cells) > 1  # the ends of intervals do not add up
    headers = [
        [*[None] * len(levels), variable, *(cell[place] for cell in cells)]
        for place, variable in enumerate(categories)
    ]
    headers.append(["level", *levels, *[name] * len(cells), *["total"] * totals])
    keys = list(_keys(release.hierarchy))
    padded = [[*row, *[None] * (len(headers[-1]) - len(row))] for row in headers]
    for place, column in enumerate(zip(*padded, strict=True)):
        texts = chain(column, (key[place] for key in keys) if place <= len(levels) else ())
        # A character of Japanese takes three bytes, and twice the width.
        longest = max((len(each) + len(each.encode())) // 2 for each in texts if each)
        width = min(max(longest + 3, _NARROWEST), _WIDEST)
        sheet.column_dimensions[get_column_letter(place + 1)].width = width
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


def _keys(hierarchy: Hierarchy) -> Iterator[list[str | None]]:
    """For each area, top first: its level, and its code at each level."""
    codes = hierarchy.codes or [np.arange(size) for size in hierarchy.sizes[1:]]
    paths: list[list[str]] = [[]]
    for depth, name in enumerate(("whole territory", *hierarchy.levels)):
        if depth:
            pairs = zip(hierarchy.parents(depth), codes[depth - 1], strict=True)
            paths = [[*paths[parent], str(code)] for parent, code in pairs]
        yield from ([name, *path, *[None] * (len(codes) - depth)] for path in paths)


def _add_notes(sheet: Any, release: readme.Public, record: Mapping[str, Any]) -> None:
    header, *rows = readme.error_rows(release, str)
    levels = [
        "; ".join(f"{name}: {value}" for name, value in zip(header, row, strict=True))
        for row in rows
    ]
    sheet.column_dimensions["A"].width = 120
    for heading, paragraphs in {
        "Counts with added noise": readme.introduction(release, str),
        "The guarantee": readme.guarantee(release, record, str),
        "The errors": (*readme.errors(release), *levels),
        "What not to do": readme.CAUTIONS,
    }.items():
        sheet.append([_text(sheet, heading, bold=True)])
        for paragraph in paragraphs:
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
