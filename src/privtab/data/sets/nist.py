"""NIST's national excerpts of the American Community Survey, and what is public about them."""

import io
from typing import Any

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.schema.table_schema import TableSchema, field_from_dict
from privtab.data.sets.sources import PinnedFile, Source, read_pinned

_FOLDER = (
    "https://raw.githubusercontent.com/usnistgov/SDNist/76b74a1ed2725f35980b786b8f00764117cd9bdb/"
    "BenchmarkData/ACSDataExcerpts"
)
NIST = {
    year: Source(
        files=(PinnedFile(f"nist/national{year}.csv", sha256, crlf=True),),
        url=f"{_FOLDER}/national/national{year}.csv",
    )
    for year, sha256 in {
        2018: "c183f88255b95dfd5715a093b83869958c10d1fe776ea53d7e095bfc417b93f9",
        2019: "b49ba83e18472b6b76438bb511a01668bdbe2c1ace54521614a32edcc748f79a",
    }.items()
}
# Only the check against NIST's package reads it.
NIST_DICTIONARY = Source(
    files=(
        PinnedFile(
            "nist/data_dictionary.json",
            "16a170c50b89ea15b41826ca439ac971345f1a545e17278e2bdfa891fe7b56e8",
        ),
    ),
    url=f"{_FOLDER}/data_dictionary.json",
)
NOT_APPLICABLE = "N"

# The dictionary lists the areas, and NIST's sample reports their densities.
_DENSITIES = {
    "01-01301": 2731.2,
    "06-07502": 33632.6,
    "06-08507": 3305.1,
    "08-00803": 3393.2,
    "13-04600": 3670.4,
    "17-03529": 15097.5,
    "17-03531": 11171.6,
    "19-01700": 3572.3,
    "24-01004": 4187.9,
    "26-02702": 4817.2,
    "28-01100": 2674.3,
    "29-01901": 5434.8,
    "30-00600": 16.3,
    "32-00405": 7990.5,
    "36-03710": 52864.7,
    "36-04010": 50441.6,
    "38-00100": 73.0,
    "40-00200": 90.7,
    "51-01301": 11162.8,
    "51-51255": 11224.3,
}


def _codes(first: int, last: int, *, or_n: bool = False) -> dict[str, Any]:
    values = [NOT_APPLICABLE] * or_n + [str(code) for code in range(first, last + 1)]
    return {"kind": "category", "values": values}


def _number(low: int, high: int, *, or_n: bool = False) -> dict[str, Any]:
    gaps = {"gap": NOT_APPLICABLE, "missing": True} if or_n else {}
    return {"kind": "number", "low": low, "high": high, "decimals": 0} | gaps


# NIST's data dictionary, in the files' order. Nothing here may be narrowed to fit the rows.
DICTIONARY: dict[str, dict[str, Any]] = {
    "PUMA": {"kind": "category", "values": list(_DENSITIES)},
    "AGEP": _number(0, 99),
    "SEX": _codes(1, 2),
    "MSP": _codes(1, 6, or_n=True),
    "HISP": _codes(0, 4),
    "RAC1P": _codes(1, 9),
    "NOC": _number(0, 19, or_n=True),
    "NPF": _number(2, 20, or_n=True),
    "HOUSING_TYPE": _codes(1, 3),
    "OWN_RENT": _codes(0, 2),
    "DENSITY": {"kind": "category", "values": [str(each) for each in sorted(_DENSITIES.values())]},
    # The dictionary lists no codes, and the list beside NIST's files was made from the rows.
    "INDP": {"kind": "category"},
    "INDP_CAT": _codes(0, 18, or_n=True),
    "EDU": _codes(1, 12, or_n=True),
    "PINCP": _number(-9000, 1_341_000, or_n=True),
    "PINCP_DECILE": _codes(0, 9, or_n=True),
    "POVPIP": _number(0, 501, or_n=True),
    "DVET": _codes(1, 6, or_n=True),
    "DREM": _codes(1, 2, or_n=True),
    "DPHY": _codes(1, 2, or_n=True),
    "DEYE": _codes(1, 2),
    "DEAR": _codes(1, 2),
    "PWGTP": _number(1, 9999),
    "WGTP": _number(0, 9999),
}
_FEATURES = {
    "all": list(DICTIONARY),
    "simple": [name for name in DICTIONARY if name not in ("INDP", "PWGTP", "WGTP")],
    "demographic": "AGEP SEX MSP RAC1P HOUSING_TYPE OWN_RENT EDU PINCP_DECILE DVET DEYE".split(),
}


@versioned(1)
def load_nist(year: int = 2019, features: str = "all") -> pd.DataFrame:
    """NIST's national excerpt of the American Community Survey, a benchmark for synthesizers.

    Args:
        year: 2019, on which scores are published, or 2018, which NIST offers for tuning.
        features: "all" for the 24 columns, "simple" for 21 of them, or "demographic" for 10.

    Returns:
        The table as text, in which `N` means "not applicable". The first call downloads it.
    """
    if year not in NIST:
        raise PrivtabError(f"year must be 2018 or 2019, not {year!r}.")
    names = _columns(features)
    (content,) = read_pinned(NIST[year])
    return pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False, usecols=names)


@versioned(1)
def nist_schema(features: str = "all") -> TableSchema:
    """The public schema of `load_nist`, from NIST's documentation. It reads no file.

    NIST lists no codes for `INDP`, so a release learns those under its budget.

    Args:
        features: "all", "simple" or "demographic".

    Example:
        >>> nist_schema("demographic").columns["AGEP"].domain.high
        99.0
    """
    columns = {name: field_from_dict(DICTIONARY[name]) for name in _columns(features)}
    return TableSchema(columns, public=True)


def _columns(features: str) -> list[str]:
    if features not in _FEATURES:
        raise PrivtabError(f"No features {features!r}. Choose from: {', '.join(_FEATURES)}.")
    return _FEATURES[features]
