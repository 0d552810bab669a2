"""Find where a column's uncommon numbers or dates lie, by noisy histograms that zoom in on them.

The first histogram has a bin for each power of two, which suits any sign, scale and tail. Each
later one cuts up the bins that hold much of the mass, which finds a narrow range or a sharp end.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from privtab.data.values.number_format import LARGEST
from privtab.data.values.number_line import NumberLine, Values

MOST_ZOOMS = 5  # enough to find one week among the years from 1 to 9999
STANDS_OUT = 3.5  # noise reaches so many standard deviations in 1 count of 4,000
_FALSE_POWER = 2e-4  # the chance, for a column, that an empty power of two passes for occupied
_NEXT_POWER = 2.5  # one that stands out less is left to the fringe, where it is measured again
_HEAVY = 1 / 8  # an interval with more of the spread than this may hide its shape
_LIGHT = 1 / 64  # one with less is not worth cutting
_STEEPEST_TAIL = 1 / 8  # a smaller part of its neighbour is more likely noise beyond a sharp end
_TAIL_LENGTHS = 4  # an exponential tail has 98% of its mass within 4 times its mean
_NEAREST = np.array([[1], [2], [3]])  # steps
_FEWEST_PIECES, _MOST_PIECES = 8, 32  # more pieces zoom faster, but each has less to stand out
_FRINGE = 2.0 ** np.arange(1, 9) - 1  # cuts beyond an end, in widths of its last interval
_SHORTEST_FRINGE = 3
_LARGE, _REMOTE = 0.1, 0.75  # of the largest stretch's rows, and of the large stretches' length
# The guess for a fringe is a Pareto tail, whose length is this part of the way back to the median.
_FALL, _FALL_POWER = 0.25, 2
_LEAST_GUESS = 1e-12  # rows; between very distant groups the guess would round to none


@dataclass(frozen=True)
class Spread:
    """Intervals of a line's steps, in rising order, with the noisy number of rows in each."""

    starts: Values
    stops: Values
    masses: Values

    def __getitem__(self, kept: Any) -> Self:
        return type(self)(self.starts[kept], self.stops[kept], self.masses[kept])

    def locate(self, steps: Values) -> Any:
        """The interval of each value, or -1."""
        places = np.searchsorted(self.starts, steps, side="right") - 1
        return np.where(steps < np.append(self.stops, -np.inf)[places], places, -1)

    def tapered(self, line: NumberLine, common: Mapping[float, int]) -> Self:
        """Narrow each end that is much thinner than its neighbour, since a tail falls away.

        Otherwise a few weights just above 128 kg would be drawn from all the way up to 256. The
        `common` steps count as neighbours too, as 15 years of school do for 16.
        """
        widths, joined = self.stops - self.starts, self.stops[:-1] == self.starts[1:]
        densities = self.masses / widths
        below, above = np.append(0, joined * densities[:-1]), np.append(joined * densities[1:], 0)
        # The median of the nearest steps, since a lone spike says nothing of the slope.
        near = np.vectorize(lambda step: common.get(step, 0), otypes=[float])
        below += np.median(near(self.starts - _NEAREST), axis=0)
        above += np.median(near(self.stops - 1 + _NEAREST), axis=0)
        with np.errstate(divide="ignore"):
            reach = np.minimum(widths, _TAIL_LENGTHS * self.masses / (below + above))
        reach = np.ceil(reach) if line.step else reach
        starts = np.where((below == 0) & (reach < widths), self.stops - reach, self.starts)
        stops = np.where((above == 0) & (reach < widths), self.starts + reach, self.stops)
        return type(self)(starts, stops, self.masses)

    def parts_in(self, starts: Values, stops: Values) -> Values:
        """A line for each of these intervals: how much of each of the spread's own it covers."""
        shared = np.minimum(stops[:, None], self.stops) - np.maximum(starts[:, None], self.starts)
        return np.asarray(shared.clip(0) / (self.stops - self.starts))

    def is_remote(self, steps: Values) -> Any:
        """Whether each lies far from every large stretch. Noise alone can make a small one."""
        stretches = np.append(0, np.cumsum(self.starts[1:] != self.stops[:-1]))
        masses = np.bincount(stretches, self.masses)
        large = self[masses[stretches] >= _LARGE * masses.max()]
        distances = np.maximum(large.starts - steps[:, None], steps[:, None] - large.stops)
        return distances.min(axis=1) > _REMOTE * (large.stops - large.starts).sum()

    def rebinned(self, line: NumberLine, mass: float) -> Self:
        """Intervals of about this mass. None spans a power of two, so a tail keeps its shape."""
        bins: list[tuple[float, float]] = []
        powers, filled = set(_powers_of_two(line).tolist()), np.inf
        for start, stop, own in zip(self.starts, self.stops, self.masses, strict=True):
            if filled + own <= 1.5 * mass and bins[-1][1] == start and start not in powers:
                bins[-1], filled = (bins[-1][0], stop), filled + own
                continue
            edges = _cut(line, start, stop, max(1, round(own / mass))).tolist()
            bins += pairwise(edges)
            filled = own / (len(edges) - 1)
        starts, stops = np.array(bins).T
        return type(self)(starts, stops, self.parts_in(starts, stops) @ self.masses)

    def fringed(self, line: NumberLine, reach: float | None) -> Self:
        """With intervals beside each end, where noise may have hidden rows.

        They widen outwards, and their masses are a guess. They close each gap that is not very
        wide, and go out to the next power of two and to the step `reach`.
        """
        powers, pieces = _powers_of_two(line), [(self.starts, self.stops, self.masses)]
        middles = (self.stops[:-1] + self.starts[1:]) / 2
        middles = np.floor(middles) if line.step else middles
        # A sign, or a zero, that was not seen is not looked for.
        first, last = self.starts[0], self.stops[-1]
        least = max(powers[0], min(first, bool(line.step))) if first >= 0 else powers[0]
        most = min(powers[-1], 0) if last <= 0 else powers[-1]
        quartiles = np.quantile(
            self.starts, [0.25, 0.5, 0.75], weights=self.masses, method="inverted_cdf"
        )
        lower, median, upper = quartiles
        sides = (-1, self.starts, [least, *middles]), (1, self.stops, [*middles, most])
        for sign, ends, limits in sides:
            for at in np.flatnonzero(ends != limits):
                end, limit, width = ends[at], limits[at], self.stops[at] - self.starts[at]
                offsets = width * _FRINGE
                cuts = np.sort(sign * (powers - end))
                cuts = cuts[cuts > 0]  # once a power of two is near, these are the natural ones
                if offsets[-1] >= 0.75 * cuts[0]:
                    offsets = np.append(offsets[offsets < 0.75 * cuts[0]], cuts[: len(_FRINGE)])
                goal = limit if limit in middles else end if reach is None else reach
                far = max(sign * (goal - end), (end not in powers) * cuts[0])
                count = max(_SHORTEST_FRINGE, 1 + np.searchsorted(offsets, far))
                offsets = np.unique([0, *offsets[:count].clip(max=sign * (limit - end))])
                edges = np.where(offsets == abs(limit - end), limit, end + sign * offsets)
                length = _FALL * max(upper - lower, abs(end - median), width)
                beyond = (1 + offsets / length / _FALL_POWER) ** -_FALL_POWER
                masses = (-np.diff(beyond) * length * self.masses[at] / width).clip(_LEAST_GUESS)
                pieces.append((*np.sort([edges[:-1], edges[1:]], axis=0), masses))
        found = type(self)(*map(np.concatenate, zip(*pieces, strict=True)))
        found = found[found.starts < found.stops]
        return found[np.argsort(found.starts)]


