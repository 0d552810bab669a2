"""How closely the synthetic rows follow the real ones in several columns at once."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from privtab.utility.boosting import MOST_ROWS, fit_trees
from privtab.utility.coding import CodedTables

_BINS = 8  # a triple has about 500 combinations; with more, sampling noise would fill the score
_MOST_TRIPLES = 200  # a random choice of so many fixes the mean to a few percent of itself


def three_way_error(tables: CodedTables) -> dict[str, Any]:
    """The mean total variation distance from the real rows, over triples of columns.

    Returns:
        The error of the `synthetic` rows, of the `control` rows and of `independent` columns, and
        the number of `triples`; or a `reason` why there is none.
    """
    if len(tables.names) < 3:
        return {"reason": "it needs three columns"}
    rng, count = np.random.default_rng(0), len(tables.names)
    if math.comb(count, 3) <= _MOST_TRIPLES:
        triples = list(map(np.array, combinations(range(count), 3)))
    else:
        triples = [rng.choice(count, 3, replace=False) for _ in range(_MOST_TRIPLES)]
    bins = [tables.binned(name, _BINS, _BINS) for name in tables.names]
    found: dict[str, list[float]] = {"synthetic": [], "control": [], "independent": []}
    for triple in triples:
        chosen = [bins[each] for each in triple]
        shape = [len(each.labels) for each in chosen]
        codes = (chosen[0].codes * shape[1] + chosen[1].codes) * shape[2] + chosen[2].codes
        real, *others = (each.reshape(shape) for each in tables.shares(codes, math.prod(shape)))
        apart = np.einsum("a,b,c->abc", real.sum((1, 2)), real.sum((0, 2)), real.sum((0, 1)))
        for errors, other in zip(found.values(), (*others, apart), strict=True):
            errors.append(np.abs(real - other).sum() / 2 if other.any() else np.nan)
    return {"triples": len(triples)} | {name: np.mean(each) for name, each in found.items()}


def propensity(tables: CodedTables) -> dict[str, Any]:
    """How well trees tell synthetic rows from real ones, on rows that they were not fitted to.

    Returns:
        The propensity mean squared error, `pmse`, and the `accuracy`; or a `reason`.
    """
    real, synthetic = (tables.sample(part, MOST_ROWS) for part in (tables.real, tables.synthetic))
    half = min(len(real), len(synthetic)) // 2
    if half < 10:
        return {"reason": "it needs 20 rows of each table"}
    fitted, scored = (
        tables.values.iloc[np.append(real[part], synthetic[part])]
        for part in (slice(0, half), slice(half, 2 * half))
    )
    labels = np.repeat([0, 1], half)
    chances = fit_trees(fitted, labels, tables.numeric, 2)(scored)[:, 1]
    return {"pmse": np.mean((chances - 0.5) ** 2), "accuracy": np.mean((chances > 0.5) == labels)}
