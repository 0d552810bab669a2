"""Public data sets, splits and schemas."""

from typing import TYPE_CHECKING

from privtab.common.lazy import lazy_exports
from privtab.data.values.domains import Categories, Quantity
from privtab.data.values.tables import split

if TYPE_CHECKING:
    from privtab.data.sets.catalogue import Task, load_task
    from privtab.data.sets.datasets import load_adult, load_cardio
    from privtab.data.sets.nist import load_nist, nist_schema

__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(["Task", "load_task"], "sets.catalogue")
    | dict.fromkeys(["load_adult", "load_cardio"], "sets.datasets")
    | dict.fromkeys(["load_nist", "nist_schema"], "sets.nist"),
)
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
