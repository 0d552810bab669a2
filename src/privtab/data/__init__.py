"""Public data sets, splits and schemas."""

from privtab.data._catalogue import Task, load_task
from privtab.data._datasets import load_adult, load_cardio
from privtab.data._schema import Categories, Quantity
from privtab.data._tables import split

__all__ = ["Categories", "Quantity", "Task", "load_adult", "load_cardio", "load_task", "split"]
