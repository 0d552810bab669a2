"""NIST's national excerpts of the American Community Survey, and what is public about them."""

from pathlib import Path

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.schema.table_schema import TableSchema
from privtab.data.sets.sources import open_pinned

NOT_APPLICABLE = "N"
DICTIONARY = TableSchema.from_yaml(Path(__file__).with_name("nist.yml").read_text("utf-8")).columns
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
    if year not in (2018, 2019):
        raise PrivtabError(f"year must be 2018 or 2019, not {year!r}.")
    names, file = _columns(features), open_pinned(f"nist/national{int(year)}.csv")
    return pd.read_csv(file, dtype=str, na_filter=False, usecols=names)


@versioned(1)
def nist_schema(features: str = "all") -> TableSchema:
    """The public schema of `load_nist`, from NIST's documentation. It reads no row.

    NIST lists no codes for `INDP`, so a release learns those under its budget.

    Args:
        features: "all", "simple" or "demographic".

    Example:
        >>> nist_schema("demographic").columns["AGEP"].domain.high
        99.0
    """
    return TableSchema({name: DICTIONARY[name] for name in _columns(features)}, public=True)


def _columns(features: str) -> list[str]:
    if features not in _FEATURES:
        raise PrivtabError(f"No features {features!r}. Choose from: {', '.join(_FEATURES)}.")
    return _FEATURES[features]
