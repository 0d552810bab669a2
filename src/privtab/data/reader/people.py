"""Whose each row is, and the cap that bounds what one person adds to a table."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.data.reader.text_table import TextTable
from privtab.data.values.fields import GAP_MARKS

NOBODY = -1
_MOST_ROWS_EACH = 10_000  # noise is this many times larger, which is near its sampler's limit


@dataclass(frozen=True)
class Cap:
    """A person is all the rows with one text in the column `person`. Both fields are public."""

    person: str
    max_rows: int

    @classmethod
    def asked(
        cls, person: str | None, max_rows: int | None, one_row_each: bool = False
    ) -> Self | None:
        """None if neither is given, so that the unit of the guarantee is a row."""
        if person is None and max_rows is None:
            return None
        if one_row_each:
            raise PrivtabError("Give either --one-row-each, or --person with --max-rows.")
        if person is None or max_rows is None:
            raise PrivtabError(
                "Give both --person COL and --max-rows K: the column that tells people apart, and "
                "the most rows to keep of each. Choose K without looking at the rows."
            )
        if not (isinstance(max_rows, Integral) and 1 <= max_rows <= _MOST_ROWS_EACH):
            raise PrivtabError(
                f"--max-rows must be a whole number from 1 to {_MOST_ROWS_EACH:,}, not {max_rows}."
            )
        return cls(str(person), int(max_rows))

    def people(self, table: TextTable) -> NDArray[np.intp]:
        """Each row's person, numbered from 0, or `NOBODY` where the cell is a gap.

        A row with a gap could be anyone's, so no cap can hold for it, and it is never kept.
        """
        if self.person not in table.cells:
            raise PrivtabError(
                f"{table.source} has no person column {self.person!r}. It has {list(table.cells)}."
            )
        cells = table.cells[self.person]
        gaps = [text for text in cells.cat.categories if text.lower() in GAP_MARKS]
        people = pd.factorize(cells.cat.remove_categories(gaps))[0]
        if (people == NOBODY).all():
            raise PrivtabError(f"{table.source}: the person column {self.person!r} is empty.")
        return people

    def kept(self, people: NDArray[np.intp], coins: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Each person's rows with the lowest `coins`. No one's rows compete with another's."""
        order = np.lexsort((coins, people))
        in_order, kept = people[order], np.asarray(people != NOBODY)
        # In this order, a row is one too many if the row `max_rows` before it is the same person's.
        kept[order[self.max_rows :]] &= in_order[self.max_rows :] != in_order[: -self.max_rows]
        return kept

    def note(self, people: NDArray[np.intp]) -> str:
        """What was dropped. It speaks of private rows."""
        sizes = np.bincount(people[people != NOBODY])
        excess, unknown = (sizes - self.max_rows).clip(min=0), len(people) - sizes.sum()
        note = (
            f"{excess.sum() + unknown:,} of {len(people):,} rows were dropped: {excess.sum():,} "
            f"beyond --max-rows {self.max_rows}, from {np.count_nonzero(excess):,} of "
            f"{len(sizes):,} people"
        )
        return note + (f", and {unknown:,} with a gap in {self.person!r}." if unknown else ".")
