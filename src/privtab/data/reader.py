"""Find the table in a file: its header, its rows, and nothing around them. Cells stay text."""

import re
import unicodedata
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.fields import GAP_MARKS
from privtab.data.grids import Layout, read_grid, text_column
from privtab.data.spreadsheet import without_guard

_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|合計|総計|計", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_HEAD_ROWS = 120


@dataclass(frozen=True)
class TextTable:
    """Each column is categorical text, with "" for an empty cell. The index is the row number."""

    cells: pd.DataFrame
    source: str
    notes: tuple[str, ...] = ()
    separator: str | None = None
    facts: tuple[str, ...] = ()


def read_text_table(path: str | PathLike[str], layout: Layout | None = None) -> TextTable:
    layout = layout or Layout()
    try:
        grid = read_grid(Path(path), layout)
        cells = pd.DataFrame({name: _tidy(column) for name, column in grid.cells.items()})
        filled = (cells != "").to_numpy(bool)
        if not filled.any():
            raise PrivtabError("The file is empty.")
        notes = list(grid.notes)
        if grid.header_row is None:
            cells = cells.iloc[np.flatnonzero(filled.any(1)), np.flatnonzero(filled.any(0))]
            names, rows = _header_and_rows(cells, layout.header_row, notes)
            if grid.separator and any(names):
                _refuse_spilled_cells(names, rows)
        else:
            names, rows = list(cells.iloc[0]), cells[1:]
        return _finished(rows, names, str(path), notes, grid.separator)
    except PrivtabError as error:
        raise PrivtabError(f"{path}: {error}") from None


def text_table(frame: pd.DataFrame, source: str) -> TextTable:
    """A DataFrame as a file would hold it. Rows are numbered from 1."""
    if not isinstance(frame, pd.DataFrame):
        raise PrivtabError(f"{source} must be a DataFrame, not a {type(frame).__name__}.")
    index = pd.RangeIndex(1, len(frame) + 1)
    columns = [_tidy(pd.Series(text_column(each), index)) for _, each in frame.items()]
    try:
        rows = pd.DataFrame(dict(enumerate(columns)))
        return _finished(rows, [str(name) for name in frame.columns], source, [], None)
    except PrivtabError as error:
        raise PrivtabError(f"{source}: {error}") from None


def _tidy(column: pd.Series) -> pd.Series:
    places, values = pd.factorize(column.to_numpy())
    merged, tidy = pd.factorize(np.array([_tidy_cell(value) for value in values], object))
    return pd.Series(
        pd.Categorical.from_codes(merged[places], pd.Index(tidy, dtype=object)), column.index
    )


