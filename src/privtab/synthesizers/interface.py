"""The two verbs that every synthesizer has."""

from typing import Protocol, Self

import pandas as pd


class Synthesizer(Protocol):
    """Settings go to the constructor. Without a seed, each call draws fresh randomness."""

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self:
        """Learn from the rows of `table`, and return the model. A `seed` makes it repeatable."""

    def sample(self, rows: int, *, seed: int | None = None) -> pd.DataFrame:
        """Draw a table of so many `rows`. A `seed` makes it repeatable."""


def synthesize(model: Synthesizer, table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A seeded experiment: fit, then sample as many rows as the table has.

    Args:
        model: Any synthesizer.
        table: The real rows.
        seed: Of both the fit and the sample.

    Example:
        >>> from privtab.synthesizers import IndependentMarginals
        >>> synthesize(IndependentMarginals(), pd.DataFrame({"age": [30, 41, 52]}), seed=0).shape
        (3, 1)
    """
    return model.fit(table, seed=seed).sample(len(table), seed=seed)
