"""Find the column names, which are public.

The rows below the header never choose it. They can only have the file refused.
"""

import math
import re
from collections import Counter

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.fields import GAP_MARKS
from privtab.data.grids import Layout

COMMENT_MARKS = ("# ", "##", "//")
SEARCHED_ROWS = 200
_MOST_TITLE_ROWS = 100  # fewer than are searched, so that one row cannot push a header out of view
_SAMPLE_ROWS = 2000
# A number, an amount, a date or a time.
VALUE = re.compile(r"[-+−(]?[$€£¥]? ?[.,]?\d[\d.,' /:T+Z-]*[%€)]?")
_DIGITS = re.compile(r"\d+")
_RANGE = re.compile(r"\d{1,3}(-\d{1,3}|\+)")  # of ages, which often names a column


def find_header(cells: pd.DataFrame, layout: Layout) -> tuple[int, list[str]]:
    """The header's first row, and a name for each column of `cells`: "" where it has none."""
    if layout.header_row == 0:
        return 0, _numbered(cells)
    first = layout.header_row or _first_row_of_names(cells[:SEARCHED_ROWS])
    lines = cells.loc[first : first + layout.header_rows - 1].to_numpy()
    if not lines[:1].any():
        raise PrivtabError(f"Row {first} is empty, so it cannot be the header.")
    names = list(lines[0])
    for line in lines[1:]:  # a name above spans the columns up to the next name
        above = ""
        for place, cell in enumerate(line):
            above = names[place] or above
            names[place] = f"{above} {cell}".strip() if cell else names[place]
    return first, names


def require_names(first: int, names: list[str], rows: pd.DataFrame) -> None:
    """Refuse `names` that were guessed to be in row `first`, if the `rows` below cast doubt."""
    columns = list(zip(names, map(Counter, rows[:_SAMPLE_ROWS].to_numpy().T), strict=True))
    if _looks_like_a_row([(name, cells) for name, cells in columns if name]):
        raise PrivtabError(
            f"Row {first} looks like data, not column names, and names are published. If the file "
            "has no header, give --header-row 0. Otherwise give the header's row, such as "
            f"--header-row {first}."
        )
    # A first column without a name is the row index that pandas and R write.
    if any(not name and cells[""] < 0.75 * cells.total() for name, cells in columns[1:]):
        raise PrivtabError(
            f"Row {first} does not name every column that is in use. Give the header's row with "
            "--header-row, which leaves unnamed columns out, or --header-rows 2 if the names take "
            "two rows."
        )


def _first_row_of_names(top: pd.DataFrame) -> int:
    """The first row that is not a title, a comment or a label with its value."""
    rows = {number: [cell for cell in row if cell] for number, *row in top.itertuples()}
    rows = {n: row for n, row in rows.items() if row and not row[0].startswith(COMMENT_MARKS)}
    wide = [n for n, row in rows.items() if len(row) > 1 + row[0].endswith(":")]
    first: int | None = next(iter(wide or rows), None)
    if first is None or first > _MOST_TITLE_ROWS:
        raise PrivtabError("No header was found near the top. Give its row with --header-row.")
    # Otherwise one row with two cells would turn the top of a single column into titles.
    if first != min(rows) and len(wide) - 1 <= sum(n > first for n in rows) / 2:
        raise PrivtabError(
            f"Row {first} has more cells than most rows. Quote any cell that holds the separator, "
            "or give the header's row with --header-row."
        )
    return first


def _numbered(cells: pd.DataFrame) -> list[str]:
    reach = ((cells != "").to_numpy() * np.arange(1, cells.shape[1] + 1)).max(axis=1)
    if (reach == reach.max()).sum() == 1:  # that row alone would decide that a column exists
        raise PrivtabError(f"Row {reach.argmax() + 1} has more cells than any other row.")
    return [f"column {place + 1}" if place < reach.max() else "" for place in range(cells.shape[1])]


def _looks_like_a_row(columns: list[tuple[str, Counter[str]]]) -> bool:
    """Whether the names resemble the cells that are counted below them."""
    for name, cells in columns:
        if VALUE.fullmatch(name) and not _RANGE.fullmatch(name):
            return True
        if _DIGITS.search(name):  # such as P0001 above P0002
            shape = re.compile(r"\d+".join(map(re.escape, _DIGITS.split(name))))
            if (
                sum(cells[c] for c in cells if c != name and shape.fullmatch(c))
                > cells.total() / 20
            ):
                return True
    for name, cells in columns:
        values = sum(cells[cell] for cell in cells if VALUE.fullmatch(cell))
        if name.lower() not in GAP_MARKS and values > (cells.total() - cells[""]) / 2:
            return False  # a word above numbers
    # Good-Turing: a row has a value of its own about as often as the other rows do.
    chance = math.prod(
        Counter(cells.values())[1] / cells.total() if cells.total() >= 20 else 0
        for _, cells in columns
    )
    return chance > 0.05 or any(name in cells for name, cells in columns)
