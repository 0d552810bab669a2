"""The two verbs that every synthesizer has."""

from typing import Protocol, Self

import pandas as pd


class Synthesizer(Protocol):
    """Settings go to the constructor. Without a seed, each call draws fresh randomness."""

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self: ...

    def sample(self, rows: int, *, seed: int | None = None) -> pd.DataFrame: ...


def synthesize(model: Synthesizer, table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A seeded experiment: fit, then sample as many rows as the table has."""
    return model.fit(table, seed=seed).sample(len(table), seed=seed)


def chunk_sizes(rows: int, most: int = 4096) -> list[int]:
    """Sampling goes in chunks that fit the processor's cache, whatever the number of rows."""
    return [min(most, rows - start) for start in range(0, rows, most)]
