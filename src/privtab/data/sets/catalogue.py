"""A data set by name, split for Part II."""

from dataclasses import dataclass

import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.sets.datasets import load_adult, load_cardio
from privtab.data.sets.public_schemas import ADULT_SCHEMA, CARDIO_SCHEMA
from privtab.data.values.domains import Schema
from privtab.data.values.tables import split

_DATA_SETS = {
    "cardio": (load_cardio, "cardio", CARDIO_SCHEMA),
    "adult": (load_adult, "income", ADULT_SCHEMA),
}


@dataclass(frozen=True)
class Task:
    """A public data set, ready for a prediction experiment.

    Args:
        train: The rows to fit on.
        validation: The rows to tune on.
        test: The rows to score on.
        target: The column to predict.
        schema: Public bounds and categories for every column.
    """

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    target: str
    schema: Schema


def load_task(name: str, *, rows: int | None = None) -> Task:
    """Load a public data set, split 7:1:2 with a fixed seed.

    Args:
        name: "cardio" or "adult".
        rows: The most rows to keep in each part, or None for all.

    Returns:
        The three parts, with their target and schema.
    """
    if name not in _DATA_SETS:
        raise PrivtabError(f"No data set {name!r}. Choose from: {', '.join(_DATA_SETS)}.")
    load, target, schema = _DATA_SETS[name]
    train, validation, test = (part[:rows] for part in split(load(), (0.7, 0.1, 0.2), seed=0))
    return Task(train, validation, test, target, dict(schema))
