"""The real small-area tables of the book's experiments. They are not shipped, nor fetched."""

import gzip
import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from privtab.census.estat import COLUMNS, estat_cells
from privtab.census.table import CountTable
from privtab.census.tabulation import tabulate_text
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.reader.grids import Layout

_FILES = {
    "Ehime": ("h03_38.csv", "bc286afe5555ebef35be44eae6cdfdb3d33224c3cbc2432ba622bdea3f10e023"),
    "Osaka": ("tblT001082C27", "898b500de39a0c6d44fe582b4b5e6a6d67fa28722557fb0a9d37eff0b5a204c2"),
}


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
            cells, ages = estat_cells(path, Layout(), unknown_age=False, empty_rests=False)
            return tabulate_text(
                cells, COLUMNS, None, ages, domain_is_public=True, local_codes=False
            )
    raise PrivtabError(
        f"The {name} table is not shipped. Download {stem} from https://www.e-stat.go.jp/ "
        f"(sha256 {sha256}), and save it in census/jp2020/ below the folder in PRIVTAB_DATA."
    )
