"""A column of a user's table: its kind, how its cells are spelled, and what it may hold."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from privtab.data.values.date_format import DateFormat
from privtab.data.values.domains import Domain
from privtab.data.values.number_format import NumberFormat

Format = NumberFormat | DateFormat
KINDS = ("number", "date", "category", "identifier", "text")
OTHER = "(other)"  # stands for every value that is too rare to be published
# In a column of numbers or dates. Among categories only an empty cell is missing: NA is Namibia.
GAP_MARKS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "none", "nil"}
    | {"missing", "unknown", "\\n", "<na>", "–", "—", "－", "不明", "不詳"}
)


@dataclass(frozen=True)
class Field:
    kind: str
    format: Format | None = None  # of a number or a date
    gap: str = ""  # how a missing number or date is written
    domain: Domain | None = None

    @property
    def withheld(self) -> bool:
        return self.kind in ("identifier", "text")

    def parse(self, cells: pd.Series) -> pd.Series:
        """From categorical text to floats, or to text with NaN for gaps."""
        spellings = list(cells.cat.categories)
        if self.format is None:
            values = np.array([cell or np.nan for cell in spellings], object)
        else:
            values = np.array(self.format.parse(spellings), float)
        return pd.Series(values[cells.cat.codes], name=cells.name)

    def spell(self, values: pd.Series) -> pd.Series:
        places, distinct = pd.factorize(values)
        cells = list(distinct) if self.format is None else self.format.spell(distinct)
        return pd.Series(np.array([*cells, self.gap], object)[places], name=values.name)

    def __str__(self) -> str:
        if self.format is None:
            return self.kind + (" (left empty)" if self.withheld else "")
        examples = self.format.parse(["2021-01-31 12:00", "12:00"])
        example = next(filter(math.isfinite, examples)) if self.kind == "date" else 1234.1234
        gaps = f", with {self.gap} for a gap" if self.gap else ""
        return f"{self.kind}, like {self.format.spell([example])[0]}{gaps}"
