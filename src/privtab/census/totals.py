"""Refuse a category or an area that is the sum of its siblings.

Each of its people would be in two cells, at the price of one. Honest counts add up by chance too,
so a sum is refused only if chance is a poor explanation, or if its label calls it a total.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from privtab.census.table import Array, CountTable
from privtab.common.errors import PrivtabError

_CHANCE = 1e-3  # that an honest variable or level shows such sums, roughly
_LABEL = re.compile(
    r"(.*[ _-])?((sub|grand)?totals?|overall)\b.*|all( (ages|areas|people|persons|sexes))?|sum|"
    r"both sexes|(ins)?gesamt|summe|総数.*|全体|全国|(.*[ 合総小女])?計",
    re.IGNORECASE,
)
_SLACK = 0.05  # what rounding and unlisted people may add to a sum that is labelled a total
_ROUNDING = 10  # the largest base that offices round their counts to
# Bounds on the work. Each search takes the most populous, since a sum is larger than its parts.
_SEARCHED = 300  # families of a level for subtotals, and siblings of a family for totals or subsets
_SEARCHED_SIBLINGS = 10_000  # of a family that is searched for subtotals
_SEARCHED_CELLS, _SUBSET_CELLS = 4_000_000, 2000  # of a variable's table, and of each sibling


class _Family(NamedTuple):
    """Siblings in the order of the file, with a row of `counts` for each."""

    labels: Array
    counts: Array
    parent: str = ""


class _Sum(NamedTuple):
    chance: float  # its logarithm
    label: str
    parts: Array
    parent: str


def refuse_totals(table: CountTable, places: Array, source: str, honest: Collection[str]) -> None:
    """`places` are cells in the order of the file's rows. A label in `honest` is never refused."""
    for name, size, families in chain(_variables(table, places), _levels(table, places)):
        wholes, subtotals, siblings = list[_Sum](), list[_Sum](), 0
        for rank, (labels, counts, parent) in enumerate(families):
            occupied = counts.any(axis=1)
            family = _Family(labels[occupied], counts[occupied], parent)
            wholes += _wholes(family)
            if rank < _SEARCHED:
                subtotals += _subtotals(family)
                siblings += len(family.labels)
        found = [*_unlikely(wholes, size, honest), *_unlikely(subtotals, siblings, honest)]
        if found:
            first, named = found[0], list(dict.fromkeys(each.label for each in found))
            raise PrivtabError(
                f"{source}: {name} {first.label!r}{first.parent} is the sum of "
                f"{_few(first.parts)}, so its people would be counted twice. "
                + (f"These are sums too: {_few(named[1:])}. " if named[1:] else "")
                + "Remove the rows of totals and subtotals, also from the public lists: a release "
                "adds up its own. If it holds other people, name it with --not-a-total."
            )


def _few(labels: Sequence[str] | Array) -> str:
    more = f" and {len(labels) - 8:,} more" if len(labels) > 8 else ""
    return ", ".join(map(repr, labels[:8])) + more