def _tidy_cell(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = text.strip()
    if text.startswith('="') and text.endswith('"'):  # how exports protect leading zeros
        return text[2:-1]
    return without_guard(text.replace("\r\n", "\n"))


def _header_and_rows(
    cells: pd.DataFrame, header_row: int | None, notes: list[str]
) -> tuple[list[str], pd.DataFrame]:
    if header_row == 0:
        return [""] * cells.shape[1], cells
    if header_row is not None and header_row not in cells.index:
        raise PrivtabError(f"Row {header_row} is empty, so it cannot be the header.")
    if header_row is None:
        header_row = int(cells.index[_header_place(cells[:_HEAD_ROWS].to_numpy())])
        _require_names(cells.loc[header_row:][:_HEAD_ROWS])
    if header_row > cells.index[0]:
        notes.append(f"The header is row {header_row}; rows above were skipped (see --header-row).")
    names, rows = list(map(str, cells.loc[header_row])), cells.loc[header_row + 1 :]
    if len(rows) > 1 and _continues_header(names, list(rows.iloc[0])):
        notes.append(f"Row {rows.index[0]} was read as the header's second row.")
        groups = pd.Series(names).replace("", None).ffill().fillna("")
        names, rows = list((groups + " " + rows.iloc[0].to_numpy()).str.strip()), rows[1:]
    if len(rows) > 1 and _holds_units(rows[:_HEAD_ROWS].to_numpy()):
        notes.append(f"Row {rows.index[0]} holds units, and was skipped.")
        rows = rows[1:]
    rows = _without_footer(rows, notes)
    repeated = (rows == np.array(names, object)).all(axis=1)
    if repeated.any() and len(names) > 1:
        notes.append(f"The header is repeated in row {repeated.idxmax()}; repeats were skipped.")
        rows = rows[~repeated]
    # A column that only the title reached is no column.
    kept = [bool(name) or (rows[key] != "").any() for name, key in zip(names, rows, strict=True)]
    return [name for name, keep in zip(names, kept, strict=True) if keep], rows.loc[:, kept]


def _header_place(head: Any) -> int:
    """The first row that is not a title, a comment or a line of details about the file."""
    filled = (head != "").sum(axis=1)
    usual = np.quantile(filled, 0.75)
    for place, row in enumerate(head):
        is_comment = row[0].startswith(("# ", "##", "//")) and filled[place] < usual
        is_title = filled[place] < min(2, usual) or (
            filled[place] <= 2 and filled[place] * 2 <= usual
        )
        if not (is_comment or is_title or filled[place] < usual / 4):
            return place
    return 0


def _require_names(head: pd.DataFrame) -> None:
    """Names are public, so a person's row must not pass for them."""
    first, rest = head.iloc[0], head[1:]
    numbers = [cell for cell in first if _NUMBER.fullmatch(cell)]
    counting = (
        all(map(str.isdigit, numbers))
        and len(numbers) > 1
        and (np.diff(list(map(float, numbers))) > 0).all()
    )
    recurring = sum(cell != "" and (rest[key] == cell).mean() > 0.05 for key, cell in first.items())
    over_numbers = [
        cell
        for key, cell in first.items()
        if len(rest) and all(not each or _NUMBER.fullmatch(each) for each in rest[key])
    ]
    numeric_names = (
        bool(numbers) and not counting and all(cell in numbers for cell in over_numbers if cell)
    )
    if numeric_names or recurring > len(first) / 2:
        raise PrivtabError(
            f"Row {head.index[0]} looks like data, not column names. If the file has no header, "
            f"give --header-row 0; if this is the header, give --header-row {head.index[0]}."
        )


def _continues_header(names: list[str], row: list[str]) -> bool:
    """Names that span several columns, with a second row of names under them."""
    under_gaps = [cell for name, cell in zip(names[1:], row[1:], strict=True) if not name]
    words = not any(_NUMBER.fullmatch(cell) for cell in row)
    return len(under_gaps) >= 2 and all(under_gaps) and words


def _holds_units(head: Any) -> bool:
    """A first row with words such as kg above columns of numbers, and no number of its own."""
    numeric = [all(not cell or _NUMBER.fullmatch(cell) for cell in each) for each in head[1:].T]
    words = [
        cell
        for cell, above_numbers, below in zip(head[0], numeric, head[1:].T, strict=True)
        if above_numbers and any(below) and cell.lower() not in GAP_MARKS
    ]
    return bool(words) and not any(re.match(r"[-+]?\d", cell) for cell in head[0])


def _without_footer(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    tail = rows[-_HEAD_ROWS:].to_numpy()
    filled, end = (tail != "").sum(axis=1), len(tail)
    while end > max(1, len(tail) - 10) and np.median(filled) >= 2:
        first = tail[end - 1][0]
        like_others = (tail[: end - 1, 0] == first).any() or _NUMBER.fullmatch(first)
        is_remark = filled[end - 1] == 1 and (" " in first or ":" in first or first[:1] in "#※*注`")
        if like_others or not first or not (is_remark or _TOTAL.fullmatch(first)):
            break
        end -= 1
    if dropped := len(tail) - end:
        notes.append(f"From row {rows.index[-dropped]} on, a total or remarks were skipped.")
    return rows[: len(rows) - dropped]


def _refuse_spilled_cells(names: list[str], rows: pd.DataFrame) -> None:
    """An unquoted separator pushes a row's last cell past the header, and shifts the others."""
    named = max((place for place, name in enumerate(names) if name), default=0) + 1
    spilled = (rows.iloc[:, named:] != "").any(axis=1)
    if spilled.any():
        raise PrivtabError(
            f"Row {spilled.idxmax()} has more cells than the header has names. Quote any cell that "
            "holds the separator, name the last column, or give --separator."
        )


def _finished(
    rows: pd.DataFrame, names: list[str], source: str, notes: list[str], separator: str | None
) -> TextTable:
    if rows.empty:
        raise PrivtabError("The table has no rows.")
    names = [name or f"column {place}" for place, name in enumerate(names, 1)]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise PrivtabError(f"More than one column is named {repeated}. Give each its own name.")
    columns = [rows[key].cat.remove_unused_categories() for key in rows]
    return TextTable(
        pd.DataFrame(dict(zip(names, columns, strict=True))), source, tuple(notes), separator
    )
