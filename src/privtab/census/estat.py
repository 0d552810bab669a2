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

from privtab.census.public_lists import with_names
from privtab.census.table import CountTable
from privtab.census.tabulation import Columns, tabulate_text
from privtab.common.errors import PrivtabError
from privtab.data.reader.grids import Layout
from privtab.data.reader.opening import read_grid
from privtab.data.reader.text_table import TextTable, text_table

_SEXES = {"男": "male", "女": "female"}
_AGE = re.compile(r"(\d+)[~〜](\d+)歳|(\d+)歳以上")
COLUMNS = Columns(("municipality", "town", "subdivision"), ("sex", "age"), "count")
_TOP_AGE = 85
_MOST_ROWS = 1_000_000  # table 3 of all Japan would have 750,000


def read_estat(path: str | PathLike[str], *, unknown_age: bool = True) -> CountTable:
    """Read a small-area table of Japan's census.

    A town with no subdivisions is its own only child. A suppressed area is left out, since e-Stat
    has merged its people into another. Each town with subdivisions has one more, with the code
    `TOWN+`, for any people beyond those. Ages from 85 are joined (from 75 in the GIS table).

    Args:
        path: Small-area table 3 of 2020 (`h03_NN.csv`) or 2015 (`003_NN.csv`), or the statistical
            GIS table of sex by age (T001082 or T000849), zipped or not.
        unknown_age: Whether people of unknown age are counted, in a category of their own.

    Returns:
        Counts by sex and age for each municipality, town and subdivision. The list of areas comes
        from the file, and the ledger of a release says so.
    """
    cells, categories = estat_cells(path, Layout(), unknown_age=unknown_age)
    return tabulate_text(cells, COLUMNS, None, categories, domain_is_public=True, local_codes=False)


def estat_cells(
    path: str | PathLike[str], layout: Layout, *, unknown_age: bool = True, empty_rests: bool = True
) -> tuple[TextTable, TextTable]:
    """What `read_estat` counts: a row per cell with `COLUMNS`, and the header's categories.

    Without `empty_rests`, a `TOWN+` exists only if it has people, which no release may show.
    """
    try:
        opened = read_grid(Path(path), layout, _MOST_ROWS)
        grid = opened.cells.map(partial(unicodedata.normalize, "NFKC"))
        grid = grid[(grid != "").any(axis=1)].astype(object)
        for row, cells in grid[:20].iterrows():
            if "地域階層レベル" in cells.to_numpy():
                areas, counts = _table_3(grid.loc[row:])
                break
            if "地域識別番号" in cells.to_numpy():
                areas, counts = _table_3_of_2015(grid.loc[row:], grid.loc[:row].iloc[-2])
                break
            if "HYOSYO" in cells.to_numpy():
                areas, counts = _gis_table(grid.loc[row:])
                break
        else:
            raise PrivtabError(
                "It has no column 地域階層レベル, 地域識別番号 or HYOSYO: it is no small-area "
                "table of e-Stat. For any other table, name its columns of areas with --levels."
            )
        rows = _cells(areas, counts, unknown_age, empty_rests)
    except PrivtabError as error:
        raise PrivtabError(f"{path}: {error}") from None
    except (KeyError, IndexError) as error:
        raise PrivtabError(f"{path}: a column or row of sex by age is missing ({error}).") from None
    lists = pd.DataFrame({name: pd.Series(rows[name].unique()) for name in COLUMNS.by})
    origin = replace(opened.origin, header_row=int(str(row)))
    return replace(text_table(rows, str(path)), origin=origin), text_table(lists, str(path))


def with_rests(geography: TextTable) -> TextTable:
    """A public geography, with a `TOWN+` for each town that it divides."""
    areas = with_names(geography, COLUMNS.levels).cells.astype(object)
    areas = areas.reindex(columns=[*COLUMNS.levels]).dropna()
    towns = areas[areas["subdivision"] != areas["town"]]
    rests = towns.assign(subdivision=towns["town"] + "+")
    cells = pd.concat([areas, rests]).drop_duplicates().astype("category")
    return replace(geography, cells=cells) if len(areas) else geography


def is_estat(path: str | PathLike[str], layout: Layout) -> bool:
    """Whether `estat_cells` can read the file."""
    with suppress(PrivtabError):
        return bool(estat_cells(path, layout))
    return False


