"""Read e-Stat's small-area tables of sex by five-year age, as they are downloaded."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from privtab.census.table import CountTable
from privtab.census.tabulation import Columns, tabulate_text
from privtab.common.errors import PrivtabError
from privtab.data.grids import Layout
from privtab.data.opening import read_grid
from privtab.data.reader import TextTable, text_table

_SEXES = {"男": "male", "女": "female"}
_AGE = re.compile(r"(\d+)[~〜](\d+)歳|(\d+)歳以上")
COLUMNS = Columns(("municipality", "town", "subdivision"), ("sex", "age"), "count")
_TOP_AGE = 85
_MOST_ROWS = 1_000_000  # table 3 of all Japan would have 750,000


def read_estat(path: str | PathLike[str], *, unknown_age: bool = True) -> CountTable:
    """Read a small-area table of Japan's census.

    A town with no subdivisions is its own only child. A suppressed area is left out, since e-Stat
    has merged its people into another. People that a town has beyond its listed subdivisions form
    one more, with the code `TOWN+`. Ages from 85 are joined (from 75 in the GIS table).

    Args:
        path: Small-area table 3 (`h03_NN.csv`), or the statistical GIS table `tblT001082CNN.txt`.
        unknown_age: Whether people of unknown age are counted, in a category of their own.

    Returns:
        Counts by sex and age for each municipality, town and subdivision. The list of areas comes
        from the file, and the ledger of a release says so.
    """
    cells, categories = estat_cells(path, Layout(), unknown_age=unknown_age)
    return tabulate_text(cells, COLUMNS, None, categories, domain_is_public=True, local_codes=False)


def estat_cells(
    path: str | PathLike[str], layout: Layout, *, unknown_age: bool = True
) -> tuple[TextTable, TextTable]:
    """What `read_estat` counts: a row per cell with `COLUMNS`, and the header's categories."""
    try:
        opened = read_grid(Path(path), layout, _MOST_ROWS)
        grid = opened.cells.map(partial(unicodedata.normalize, "NFKC"))
        grid = grid[(grid != "").any(axis=1)].astype(object)
        for row, cells in grid[:20].iterrows():
            if "地域階層レベル" in cells.to_numpy():
                areas, counts = _table_3(grid.loc[row:])
                break
            if "HYOSYO" in cells.to_numpy():
                areas, counts = _gis_table(grid.loc[row:])
                break
        else:
            raise PrivtabError(
                "It has no column 地域階層レベル or HYOSYO: it is no small-area table of e-Stat. "
                "For any other table, name the columns of area codes with --levels."
            )
        rows = _cells(areas, counts, unknown_age)
    except PrivtabError as error:
        raise PrivtabError(f"{path}: {error}") from None
    except (KeyError, IndexError) as error:
        raise PrivtabError(f"{path}: a column or row of sex by age is missing ({error}).") from None
    lists = pd.DataFrame({name: pd.Series(rows[name].unique()) for name in COLUMNS.by})
    facts = (*opened.facts, f"e-Stat's header in row {row}")
    return replace(text_table(rows, str(path)), facts=facts), text_table(lists, str(path))


def is_estat(path: str | PathLike[str], layout: Layout) -> bool:
    """Whether `estat_cells` can read the file."""
    with suppress(PrivtabError):
        return bool(estat_cells(path, layout))
    return False


