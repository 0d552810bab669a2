"""The links that are bent most: those of any two columns, and the tables that users asked for."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from privtab.common.thresholds import CHANCE, LEAST_BENT, LIMITS, STANDARD_ERRORS
from privtab.utility.chance import chance_distance, chance_of_so_few
from privtab.utility.coding import CodedTables
from privtab.utility.joint import distance
from privtab.utility.rules import pair_samples

# A cell of a pair then holds enough rows to be judged. A kept table shows all of its areas.
_BINS, _CATEGORIES, _KEPT_CATEGORIES = 6, 40, 1000


def bent_pairs(tables: CodedTables) -> list[dict[str, Any]]:
    """The worst cell of each pair of columns whose link is bent beyond chance, the worst first.

    Returns:
        Among the rows whose column `given` is `among`, the shares of `real` and `synthetic` rows
        whose `column` is `value`.
    """
    samples = pair_samples(tables)
    ours, theirs = map(len, samples)
    bins = {name: tables.binned(name, _BINS, _CATEGORIES) for name in tables.names}
    codes = {name: [each.codes[rows] for rows in samples] for name, each in bins.items()}
    # A reader wants the share of an outcome by age, and not the reverse.
    names = sorted(tables.names, key=lambda name: -len(bins[name].labels))
    found, cells = [], 0
    for given, column in combinations(names, 2):
        height, width = len(bins[given].labels), len(bins[column].labels)
        seen, made = (
            np.bincount(a * width + b, minlength=height * width).reshape(height, width)
            for a, b in zip(codes[given], codes[column], strict=True)
        )
        cells += seen.size
        real, synthetic = seen / ours, made / theirs
        margins = [(real.sum(axis=axis), synthetic.sum(axis=axis)) for axis in (1, 0)]
        apart = [np.outer(*each) for each in zip(*margins, strict=True)]
        # A cell that moved with one of its columns is that column's fault, and no bent link.
        bent = _far(real, synthetic) & _far(real * apart[1], synthetic * apart[0])
        bent &= np.outer(*(~_far(*each) for each in margins))
        bent &= np.maximum(real, synthetic) >= LEAST_BENT
        sizes = bent * np.abs(np.sqrt(real) - np.sqrt(synthetic))  # its error is alike in all cells
        if 2 * sizes.max() > STANDARD_ERRORS * np.sqrt(1 / ours + 1 / theirs):
            row, at = np.unravel_index(sizes.argmax(), sizes.shape)
            cell = {"given": given, "among": bins[given].labels[row]}
            cell |= {"column": column, "value": bins[column].labels[at]}
            shares = {"real": seen[row, at] / seen[row].sum()}
            shares["synthetic"] = made[row, at] / made[row].sum()
            found.append((sizes.max(), seen[row, at], made[row, at], cell | shares))
    if not found:
        return []
    _, held, kept, pairs = zip(*sorted(found, key=lambda each: -each[0]), strict=True)
    chances = np.minimum(
        chance_of_so_few(kept, theirs, held, ours), chance_of_so_few(held, ours, kept, theirs)
    )
    return [pair for pair, chance in zip(pairs, chances, strict=True) if chance * cells < CHANCE]


def _far(first: Any, second: Any) -> Any:
    return np.maximum(first, second) > LIMITS["bent"].care * np.minimum(first, second)


def kept_table(tables: CodedTables, names: Sequence[str]) -> dict[str, Any]:
    """The errors of `cross_table_errors`, for the one table of the columns `names`."""
    rng, ours = np.random.default_rng(0), tables.real.stop
    columns = [tables.binned(name, _BINS, _KEPT_CATEGORIES).codes for name in names]
    theirs = tables.synthetic.stop - ours
    rows = {
        place: np.append(codes[: ours + theirs], rng.choice(codes[:ours], theirs))
        for place, codes in enumerate(columns)
    }
    cells = pd.DataFrame(rows).groupby(list(rows)).ngroup().to_numpy()
    real, made, shuffled = (
        np.bincount(part, minlength=cells.max() + 1)
        for part in np.split(cells, [ours, ours + theirs])
    )
    by_chance, spread = chance_distance(real, made)
    errors = {"synthetic": distance(real, made), "shuffled": distance(real, shuffled)}
    return {"names": list(names), **errors, "by_chance": by_chance, "spread": spread}
