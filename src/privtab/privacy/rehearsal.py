"""Go through a release's spending with no rows and no noise, to learn its scales beforehand."""

from collections.abc import Callable
from typing import Any

import numpy as np

from privtab.common.errors import PrivtabError
from privtab.data.reader.people import Cap
from privtab.privacy.curator import Array, Curator
from privtab.privacy.discrete import require_scale
from privtab.privacy.randomness import Randomness


class Rehearsal(Curator[Any]):
    """It prices and charges as any curator does. Its `stand_in` is made up from public facts."""

    def __init__(
        self,
        stand_in: Any,
        epsilon: float,
        delta: float | None,
        max_rows: int | None,
        open_votes: int = 0,
    ) -> None:
        cap = None if max_rows is None else Cap.asked("person", max_rows)
        super().__init__(stand_in, epsilon, delta, seed=0, open_votes=open_votes, cap=cap)

    def spend(self, scale: float) -> None:
        """Pay for one query whose answer is not needed."""
        self.count("rehearsal", lambda _: [], scale)

    def count_groups(
        self, purpose: str, query: Callable[[Any], Array], scales: Array, stream: tuple[int, int]
    ) -> Array:
        if len(measured := scales[np.isfinite(scales)]):
            require_scale(measured.max())
        return np.zeros((len(scales), 0), np.int32)

    def _noised(self, exact: Array, scale: float, randomness: Randomness) -> Array:
        require_scale(scale)
        return exact


def require_rows(rows: float, most: int) -> None:
    if not 1 <= rows <= most:
        raise PrivtabError(f"The number of rows must be from 1 to {most:,}, not {rows:,}.")
