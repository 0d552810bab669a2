"""What a budget will buy for counts by area, from the public lists and a rough population.

The noise is that of the release's own split. The published counts' error is then worked out as for
a linear estimator, whose variances do not depend on the counts: up the tree, and down again.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from privtab.census.estimation import uses
from privtab.census.evidence import UNKNOWN
from privtab.census.groups import GROUP_PEOPLE, sought
from privtab.census.measurement import measure
from privtab.census.private_counts import PrivateCounts, empty_log
from privtab.census.split import variation_of
from privtab.census.table import MOST_PEOPLE, TOP, Array, Categories, Hierarchy
from privtab.census.tabulation import hierarchy_of, require_cells
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.data.reader.text_table import text_table
from privtab.privacy.without_rows import Rehearsal, require_rows

# Cells and areas are uneven. Their sizes are taken as log-normal with a sigma of 1, at 9 quantiles.
_SIZES = np.exp(ndtri((np.arange(9) + 0.5) / 9))
_SIZES /= _SIZES.mean()


@versioned(2)
def plan_counts(
    geography: Hierarchy | pd.DataFrame,
    categories: Mapping[str, Sequence[object]],
    *,
    rows: int,
    methods: Sequence[PrivateCounts],
    max_rows: int | None = None,
) -> pd.DataFrame:
    """Forecast the errors of a release of counts, from public facts alone.

    Args:
        geography: The tree of areas, or a table with a column for each level, largest first, and
            a row for each smallest area.
        categories: The values of each variable to count by.
        rows: A rough number of people, known without the data. With `max_rows`, of rows kept.
        methods: The releases to compare, each with its own epsilon.
        max_rows: The most rows to count of each person, if a person is to be protected.

    Returns:
        A line for each epsilon and level, with its number of `areas` and the mean `cell size`.
        `noise` is the standard deviation of the noise in a measured cell, or NaN if the level's
        cells are not measured. `cell error` and `total error` are the root mean squared errors of
        a published cell and of an area's total. They assume that areas differ as census areas do.

    Example:
        >>> from privtab.census import PrivateCounts
        >>> towns = pd.DataFrame({"city": ["a", "a", "b", "b"], "town": ["1", "2", "3", "4"]})
        >>> plan = plan_counts(towns, {"sex": ["f", "m"]}, rows=9000, methods=[PrivateCounts(1.0)])
        >>> plan.loc[1.0, "areas"].tolist()
        [1, 2, 4]
    """
    require_rows(rows, MOST_PEOPLE)
    if len({each.epsilon for each in methods}) < max(len(methods), 1):
        raise PrivtabError("Give one or more methods, each with its own epsilon.")
    if isinstance(geography, pd.DataFrame):
        table = text_table(geography, "the geography")
        geography = hierarchy_of(table, list(table.cells.columns), local_codes=True)
    if empty := [name for name, values in categories.items() if not len(values)]:
        raise PrivtabError(f"The variable {empty[0]!r} has no categories.")
    lists = {name: list(map(str, set(values))) for name, values in categories.items()}
    plans = {each.epsilon: _levels(each, geography, lists, rows, max_rows) for each in methods}
    return pd.concat(plans, names=["epsilon"])


def _levels(
    method: PrivateCounts, hierarchy: Hierarchy, lists: Categories, rows: int, max_rows: int | None
) -> pd.DataFrame:
    cells = math.prod(map(len, lists.values()))
    require_cells(hierarchy, cells)
    top = np.zeros((1, cells))
    top[0, 0] = rows  # of an invariant, only the shape and the sum are used
    log = empty_log(method, hierarchy, lists, top, margins=False)
    curator = Rehearsal(lambda _: rows, log.epsilon, log.delta, max_rows)
    (of_cells, of_totals, shown), estimator = measure(curator, log.public), log.public.estimator
    shrinks = uses(estimator, "shrink")
    people = [np.full(hierarchy.sizes[-1], rows / hierarchy.sizes[-1])]
    for starts in reversed(hierarchy.starts):
        people.insert(0, np.add.reduceat(people[0], starts[:-1]))
    own = [each.variances for each in of_cells]
    own_totals = [_pooled(x.variances, cells * v) for x, v in zip(of_totals, own, strict=True)]
    # An area's size is taken to be uncertain by as much as its mean.
    priors = [np.outer(each, _SIZES) ** 2 for each in people] if shrinks else None
    totals = _variances(hierarchy, own_totals, priors, float(method.invariant is None))
    if shrinks:  # a cell varies by itself, and with the error in its area's size
        priors = [
            variation_of(np.outer(size / cells, _SIZES)) + np.outer(error, (_SIZES / cells) ** 2)
            for size, error in zip(people, totals, strict=True)
        ]
    if priors and estimator == "robust":
        for prior, size, noise in zip(priors, people, _pooled_up(hierarchy, own), strict=True):
            prior += _unsmoothed(size, cells, noise, shown)
    kept = {None: 1, "total": 1 - 1 / cells, "table": 0}[method.invariant]
    errors = totals if cells == 1 else _variances(hierarchy, own, priors, kept)
    columns = {
        "areas": hierarchy.sizes,
        "cell size": [each.mean() / cells for each in people],
        "noise": list(map(_deviation, own)),
        "cell error": [math.sqrt(each.mean()) for each in errors],
        "total error": [math.sqrt(each.mean()) for each in totals],
    }
    return pd.DataFrame(columns, pd.Index([TOP, *hierarchy.levels], name="level"))


def _unsmoothed(sizes: Array, cells: int, noise: Array, shown: bool) -> Array:
    """What keeping the measurements of an area that may hold a group adds to a cell's variation.

    The cell then has all the noise if it is large. If it is small, the noise is cut off at zero.
    """
    fewest, odds = sought(noise, shown)
    people = fewest.clip(GROUP_PEOPLE)
    kept = odds.clip(max=1) * (np.outer(sizes, _SIZES) > people[:, None] / 2).mean(axis=1)
    means = np.outer(sizes / cells, _SIZES)
    reach = np.sqrt(2 * noise.clip(max=UNKNOWN))
    return np.asarray(kept[:, None] * means * (means + reach[:, None]))


def _pooled_up(hierarchy: Hierarchy, own: list[Array]) -> list[Array]:
    """The variance of each area's own measurement, pooled with those below it."""
    evidence = [own[-1]]
    for starts, each in zip(hierarchy.starts[::-1], own[-2::-1], strict=True):
        evidence.insert(0, _pooled(each, np.add.reduceat(evidence[0], starts[:-1])))
    return evidence


def _variances(
    hierarchy: Hierarchy, own: list[Array], priors: list[Array] | None, kept: float
) -> list[Array]:
    """Of each area's estimate. An invariant leaves the part `kept` of the top's variance."""
    evidence = _pooled_up(hierarchy, own)
    found = [kept * evidence[0].clip(max=UNKNOWN)]
    for depth, starts in enumerate(hierarchy.starts, 1):
        alone, parents = evidence[depth].clip(max=UNKNOWN), hierarchy.parents(depth)
        if priors:
            alone = _pooled(alone[:, None], priors[depth]).mean(axis=1)
        # Siblings must add up to their parent, and the least certain of them yields most.
        part = alone / np.add.reduceat(alone, starts[:-1])[parents]
        found.append(alone * (1 - part) + part**2 * found[-1][parents])
    return found


def _pooled(first: Array, second: Array) -> Array:
    """The variance of the best average of two independent estimates."""
    with np.errstate(divide="ignore"):
        return np.asarray(1 / (1 / first + 1 / second))


def _deviation(variances: Array) -> float:
    measured = variances[np.isfinite(variances)]
    return math.sqrt(measured.mean()) if len(measured) else math.nan
