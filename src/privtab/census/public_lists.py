"""Read the public lists of areas and categories, and refuse private rows in their place."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import Layout, plain_name
from privtab.data.reader.guessed_words import foreign_words, require_borne_out
from privtab.data.reader.opening import sheet_names
from privtab.data.reader.text_table import TextTable, read_text_table, text_table

_Entries = pd.DataFrame | pd.Series
_SAME_ROWS = 0.9  # a copy stays one when a few of its rows are edited


def read_geography(
    path: str | PathLike[str], levels: Sequence[str], private: TextTable | None = None
) -> TextTable:
    """The file's table, or the sheet that has the `levels` and is not the `private` table."""
    sheets = [with_names(each, levels) for each in _sheets(path, private)]
    found = _sheet_with(sheets, levels, lambda each: each.cells.reindex(columns=[*levels]).dropna())
    return _borne_out(found, found.cells.filter([*levels]), private)


def read_categories(
    path: str | PathLike[str], by: Sequence[str], private: TextTable | None = None
) -> TextTable:
    """As `read_geography`, for the variables in `by`. Each may have its own sheet."""
    sheets = _sheets(path, private)
    found = {name: _sheet_with(sheets, [name], partial(_values, name=name)) for name in by}
    lists = {name: _values(each, name).reset_index(drop=True) for name, each in found.items()}
    if len({id(each) for each in found.values()}) <= 1:
        sheet = next(iter(found.values()), sheets[0])
        return _borne_out(sheet, pd.DataFrame(lists, dtype=object).fillna(""), private)
    return text_table(pd.DataFrame(lists), str(path))


def listed_values(categories: TextTable, name: str) -> list[str]:
    """A column of values per variable, or two columns: the variable and a value."""
    if listed := list(_values(categories, name).unique()):
        return listed
    raise PrivtabError(
        f"{categories.source} lists no categories of {name!r}. Give it a column named {name!r}, "
        "with one category in each row."
    )


def with_names(table: TextTable, names: Iterable[str]) -> TextTable:
    """Spell as in `names` each header that differs from one of them only in case or width."""
    asked, headers = list(names), {}
    for name in asked:
        alike = [each for each in map(str, table.cells) if plain_name(each) == plain_name(name)]
        if len(alike) == 1 and alike[0] not in asked:
            headers[alike[0]] = name
    if not headers:
        return table
    folder = table.folder and table.folder.renamed(headers)
    return replace(table, cells=table.cells.rename(columns=headers), folder=folder)


def refuse_private_rows(
    listed: TextTable, flag: str, names: Sequence[str], table: TextTable, used: list[str]
) -> None:
    """Refuse a list of `names` that is the private `table`, or that has a row per person.

    `used` are all the columns of the table that are counted.
    """
    texts = with_names(listed, map(str, table.cells)).cells
    shared = [name for name in map(str, texts) if name in table.cells]
    if not set(shared) & set(used):
        return
    has_all = set(used) <= set(shared)
    sizes = len(texts), len(table.folder or table.cells)
    if min(sizes) >= _SAME_ROWS * max(sizes) and (has_all or texts.duplicated(shared).any()):
        rows = table.folder.whole(sizes[1], shared) if table.folder else table.cells
        ours, theirs = (_repeats(each[shared]) for each in (texts, rows))
        if ours.clip(upper=theirs.reindex(ours.index, fill_value=0)).sum() >= _SAME_ROWS * sizes[0]:
            raise _private(listed, f"holds the rows of {table.source}", flag)
    # A list may repeat an area for each of its parts, which another column then names, or evenly
    # for each category. People repeat it unevenly, and a column that names them does not count.
    is_twin = set(texts) == set(table.cells) and 2 * sizes[0] >= sizes[1]
    repeats = _repeats(texts[used] if is_twin or (has_all and len(used) > len(names)) else texts)
    if repeats.mean() >= 2 and repeats.nunique() > 1:
        raise _private(listed, "repeats its entries as a table with a row per person does", flag)


def _borne_out(listed: TextTable, used: pd.DataFrame, private: TextTable | None) -> TextTable:
    """No flag states a list's encoding, so the `used` cells, which are published, must show it."""
    if not (private and listed.origin and listed.origin.encoding_guessed):
        return listed
    words = foreign_words(used.to_numpy().ravel())
    require_borne_out(listed.source, words, private)
    return replace(listed, notes=listed.notes[1:])  # the first advises --encoding


def _private(listed: TextTable, fault: str, flag: str) -> PrivtabError:
    return PrivtabError(
        f"{listed.source} {fault}, so it cannot be the public --{flag}: an entry that only one "
        "person has would reveal them. Give a list from a public source, with each entry once. "
        f"If the private file's own list is public, give --domain-is-public in place of --{flag}."
    )


def _repeats(texts: _Entries) -> "pd.Series[int]":
    """How often each row occurs, by a hash of its text."""
    return pd.util.hash_pandas_object(texts, index=False).value_counts()


def _values(categories: TextTable, name: str) -> "pd.Series[str]":
    texts = with_names(categories, [name]).cells
    if name in texts:
        values = texts[name]
    elif texts.shape[1] == 2:
        values = texts.iloc[:, 1][texts.iloc[:, 0].map(plain_name) == plain_name(name)]
    else:
        values = pd.Series()
    return values[values != ""].astype(object)


def _sheets(path: str | PathLike[str], private: TextTable | None) -> list[TextTable]:
    sheets, names = [], sheet_names(Path(path))
    for name in names if len(names) > 1 else ():
        with suppress(PrivtabError):  # such as a sheet of notes
            sheet = read_text_table(path, Layout(sheet=name), confirming=True)
            sheets.append(replace(sheet, source=f"{path}, sheet {name!r}"))
    if others := [each for each in sheets if not (private and each.cells.equals(private.cells))]:
        return others
    try:
        return sheets or [read_text_table(path, confirming=True)]
    except PrivtabError as error:
        if not Path(path).is_file():
            raise
        raise PrivtabError(
            f"{error} Flags reach the private file alone, so save this list as CSV in UTF-8, "
            "with the names of its columns in row 1."
        ) from None


def _sheet_with(
    sheets: list[TextTable], names: Sequence[str], entries: Callable[[TextTable], _Entries]
) -> TextTable:
    """The sheet that has any `entries` of these `names`. Sheets that have some must agree."""
    if len(sheets) == 1:
        return sheets[0]
    found = [(each, set(_repeats(own).index)) for each in sheets if len(own := entries(each))]
    if not found:
        headers = "; ".join(f"{each.source} has {list(each.cells)}" for each in sheets)
        raise PrivtabError(f"No sheet has the columns {list(names)}: {headers}.")
    (first, listed), *rest = found
    if rival := next((each for each, own in rest if own != listed), None):
        raise PrivtabError(
            f"{first.source} and {rival.source} give different lists of {list(names)}. Rename "
            "these columns in the sheet that you do not mean, or save the other as its own file."
        )
    return first