class Look(NamedTuple):
    """One of the histograms that look for a spread, as it was measured."""

    counts: Spread
    scale: float


def find_spread(
    measure: Callable[[Values, Values], Look],
    line: NumberLine,
    zoom_scale: float,
    is_enough: Callable[[Spread], bool] = lambda _: False,
) -> Spread:
    """`measure` counts the intervals from starts to stops. Empty if no power of two stands out."""
    edges = _powers_of_two(line)
    counts, first_scale = measure(edges[:-1], edges[1:])
    noisy = counts.masses / first_scale
    least = -ndtri(_FALSE_POWER / len(noisy))
    # A wide spread can stand out in three neighbours together, and in none of them alone.
    together = np.convolve(np.pad(noisy.clip(max=least), 1), np.ones(3), "valid") > least * 3**0.5
    occupied = _grown((noisy > least) | (together & (noisy > 1)), noisy, _NEXT_POWER)
    spread = Spread(edges[:-1], edges[1:], noisy * first_scale)[occupied]
    settled = np.zeros(len(spread.masses), bool)
    for _ in range(MOST_ZOOMS):
        divisible = ~settled & (spread.stops > line.after(spread.starts))
        divisible &= spread.masses > _FEWEST_PIECES * zoom_scale
        shares = divisible * spread.masses / spread.masses.sum()
        if not (shares > _HEAVY).any() or is_enough(spread):
            break
        # One histogram costs the same however many intervals it cuts, so lighter ones join in.
        spread, settled = _zoomed(measure, line, spread, shares > _LIGHT, zoom_scale)
    return spread


