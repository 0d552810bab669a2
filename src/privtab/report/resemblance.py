"""How closely the synthetic rows follow the real distributions."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from privtab.data.fields import GAP_MARKS
from privtab.report.boosting import MOST_ROWS, fit_trees
from privtab.report.coding import Coded, shares
from privtab.utility.association import association_errors

_BINS, _COARSE_BINS, _MOST_TRIPLES = 20, 8, 200
_PAIR_ROWS = 2e8  # pairs of columns times rows


def marginals(coded: Coded) -> dict[str, dict[str, Any]]:
    return {name: _marginal(coded, name) for name in coded.names}


def _marginal(coded: Coded, name: str) -> dict[str, Any]:
    def distributions(most: int) -> tuple[list[str], Any, Any]:
        binned = coded.binned(name, most)
        parts = (binned.codes[part] for part in (coded.real, coded.synthetic))
        real, synthetic = (shares(part, len(binned.labels)) for part in parts)
        return binned.labels, real, synthetic

    levels = coded.levels.get(name)
    labels, real, synthetic = distributions(_BINS if levels is None else len(levels) + 1)
    values = coded.values[name].to_numpy()
    first, second = values[coded.real], values[coded.synthetic]
    found: dict[str, Any] = {
        "tvd": np.abs(real - synthetic).sum() / 2,
        "missing": {"real": np.isnan(first).mean(), "synthetic": np.isnan(second).mean()},
    }
    if levels is None:
        found |= _ends(*(np.sort(each[~np.isnan(each)]) for each in (first, second)))
    else:
        places = np.arange(len(levels))
        lost = places[(real[places] > 0) & (synthetic[places] == 0)]
        new = places[(real[places] == 0) & (synthetic[places] > 0)]
        found |= {
            "lost": {
                "count": len(lost),
                "rows": real[lost].sum(),
                "first": [labels[i] for i in lost[:10]],
            },
            "gap_like": real[[i for i in places if labels[i].lower() in GAP_MARKS]].sum(),
            "new": {"count": len(new), "rows": synthetic[new].sum()},
        }
        labels, real, synthetic = distributions(12)
    return found | {"labels": labels, "real": real, "synthetic": synthetic}


def _ends(real: Any, synthetic: Any) -> dict[str, Any]:
    if not (len(real) and len(synthetic)):
        return {}
    both = np.append(real, synthetic)
    below = [each.searchsorted(both, "right") / len(each) for each in (real, synthetic)]
    low, high = synthetic[0], synthetic[-1]
    return {
        "ks": np.abs(below[0] - below[1]).max(),
        "out_of_range": np.mean((synthetic < real[0]) | (synthetic > real[-1])),
        "piled_at_ends": np.isin(synthetic, (low, high)).mean()
        - np.mean((real <= low) | (real >= high)),
    }


def associations(coded: Coded) -> pd.DataFrame:
    """Numbers are ranked first, so that one outlier does not set a correlation."""
    most = int(np.clip(_PAIR_ROWS / len(coded.names) ** 2, 2000, 200_000))
    tables = []
    for part in (coded.real, coded.synthetic):
        rows = coded.values.iloc[coded.sample(part, most)]
        tables.append(
            pd.DataFrame(
                {
                    name: column.rank()
                    if name in coded.numeric
                    else column.fillna(-1).astype("category")
                    for name, column in rows.items()
                }
            )
        )
    return association_errors(*tables).replace({"measure": {"Pearson": "Spearman"}})


def three_way(coded: Coded) -> dict[str, Any]:
    """Mean total variation over triples of columns, beside that of independent columns."""
    if len(coded.names) < 3:
        return {"reason": "it needs three columns"}
    rng, count = np.random.default_rng(0), len(coded.names)
    if math.comb(count, 3) <= _MOST_TRIPLES:
        triples = list(map(np.array, combinations(range(count), 3)))
    else:
        triples = [rng.choice(count, 3, replace=False) for _ in range(_MOST_TRIPLES)]
    bins = [coded.binned(name, _COARSE_BINS) for name in coded.names]
    found: dict[str, list[float]] = {"synthetic": [], "control": [], "independent": []}
    for triple in triples:
        chosen = [bins[each] for each in triple]
        shape = [len(each.labels) for each in chosen]
        cells = (chosen[0].codes * shape[1] + chosen[1].codes) * shape[2] + chosen[2].codes
        real, synthetic, control = (
            shares(cells[part], int(np.prod(shape))).reshape(shape)
            for part in (coded.real, coded.synthetic, coded.control)
        )
        apart = np.einsum("a,b,c->abc", real.sum((1, 2)), real.sum((0, 2)), real.sum((0, 1)))
        for errors, other in zip(found.values(), (synthetic, control, apart), strict=True):
            errors.append(np.abs(real - other).sum() / 2 if other.any() else np.nan)
    return {"triples": len(triples)} | {name: np.mean(each) for name, each in found.items()}


def propensity(coded: Coded) -> dict[str, Any]:
    """Can trees tell synthetic rows from real ones? Scored on rows that they were not fitted to."""
    real, synthetic = (coded.sample(part, MOST_ROWS) for part in (coded.real, coded.synthetic))
    half = min(len(real), len(synthetic)) // 2
    if half < 10:
        return {"reason": "it needs 20 rows of each table"}
    fitted, scored = (
        coded.values.iloc[np.append(real[part], synthetic[part])]
        for part in (slice(0, half), slice(half, 2 * half))
    )
    labels = np.repeat([0, 1], half)
    chances = fit_trees(fitted, labels, coded.numeric, 2)(scored)[:, 1]
    return {"pmse": np.mean((chances - 0.5) ** 2), "accuracy": np.mean((chances > 0.5) == labels)}
