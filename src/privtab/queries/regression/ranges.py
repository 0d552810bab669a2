"""How far a number reaches. A coefficient hangs on the farthest rows, which an outline misses."""

import math

import numpy as np

from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.queries.evidence import variance_of
from privtab.queries.known import Known
from privtab.queries.tally import Cuts, Knots, tally

_DECILES = np.linspace(0.1, 0.9, 9)
_RUNGS = 1.6 ** np.arange(41) - 1  # in half the width of the body; the last is 100 million of them
_NEAR = 3  # rungs; public bounds within so many are taken as they are
_SEEN = {True: 4.0, False: 6.5}  # Gaussian and Laplace deviations that noise passes once in 20,000
_SLOWEST_DECAY = 0.4  # from rung to rung: a tail that is any heavier has no variance


def reach_of(curator: Curator, known: Known, rows: float, cost: float, few: float) -> Values:
    """Stretches, as rows of lows, highs and counts, that leave out no more than a `few` rows."""
    assert known.numbers and known.outline
    line, (lows, highs, counts) = known.numbers.line, known.outline
    if not counts.sum():
        lows = highs = np.clip([0.0], line.low, line.high)
        counts = np.ones(1)
    below = (np.cumsum(counts) - [counts, 0 * counts]).T.ravel() / counts.sum()
    body = np.interp(_DECILES, below, np.ravel([lows, highs], "F"))
    width = (body[-1] - body[0]) / 2 or (highs[-1] - lows[0]) / 8 or line.step or 1
    down = np.unique((body[0] - width * _RUNGS).clip(line.low))[::-1]
    up = np.unique((body[-1] + width * _RUNGS).clip(None, line.high))
    tails = [rows * _DECILES[0] * _SLOWEST_DECAY ** np.arange(1, len(x)) for x in (down, up)]
    if max(map(len, tails)) > _NEAR:
        edges = np.append(down[::-1], np.nextafter(up, np.inf))
        found = tally(
            curator, f"the range of {known.numbers.column}", [Cuts(known.numbers, edges)], cost
        )
        noise = math.sqrt(variance_of(found))
        seen = found.answer[len(down) - 1 : 0 : -1], found.answer[len(down) + 1 : -2]
        tails = [_tail(each, rows / 2, noise, _SEEN[found.gaussian], few) for each in seen]
    edges = np.concatenate([down[len(tails[0]) : 0 : -1], body, up[1 : len(tails[1]) + 1]])
    if line.step and not line.floor:  # no row lies between the last step and the end
        steps = (edges[[0, -1]] - line.origin) / line.step
        edges = edges.clip(*sorted(line.values(np.array([np.ceil(steps[0]), np.floor(steps[1])]))))
    counts = np.concatenate([tails[0][::-1], rows * np.diff(_DECILES), tails[1]])
    return np.array([edges[:-1], edges[1:], counts])


def knots_of(known: Known, stretches: Values) -> Knots:
    """At both ends, at three quantiles, and where a long tail begins."""
    assert known.numbers
    lows, highs, counts = stretches
    inner = np.interp([0.15, 0.5, 0.85], np.cumsum(counts) / counts.sum(), highs)
    outer = np.interp([0.015, 0.985], np.cumsum(counts) / counts.sum(), highs)
    ends = np.array([lows[0], highs[-1]])
    is_long = np.abs(ends - inner[1]) > _NEAR * np.abs(outer - inner[1])
    return Knots(known.numbers, np.unique([*ends, *inner, *outer[is_long]]))


def _tail(noisy: Values, body: float, noise: float, seen: float, few: float) -> Values:
    """Beyond the last rung that stands out, the counts are taken to go on falling as they did."""
    last = np.flatnonzero(noisy > seen * noise).max(initial=-1)
    counts = [body, body, *noisy[: last + 1].clip(noise / 4)]
    for count in noisy[last + 1 :]:
        decay = min(counts[-1] / counts[-2], _SLOWEST_DECAY)
        if (likely := min(counts[-1] * decay, max(count, 0) + noise)) < few:
            break
        counts.append(likely)
    return np.array(counts[2:])
