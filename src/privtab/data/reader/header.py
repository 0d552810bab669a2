"""Find the column names, which are public.

The rows below the header never choose it. They can only have the file refused.
"""

import re

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import Grid, Layout
from privtab.data.values.fields import GAP_MARKS

COMMENT_MARKS = ("# ", "##", "//")
SEARCHED_ROWS = 200
_MOST_TITLE_ROWS = 100  # fewer than are searched, so that one row cannot push a header out of view
_SAMPLE_ROWS = 2000
# A number, an amount, a date or a time.
VALUE = re.compile(r"[-+−(]?[$€£¥]? ?[.,]?\d[\d.,' /:T+Z-]*[%€)]?")
_RANGE = re.compile(r"\d{1,3}(-\d{1,3}|\+)")  # of ages, which often names a column


def find_header(grid: Grid, layout: Layout) -> tuple[int, list[str]]:
    """The header's first row, and a name for each column of `grid`: "" where it has none."""
    if layout.header_row == 0:
        return 0, _numbered(grid)
    first = layout.header_row or _first_row_of_names(grid)
    lines = grid.texts.loc[first : first + layout.header_rows - 1].to_numpy()
    if not lines[:1].any():
        raise PrivtabError(f"Row {first} is empty, so it cannot be the header.")
    names = list(lines[0])
    for line in lines[1:]:  # a name above spans the columns up to the next name
        above = ""
        for place, text in enumerate(line):
            above = names[place] or above
            names[place] = f"{above} {text}".strip() if text else names[place]
    return first, names


def refuse_data_as_names(first: int, names: list[str], rows: pd.DataFrame) -> None:
    """Refuse `names` from row `first` that are numbers, or words that the `rows` below repeat."""
    below = [(name, list(rows.iloc[:_SAMPLE_ROWS, at])) for at, name in enumerate(names) if name]
    above_numbers = any(
        name.lower() not in GAP_MARKS and 2 * len([*filter(VALUE.fullmatch, texts)]) > len(texts)
        for name, texts in below
    )
    repeated = not above_numbers and any(name in texts for name, texts in below)
    if repeated or any(VALUE.fullmatch(name) and not _RANGE.fullmatch(name) for name in names):
        raise PrivtabError(
            f"Row {first} looks like data, not column names. If the file has no header, give "
            "--header-row 0. Otherwise give the row of the names with --header-row."
        )


def require_one_header(grid: Grid, first: int, names: list[str], rows: pd.DataFrame) -> None:
    """Refuse `names` that were found in row `first`, if another row may be a part of the header."""
    for number, row in enumerate(grid.texts.loc[: first - 1].to_numpy(), 1):
        if row[0].startswith(COMMENT_MARKS) and sum(row != "") == sum(map(bool, names)):
            raise PrivtabError(
                f"Row {number} could be a comment, or the column names. Give --header-row "
                f"{number} if it holds the names, and otherwise the row that does."
            )
    in_use = (rows[:_SAMPLE_ROWS] != "").mean().to_numpy() > 0.25
    # A first column without a name is the row index that pandas and R write.
    if any(used and not name for name, used in zip(names[1:], in_use[1:], strict=True)):
        raise PrivtabError(
            f"Row {first} does not name every column that is in use. Give the header's row with "
            "--header-row, which leaves unnamed columns out, or --header-rows 2 if the names take "
            "two rows."
        )


def _first_row_of_names(grid: Grid) -> int:
    """The first row that is not a title, a comment or a label with its value."""
    top = grid.texts[:SEARCHED_ROWS]
    rows = {number: [text for text in row if text] for number, *row in top.itertuples()}
    rows = {n: row for n, row in rows.items() if row and n not in grid.comments}
    rows = {n: row for n, row in rows.items() if row[1:] or not row[0].startswith(COMMENT_MARKS)}
    # pandas heads a Series with `,name`, which is no title.
    pairs = top.index[(grid.lengths[top.index] == 2) & (top[0] == "") & bool(grid.origin.separator)]
    wide = [n for n, row in rows.items() if len(row) + (n in pairs) > 1 + row[0].endswith(":")]
    first: int | None = next(iter(wide or rows), None)
    if first is None or first > _MOST_TITLE_ROWS:
        raise PrivtabError("No header was found near the top. Give its row with --header-row.")
    # Otherwise one row with two texts would turn the top of a single column into titles.
    if first != min(rows) and len(wide) - 1 <= sum(n > first for n in rows) / 2:
        raise PrivtabError(
            f"Row {first} has more cells than most rows. Quote any cell that holds the separator, "
            "or give the header's row with --header-row."
        )
    return first


def _numbered(grid: Grid) -> list[str]:
    """All rows must have one length. Otherwise one person's rows could add a column."""
    lengths = grid.lengths[grid.filled_rows.index]
    width = int(lengths.mode().iloc[0])
    if (odd := lengths != width).any():
        row, length = odd.idxmax(), lengths[odd].iloc[0]
        raise PrivtabError(
            f"Row {row} has {'more' if length > width else 'fewer'} cells than most rows, "
            "and no header says how many columns there are. Mend the row, or add a row of names."
        )
    return [f"column {place + 1}" if place < width else "" for place in range(grid.texts.shape[1])]
