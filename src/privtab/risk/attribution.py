"""Targeted correct attribution probability (Taub et al., 2018)."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import require_columns
from privtab.risk.rates import Outcomes, rate, rate_score
from privtab.utility.coding import CodedTables, Codes

NO_KEYS = "there are no key columns"
SECRET_BINS = 5  # a secret number counts as guessed when its fifth of the population is right
_KEY_BINS = 100  # an attacker knows a number to its percentile, and an age in years exactly
_GROUP_BINS, _GROUP_CATEGORIES = 5, 40  # groups are broad, so that each has people to count
_LEAST_GROUP, _LISTED_GROUPS = 30, 8  # a rate among fewer says little; the list is read by eye
_LARGEST_DENSE_RANGE = 1 << 16  # an array with a count for each such code fits a processor's cache


@dataclass(frozen=True)
class TCAP:
    """The success of an attacker who looks a person's target up by their keys.

    The attacker guesses only for keys whose synthetic rows all share one target: those whose
    within-equivalence-class attribution probability (WEAP) is 1. The first two scores are NaN when
    no real row has such a key.

    Attributes:
        per_synthetic: Each matched synthetic row's share of correct guesses, averaged.
        pooled: Correct guesses over the real rows that get a guess.
        matched_rows: How many real rows get a guess.
        disclosed: Correct guesses over all real rows.
    """

    per_synthetic: float
    pooled: float
    matched_rows: int
    disclosed: float


@versioned(1)
def tcap(real: pd.DataFrame, synthetic: pd.DataFrame, *, keys: Sequence[str], target: str) -> TCAP:
    """How often a person's target can be read from the synthetic rows that share their keys.

    Values are compared exactly, and a missing value equals a missing value.

    Args:
        real: The people who are attacked.
        synthetic: The table that the attacker holds.
        keys: The columns that the attacker knows of each person.
        target: The column that the attacker wants.

    Returns:
        The scores. Compare them with those of real rows that the synthesizer never saw.

    Example:
        >>> real = pd.DataFrame({"age": [30, 30, 40, 50], "ill": ["no", "yes", "no", "no"]})
        >>> synthetic = pd.DataFrame({"age": [30, 40, 40], "ill": ["no", "no", "yes"]})
        >>> tcap(real, synthetic, keys=["age"], target="ill")
        TCAP(per_synthetic=0.5, pooled=0.5, matched_rows=2, disclosed=0.25)
    """
    if isinstance(keys, str) or not keys or target in keys:
        raise PrivtabError(f"keys must be a list of columns without the target, not {keys!r}.")
    distinct = _DistinctRows(real, synthetic, [*keys, target])
    return distinct.score(distinct.group(keys), target)


@versioned(1)
def tcap_grid(
    real: pd.DataFrame,
    synthetic: pd.DataFrame,
    *,
    columns: Sequence[str],
    key_counts: Iterable[int] = (3, 4, 5),
) -> pd.DataFrame:
    """TCAP for every choice of keys among `columns`, with each other column as the target.

    Args:
        real: The people who are attacked.
        synthetic: The table that the attacker holds.
        columns: The columns that can be keys or the target.
        key_counts: The numbers of keys to try. Each must leave a column for the target.

    Returns:
        A row for each choice: its `keys`, `key_count` and `target`, and the attributes of `TCAP`.
    """
    distinct, rows = _DistinctRows(real, synthetic, columns), []
    for count in key_counts:
        if not 0 < count < len(columns):
            raise PrivtabError(f"{len(columns)} columns leave no target or key with {count} keys.")
        for keys in combinations(columns, count):
            groups = distinct.group(keys)
            label = {"keys": ", ".join(map(str, keys)), "key_count": count}
            targets = [name for name in columns if name not in keys]
            rows += [label | {"target": t} | asdict(distinct.score(groups, t)) for t in targets]
    return pd.DataFrame(rows)


class _DistinctRows:
    """Both tables as counts of their distinct rows, so that a combination never revisits a row."""

    def __init__(self, real: pd.DataFrame, synthetic: pd.DataFrame, columns: Sequence[str]) -> None:
        require_columns(real, columns, "real table")
        require_columns(synthetic, columns, "synthetic table")
        if len(set(columns)) < len(columns):
            raise PrivtabError(f"A column is named twice in {list(columns)}.")
        codes = {name: _shared_codes(real[name], synthetic[name]) for name in columns}
        row, _ = pd.factorize(combine_codes(codes.values()))
        example = np.empty(row.max() + 1, dtype=np.intp)
        example[row] = np.arange(len(row))
        self._codes = {name: column[example] for name, column in codes.items()}
        self._real = np.bincount(row[: len(real)], minlength=len(example))
        self._synthetic = np.bincount(row[len(real) :], minlength=len(example))
        self._generated = np.flatnonzero(self._synthetic)
        self.of_real_rows = row[: len(real)]

    def group(self, keys: Sequence[str]) -> Codes:
        return combine_codes(self._codes[name] for name in keys)

    def guesses(self, groups: Codes, target: str) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether each row has its key's guess, and whether each key's synthetic rows agree."""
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


