"""Whose each row is."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.data.reader.text_table import TextTable
from privtab.data.values.fields import GAP_MARKS
from privtab.privacy.unit import NOBODY, Unit


def people_of(table: TextTable, person: str) -> NDArray[np.intp]:
    """Each row's person, numbered from 0, or `NOBODY` where the column `person` has a gap."""
    if person not in table.cells:
        raise PrivtabError(
            f"{table.source} has no person column {person!r}. It has {list(table.cells)}."
        )
    texts = table.cells[person]
    gaps = [text for text in texts.cat.categories if text.lower() in GAP_MARKS]
    people = pd.factorize(texts.cat.remove_categories(gaps))[0]
    if (people == NOBODY).all():
        raise PrivtabError(f"{table.source}: the person column {person!r} is empty.")
    return people


def dropped_note(people: NDArray[np.intp], unit: Unit) -> str:
    """What `unit.kept` drops. It speaks of private rows."""
    sizes = np.bincount(people[people != NOBODY])
    excess, unknown = (sizes - unit.max_rows).clip(min=0), len(people) - sizes.sum()
    note = (
        f"{excess.sum() + unknown:,} of {len(people):,} rows were dropped: {excess.sum():,} "
        f"beyond --max-rows {unit.max_rows}, from {np.count_nonzero(excess):,} of "
        f"{len(sizes):,} people"
    )
    return note + (f", and {unknown:,} with a gap in {unit.person!r}." if unknown else ".")
