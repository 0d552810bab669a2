"""The two public tables that the papers use. Categories are text; quantities are numbers."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

from privtab.common.errors import PrivtabError
from privtab.data.sets.sources import open_pinned
from privtab.data.values.domains import Categories, Quantity, Schema
from privtab.data.values.tables import split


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


def load_adult() -> pd.DataFrame:
    """UCI Adult (Becker and Kohavi, 1996, CC BY 4.0): the 45,222 complete rows of both files.

    Returns:
        The table, without `education_num`, which repeats `education`. The first call downloads it.
    """
    names = list(_schema("adult"))
    names.insert(names.index("education") + 1, "education_num")
    parts = [
        pd.read_csv(file, names=names, skipinitialspace=True, na_values="?", comment="|")
        for file in map(open_pinned, ("adult/adult.data", "adult/adult.test"))
    ]
    table = pd.concat(parts).dropna().drop(columns="education_num").reset_index(drop=True)
    return table.assign(income=table["income"].str.rstrip("."))


def load_cardio() -> pd.DataFrame:
    """Cardiovascular Disease (Svetlana Ulianova): 70,000 rows, impossible values included.

    Returns:
        The table, without `id`. The first call downloads it.
    """
    kinds = {name: str for name, each in _schema("cardio").items() if isinstance(each, Categories)}
    file = open_pinned("cardio/cardio_train.csv")
    return pd.read_csv(file, sep=";", dtype=kinds).drop(columns="id")


_TASKS = {"cardio": (load_cardio, "cardio"), "adult": (load_adult, "income")}


def load_task(name: str, *, rows: int | None = None) -> Task:
    """Load a public data set, split 7:1:2 with a fixed seed.

    Args:
        name: "cardio" or "adult".
        rows: The most rows to keep in each part, or None for all.

    Returns:
        The three parts, with their target and schema.
    """
    if name not in _TASKS:
        raise PrivtabError(f"No data set {name!r}. Choose from: {', '.join(_TASKS)}.")
    load, target = _TASKS[name]
    train, validation, test = (part[:rows] for part in split(load(), (0.7, 0.1, 0.2), seed=0))
    return Task(train, validation, test, target, _schema(name))


def _schema(task: str) -> Schema:
    entries = yaml.safe_load(Path(__file__).with_name("tasks.yml").read_bytes())[task]
    return {
        name: Quantity(**entry) if isinstance(entry, dict) else Categories(entry)
        for name, entry in entries.items()
    }
