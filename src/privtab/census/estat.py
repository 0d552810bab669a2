"""Read e-Stat's small-area tables of sex by five-year age, as they are downloaded."""

import gzip
import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from os import PathLike
from pathlib import Path

import pandas as pd

from privtab.census.public_lists import with_names
from privtab.census.table import Categories, CountTable
from privtab.census.tabulation import tabulate
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.reader.grids import Layout
from privtab.data.reader.opening import read_grid
from privtab.data.reader.text_table import TextTable, text_table

_SEXES = {"男": "male", "女": "female"}
_AGE = re.compile(r"(\d+)[~〜](\d+)歳|(\d+)歳以上")
LEVELS, BY, COUNT = ("municipality", "town", "subdivision"), ("sex", "age"), "count"
_LEVEL_COLUMNS = ("地域階層レベル", "地域識別番号", "HYOSYO")  # table 3, that of 2015, and GIS
_TOP_AGE = 85
_MOST_ROWS = 1_000_000  # table 3 of all Japan would have 750,000
# The real tables of the book's experiments, which are neither shipped nor fetched.
_FILES = {
    "Ehime": ("h03_38.csv", "bc286afe5555ebef35be44eae6cdfdb3d33224c3cbc2432ba622bdea3f10e023"),
    "Osaka": ("tblT001082C27", "898b500de39a0c6d44fe582b4b5e6a6d67fa28722557fb0a9d37eff0b5a204c2"),
}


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
    return _tabulated(*estat_cells(path, Layout(), unknown_age=unknown_age))


def _tabulated(cells: TextTable, lists: Categories) -> CountTable:
    return tabulate(
        cells, levels=LEVELS, by=BY, count=COUNT, categories=lists, domain_is_public=True
    )


def estat_cells(
    path: str | PathLike[str], layout: Layout, *, unknown_age: bool = True, empty_rests: bool = True
) -> tuple[TextTable, Categories]:
    """What `read_estat` counts: a row per cell, and the header's categories.

    Without `empty_rests`, a `TOWN+` exists only if it has people, which no release may show.
    """
    try:
        opened = read_grid(Path(path), layout, _MOST_ROWS)
        grid = opened.texts.map(partial(unicodedata.normalize, "NFKC"))
        grid = grid[(grid != "").any(axis=1)].astype(object)
        if not (is_header := grid[:20].isin(_LEVEL_COLUMNS).any(axis=1)).any():
            raise PrivtabError(
                "It has no column 地域階層レベル, 地域識別番号 or HYOSYO: it is no small-area "
                "table of e-Stat. For any other table, name its columns of areas with --levels."
            )
        header = int(str(is_header.idxmax()))
        rows = _cells(*_areas_and_sexes(grid, header), unknown_age, empty_rests)
    except PrivtabError as error:
        raise PrivtabError(f"{path}: {error}") from None
    except (KeyError, IndexError) as error:
        raise PrivtabError(f"{path}: a column or row of sex by age is missing ({error}).") from None
    lists = {name: list(rows[name].unique()) for name in BY}
    origin = replace(opened.origin, header_row=header)
    return replace(text_table(rows, str(path)), origin=origin), lists


def with_rests(geography: TextTable) -> TextTable:
    """A public geography, with a `TOWN+` for each town that it divides."""
    areas = with_names(geography, LEVELS).cells.astype(object).reindex(columns=[*LEVELS]).dropna()
    towns = areas[areas["subdivision"] != areas["town"]]
    rests = towns.assign(subdivision=towns["town"] + "+")
    cells = pd.concat([areas, rests]).drop_duplicates().astype("category")
    return replace(geography, cells=cells) if len(areas) else geography


def is_estat(path: str | PathLike[str], layout: Layout) -> bool:
    """Whether `estat_cells` can read the file."""
    with suppress(PrivtabError):
        return bool(estat_cells(path, layout))
    return False


def _areas_and_sexes(grid: pd.DataFrame, header: int) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """The rows that name the areas, and the counts of men and of women in the same order."""
    rows = grid.loc[header:][1:].set_axis(list(grid.loc[header]), axis=1)
    if "地域階層レベル" in rows:  # the sexes stand one below the other
        rows = _coded(rows[rows["男女"].isin(_SEXES)], "地域階層レベル")
        men, women = (rows[rows["男女"] == label] for label in _SEXES)
        if list(men["code"]) != list(women["code"]):
            raise PrivtabError(
                "The rows of men and of women list different areas. Is it cut short?"
            )
        return men, [men, women]
    if "地域識別番号" in rows:  # side by side, each named above the first of its columns
        above = grid.loc[:header].iloc[-2]
        sexes = above.where(above != "").ffill().to_numpy()
        return _coded(rows, "地域識別番号"), [rows.loc[:, sexes == label] for label in _SEXES]
    # The GIS table has a second row of names, which start with the sex.
    rows = rows[1:].set_axis([label or code for code, label in rows.iloc[0].items()], axis=1)
    parts = [rows.filter(regex=f"^{label}").rename(columns=lambda x: x[1:]) for label in _SEXES]
    return _coded(rows, "HYOSYO"), parts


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
    areas: pd.DataFrame, sexes: list[pd.DataFrame], unknown_age: bool, empty_rests: bool
) -> pd.DataFrame:
    parts = [_by_age(each).set_axis(list(areas["code"])) for each in sexes]
    wide = pd.concat(parts, axis=1, keys=list(_SEXES.values()), names=["sex", "age"])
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
    cells = leaves.rename_axis("subdivision").melt(value_name=COUNT, ignore_index=False)
    rows: pd.DataFrame = cells.reset_index()
    return rows.assign(municipality=rows["subdivision"].str[:5], town=rows["subdivision"].str[:9])


@versioned(1)
@dataclass(frozen=True)
class RealTable:
    """People of known age in the small areas of one prefecture, from Japan's 2020 census.

    Args:
        name: "Ehime" or "Osaka". No file is opened until `load` is called.
    """

    name: str

    def __post_init__(self) -> None:
        if self.name not in _FILES:
            raise PrivtabError(f"No real table {self.name!r}. Choose from {', '.join(_FILES)}.")

    def load(self) -> CountTable:
        """Read the `CountTable` from `census/jp2020/`, below the folder in `PRIVTAB_DATA`."""
        return _load(self.name, Path(os.environ.get("PRIVTAB_DATA", "."), "census", "jp2020"))


@cache
def _load(name: str, folder: Path) -> CountTable:
    stem, sha256 = _FILES[name]
    for path in sorted(folder.glob(f"{stem}*")):
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        if hashlib.sha256(content).hexdigest() == sha256:
            # These counts are published, so they may decide which areas an experiment has.
            return _tabulated(*estat_cells(path, Layout(), unknown_age=False, empty_rests=False))
    raise PrivtabError(
        f"The {name} table is not shipped. Download {stem} from https://www.e-stat.go.jp/ "
        f"(sha256 {sha256}), and save it in census/jp2020/ below the folder in PRIVTAB_DATA."
    )
