"""Estimate the rows in each interval of a number line. This reads no row, and costs no privacy.

A test of each interval alone would erase a thin stretch bin by bin, however many rows the stretch
holds. So the intervals form a Markov chain: each is empty, or departs from its forecast by about
the same factor as its neighbour. A stretch is erased only if it is probably empty as a whole.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from privtab.columns.spread import Look, Spread
from privtab.data.values.number_line import Values

Mask = NDArray[np.bool_]
_COUNTS_TRIED = 40  # for each interval, within `_WIDEST` noise scales of its noisy count
_WIDEST, _LEAST = 5, 0.1  # in noise scales; a smaller count could never be told from none
_STEP, _WIDEST_STEP = 0.25, 0.7  # the logarithm of a usual factor between neighbours
_EMPTY = 0.7  # the chance from which an interval is erased; a hole is worse than a few stray rows
_LOG_RANGE = 5  # of the counts with which a stretch may begin
# The odds that a stretch ends at some place, and at one where discovery saw it end.
_END, _SEEN_END = 0.12, 0.25


def pooled(histogram: Spread, scale: float, looks: Sequence[Look]) -> tuple[Values, Values]:
    """The histogram's counts by least squares with the `looks`, and the noise left in each."""
    precision, sums = np.eye(len(histogram.masses)) / scale**2, histogram.masses / scale**2
    for counts, own in looks:
        parts = histogram.parts_in(counts.starts, counts.stops)
        precision, sums = (
            precision + parts.T @ parts / own**2,
            sums + counts.masses @ parts / own**2,
        )
    covariance = np.linalg.inv(precision)
    return covariance @ sums, np.sqrt(covariance.diagonal())


def counts_along(
    noisy: Values, scales: Values, forecast: Values, widths: Values, seen: Mask, odds: Values
) -> Values:
    """The expected count of each interval, or 0 where it is probably empty.

    `seen` marks the intervals in which discovery found rows. `odds` are those that each is
    occupied, before its count is known.
    """
    ends = np.diff(np.pad(seen, 1))
    least = np.maximum(noisy - _WIDEST * scales, _LEAST * scales)
    tried = np.linspace(np.log(least), np.log(noisy.clip(0) + _WIDEST * scales), _COUNTS_TRIED).T
    counts = np.pad(np.exp(tried), ((0, 0), (1, 0)))  # state 0 is an empty interval
    misfit = ((counts - noisy[:, None]) / scales[:, None]) ** 2 / 2
    fits = np.exp(misfit.min(axis=1, keepdims=True) - misfit)
    fits[:, 1:] *= (odds * (tried[:, 1] - tried[:, 0]))[:, None]
    states = _COUNTS_TRIED + 1
    outside = np.eye(states)[0]

    # Where the forecast itself jumps, its factor is less likely to carry over.
    steps = (_STEP + np.abs(np.diff(np.log(forecast / widths))) / 2).clip(max=_WIDEST_STEP)
    steps[~(seen[:-1] & seen[1:])] = _WIDEST_STEP
    links = np.ones((len(ends), states, states))
    switch = np.where(ends, _SEEN_END, _END)[:, None] / np.sqrt(_LOG_RANGE)
    links[:, 0, 1:] = links[:, 1:, 0] = switch
    factors = pairwise(tried - np.log(forecast)[:, None])
    for link, (own, following), step in zip(links[1:-1], factors, steps, strict=True):
        # Student's t with three degrees of freedom, so that a real jump is believed.
        link[1:, 1:] = 0.37 / step / (1 + ((own[:, None] - following) / step) ** 2 / 3) ** 2

    before, after = np.empty(fits.shape), np.empty(fits.shape)
    forward = backward = outside
    for at in range(len(fits)):
        before[at], after[-1 - at] = forward @ links[at], links[-1 - at] @ backward
        forward, backward = before[at] * fits[at], after[-1 - at] * fits[-1 - at]
        forward, backward = forward / forward.sum(), backward / backward.sum()
    chances = before * fits * after
    chances /= chances.sum(axis=1, keepdims=True)
    return np.where(chances[:, 0] < _EMPTY, (chances * counts).sum(axis=1), 0)
