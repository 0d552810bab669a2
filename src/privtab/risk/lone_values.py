"""A value that one member alone holds, and that the synthetic table repeats.

One value is no rate, so the control cannot judge it. Its count can: a value that is truly common
enough for many synthetic rows would seldom be held by only one real person. Each test also asks
whether a synthesizer that invents values could have hit it by chance. Its `p` is the larger one.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc
from scipy.stats import binom

from privtab.data.values.fields import OTHER
from privtab.risk.significance import Repeats, Score
from privtab.risk.tally import Tally

_TRIED = 100  # the most repeated of a column; others could only add to a list that is long already
_BESIDE = 10  # steps on each side of an extreme, which show how many rows a number gets there
_RATES = np.geomspace(1e-3, 1e3, 600)  # expected holders; steps of 2% find the peak to within 0.1%


def lone_values(tally: Tally, repeats: Repeats) -> list[Score]:
    """The repeated values of one member, apart from the ends of a range, each with its `p`."""
    places = np.flatnonzero(_lone(tally) & (tally.synthetic > 1))
    if tally.labels is None:
        places = np.setdiff1d(places, _ends(tally))
    found = []
    for place in places[np.argsort(-tally.synthetic[places], kind="stable")[:_TRIED]].tolist():
        if tally.labels is None or tally.labels[place] != OTHER:
            invented = _hit_by_chance if tally.labels is None else _on_a_list
            by_sampling = len(tally.values) * _repeated_by_chance(tally, place, repeats)
            found.append(_entry(tally, place) | {"p": max(by_sampling, invented(tally, place))})
    return found


def lone_extremes(tally: Tally, repeats: Repeats) -> list[Score]:
    """The least and the greatest number of the members, if one holds it and it reappears."""
    found = []
    for end, place in zip(("least", "greatest"), _ends(tally), strict=False):
        if _lone(tally)[place] and tally.synthetic[place]:
            p = max(_repeated_by_chance(tally, place, repeats), _like_those_beside(tally, place))
            found.append(_entry(tally, place) | {"end": end, "p": p})
    return found


def _lone(tally: Tally) -> NDArray[np.bool_]:
    return np.asarray((tally.real == 1) & (tally.control == 0))


def _ends(tally: Tally) -> list[int]:
    held = np.flatnonzero(tally.real).tolist()
    return sorted({*held[:1], *held[-1:]})


def _entry(tally: Tally, place: int) -> Score:
    value = tally.values[place] if tally.labels is None else tally.labels[place]
    return {"column": tally.name, "value": value, "count": int(tally.synthetic[place])}


def _repeated_by_chance(tally: Tally, place: int, repeats: Repeats) -> float:
    real, made, control = tally.sizes
    people = -(-int(tally.synthetic[place]) // repeats.most)
    return once_then_often(people, made / real, control / real)


@lru_cache(maxsize=1024)
def once_then_often(count: int, synthetic: float, control: float) -> float:
    """The chance that one member, no control row and `count` or more fresh rows hold a value.

    It is the largest over every frequency that the value could have. `synthetic` and `control` are
    the sizes of those tables, as multiples of the members'.
    """
    once = _RATES * np.exp(-_RATES * (1 + control))
    return float(np.max(once * gammainc(count, _RATES * synthetic)))


def _on_a_list(tally: Tally, place: int) -> float:
    """A synthesizer with a public list also repeats categories that no member holds."""
    assert tally.labels is not None
    unheld = (tally.real == 0) & (np.array(tally.labels, object) != OTHER)
    count, rival = tally.synthetic[place], tally.synthetic[unheld].max(initial=0)
    return float(binom.sf(count - 1, count + rival, 0.5)) if rival else 0.0


def _hit_by_chance(tally: Tally, place: int) -> float:
    """Any of the numbers that are repeated so often could have landed on someone's value."""
    value, held = tally.values[place], tally.values[tally.holders > 0]
    if _is_round(value):
        return 1.0
    at = held.searchsorted(value)
    room = (held[at + 1] - held[at - 1]) / 2
    return float(np.sum(tally.synthetic >= tally.synthetic[place]) * min(1, tally.step / room))


def _like_those_beside(tally: Tally, place: int) -> float:
    """A bin that ends here gives the numbers beside the extreme as many rows as it."""
    value, made = tally.values[place], tally.values[tally.synthetic > 0]
    if _is_round(value) or np.isinf(tally.step):
        return 1.0
    reach = (_BESIDE + 0.5) * tally.step
    near = np.abs(tally.values - value) < reach
    width = min(value + reach, made[-1]) - max(value - reach, made[0])
    share = 1 / (1 + int(width / tally.step))
    return float(binom.sf(tally.synthetic[place] - 1, tally.synthetic[near].sum(), share))


def _is_round(value: float) -> bool:
    """Anyone might choose 0, 100 or 5,000 as a bound or a bin's edge, without seeing the rows."""
    return float(f"{value:.0e}") == value
