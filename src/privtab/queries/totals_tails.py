"""The amounts of a column of numbers, whose far bins hold little but noise.

One row too many in a far bin can outweigh all the rest. So an estimate shrinks those bins, and an
interval allows for their noise only as far as the column's tail makes rows there believable.
"""

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import Values
from privtab.queries.answer import reach
from privtab.queries.evidence import Side
from privtab.queries.groups import SIGN
from privtab.queries.slices import Slices
from privtab.queries.totals_intervals import Amounts

# Past the last sign of rows, a tail may go on so many times as far from the median, at most.
# A value such as 99,999 that ends a scale can lie ten times as far as the others.
_FARTHEST = 16
_SHRINK = 2  # standard deviations; a count's surprise up to this is taken for noise
_FAINT = 2.5  # standard deviations


def amounts_of(slices: Slices) -> Amounts | None:
    """None if rows were seen in a bin that has no end."""
    side, places = slices.side, slices.side.places % slices.side.size
    firsts, lasts = _stretches(side)
    is_rest, middles = np.array(side.texts, object) == OTHER, (firsts + lasts) / 2
    order = np.flatnonzero(~np.isnan(middles) & ~is_rest)
    order = order[np.argsort(middles[order], kind="stable")]
    noisy, deviations, tails, stands_out = _overall(slices)
    seen = stands_out[order] | _tails_stand_out(noisy[order], deviations[order], tails)
    inner = np.maximum.accumulate(seen) & np.maximum.accumulate(seen[::-1])[::-1]
    if not seen.any():
        inner[:] = True
    rows = noisy * (noisy > 0) * (1 - (_SHRINK * deviations / noisy.clip(1e-9)) ** 2).clip(0)
    rows[order[inner]] = noisy[order[inner]]
    low, high = _reach(middles[order], firsts[order], lasts[order], rows[order].clip(0), inner)
    beside = np.convolve(np.pad(inner, 1), np.ones(3), "valid") > 0
    far = order[~beside & ((firsts[order] > high) | (lasts[order] < low))]
    # A bin at an end also has the rows beyond it. Only a search can have shown that they are near.
    is_open = np.isin(np.arange(len(rows)), order[[0, -1]]) | is_rest
    is_loose = stands_out & (side.span is None)
    ends = np.where(np.isfinite([low, high]), [low, high], [np.nanmin(firsts), np.nanmax(lasts)])
    lows = np.where(is_open & (firsts == np.nanmin(firsts)), np.fmin(firsts, ends[0]), firsts)
    highs = np.where(is_open & (lasts == np.nanmax(lasts)), np.fmax(lasts, ends[1]), lasts)
    lows = np.where(is_loose & (firsts == np.nanmin(firsts)), side.lows, np.fmax(lows, side.lows))
    highs = np.where(is_loose & (lasts == np.nanmax(lasts)), side.highs, np.fmin(highs, side.highs))
    optional, middles = np.isnan(middles) | is_rest, np.where(is_rest, np.nan, middles)
    lows[far] = middles[far] = highs[far] = np.nan
    rows[far] = 0
    if np.isinf(lows).any() or np.isinf(highs).any():
        return None
    along = places[order][np.sort(np.unique(places[order], return_index=True)[1])]
    counts, faint = _by_group(slices, along, np.bincount(places, rows), places[order[inner]])
    return Amounts(lows, middles, highs, optional, rows.clip(0), counts, faint)


def _stretches(side: Side) -> tuple[Values, Values]:
    """The least and the greatest value that each bin was made for."""
    if side.knots is not None:
        return np.append(side.knots, np.nan), np.append(side.knots, np.nan)
    ends = np.append(side.lows, side.highs)
    first, last = side.span or (ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max())
    return side.lows.clip(first, last), side.highs.clip(first, last)


def _overall(slices: Slices) -> tuple[Values, Values, float, NDArray[np.bool_]]:
    """Each bin's rows, their noise and its Laplace share, and whether the bin shows rows."""
    cells = slices.histogram or slices.sure
    places = slice(None) if slices.histogram else slices.side.places
    counts = np.atleast_2d(cells.counts if slices.histogram else slices.likely)[:, places]
    variances = np.atleast_2d(cells.deviations**2)[:, places]
    if slices.maybe and not slices.histogram:
        variances = variances + slices.maybe.deviations[:, places] ** 2
    laplace, groups = float(not cells.gaussian), len(counts)
    alone = counts > reach(1 - (1 - SIGN) / groups, 1 - laplace, laplace) * np.sqrt(variances)
    noisy, deviations = counts.sum(axis=0), np.sqrt(variances.sum(axis=0))
    laplace /= np.sqrt(groups)
    least = reach(SIGN, 1 - laplace, laplace)
    return noisy, deviations, least, alone.any(axis=0) | (noisy > least * deviations)


def _tails_stand_out(noisy: Values, deviations: Values, least: float) -> NDArray[np.bool_]:
    """Whether there is a sign of rows both from each bin upward, and from it downward."""
    up, down = (
        noisy[way].cumsum()[way] > least * np.sqrt((deviations[way] ** 2).cumsum()[way])
        for way in (slice(None, None, -1), slice(None))
    )
    return np.asarray(up & down)


def _reach(
    middles: Values, firsts: Values, lasts: Values, rows: Values, inner: NDArray[np.bool_]
) -> tuple[float, float]:
    """How far rows are believable. A tail that is long beside the bulk may go on the farther."""
    middles, rows = middles[inner], rows[inner] + 1e-9
    median = np.quantile(middles, 0.5, weights=rows, method="inverted_cdf")
    if not (bulk := np.average(abs(middles - median), weights=rows)):
        return -np.inf, np.inf
    tails = np.array([firsts[inner].min(), lasts[inner].max()]) - median
    low, high = median + tails * np.clip(abs(tails) / (2 * bulk), 1, _FARTHEST)
    return low, high


def _by_group(
    slices: Slices, along: Codes, overall: Values, inner: Codes
) -> tuple[Values, NDArray[np.bool_]]:
    """Each group's counts with less noise, and the places beyond its last that is not faint.

    From the median outward, a place is expected to have the group's share of the one before. Its
    count is moved toward that, by as much as the noise is larger than the doubt of that guess.
    """
    noisy, variances = slices.likely, slices.sure.deviations**2
    counts, overall = noisy.copy(), overall.clip(0)
    sizes = noisy[:, np.unique(inner)].sum(axis=1).clip(1)
    middle = int(np.searchsorted(overall[along].cumsum(), overall[along].sum() / 2))
    faint = np.zeros(noisy.shape, bool)
    for outward in (along[middle:], along[middle::-1]):
        for before, place in zip(outward, outward[1:], strict=False):
            share = (counts[:, before].clip(0) + 1) / (overall[before] + sizes.sum() / sizes)
            guess = overall[place] * share
            surprise = noisy[:, place] - guess
            doubt = guess + guess**2
            if place in inner or overall[place]:
                doubt = np.maximum(doubt, surprise**2 - _SHRINK**2 * variances[:, place])
            counts[:, place] = guess + surprise * doubt / (doubt + variances[:, place] + 1e-9)
        weak = noisy[:, outward[:0:-1]] < _FAINT * np.sqrt(variances[:, outward[:0:-1]])
        faint[:, outward[:0:-1]] = np.minimum.accumulate(weak, axis=1)
    return counts, faint
