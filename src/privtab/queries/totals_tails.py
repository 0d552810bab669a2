"""The amounts of a column of numbers, whose far bins hold little but noise.

One row too many in a far bin can outweigh all the rest. So an estimate shrinks those bins, and an
interval allows for their noise only as far as the column's tail makes rows there believable.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import Values
from privtab.queries.evidence import Side
from privtab.queries.signs import SIGN, Counts
from privtab.queries.slices import Slices
from privtab.queries.totals_intervals import Amounts

_PROOF = 1 - 1e-6  # the level at which a bin shows rows, however far it is from the others
_FAINT = 0.995  # a group's count that is not above zero at this level is faint
# Past the last sign of rows, a tail may go on so many times as far from the median. A value such
# as 99,999 that ends a scale can lie ten times as far as the others.
_NEAREST, _FARTHEST = 2, 10
_MOST_UNNAMED = 0.1  # of the rows; so many rare values could lie anywhere
_FALL = 0.15  # of a bin's rows are expected in the next, where the noise hides them
_PRIOR_ROWS = 0.3  # keep a group's share of a nearly empty place near its share of all rows
_LEAN = 0.2  # of its width: the most that a bin's mean lies off its middle, as on a steep slope


def amounts_of(slices: Slices) -> Amounts | None:
    """None if rows were seen whose values have no bound."""
    side, places = slices.side, slices.side.places % slices.side.size
    (firsts, lasts), (cells, bins) = _stretches(side), _counts(slices)
    is_rest = np.array(side.texts, object) == OTHER
    middles = np.where(is_rest, np.nan, (firsts + lasts) / 2)
    optional, whole = np.isnan(middles), bins.overall()
    order = np.argsort(middles, kind="stable")[: np.count_nonzero(~optional)]
    noisy, inner = whole.noisy[0], bins.seen(order, _PROOF)
    inner = inner if len(inner) else order[[noisy[order].argmax()]]
    # A weaker sign counts where rows are believable, and then makes them so farther on.
    near = _believable(order, inner, firsts, lasts, noisy)[0]
    inner = max(inner, bins.seen(near, SIGN), key=len)
    near, ends = _believable(order, inner, firsts, lasts, noisy)
    rows, far = _overall(whole, near, inner, middles), np.setdiff1d(order, near)
    lows, highs = firsts.copy(), lasts.copy()
    # A bin at an end also has the rows beyond it. Only a search can show that they are near.
    for own, bounds, at, end in zip(
        (lows, highs), (side.lows, side.highs), order[[0, -1]], ends, strict=True
    ):
        is_loose = at in inner and not side.span
        own[at] = bounds[at] if is_loose else np.clip(end, *sorted([own[at], bounds[at]]))
    if is_rest.any():  # values that are too rare to be named are taken to be near the others
        is_many = whole.stand_out(SIGN)[0] & (noisy > _MOST_UNNAMED * noisy.sum())
        width = np.inf if is_many[is_rest].any() else np.ptp(middles[order]) or np.inf
        lows[is_rest] = np.fmax(firsts - width, side.lows)[is_rest]
        highs[is_rest] = np.fmin(lasts + width, side.highs)[is_rest]
    middles[near] += _leaning(rows[near], (lasts - firsts)[near])
    lows[far], middles[far], highs[far], rows[far] = np.nan, np.nan, np.nan, 0
    if np.isinf([lows, highs]).any():
        return None
    along = places[near][np.sort(np.unique(places[near], return_index=True)[1])]
    counts, faint = _by_group(cells, along, np.bincount(places, rows), places[inner])
    return Amounts(lows, middles, highs, optional, rows.clip(0), counts, faint)


def _stretches(side: Side) -> tuple[Values, Values]:
    """The least and the greatest value that each bin was made for."""
    if side.knots is not None:
        return np.append(side.knots, np.nan), np.append(side.knots, np.nan)
    ends = np.append(side.lows, side.highs)
    first, last = side.span or (ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max())
    return side.lows.clip(first, last), side.highs.clip(first, last)


def _counts(slices: Slices) -> tuple[Counts, Counts]:
    """By place, and by bin."""
    variances = np.sum([x.deviations**2 for x in (slices.sure, slices.maybe) if x], axis=0)
    cells, places = Counts(slices.likely, variances, slices.sure.gaussian), slices.side.places
    if whole := slices.histogram:
        return cells, Counts(whole.counts[None], whole.deviations[None] ** 2, whole.gaussian)
    return cells, Counts(cells.noisy[:, places], variances[:, places], cells.gaussian)


def _believable(
    order: Codes, inner: Codes, firsts: Values, lasts: Values, rows: Values
) -> tuple[Codes, Values]:
    """The bins that can have rows, and the ends of their values.

    A tail may go on the farther, the longer it is beside the bulk or beside the other tail.
    """
    middles, rows = (firsts + lasts)[inner] / 2, rows[inner].clip(0) + 1e-9
    median = np.quantile(middles, 0.5, weights=rows, method="inverted_cdf")
    if not (bulk := np.average(abs(middles - median), weights=rows)):
        return order, np.array([firsts[order[0]], lasts[order[-1]]])
    tails = np.array([firsts[inner].min(), lasts[inner].max()]) - median
    usual = np.clip(abs(tails[::-1]), 1e-9 * bulk, 2 * bulk)
    low, high = median + tails * np.clip(abs(tails) / usual, _NEAREST, _FARTHEST)
    low = max(low, 0) if firsts[inner].min() >= 0 else low  # an amount is likely to end at zero
    is_beside = np.convolve(np.isin(order, inner), np.ones(3))[1:-1] > 0
    near = is_beside | ((lasts[order] >= low) & (firsts[order] <= high))
    return order[near], np.array([low, high])


def _overall(whole: Counts, near: Codes, inner: Codes, middles: Values) -> Values:
    """A guess at the rows of each bin. Those whose noise would spoil the total are shrunk."""
    noisy, rows = whole.noisy[0], whole.noisy[0].copy()
    first, last = np.flatnonzero(np.isin(near, inner))[[0, -1]]
    for before, at in (*pairwise(near[last:]), *pairwise(near[first::-1])):
        rows[at] = whole.expected(at, _FALL * rows[[before]])[0]
    mean = np.average(middles[inner], weights=rows[inner].clip(0) + 1e-9)
    noises = whole.variances[0] * np.nan_to_num(middles - mean) ** 2
    bearable = noises[inner].sum() / 4 + 1e-300
    return np.asarray(rows + (noisy - rows) * bearable / (bearable + noises))


def _leaning(rows: Values, widths: Values) -> Values:
    """How far each bin's mean is likely to be from its middle, toward its denser neighbour."""
    found, wide = np.zeros(len(rows)), np.flatnonzero(widths)
    density = np.pad((rows[wide].clip(0) + 1) / widths[wide], 1)
    found[wide] = (density[2:] - density[:-2]) / (density[2:] + density[:-2] + 1e-300)
    return _LEAN * widths * found


def _by_group(
    cells: Counts, along: Codes, overall: Values, inner: Codes
) -> tuple[Values, NDArray[np.bool_]]:
    """Each group's counts with less noise, and the places beyond its last that is not faint.

    From the median outward, a group is expected to have the same share of a place as of the last.
    """
    counts, faint, rows = cells.noisy.copy(), np.zeros(cells.noisy.shape, bool), overall.clip(0)
    is_weak = ~(cells.stand_out(_FAINT) & np.isin(np.arange(len(overall)), inner))
    sizes = counts[:, np.unique(inner)].sum(axis=1).clip(1)
    middle = int(np.searchsorted(rows[along].cumsum(), rows[along].sum() / 2))
    for outward in (along[middle:], along[middle::-1]):
        faint[:, outward[:0:-1]] = np.minimum.accumulate(is_weak[:, outward[:0:-1]], axis=1)
        for before, place in pairwise(outward if len(counts) > 1 else ()):
            share = counts[:, before].clip(0) + _PRIOR_ROWS
            share /= rows[before] + _PRIOR_ROWS * sizes.sum() / sizes
            counts[:, place] = cells.expected(place, rows[place] * share)
    return (counts if len(counts) > 1 else overall[None]), faint
