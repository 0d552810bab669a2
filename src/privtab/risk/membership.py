"""Black-box membership inference: does the synthetic table crowd round its training rows?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.tables import is_quantity, require_columns

_BLOCK = 1 << 22  # distances held at once


@dataclass(frozen=True)
class Membership:
    auroc: float  # a half is guessing
    lower: float  # the 95% interval of `auroc`, by DeLong's method
    upper: float
    caught: float  # the share of members caught while accusing at most 1% of the others


@versioned(1)
def membership_inference(
    members: pd.DataFrame, others: pd.DataFrame, synthetic: pd.DataFrame, *, reference: pd.DataFrame
) -> Membership:
    """Suspect a row that is nearer to the synthetic table than to the attacker's `reference` rows.

    `others` and `reference` are separate real rows that the synthesizer never saw. The reference
    tells a copied row from one that is merely ordinary.
    """
    tables = {"members": members, "others": others, "synthetic": synthetic, "reference": reference}
    for role, table in tables.items():
        require_columns(table, members.columns, f"table of {role} rows")
    if min(len(members), len(others)) < 2:
        raise PrivtabError("The attack needs at least two members and two others.")
    suspects = _points(pd.concat([members, others]), reference, members.columns)
    near, usual = (
        _nearest(suspects, _points(table, reference, members.columns))
        for table in (synthetic, reference)
    )
    return separation(*np.split((usual + 1e-3) / (near + 1e-3), [len(members)]))


def separation(inside: NDArray[np.float64], outside: NDArray[np.float64]) -> Membership:
    """How well a score of suspicion tells the members from the others."""
    ranks_in, ranks_out = np.split(rankdata(np.append(inside, outside)), [len(inside)])
    beaten = (ranks_in - rankdata(inside)) / len(outside)
    beating = (ranks_out - rankdata(outside)) / len(inside)
    auroc = float(beaten.mean())
    reach = 1.96 * np.sqrt(beaten.var(ddof=1) / len(inside) + beating.var(ddof=1) / len(outside))
    caught = float((inside > np.quantile(outside, 0.99, method="higher")).mean())
    return Membership(auroc, float(max(auroc - reach, 0)), float(min(auroc + reach, 1)), caught)


def _points(table: pd.DataFrame, reference: pd.DataFrame, names: pd.Index) -> NDArray[np.float64]:
    """A quantity becomes its rank in the reference; a change of category is a step of length 1."""
    blocks = []
    for name in names:
        known, values = reference[name].dropna(), table[name]
        if is_quantity(known):
            rank = np.searchsorted(np.sort(known), values) / max(len(known), 1)
            blocks.append(np.where(values.isna(), -1.0, rank)[:, None])
        else:
            levels = pd.Index(known.value_counts().index[:100])
            codes = levels.get_indexer(pd.Index(values))
            blocks.append((codes[:, None] == np.arange(-1, len(levels))) / np.sqrt(2))
    return np.hstack(blocks)


def _nearest(queries: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths = (points**2).sum(axis=1)
    blocks = np.array_split(queries, 1 + len(queries) * len(points) // _BLOCK)
    closest = np.concatenate([(lengths - 2 * block @ points.T).argmin(axis=1) for block in blocks])
    return np.asarray(np.linalg.norm(queries - points[closest], axis=1))
