"""The links that are bent most: those of any two columns, and the tables that users asked for."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from privtab.common.thresholds import CHANCE, LEAST_BENT, LIMITS, STANDARD_ERRORS
from privtab.utility.chance import chance_distance, chance_of_so_uneven, distance
from privtab.utility.coding import (
    CodedTables,
    Mask,
    Score,
    Values,
    combine_codes,
    count_parts,
    cross_tables,
)
from privtab.utility.rules import pair_samples

# A cell of a pair then holds enough rows to be judged. A kept table shows all of its areas.
_BINS, _CATEGORIES, _KEPT_CATEGORIES = 6, 40, 1000


def bent_pairs(tables: CodedTables) -> list[Score]:
    """The worst cell of each pair of columns whose link is bent beyond chance, the worst first.

    Returns:
        Among the rows whose column `given` is `among`, the shares of `real` and `synthetic` rows
        whose `column` is `value`.
    """
    samples, bins = pair_samples(tables), tables.binned(_BINS, _CATEGORIES)
    ours, theirs = map(len, samples)
    # A reader wants the share of an outcome by age, and not the reverse.
    names = sorted(tables.names, key=lambda name: -len(bins[name].labels))
    found, cells = [], 0
    for (given, column), (seen, made) in cross_tables(bins, combinations(names, 2), samples):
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
    chances = chance_of_so_uneven(kept, theirs, held, ours)
    return [pair for pair, chance in zip(pairs, chances, strict=True) if chance * cells < CHANCE]


def _far(first: Values, second: Values) -> Mask:
    return np.maximum(first, second) > LIMITS["bent"].care * np.minimum(first, second)


def kept_table(tables: CodedTables, names: Sequence[str]) -> Score:
    """The errors of `cross_table_errors`, for the one table of the columns `names`."""
    rng, (ours, theirs, _) = np.random.default_rng(0), tables.sizes
    columns = (tables.columns[name].binned(_BINS, _KEPT_CATEGORIES).codes for name in names)
    rows = (np.append(x[: ours + theirs], rng.choice(x[:ours], theirs)) for x in columns)
    real, made, shuffled = count_parts(combine_codes(rows), [ours, theirs, theirs])
    by_chance, spread = chance_distance(real, made)
    errors = {"synthetic": distance(real, made), "shuffled": distance(real, shuffled)}
    return {"names": list(names), **errors, "by_chance": by_chance, "spread": spread}
