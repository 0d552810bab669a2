"""Find the table in a file: its header, its rows, and nothing around them. Cells stay text.

A row is read on its own: whether it is kept, and what its cells are, depends on that row and the
header alone. Refusals and notes go to the data's holder, so they may look at any row.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError, concerning
from privtab.common.progress import announce
from privtab.data.reader.folders.distinct import counts_in
from privtab.data.reader.folders.folder import Folder
from privtab.data.reader.grids import (
    MOST_ROWS,
    Grid,
    Layout,
    Origin,
    categorical,
    frame_texts,
    require_bytes,
)
from privtab.data.reader.header import (
    VALUE,
    find_header,
    refuse_data_as_names,
    require_one_header,
)
from privtab.data.reader.opening import read_grid
from privtab.data.values.fields import GAP_MARKS

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|合計|総計|計", re.IGNORECASE)
_REMARK = re.compile(r"(# |※|\* |```|(sources?|notes?|出典|資料|注\d?) ?[:：)）]).*", re.I | re.S)


@dataclass(frozen=True, eq=False)
class TextTable:
    """A table whose cells are still text.

    Args:
        cells: Columns of categorical text, with "" for an empty cell. The index is the row number.
        source: What messages call the table.
        notes: Warnings for the data's holder. They depend on the rows, and must not be published.
        separator: That of a delimited file.
        origin: What was taken as public to read the file. None for a DataFrame.
        files: If the rows are of several files, the number of rows before each, and its name.
        folder: Where the rows are, if they are too many to hold. `cells` are then only a sample.
    """

    cells: pd.DataFrame
    source: str
    notes: tuple[str, ...] = ()
    separator: str | None = None
    origin: Origin | None = None
    files: Sequence[tuple[int, str]] = ()
    folder: Folder | None = None

    def counts(self, name: str) -> "pd.Series[int]":
        """How many rows have each text of the column `name`, in the order of their first rows."""
        if not self.folder:
            return self.cells[name].value_counts(sort=False)[list(self.cells[name].unique())]
        return counts_in(self.folder, name)

    def at(self, row: Any, beside: Any = None) -> str:
        """Where a `row` of the index is. Its file is not named if that is the row's `beside`."""
        own, other = (
            max((x for x in self.files if x[0] < (each or 0)), default=(0, self.source))
            for each in (row, beside)
        )
        return f"{own[1]}, " * (not beside or own != other) + f"row {row - own[0]}"


def read_text_table(
    path: str | PathLike[str],
    layout: Layout | None = None,
    *,
    most_rows: int = MOST_ROWS,
    confirming: bool = False,
) -> TextTable:
    """Read the table in a file.

    Args:
        path: A CSV, Excel, Parquet, Stata, SPSS or SAS file, zipped, gzipped or not, or a
            folder of Parquet files.
        layout: What is known of how to read it. The rest is detected, or asked for.
        most_rows: A file with more rows is refused.
        confirming: Whether the holder is to confirm the names, which may then look like data.

    Returns:
        The table, with notes on every row and column that was left out.
    """
    layout = layout or Layout()
    if Path(path).is_dir():
        folder = Folder.at(Path(path))
        with concerning(path):
            require_bytes(sum(each.stamp[0] for each in folder.files))
            cells = folder.whole(most_rows)
        return TextTable(cells, str(path), folder.notes, None, folder.origin, folder.starts)
    with concerning(path):
        grid = read_grid(Path(path), layout, most_rows)
        if grid.names is None:
            grid = _below_header(grid, layout, confirming)
        texts = _named(grid.texts, grid.names or ())
    return TextTable(texts, str(path), grid.notes, grid.origin.separator, grid.origin)


def noted(table: TextTable) -> TextTable:
    """Show the notes of `table` to its holder, and return it."""
    for note in table.notes:
        announce(f"{table.source}: {note}")
    return table


def text_table(frame: pd.DataFrame, source: str) -> TextTable:
    """A DataFrame as a file would hold it.

    Args:
        frame: Any table whose cells are not lists or records. Its index is ignored.
        source: What messages call it.

    Returns:
        The table, with its rows numbered from 1.

    Example:
        >>> text_table(pd.DataFrame({"age": [31, None]}), "people").cells["age"].tolist()
        ['31', '']
    """
    if not isinstance(frame, pd.DataFrame):
        raise PrivtabError(f"{source} must be a DataFrame, not a {type(frame).__name__}.")
    with concerning(source):
        return TextTable(_named(frame_texts(frame), map(str, frame.columns)), source)


def synthetic_table(text: pd.DataFrame) -> TextTable:
    """A model's own text, which needs no cleaning."""
    unsorted = {name: pd.CategoricalDtype(texts.unique()) for name, texts in text.items()}
    return TextTable(text.astype(unsorted), "The synthetic table")


def _named(texts: pd.DataFrame, given: Iterable[str]) -> pd.DataFrame:
    if texts.empty:
        raise PrivtabError("The table has no rows.")
    names = pd.Index(name or f"column {place}" for place, name in enumerate(given, 1))
    if names.has_duplicates:
        raise PrivtabError(
            f"More than one column is named {sorted(set(names[names.duplicated()]))}. Give each "
            "its own name, or see --header-row and --header-rows."
        )
    return texts.set_axis(names, axis=1)


