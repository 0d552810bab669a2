"""Public data sets, splits and schemas."""

from privtab.data.sets.catalogue import Task, load_task
from privtab.data.sets.datasets import load_adult, load_cardio
from privtab.data.sets.nist import load_nist, nist_schema
from privtab.data.values.domains import Categories, Quantity
from privtab.data.values.tables import split

__all__ = [
    "Categories",
    "Quantity",
    "Task",
    "load_adult",
    "load_cardio",
    "load_nist",
    "load_task",
    "nist_schema",
    "split",
]