def shared_out(mass: float, noisy: Values, scale: float) -> Values:
    """Divide a known mass between pieces. Those that do not stand out share what is left."""
    kept = _grown(noisy > STANDS_OUT * scale, noisy / scale, 1)
    if kept.all() or not kept.any():
        return np.asarray(noisy if kept.all() else np.full(len(noisy), mass / len(noisy)), float)
    # What is left is measured twice: as a sum of its pieces, and as a difference from the whole.
    precisions = np.array([1 / (~kept).sum(), 1 / (kept.sum() + 1)])
    left = np.average([noisy[~kept].sum(), mass - noisy[kept].sum()], weights=precisions)
    stands_out = left > STANDS_OUT * scale / np.sqrt(precisions.sum())
    return np.where(kept, noisy, stands_out * left / (~kept).sum())


def shares_of(masses: Values) -> tuple[float, ...]:
    return tuple((masses / masses.sum()).tolist())


def _zoomed(
    measure: Callable[[Values, Values], Look],
    line: NumberLine,
    spread: Spread,
    heavy: Any,
    scale: float,
) -> tuple[Spread, Any]:
    """Also says which intervals were seen to be flat, and need no further zoom."""
    counts = np.where(
        heavy, (spread.masses / (STANDS_OUT * scale)).clip(_FEWEST_PIECES, _MOST_PIECES), 1
    )
    cuts = list(map(_cut, [line] * len(counts), spread.starts, spread.stops, counts.astype(int)))
    parents = np.repeat(np.arange(len(cuts)), [len(each) - 1 for each in cuts])
    starts = np.concatenate([each[:-1] for each in cuts])
    stops = np.concatenate([each[1:] for each in cuts])
    noisy, masses = measure(starts, stops).counts.masses, spread.masses[parents]
    for parent in np.flatnonzero(heavy):
        own = parents == parent
        masses[own] = shared_out(spread.masses[parent], noisy[own], scale)
    flat = heavy[parents] & (masses != noisy)
    return Spread(starts, stops, masses)[masses > 0], flat[masses > 0]


def _grown(occupied: Any, noisy: Values, least: float) -> Any:
    """Next to mass, `least` standard deviations are evidence enough. So a tail is followed."""
    while True:
        padded = np.pad(np.where(occupied, noisy, 0), 1)
        beside = np.maximum(padded[:-2], padded[2:])
        needed = (_STEEPEST_TAIL * beside).clip(least, STANDS_OUT)
        if not (new := (beside > 0) & (noisy > needed) & ~occupied).any():
            return occupied
        occupied = occupied | new


def _powers_of_two(line: NumberLine) -> Values:
    """Edges for each sign, with zero between them, from the line's first step to its last."""
    most = np.ceil(np.log2(LARGEST))
    powers = 2.0 ** np.arange(0 if line.step else -most, most + 1)
    low, high = line.steps(np.array([line.low, line.high]))
    edges = np.concatenate([bool(line.step) - powers, [0], powers])
    return np.unique([low, *edges[(low < edges) & (edges <= high)], line.after(high)])


def _cut(line: NumberLine, start: float, stop: float, pieces: int) -> Values:
    edges = np.linspace(start, stop, pieces + 1)
    return np.unique(edges.round() if line.step else edges)
