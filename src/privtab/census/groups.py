"""Smooth an area only as far as its measurements rule out a group of people in a few cells.

Forty people in six cells add less to each than the noise does, so no test could find them. The
burden of proof is therefore on smoothing. Nothing here reads a private count.
"""

import math

import numpy as np

from privtab.census.evidence import UNKNOWN, Normal
from privtab.census.table import Array
from privtab.common.compiled import compiled

GROUP_PEOPLE = 40  # the smallest group that is to be kept
_SHAPES = (1, 3, 6)  # the numbers of cells that it is tried in; those between look like one of them
# Smoothing starts once no group explains the counts this many times better than a group does. With
# less, planted groups lost more people than under the paper's method.
_ODDS = 3.0
# Where the split does not show such groups, keeping every chance of one would keep little but
# noise. Each of a group's cells must then hold so many standard deviations, and beat these odds.
_CLEAR_DEVIATIONS, _CLEAR_ODDS = 5, 0.02
_MOST_RELATIVE_VARIANCE = 1.0  # a group must not pass for normal by widening what is expected
_MOST_EVIDENCE = 50.0  # certain enough, and its exponential does not overflow


def sought(noise: Array, shown: bool) -> tuple[Array, Array]:
    """For each variance of `noise`, the fewest people in a cell of a group, and its odds.

    `shown` says whether the budget was split to show the smallest groups.
    """
    deviations, odds = (0, _ODDS) if shown else (_CLEAR_DEVIATIONS, _CLEAR_ODDS)
    return deviations * np.sqrt(noise.clip(max=UNKNOWN)), odds * (noise < UNKNOWN)


def kept_shares(
    seen: Normal,
    expected: Array,
    size_variances: Array,
    relative_variances: Array,
    shown: bool,
    gaussian: bool,
) -> Array:
    """For each area, how much of its measurements to keep: 1 is all, and 0 is the smoothed table.

    If there is no group, a cell that expects m people has the variance m + m² × its area's entry
    in `relative_variances`.
    """
    fewest, odds = sought(seen.variances, shown)
    sizes, people = expected.sum(axis=1), fewest.clip(GROUP_PEOPLE)
    # An area that seems smaller than the group can hold it only if its size is wrong.
    evidence = -((people - sizes).clip(0) ** 2) / (2 * size_variances)
    tails = np.sqrt(seen.variances / 2) if not gaussian else np.zeros(len(sizes))
    _add_evidence(
        evidence,
        np.flatnonzero(odds),
        np.asarray(seen.values, np.float64),
        seen.variances,
        tails,
        expected,
        relative_variances.clip(max=_MOST_RELATIVE_VARIANCE),
        fewest,
        (1 - people / sizes).clip(0),
    )
    return np.asarray(odds * np.exp(np.fmin(evidence, _MOST_EVIDENCE))).clip(max=1)


@compiled
def _add_evidence(
    evidence: Array,
    areas: Array,
    values: Array,
    noise: Array,
    noise_tails: Array,
    expected: Array,
    relative_variances: Array,
    fewest: Array,
    others: Array,
) -> None:
    """Add the log likelihood ratio of a group, in its likeliest shape, to no group.

    With a group, only the part `others` of an area's people follow the expected mix. The ratio is
    averaged over every choice of the group's cells: `means[shape, k]` is the mean product of k of
    the cells' own ratios, and is built up one cell at a time.
    """
    width = values.shape[1]
    shapes = np.minimum(np.array(_SHAPES), width)
    means = np.empty((len(shapes), shapes[-1] + 1))
    steps = np.arange(shapes[-1] + 1) / (width + 1 - np.arange(shapes[-1] + 1))
    for area in areas:
        means[:], means[:, 0] = 0.0, 1.0
        for cell in range(width):
            mean, value = expected[area, cell], values[area, cell]
            tail = 1 + relative_variances[area] * mean
            variance = mean * tail + noise[area] + 1 / 12
            # A hyperbolic density has the normal centre and exponential tails of count plus noise.
            slope = 1 / max(tail, noise_tails[area])
            centre = max(variance * slope * slope - 2, 0.0) ** 2
            excess = value - mean * others[area]
            outside = math.sqrt((excess * slope) ** 2 + centre)
            evidence[area] += math.sqrt(((value - mean) * slope) ** 2 + centre) - outside
            for shape, cells in enumerate(shapes):
                members = max(GROUP_PEOPLE / cells, fewest[area])
                inside = math.sqrt(((excess - members) * slope) ** 2 + centre)
                ratio = math.exp(outside - inside)
                for k in range(cells, 0, -1):
                    means[shape, k] += means[shape, k - 1] * ratio * steps[k]
        best = 0.0
        for shape, cells in enumerate(shapes):
            best = max(best, means[shape, cells])
        evidence[area] += math.log(best)
