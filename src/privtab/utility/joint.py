"""How closely the synthetic rows follow the real ones in several columns at once."""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats.contingency import expected_freq

from privtab.utility.boosting import MOST_ROWS, fit_trees
from privtab.utility.chance import chance_distance
from privtab.utility.coding import CodedTables

_BINS = 8  # a triple has about 500 combinations; with more, sampling noise would fill the score
_MOST_TABLES = 200  # a random choice of so many fixes the mean to a few percent of itself


def cross_table_errors(tables: CodedTables) -> dict[str, Any]:
    """The mean total variation distance from the real rows, over tables of three `columns`, or two.

    Returns:
        The error of the `synthetic` rows and of the `control` rows, and the number of `tables`.
        `independent` is that of the real columns' shares multiplied together, and `shuffled` that
        of as many rows as the synthetic ones drawn from those. `by_chance` is that of a second real
        sample, whose standard deviation in one table is `spread`. Or a `reason` why there is none.
    """
    if (count := len(tables.names)) < 2:
        return {"reason": "it needs two columns"}
    rng, width = np.random.default_rng(0), min(count, 3)
    if math.comb(count, width) <= _MOST_TABLES:
        choices = list(map(np.array, combinations(range(count), width)))
    else:
        choices = [rng.choice(count, width, replace=False) for _ in range(_MOST_TABLES)]
    bins, found = [tables.binned(name, _BINS, _BINS) for name in tables.names], []
    for choice in choices:
        shape = [len(bins[each].labels) for each in choice]
        codes = np.ravel_multi_index([bins[each].codes for each in choice], shape)
        real, made, control = (
            np.bincount(codes[part], minlength=math.prod(shape))
            for part in (tables.real, tables.synthetic, tables.control)
        )
        apart = expected_freq(real.reshape(shape)).ravel()
        shuffled = rng.multinomial(made.sum(), apart / apart.sum())
        others = {"synthetic": made, "control": control, "independent": apart, "shuffled": shuffled}
        by_chance, spread = chance_distance(real, made)
        errors = {name: distance(real, other) for name, other in others.items()}
        found.append(errors | {"by_chance": by_chance, "spread": spread})
    means = {name: np.mean([each[name] for each in found]) for name in found[0]}
    return {"columns": width, "tables": len(choices), **means}


def three_way_error(crossed: dict[str, Any]) -> dict[str, Any]:
    """The errors of `cross_table_errors` and the number of `triples`, if it had three columns."""
    if crossed.get("columns") != 3:
        return {"reason": "it needs three columns"}
    errors = {name: crossed[name] for name in ("synthetic", "control", "independent")}
    return {"triples": crossed["tables"]} | errors


def distance(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The total variation distance of two tables of counts."""
    if not second.any():
        return math.nan
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)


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
