"""Exchange some of a model's rows for spare ones, until they meet a set of equations.

Each row is offered spare rows at random, and takes one by the Metropolis rule. So the rows follow
the model, given that the equations nearly hold: nothing else is invented. An exchange has a price,
so that most rows stay. Whole rows are exchanged, and so keep every rule.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.common.compiled import compiled
from privtab.common.progress import with_progress
from privtab.data.values.number_line import Values

_PRICE = 2.5  # in log odds; with no equation, one row in 13 would be exchanged
_REPEAT_PRICE = 4.0  # of a spare row, for each time that it is in the table already
_STIFFNESS = np.geomspace(1e-3, 1, 60)  # rising, so that the most useful exchanges come first


class Equations(NamedTuple):
    """Each row adds its `values` to the equations at its `places`, which should reach `totals`.

    No equation is in two columns. `slack` is the variance of the error that each may keep.
    """

    places: Codes
    values: Values
    totals: Values
    slack: Values


def added(places: Codes, values: Values, size: int) -> Values:
    return np.asarray(np.bincount(places.ravel(), values.ravel(), size), float)


def exchanged(parts: Sequence[Equations], own: int, rng: np.random.Generator) -> Codes:
    """The row to write for each of the first `own`. The later ones are the spare rows."""
    starts = np.cumsum([0, *(len(each.totals) for each in parts)])
    places = np.hstack([x.places + at for x, at in zip(parts, starts, strict=False)], dtype="i4")
    values = np.hstack([each.values for each in parts], dtype="f4")
    totals, slack = np.hstack([(each.totals, each.slack) for each in parts])
    errors = added(places[:own], values[:own], len(totals)) - totals
    picks, prices = np.arange(own), np.full(len(places), _PRICE)
    prices[:own] = 0
    for stiffness in with_progress(_STIFFNESS, "Matching the answers"):
        offers, luck = rng.integers(own, len(places), own), rng.exponential(size=(2, own))
        for offered, own_luck in zip((offers, np.arange(own)), luck, strict=True):
            _sweep(picks, offered, own_luck, prices, places, values, errors, stiffness / slack)
    return picks


@compiled
def _sweep(
    picks: Codes,
    offers: Codes,
    luck: Values,
    prices: Values,
    places: NDArray[Any],
    values: NDArray[Any],
    errors: Values,
    weights: Values,
) -> None:
    """A row takes its offer if that costs less than its luck."""
    for row in range(len(picks)):
        old, new = picks[row], offers[row]
        if old == new:
            continue
        rises = _REPEAT_PRICE * (old != row), _REPEAT_PRICE * (new != row)
        change = prices[new] - prices[old] + rises[0]
        for at in range(places.shape[1]):
            was, now, lost, won = places[old, at], places[new, at], values[old, at], values[new, at]
            change += weights[was] * lost * (lost / 2 - errors[was])
            change += weights[now] * won * (won / 2 + errors[now] - lost * (was == now))
        if change < luck[row]:
            for at in range(places.shape[1]):
                errors[places[old, at]] -= values[old, at]
                errors[places[new, at]] += values[new, at]
            picks[row] = new
            prices[old] -= rises[0]
            prices[new] += rises[1]