def _variables(table: CountTable, places: Array) -> Iterator[tuple[str, int, list[_Family]]]:
    shape = [len(values) for values in table.categories.values()]
    cells = pd.unique(places % table.counts.shape[1])
    areas = np.argsort(-table.counts.sum(axis=1))[: max(1, _SEARCHED_CELLS // math.prod(shape))]
    for axis, (name, values) in enumerate(table.categories.items()):
        order = pd.unique(np.unravel_index(cells, shape)[axis])
        counts = np.moveaxis(table.counts[areas].reshape(-1, *shape), axis + 1, 0)[order]
        yield name, 1, [_Family(np.array(values, object)[order], counts.reshape(len(order), -1))]


def _levels(table: CountTable, places: Array) -> Iterator[tuple[str, int, list[_Family]]]:
    """Each level's number of families, and those worth a look, the most populous first."""
    tree, order = table.hierarchy, pd.unique(places // table.counts.shape[1])
    assert tree.codes is not None
    for depth in range(len(tree.levels), 0, -1):
        counts, starts, codes = table.by_level[depth], tree.starts[depth - 1], tree.codes[depth - 1]
        seen = np.full(len(counts), len(order))
        seen[order], order = np.arange(len(order)), pd.unique(tree.parents(depth)[order])
        people = counts.sum(axis=1)
        sums, most = (each.reduceat(people, starts[:-1]) for each in (np.add, np.maximum))
        named = pd.Series(codes).isin(list(filter(_is_total, set(codes)))).to_numpy()
        halved = (sums == 2 * most) & (most > 0) | np.logical_or.reduceat(named, starts[:-1])
        ranked = np.argsort(-sums, kind="stable")
        ranked = ranked[np.diff(starts)[ranked] > 1]
        families = []
        for parent in ranked[halved[ranked] | (np.arange(len(ranked)) < _SEARCHED)]:
            own = starts[parent] + np.argsort(seen[starts[parent] : starts[parent + 1]])
            above = depth > 1 and f" in {tree.levels[depth - 2]} {tree.codes[depth - 2][parent]!r}"
            families.append(_Family(codes[own], counts[own], above or ""))
        yield tree.levels[depth - 1], len(ranked), families


def _wholes(family: _Family) -> Iterator[_Sum]:
    """Siblings that are the sum of all the others, in the cells where they have anyone."""
    labels, counts, parent = family
    everyone = counts.sum(axis=0)
    for place in np.argsort(-counts.sum(axis=1))[:_SEARCHED]:
        cells = np.flatnonzero(counts[place])
        own, is_named = counts[place, cells], _is_total(labels[place])
        rest = everyone[cells] - own
        if is_apart := not rest.any():  # a grand total has its own cells: all sexes, all ages
            cells, own = np.arange(len(everyone)), own.sum(keepdims=True)
            rest = everyone.sum(keepdims=True) - own
        # With a full set of subtotals beside it, the others count everyone twice.
        times = 2 if len(labels) > 5 and (rest == 2 * own).all() else 1
        misfit = np.abs(rest - times * own).sum()
        if misfit > is_named * _SLACK * own.sum():
            continue
        parts = [each for each in np.flatnonzero(counts[:, cells].any(axis=1)) if each != place]
        if is_named and (len(parts) > 1 or not misfit):
            yield _Sum(-math.inf, labels[place], labels[parts], parent)
        elif len(parts) > times and not misfit:  # two equal siblings are honest
            base = 1 if is_apart else np.gcd.reduce(counts[:, cells], axis=None)
            yield _Sum(_chance(own, base, len(parts)), labels[place], labels[parts], parent)


def _subtotals(family: _Family) -> Iterator[_Sum]:
    """Siblings that are the sum of some others, in every cell."""
    labels, counts, parent = family
    if not 4 <= len(labels) <= _SEARCHED_SIBLINGS:
        return
    people = counts.sum(axis=1)
    busy = counts[:, np.argsort(-counts.sum(axis=0))[:_SUBSET_CELLS]]
    found = set()
    runs = (*_runs(people, np.arange(len(labels))), *_runs(people, np.argsort(labels)))
    for place, parts, tries in (*runs, *_subsets(busy)):
        if place in found or not np.array_equal(counts[parts].sum(axis=0), counts[place]):
            continue
        found.add(place)
        # Among so many subsets, one pattern that recurs in many cells is one coincidence.
        patterns = busy[[place, *parts]][:, busy[place] > 0]
        patterns = np.unique(patterns // np.gcd.reduce(patterns), axis=1)
        chance = _chance(patterns[0], 1, len(parts)) + math.log(tries)
        chance = -math.inf if _is_total(labels[place]) else chance
        yield _Sum(chance, labels[place], labels[parts], parent)


def _runs(people: Array, order: Array) -> Iterator[tuple[int, Array, int]]:
    """Each sibling whose number of people is that of a run just before or after it in `order`."""
    for way in (order, order[::-1]):
        before = np.append(0, np.cumsum(people[way]))
        wanted = before[:-1] - people[way]
        first = np.searchsorted(before, wanted)
        for at in np.flatnonzero((before[first] == wanted) & (first < np.arange(len(way)) - 1)):
            yield way[at], way[first[at] : at], 4 * (at - first[at])


def _subsets(counts: Array) -> Iterator[tuple[int, Array, int]]:
    """Each sibling that is near a sum of others, wherever they stand. It takes several cells."""
    size, cells = counts.shape
    if size > min(_SEARCHED, 2 * cells) or np.linalg.matrix_rank(counts) == size:
        return
    for place, own in enumerate(counts):
        inside = np.flatnonzero((counts <= own).all(axis=1) & (counts < own).any(axis=1))
        if (counts[inside].sum(axis=0) >= own).all():
            parts = inside[nnls(counts[inside].T, own)[0] > 0.5]
            yield place, parts, math.comb(size, len(parts))


def _is_total(label: str) -> bool:
    return bool(_LABEL.fullmatch(label))


def _chance(total: Array, base: int, parts: int) -> float:
    """The log of the chance that honest counts equal `total`, if all are multiples of `base`.

    Of 2n people, exactly n fall on one side with a chance of at most 1/√(πn), and only if the
    side's share is within about 1/√n of a half. A few very round numbers often add up.
    """
    rounding = min(base, _ROUNDING)
    steps = total / rounding
    near_half = min(1, 1.5 / math.sqrt(steps.sum())) * (2 * base / rounding if parts < 4 else 1)
    return math.log(near_half) - float(np.log(np.pi * steps).sum()) / 2


def _unlikely(sums: list[_Sum], tries: int, honest: Collection[str]) -> list[_Sum]:
    """The most sums that are too many for chance: m of them need C(tries, m) × chance^m."""
    sums = sorted((each for each in sums if each.label not in honest), key=lambda each: each.chance)
    ways, count = 0.0, 0
    for m, each in enumerate(sums, 1):
        ways += math.log(max(tries - m + 1, 1) / m) if m <= tries else 0
        if ways + m * each.chance < math.log(_CHANCE):
            count = m
    return sums[:count]
