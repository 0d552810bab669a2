"""From counts of rows between values to a quantile: its interval, and an estimate within it.

The *excess* at a cut is the rows below it, less the quantile's share of all rows. Where it is
clearly negative, the quantile is not below the cut (Woodruff, 1952). A bin that spans the cut is
counted as wholly below it, so nothing is assumed about the values within a bin.
"""

from collections.abc import Sequence

import numpy as np

from privtab.columns.column import Codes
from privtab.data.values.number_line import Values
from privtab.queries.answer import reach
from privtab.queries.evidence import Evidence
from privtab.queries.quantile_cells import Cells

_HALVINGS = 24  # of the share of all rows in which an estimate is sought


def lowest(tables: Sequence[Cells], quantile: float, count: int, evidence: Evidence) -> Values:
    """The lower end in each of `count` groups.

    Cuts are tried from below, and the first doubtful one ends the search. An end is then too high
    only if the first cut above the truth passes, so trying many cuts needs no allowance.
    """
    values = np.unique(np.concatenate([x for each in tables for x in (each.lows, each.highs)]))

    def keys(groups: Codes, ends: Values) -> Codes:
        return groups * len(values) + np.searchsorted(values, ends)

    cuts = np.unique(np.concatenate([keys(each.groups, each.lows) for each in tables]))
    groups = cuts // len(values)

    def below(places: Codes, *amounts: Values) -> Values:
        """For each cut, the sum of each amount over its group's cells that are placed below it."""
        order = np.argsort(places)
        sums = np.pad(np.cumsum(np.array(amounts, float)[:, order], axis=1), [(0, 0), (1, 0)])
        first, last = np.searchsorted(places[order], [groups * len(values), cuts])
        return np.asarray(sums[:, last] - sums[:, first])

    weights, excess, size, normal, laplace = np.zeros((5, len(cuts)))
    for each in tables:
        amounts = each.counts, np.ones(len(each.counts)), each.counts * each.sure, each.sure
        whole = np.array([np.bincount(each.groups, x, count)[groups] for x in amounts])
        under = below(keys(each.groups, each.lows), *amounts)
        over, (settled,) = whole - under, below(keys(each.groups, each.highs), amounts[2])
        variance = each.variance * ((1 - quantile) ** 2 * under[1] + quantile**2 * over[3])
        unplaced = whole[0] - over[2] - settled
        weight = (whole[3] > 0) / (variance + unplaced.clip(0) ** 2 / 4 + 1)
        weights += weight
        excess += weight * ((1 - quantile) * under[0] - quantile * over[2])
        size += weight * whole[0]
        (normal if each.gaussian else laplace)[:] += weight**2 * variance
    weights[weights == 0] = np.inf
    sampling = evidence.sampling * (size / weights).clip(0) * quantile * (1 - quantile)
    margin = np.vectorize(reach)(
        evidence.level, sampling + normal / weights**2, laplace / weights**2
    )
    # A quantile that lies between two rows needs both of them on one side of the cut.
    doubtful = excess / weights + margin > -quantile
    starts = np.searchsorted(groups, groups)
    doubts = np.cumsum(doubtful & (np.arange(len(cuts)) > starts))
    passed, found = doubts == doubts[starts], np.full(count, np.nan)
    np.fmax.at(found, groups[passed], values[cuts[passed] % len(values)])
    return found


def interpolated(tables: Sequence[Cells], shape: Cells, quantile: float, count: int) -> Values:
    """From each group's sharpest table. Within a bin, its rows are spread as all rows are."""
    values, shares = _distribution(shape)
    found, least = np.full(count, np.nan), np.full(count, np.inf)
    for each in tables:
        starts = np.interp(each.lows, values, shares)
        widths = (np.interp(np.nextafter(each.highs, np.inf), values, shares) - starts).clip(1e-12)
        at = np.full(count, 0.5)
        for step in 0.5 ** np.arange(2, _HALVINGS):
            parts = ((at[each.groups] - starts) / widths).clip(0, 1)
            at -= step * np.sign(np.bincount(each.groups, each.counts * (parts - quantile), count))
        vague = ((parts > 0) & (parts < 1)) | ~each.sure
        error = np.bincount(each.groups, each.variance * (parts - quantile) ** 2, count)
        error += np.bincount(each.groups, abs(each.counts) * vague, count) ** 2 / 50
        better = (error < least) & (np.bincount(each.groups, minlength=count) > 0)
        found[better], least[better] = np.interp(at[better], shares, values), error[better]
    return found


def _distribution(cells: Cells) -> tuple[Values, Values]:
    """Rising values, and the share of all rows below each. The outer bins shrink to a point."""
    values, places = np.unique([cells.lows, np.nextafter(cells.highs, np.inf)], return_inverse=True)
    firsts, stops = places.reshape(2, -1)
    each = cells.counts.clip(1) / (stops - firsts)
    changes = np.bincount(firsts, each, len(values)) - np.bincount(stops, each, len(values))
    below = np.append(0, changes.cumsum()[:-1].clip(1e-9).cumsum())
    if len(values) > 2:
        values[0], values[-1] = np.nextafter(values[1], -np.inf), np.nextafter(values[-2], np.inf)
    return values, below / below[-1]