def key_codes(tables: CodedTables, keys: Sequence[str]) -> Codes:
    """One code for each combination of the keys, as precisely as an attacker would know them."""
    return combine_codes(tables.binned(name, _KEY_BINS).codes for name in keys)


def attribution_attack(tables: CodedTables, keys: Sequence[str], secret: str) -> dict[str, Any]:
    """Look up each person's `secret` by their `keys` in the synthetic table.

    Returns:
        The `rate_score` of right guesses among the rows that get one (`tcap`) and among all rows
        (`disclosed`), and the most exposed `groups`. With fine keys the first is near 1 after any
        leak at all, and only the second shows its size.
    """
    if not keys:
        return {"tcap": {"reason": NO_KEYS}, "disclosed": {"reason": NO_KEYS}, "groups": []}
    secrets = tables.binned(secret, SECRET_BINS).codes
    table = pd.DataFrame({"key": key_codes(tables, keys), "secret": secrets})
    real, control = tables.real, tables.control
    found, copy = (_attributions(table, table[part]) for part in (tables.synthetic, real))
    scored, right = partial(rate_score, rows_each=tables.rows_each), found == 1
    score = scored(found[real], found[control], copy[real], copy[control])
    return {
        "tcap": score | {"guessed": np.mean(~np.isnan(found[real]))},
        "disclosed": scored(right[real], right[control], copy[real] == 1, copy[control] == 1),
        "groups": _exposed_groups(tables, keys, right),
    }


def _attributions(people: pd.DataFrame, synthetic: pd.DataFrame) -> Outcomes:
    rows = _DistinctRows(people, synthetic, ["key", "secret"])
    groups = rows.group(["key"])
    agrees, unanimous = rows.guesses(groups, "secret")
    return np.where(unanimous[groups], agrees, np.nan)[rows.of_real_rows]


def _exposed_groups(tables: CodedTables, keys: Sequence[str], right: Outcomes) -> list[Any]:
    """Values of the keys whose people most surely get right guesses."""
    groups: list[dict[str, Any]] = []
    for name in keys:
        binned = tables.binned(name, _GROUP_BINS, _GROUP_CATEGORIES)
        for code, label in enumerate(binned.labels):
            members, others = (
                right[part][binned.codes[part] == code] for part in (tables.real, tables.control)
            )
            if len(members) >= _LEAST_GROUP and members.any():
                group = {"group": f"{name} = {label}", "rows": len(members)}
                group |= rate(members, tables.rows_each)
                groups.append(group | {"control": others.mean() if len(others) else None})
    return sorted(groups, key=lambda group: -group["interval"][0])[:_LISTED_GROUPS]
