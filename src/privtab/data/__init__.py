"""Public data sets and splits."""

from privtab.data._datasets import load_adult, load_cardio
from privtab.data._tables import split

__all__ = ["load_adult", "load_cardio", "split"]