def _table_3(grid: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    rows = grid[1:].set_axis(list(grid.iloc[0]), axis=1)
    rows = _coded(rows[rows["男女"].isin(_SEXES)], "地域階層レベル")
    parts = {sex: rows[rows["男女"] == label] for label, sex in _SEXES.items()}
    if not np.array_equal(parts["male"]["code"], parts["female"]["code"]):
        raise PrivtabError("The rows of men and of women list different areas. Is it cut short?")
    return parts["male"], {sex: _by_age(part) for sex, part in parts.items()}


def _table_3_of_2015(
    grid: pd.DataFrame, sexes: pd.Series
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The sexes stand side by side, each named in the row above the first of its columns."""
    rows = grid[1:].set_axis(list(grid.iloc[0]), axis=1)
    above = sexes.where(sexes != "").ffill().to_numpy()
    counts = {sex: _by_age(rows.loc[:, above == label]) for label, sex in _SEXES.items()}
    return _coded(rows, "地域識別番号"), counts


def _gis_table(grid: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    names = [label or code for code, label in zip(grid.iloc[0], grid.iloc[1], strict=True)]
    rows = grid[2:].set_axis(names, axis=1)
    counts = {}
    for label, sex in _SEXES.items():
        own = rows[[name for name in names if name.startswith(label)]]
        counts[sex] = _by_age(own.rename(columns=lambda name: name[1:]))
    return _coded(rows, "HYOSYO"), counts


def _coded(rows: pd.DataFrame, level: str) -> pd.DataFrame:
    """With each area's whole `code`, and its `level` as 2020 numbers them.

    That is 1 for a municipality, 2 for a town, 3 for a town with subdivisions, and 4 for those.
    In 2015 every town is 2, and a subdivision is 3.
    """
    is_older = level == "地域識別番号" or (
        level == "HYOSYO" and (rows["KEY_CODE"][rows[level] == "3"].str.len() > 9).any()
    )
    levels = rows[level].replace("3", "4") if is_older else rows[level]
    # A spreadsheet drops leading zeros, and the level says how many there were.
    digits = levels.map({"1": 0, "2": 4, "3": 4, "4": 6}).fillna(0).astype(int)
    if "KEY_CODE" in rows:
        codes = [code.zfill(5 + n) for code, n in zip(rows["KEY_CODE"], digits, strict=True)]
    else:
        parts = zip(rows["市区町村コード"], rows["町丁字コード"], digits, strict=True)
        codes = [city.zfill(5) + (town.zfill(n) if n else "") for city, town, n in parts]
    rows = rows.assign(code=codes)
    divided = (levels == "2") & rows["code"].isin(rows["code"][levels == "4"].str[:9])
    return rows.assign(level=levels.mask(divided, "3"))


def _by_age(rows: pd.DataFrame) -> pd.DataFrame:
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
    total = rows.filter(like="総数").iloc[:, 0]
    unknown = _numbers(total) - sum(bands.values())
    if (unknown < 0).any():
        raise PrivtabError(f"Row {(unknown < 0).idxmax()}: the ages add up to more than the total.")
    return pd.DataFrame(bands | {"unknown": unknown})


def _numbers(column: pd.Series) -> pd.Series:
    plain = column.str.replace(",", "").replace("-", "0")
    if (odd := ~plain.str.fullmatch(r"[0-9]+|X")).any():
        raise PrivtabError(f"Row {odd.idxmax()}: {column[odd].iloc[0]!r} is not a count, - or X.")
    return plain.replace("X", "nan").astype(float)


def _cells(
    areas: pd.DataFrame, counts: dict[str, pd.DataFrame], unknown_age: bool, empty_rests: bool
) -> pd.DataFrame:
    indexed = {sex: part.set_axis(list(areas["code"])) for sex, part in counts.items()}
    wide = pd.concat(indexed, axis=1, names=["sex", "age"])
    level = areas["level"].to_numpy()
    if (odd := ~areas["level"].isin(list("1234")) | areas["code"].duplicated()).any():
        raise PrivtabError(f"Row {odd.idxmax()}: an unknown level, or an area listed twice.")
    leaves, divided = wide[(level == "2") | (level == "4")].dropna(), wide[level == "3"].dropna()
    listed = leaves.groupby(leaves.index.str[:9]).sum()
    rest = divided - listed.reindex(divided.index, fill_value=0)
    towns = wide.index[level == "3"]
    towns = towns[towns.isin(rest.index) | towns.isin(listed.index)]  # less those wholly suppressed
    rest = rest.reindex(towns, fill_value=0) if empty_rests else rest[rest.any(axis=1)]
    leaves = pd.concat([leaves, rest.rename(lambda code: f"{code}+")])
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