def _below_header(grid: Grid, layout: Layout, confirming: bool) -> Grid:
    if grid.filled_rows.empty:
        raise PrivtabError("The file is empty.")
    first, names = find_header(grid, layout)
    last = first and first + layout.header_rows - 1
    rows, notes = grid.filled_rows.loc[last + 1 :], list(grid.notes)
    if grid.filled_rows.index[0] < first and not layout.header_row:
        notes.append(f"The header is row {first}; rows above were skipped (see --header-row).")
    if grid.origin.separator:
        width = grid.lengths.loc[first:last].max() if first else len(names)
        _refuse_misfits(grid, layout, rows, width)
    if layout.header_row is None and layout.header_rows == 1:
        if not confirming:
            refuse_data_as_names(first, names, rows)
        require_one_header(grid, first, names, rows)
    notes += [
        f"Column {place + 1} has no name, and was left out. Row {used.idxmax()} uses it."
        for place, name in enumerate(names)
        if not name and (used := rows[place] != "").any()
    ]
    named = [place for place, name in enumerate(names) if name]
    rows = rows[named]
    kept = (rows != "").any(axis=1)
    for what, marked in _not_data(rows, grid.texts.loc[first:last, named]):
        notes += _note(marked & kept, f"skipped as {what}")
        kept &= ~marked
    rows = rows[kept]
    if grid.origin.separator:
        lengths = grid.lengths[rows.index]
        notes += _note(lengths <= named[-1], "cut short, and read with empty cells at the end")
        longer = lengths > max(lengths.median(), named[-1] + 1)
        notes += _note(longer, "longer than most: see if a cell needs quotes")
    notes += _doubts(rows) if len(rows) > 2 and len(named) > 1 else []
    coded = {key: map(np.asarray, (x.cat.codes, x.cat.categories)) for key, x in rows.items()}
    texts = pd.DataFrame({key: categorical(*own) for key, own in coded.items()}, rows.index)
    origin = replace(grid.origin, header_row=first, header_rows=layout.header_rows)
    return Grid(texts, origin, tuple(notes), names=list(filter(None, names)))


def _refuse_misfits(grid: Grid, layout: Layout, rows: pd.DataFrame, width: int) -> None:
    """An unquoted separator pushes a row's last cell past the header, and shifts the others."""
    spilled, lengths = (rows.iloc[:, width:] != "").any(axis=1), grid.lengths[rows.index]
    if spilled.any():
        raise PrivtabError(
            f"Row {spilled.idxmax()} has more cells than the header has names. Quote any cell that "
            "holds the separator, name the last column, or give --header-row or --separator."
        )
    # The separator must be the header's own, and the rows must use it.
    unshared = grid.origin.separator != "," if width == 1 else (lengths == 1).mean() > 0.5
    if unshared and not layout.separator:
        raise PrivtabError(
            f"The header and the rows do not share the separator {grid.origin.separator!r}. "
            "Give --separator, or --header-row."
        )


def _not_data(rows: pd.DataFrame, header: pd.DataFrame) -> Iterator[tuple[str, "pd.Series[bool]"]]:
    """Which rows to skip, by rules that see one row at a time."""
    lead, rest = rows.iloc[:, 0], rows.iloc[:, 1:]
    if rest.empty:
        return
    alike = rows[lead.isin(header.iloc[:, 0].tolist())]
    copies = {at: (alike == line).all(axis=1) for at, line in enumerate(header.to_numpy())}
    is_copy = pd.DataFrame(copies, alike.index).any(axis=1)
    yield "a copy of the header", is_copy.reindex(rows.index, fill_value=False)
    total = _matches(lead, _TOTAL)
    for key in rest if total.any() else ():
        total &= _matches(rest[key], VALUE) | rest[key].isin(GAP_MARKS)
    yield "a total", total
    yield "a remark", _matches(lead, _REMARK) & (rest == "").all(axis=1)


def _doubts(rows: pd.DataFrame) -> Iterator[str]:
    """Rows that may not be data. Only other rows suggest so, which is why they are kept."""
    values = np.vectorize(lambda text: bool(VALUE.fullmatch(text)))(rows[:50].to_numpy())
    if not values[0].any() and (values[1:].mean(axis=0) > 0.9).any():
        yield (
            f"Row {rows.index[0]} has no number, but was read as data. If it holds units or the "
            "rest of the names, give --header-rows 2."
        )
    if (rows.iloc[-1, 1:] == "").all():
        yield (
            f"The last row, {rows.index[-1]}, has one cell, but was read as data. If it is a "
            "remark, remove it."
        )


def _matches(column: pd.Series, pattern: re.Pattern[str]) -> "pd.Series[bool]":
    return column.isin(list(filter(pattern.fullmatch, column.cat.categories)))


def _note(marked: "pd.Series[bool]", what: str) -> list[str]:
    count = int(marked.sum())
    more = f" and {count - 1:,} more were" if count > 1 else " was"
    return [f"Row {marked.idxmax()}{more} {what}."] if count else []