def _table_3(grid: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    rows = grid[1:].set_axis(list(grid.iloc[0]), axis=1)
    rows = rows[rows["男女"].isin(_SEXES)]
    # A spreadsheet drops leading zeros, and the level says how many there were.
    digits = rows["地域階層レベル"].map({"1": 0, "2": 4, "3": 4, "4": 6}).fillna(0)
    town = [
        code.zfill(int(n)) if n else ""
        for code, n in zip(rows["町丁字コード"], digits, strict=True)
    ]
    rows = rows.assign(
        code=rows["市区町村コード"].str.zfill(5) + town, level=rows["地域階層レベル"]
    )
    parts = {sex: rows[rows["男女"] == label] for label, sex in _SEXES.items()}
    if not np.array_equal(parts["male"]["code"], parts["female"]["code"]):
        raise PrivtabError("The rows of men and of women list different areas. Is it cut short?")
    return parts["male"], {sex: _by_age(part, "総数") for sex, part in parts.items()}


def _gis_table(grid: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    names = [label or code for code, label in zip(grid.iloc[0], grid.iloc[1], strict=True)]
    rows = grid[2:].set_axis(names, axis=1)
    digits = rows["HYOSYO"].map({"1": 5, "2": 9, "3": 9, "4": 11}).fillna(0)
    codes = [code.zfill(int(n)) for code, n in zip(rows["KEY_CODE"], digits, strict=True)]
    counts = {}
    for label, sex in _SEXES.items():
        own = rows[[name for name in names if name.startswith(label)]]
        counts[sex] = _by_age(own.rename(columns=lambda name: name[1:]), "の総数、年齢「不詳」含む")
    return rows.assign(code=codes, level=rows["HYOSYO"]), counts


def _by_age(rows: pd.DataFrame, total: str) -> pd.DataFrame:
    """Five-year bands, then the open band that follows them, then unknown. X becomes NaN."""
    bands: dict[str, pd.Series] = {}
    age = 0
    for name in rows.columns:
        if (band := _AGE.fullmatch(name)) and int(band[1] or band[3]) == age:
            label = f"{age}-{age + 4}" if band[2] and age < _TOP_AGE else f"{min(age, _TOP_AGE)}+"
            bands[label] = bands.get(label, 0) + _numbers(rows[name])
            age += 5
    if not list(bands)[-1].endswith("+"):
        raise PrivtabError(f"The columns of age stop at {age}.")
    unknown = _numbers(rows[total]) - sum(bands.values())
    if (unknown < 0).any():
        raise PrivtabError(f"Row {(unknown < 0).idxmax()}: the ages add up to more than the total.")
    return pd.DataFrame(bands | {"unknown": unknown})


def _numbers(column: pd.Series) -> pd.Series:
    plain = column.str.replace(",", "").replace("-", "0")
    if (odd := ~plain.str.fullmatch(r"[0-9]+|X")).any():
        raise PrivtabError(f"Row {odd.idxmax()}: {column[odd].iloc[0]!r} is not a count, - or X.")
    return plain.replace("X", "nan").astype(float)


def _cells(areas: pd.DataFrame, counts: dict[str, pd.DataFrame], unknown_age: bool) -> pd.DataFrame:
    indexed = {sex: part.set_axis(list(areas["code"])) for sex, part in counts.items()}
    wide = pd.concat(indexed, axis=1, names=["sex", "age"])
    level = areas["level"].to_numpy()
    if (odd := ~areas["level"].isin(list("1234")) | areas["code"].duplicated()).any():
        raise PrivtabError(f"Row {odd.idxmax()}: an unknown level, or an area listed twice.")
    leaves, divided = wide[(level == "2") | (level == "4")].dropna(), wide[level == "3"].dropna()
    listed = leaves.groupby(leaves.index.str[:9]).sum()
    rest = divided - listed.reindex(divided.index, fill_value=0)
    leaves = pd.concat([leaves, rest[rest.any(axis=1)].rename(lambda code: f"{code}+")])
    found = leaves.groupby(leaves.index.str[:5]).sum()
    published = wide[level == "1"].reindex(found.index)
    if (wrong := (found != published).any(axis=1) & published.notna().all(axis=1)).any():
        raise PrivtabError(f"The areas of {wrong.idxmax()} do not add up to its total row.")
    if not unknown_age:
        leaves = leaves.drop(columns="unknown", level="age")
    rows = leaves.rename_axis("subdivision").melt(value_name="count", ignore_index=False)
    cells: pd.DataFrame = rows.reset_index()
    return cells.assign(
        municipality=cells["subdivision"].str[:5], town=cells["subdivision"].str[:9]
    )
