"""Score an attack that gives each suspect a number, which should be higher for members."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, rankdata

from privtab.common.thresholds import LEAST_AUROC
from privtab.risk.rates import ALPHA
from privtab.risk.significance import Repeats, Score, fisher
from privtab.utility.coding import CodedTables, Rows

Values = NDArray[np.float64]
FALSE_POSITIVES = 0.01  # an average hides a few sure catches, so attacks are judged here too
_MOST_SUSPECTS = 2500  # from each table: they fix an AUROC to within 0.02


def suspects_of(tables: CodedTables) -> tuple[Rows, int]:
    """The places of some members and then of some control rows, and how many are members."""
    members, others = (tables.sample(x, _MOST_SUSPECTS) for x in (tables.real, tables.control))
    return np.append(members, others), len(members)


def score_beside_copy(suspicions: Sequence[Values], members: int, repeats: Repeats) -> Score:
    """The `suspicion_score` of the first `suspicions`. The second are against a full copy."""
    made, copy = suspicions
    score = suspicion_score(made[:members], made[members:], repeats)
    copied = suspicion_score(copy[:members], copy[members:], repeats)
    return score | {"copy": copied["value"], "copy_p": copied["p"]}


def suspicion_score(inside: Values, outside: Values, repeats: Repeats) -> Score:
    """The `auroc_score`, the share `caught` at 1% false positives, and a `p` that covers both.

    `caught` is None if the others are too few to show 1%.
    """
    score, (hits, accused) = auroc_score(inside, outside, repeats), caught(inside, outside)
    sure = fisher(hits, len(inside), accused, len(outside), repeats)
    share = hits / len(inside) if len(outside) * FALSE_POSITIVES >= 1 else None
    overall = score["p"] if score["value"] >= LEAST_AUROC else 1.0
    return score | {"caught": share, "p": 2 * min(overall, sure)}


def caught(inside: Values, outside: Values) -> tuple[int, int]:
    """How many members, and how many others, lie above the others' 99th percentile."""
    limit = np.quantile(outside, 1 - FALSE_POSITIVES, method="higher")
    return int(np.sum(inside > limit)), int(np.sum(outside > limit))


def auroc_score(inside: Values, outside: Values, repeats: Repeats | None = None) -> Score:
    """Like `rate_score`, for a suspicion. Guessing gives 0.5, which takes the control's place."""
    ranks_in, ranks_out = np.split(rankdata(np.append(inside, outside)), [len(inside)])
    beaten = (ranks_in - rankdata(inside)) / len(outside)
    beating = (ranks_out - rankdata(outside)) / len(inside)
    auroc, rows_each = float(beaten.mean()), repeats.mean if repeats else 1
    variance = beaten.var(ddof=1) / len(inside) + beating.var(ddof=1) / len(outside)
    error = np.sqrt(rows_each * variance)
    # DeLong's error vanishes when the ranks are all alike, so that of pure guessing sets a floor.
    guessing = np.sqrt(rows_each * (1 / len(inside) + 1 / len(outside)) / 12)
    reach = float(norm.isf(ALPHA / 2) * max(error, guessing / 4))
    low, high = max(auroc - reach, 0.0), min(auroc + reach, 1.0)
    return {
        "rows": len(inside),
        "value": auroc,
        "interval": (low, high),
        "control": 0.5,
        "control_rows": len(outside),
        "excess": auroc - 0.5,
        "excess_interval": (low - 0.5, high - 0.5),
        "p": float(norm.sf((auroc - 0.5) / max(error, guessing))),
    }
