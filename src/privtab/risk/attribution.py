"""Look real people up in the synthetic table, by their whole row or by their keys.

What that tells of a secret is the targeted correct attribution probability (Taub et al., 2018).
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.values.tables import require_columns
from privtab.risk.significance import Outcomes, rate, rate_score
from privtab.utility.coding import CodedTables, Codes, Mask, Score, combine_codes, count_parts

_NO_KEYS = "there are no key columns"
SECRET_BINS = 5  # a secret number counts as guessed when its fifth of the population is right
_KEY_BINS = 100  # an attacker knows a number to its percentile, and an age in years exactly
_GROUP_BINS, _GROUP_CATEGORIES = 5, 40  # groups are broad, so that each has people to count
_LEAST_GROUP, _LISTED_GROUPS = 30, 8  # a rate among fewer says little; the list is read by eye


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
    return _score(*_distinct_rows(real, synthetic, [*keys, target]), keys, target)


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
    distinct, rows = _distinct_rows(real, synthetic, columns), []
    for count in key_counts:
        if not 0 < count < len(columns):
            raise PrivtabError(f"{len(columns)} columns leave no target or key with {count} keys.")
        for keys in combinations(columns, count):
            label = {"keys": ", ".join(map(str, keys)), "key_count": count}
            for target in (name for name in columns if name not in keys):
                rows.append(label | {"target": target} | asdict(_score(*distinct, keys, target)))
    return pd.DataFrame(rows)


def _distinct_rows(
    real: pd.DataFrame, synthetic: pd.DataFrame, columns: Sequence[str]
) -> tuple[dict[str, Codes], Codes]:
    """The distinct rows, and each table's count of them, so that no score revisits a row."""
    require_columns(real, columns, "real table")
    require_columns(synthetic, columns, "synthetic table")
    if len(set(columns)) < len(columns):
        raise PrivtabError(f"A column is named twice in {list(columns)}.")
    codes = {n: pd.factorize(pd.concat([real[n], synthetic[n]]))[0] + 1 for n in columns}  # gap: 0
    rows = pd.factorize(combine_codes(codes.values()))[0]
    examples = np.empty(rows.max() + 1, np.intp)
    examples[rows] = np.arange(len(rows))
    counts = count_parts(rows, [len(real), len(synthetic)])
    return {name: column[examples] for name, column in codes.items()}, counts


def _guesses(groups: Codes, targets: Codes, synthetic: Codes) -> tuple[Mask, Mask]:
    """Whether each row has its group's guess, and whether each group's `synthetic` rows agree."""
    # Any one synthetic target per group: if the group's rows are unanimous, it is the guess.
    guess, made = np.full(groups.max() + 1, -1), synthetic > 0
    guess[groups[made]] = targets[made]
    agrees = targets == guess[groups]
    return agrees, (np.bincount(groups, made & ~agrees) == 0) & (guess >= 0)


def _score(codes: dict[str, Codes], counts: Codes, keys: Sequence[str], target: str) -> TCAP:
    groups = combine_codes(codes[name] for name in keys)
    agrees, unanimous = _guesses(groups, codes[target], counts[1])
    real, made, correct = (np.bincount(groups, each) for each in (*counts, counts[0] * agrees))
    if not (used := unanimous & (real > 0)).any():
        return TCAP(np.nan, np.nan, 0, 0.0)
    return TCAP(
        per_synthetic=float(np.average(correct[used] / real[used], weights=made[used])),
        pooled=float(correct[used].sum() / real[used].sum()),
        matched_rows=int(real[used].sum()),
        disclosed=float(correct[used].sum() / real.sum()),
    )


def _key_codes(tables: CodedTables, keys: Sequence[str]) -> Codes:
    """One code for each combination of the keys, as precisely as an attacker would know them."""
    return combine_codes(tables.columns[name].binned(_KEY_BINS).codes for name in keys)


def exact_copies(tables: CodedTables) -> Score:
    """The `rate_score` of people whose whole row is in the synthetic table.

    `real_twins` is the share whose row another real row has too: what a second sample would match.
    """
    rows = combine_codes(column.places + 1 for column in tables.columns.values())
    real, made, _ = tables.counts(rows)[:, rows]
    copied, twins = np.mean(real[tables.synthetic] > 0), np.mean(real[tables.real] > 1)
    return _rows_score(tables, made > 0, real > 0) | {"synthetic_rows": copied, "real_twins": twins}


def replicated_uniques(tables: CodedTables, keys: Sequence[str]) -> Score:
    """The `rate_score` of people whose keys occur once among real rows, and once in synthetic."""
    if not keys:
        return {"reason": _NO_KEYS}
    rows = _key_codes(tables, keys)
    real, made, control = tables.counts(rows)[:, rows]
    hit, copy = (real + control == 1) & (made == 1), real + control == 1
    copy[tables.control] = hit[tables.control]
    return _rows_score(tables, hit, copy)


def attribution_attack(tables: CodedTables, keys: Sequence[str], secret: str) -> Score:
    """Look up each person's `secret` by their `keys` in the synthetic table.

    Returns:
        The `rate_score` of right guesses among the rows that get one (`tcap`) and among all rows
        (`disclosed`), and the most exposed `groups`. With fine keys the first is near 1 after any
        leak at all, and only the second shows its size.
    """
    if not keys:
        return {"tcap": {"reason": _NO_KEYS}, "disclosed": {"reason": _NO_KEYS}, "groups": []}
    groups, secrets = _key_codes(tables, keys), tables.columns[secret].binned(SECRET_BINS).codes
    outcomes = []
    for published in tables.synthetic, tables.real:
        counts = np.bincount(published, minlength=len(groups))
        agrees, unanimous = _guesses(groups, secrets, counts)
        outcomes.append(np.where(unanimous[groups], agrees, np.nan))
    (found, copy), guessed = outcomes, np.mean(~np.isnan(outcomes[0][tables.real]))
    return {
        "tcap": _rows_score(tables, found, copy) | {"guessed": guessed},
        "disclosed": _rows_score(tables, found == 1, copy == 1),
        "groups": _exposed_groups(tables, keys, found == 1),
    }


def _rows_score(tables: CodedTables, made: Outcomes, copied: Outcomes) -> Score:
    """The `rate_score` of outcomes that are given for every row."""
    parts = tables.real, tables.control
    return rate_score([made[x] for x in parts], [copied[x] for x in parts], tables.rows_each)


def _exposed_groups(tables: CodedTables, keys: Sequence[str], right: Mask) -> list[Score]:
    """Values of the keys whose people most surely get right guesses."""
    groups: list[Score] = []
    of_members, of_others = right[tables.real], right[tables.control]
    for name in keys:
        binned = tables.columns[name].binned(_GROUP_BINS, _GROUP_CATEGORIES)
        real, control = binned.codes[tables.real], binned.codes[tables.control]
        for code, label in enumerate(binned.labels):
            members, others = of_members[real == code], of_others[control == code]
            if len(members) >= _LEAST_GROUP and members.any():
                group = {"group": f"{name} = {label}", "rows": len(members)}
                group |= rate(members, tables.rows_each)
                groups.append(group | {"control": others.mean() if len(others) else None})
    return sorted(groups, key=lambda group: -group["interval"][0])[:_LISTED_GROUPS]
