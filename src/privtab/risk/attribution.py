"""Targeted correct attribution probability (Taub et al., 2018)."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.tables import require_columns

Codes = NDArray[np.int64]
_LARGEST_DENSE_RANGE = 1 << 16


@dataclass(frozen=True)
class TCAP:
    """The attacker guesses only for keys whose synthetic rows all share one target (WEAP = 1).

    Both readings are NaN when no real row has such a key.
    """

    per_synthetic: float  # each matched synthetic row's share of correct guesses, averaged
    pooled: float  # correct guesses over the real rows that get a guess
    matched_rows: int  # real rows that get a guess
    disclosed: float  # correct guesses over all real rows


@versioned(1)
def tcap(real: pd.DataFrame, synthetic: pd.DataFrame, *, keys: Sequence[str], target: str) -> TCAP:
    """Values are compared exactly, and a missing value equals a missing value."""
    if isinstance(keys, str) or not keys or target in keys:
        raise PrivtabError(f"keys must be a list of columns without the target, not {keys!r}.")
    cells = _Cells(real, synthetic, [*keys, target])
    return cells.score(cells.group(keys), target)


def attributions(
    real: pd.DataFrame, synthetic: pd.DataFrame, *, keys: Sequence[str], target: str
) -> NDArray[np.float64]:
    """For each real row: 1 if the attacker guesses its target, 0 if wrongly, NaN if not at all."""
    cells = _Cells(real, synthetic, [*keys, target])
    groups = cells.group(keys)
    agrees, unanimous = cells.guesses(groups, target)
    return np.where(unanimous[groups], agrees, np.nan)[cells.of_real_rows]


@versioned(1)
def tcap_grid(
    real: pd.DataFrame,
    synthetic: pd.DataFrame,
    *,
    columns: Sequence[str],
    key_counts: Iterable[int] = (3, 4, 5),
) -> pd.DataFrame:
    """TCAP for every choice of keys among `columns`, with each other column as the target."""
    cells, rows = _Cells(real, synthetic, columns), []
    for count in key_counts:
        if not 0 < count < len(columns):
            raise PrivtabError(f"{len(columns)} columns leave no target or key with {count} keys.")
        for keys in combinations(columns, count):
            groups = cells.group(keys)
            label = {"keys": ", ".join(map(str, keys)), "key_count": count}
            targets = [name for name in columns if name not in keys]
            rows += [label | {"target": t} | asdict(cells.score(groups, t)) for t in targets]
    return pd.DataFrame(rows)


class _Cells:
    """Both tables as counts of their distinct rows, so that a combination never revisits a row."""

    def __init__(self, real: pd.DataFrame, synthetic: pd.DataFrame, columns: Sequence[str]) -> None:
        require_columns(real, columns, "real table")
        require_columns(synthetic, columns, "synthetic table")
        if len(set(columns)) < len(columns):
            raise PrivtabError(f"A column is named twice in {list(columns)}.")
        codes = {name: _shared_codes(real[name], synthetic[name]) for name in columns}
        cell, _ = pd.factorize(combine_codes(codes.values()))
        example = np.empty(cell.max() + 1, dtype=np.intp)
        example[cell] = np.arange(len(cell))
        self._codes = {name: column[example] for name, column in codes.items()}
        self._real = np.bincount(cell[: len(real)], minlength=len(example))
        self._synthetic = np.bincount(cell[len(real) :], minlength=len(example))
        self._generated = np.flatnonzero(self._synthetic)
        self.of_real_rows = cell[: len(real)]

    def group(self, keys: Sequence[str]) -> Codes:
        return combine_codes(self._codes[name] for name in keys)

    def guesses(self, groups: Codes, target: str) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each cell has its key's guess, and whether each key's synthetic rows agree."""
        # Any one synthetic target per key: if the key's rows are unanimous, it is the guess.
        guess = np.full(groups.max() + 1, -1)
        guess[groups[self._generated]] = self._codes[target][self._generated]
        agrees = self._codes[target] == guess[groups]
        dissent = np.bincount(groups, self._synthetic * ~agrees)
        return agrees, (dissent == 0) & (guess >= 0)

    def score(self, groups: Codes, target: str) -> TCAP:
        agrees, unanimous = self.guesses(groups, target)
        synthetic, real = np.bincount(groups, self._synthetic), np.bincount(groups, self._real)
        used = unanimous & (real > 0)
        if not used.any():
            return TCAP(np.nan, np.nan, 0, 0.0)
        correct, matched = np.bincount(groups, self._real * agrees)[used], real[used]
        return TCAP(
            per_synthetic=float(np.average(correct / matched, weights=synthetic[used])),
            pooled=float(correct.sum() / matched.sum()),
            matched_rows=int(matched.sum()),
            disclosed=float(correct.sum() / self._real.sum()),
        )


def _shared_codes(first: pd.Series, second: pd.Series) -> Codes:
    codes, _ = pd.factorize(pd.concat([first, second], ignore_index=True))
    return codes.astype(np.int64) + 1  # a missing value becomes 0


def combine_codes(columns: Iterable[Codes]) -> Codes:
    """One code per distinct row, renumbered whenever the range grows large."""
    combined, *others = columns
    for column in others:
        combined = combined * (column.max() + 1) + column
        if combined.max() > _LARGEST_DENSE_RANGE:
            combined = pd.factorize(combined)[0].astype(np.int64)
    return combined
