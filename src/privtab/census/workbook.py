"""Counts as an Excel workbook, with areas down and categories across."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain, product
from pathlib import Path
from typing import Any

from privtab.census.table import TOP, Array, Categories, Hierarchy, codes_of
from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.common.workbooks import escaped, new_workbook, start_table, text_cell

ABOUT = {  # the blocks of the README that the last sheet shows, and their headings
    "introduction": "Counts with added noise",
    "guarantee": "The guarantee",
    "errors": "The errors",
    "cautions": "What not to do",
}
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_MOST_CELLS = 10_000_000  # of a sheet; more take many minutes to write, and to open


def require_fit(hierarchy: Hierarchy, categories: Categories) -> None:
    """Refuse what a workbook cannot hold. This reads public lists alone."""
    rows = sum(hierarchy.sizes) + len(categories) + 1
    columns = len(hierarchy.levels) + math.prod(map(len, categories.values())) + 2
    texts = chain(hierarchy.levels, categories, *categories.values(), *hierarchy.codes or ())
    longest = max(len(escaped(str(each)).encode("utf-16-le")) // 2 for each in texts)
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
    with new_workbook(path, {heading: about[block] for block, heading in ABOUT.items()}) as book:
        for name, tables in sheets.items():
            _add_table(book, name, tree, categories, tables, zeros)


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
    start_table(sheet, headers, keys, len(levels) + 1)
    rows = zip(with_progress(keys, f"Writing the {name} sheet"), chain(*tables), strict=True)
    for key, counts in rows:
        numbers = [*counts.tolist(), *[int(counts.sum())] * totals]
        shown = numbers if zeros else [each or None for each in numbers]
        sheet.append([*(text_cell(sheet, each) for each in key), *shown])


def _keys(tree: Hierarchy) -> Iterator[list[str | None]]:
    """For each area, top first: its level, and its code at each level."""
    blank, paths = [None] * len(tree.levels), [list[str]()]
    yield [TOP, *blank]
    for depth, codes in enumerate(codes_of(tree), 1):
        paths = [[*paths[up], code] for up, code in zip(tree.parents(depth), codes, strict=True)]
        yield from ([tree.levels[depth - 1], *path, *blank[depth:]] for path in paths)
