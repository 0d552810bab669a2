"""A data set by name, split for Part II."""

from dataclasses import dataclass

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.datasets import load_adult, load_cardio
from privtab.data.public_schemas import ADULT_SCHEMA, CARDIO_SCHEMA
from privtab.data.schema import Schema
from privtab.data.tables import split

_DATA_SETS = {
    "cardio": (load_cardio, "cardio", CARDIO_SCHEMA),
    "adult": (load_adult, "income", ADULT_SCHEMA),
}


@dataclass(frozen=True)
class Task:
    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    target: str
    schema: Schema


def load_task(name: str, *, rows: int | None = None) -> Task:
    """`cardio` or `adult`, split 7:1:2 with a fixed seed. `rows` caps the size of each part."""
    if name not in _DATA_SETS:
        raise PrivtabError(f"No data set {name!r}. Choose from: {', '.join(_DATA_SETS)}.")
    load, target, schema = _DATA_SETS[name]
    train, validation, test = (part[:rows] for part in split(load(), (0.7, 0.1, 0.2), seed=0))
    return Task(train, validation, test, target, dict(schema))
