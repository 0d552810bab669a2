"""Share a budget between the levels of a hierarchy, and ask the curator for their counts."""

from dataclasses import dataclass

import numpy as np

from privtab.census.split import Split, hand_down
from privtab.census.table import Array, CountTable, Hierarchy
from privtab.privacy.curator import Curator
from privtab.privacy.ledger import BudgetLedger
from privtab.privacy.log import Log, Query

_SIZE_SHARE = 0.01  # the split needs only the order of magnitude of the population


@dataclass(frozen=True)
class Noisy:
    """Noisy counts, a row per area. An area that was not measured has an infinite scale."""

    values: Array
    scales: Array
    gaussian: bool

    @property
    def variances(self) -> Array:
        if self.gaussian:  # below a scale of one half, nearly all the mass is on -1, 0 and 1
            small = 2 / (2 + np.exp(0.5 / self.scales.clip(0.1, 1) ** 2))
            return np.where(self.scales < 0.5, small, self.scales**2)
        with np.errstate(divide="ignore"):
            return np.asarray(0.5 / np.sinh(0.5 / self.scales.clip(0.04)) ** 2)


@dataclass(frozen=True)
class Measurements:
    """All that a release knows. `cells` and `totals` have an entry per level, top first."""

    cells: list[Noisy]
    totals: list[Noisy]
    shows_groups: bool  # whether the split is meant to keep small groups of people
    invariant: Array | None  # the exact top table, or the exact total as a table of one cell
    ledger: BudgetLedger
    log: Log


def measured_levels(hierarchy: Hierarchy, exact_top: bool, merge: bool) -> Array:
    """A level needs no budget if it is exact, or if the level below repeats it."""
    sizes = np.array(hierarchy.sizes)
    if not merge:
        return np.append(not exact_top, np.full(len(sizes) - 1, True))
    return np.where(sizes > exact_top, np.append(np.diff(sizes) > 0, True), False)


def measure(
    curator: Curator,
    hierarchy: Hierarchy,
    cells: int,
    split: Split,
    exact: Array | None,
    measured: Array,
    merge: bool,
) -> tuple[list[Noisy], list[Noisy], bool]:
    """Each level's noisy cells and totals, and whether they show groups. `exact` is public."""
    budget, rest, gaussian = curator.account.budget, 1.0, curator.gaussian
    equal = curator.scale(1 / measured.sum() * budget)
    people = 0.0 if exact is None else float(exact.sum())
    shows_groups = split.shows_groups(equal, measured, gaussian=gaussian)
    if exact is None and split.knee and not shows_groups:  # else the split needs no population
        rest -= _SIZE_SHARE
        purpose, scale = (
            "number of people, to choose the split",
            curator.scale(_SIZE_SHARE * budget),
        )
        people = float(curator.count(purpose, LevelCounts(0, totals=True), scale).answer.item())
    shares = split.shares(hierarchy, cells, people, equal, measured, gaussian=gaussian)
    if exact is not None:  # either invariant gives the total of the whole territory
        shares[np.equal(hierarchy.sizes, 1), 1] = 0
    shares *= rest / shares.sum()
    by_area = hand_down(hierarchy, shares, merge, gaussian)
    noisy: tuple[list[Noisy], list[Noisy]] = [], []
    for depth, name in enumerate(("whole territory", *hierarchy.levels)):
        curator.account.subdivide(hierarchy.parents(depth) if depth else [0])
        for kind, label in enumerate(("cells", "totals")):
            own = by_area[depth][:, kind]
            distinct = np.unique(own)
            scales = np.array([curator.scale(each * budget) for each in distinct])
            scales = scales[np.searchsorted(distinct, own)]
            query = LevelCounts(depth, totals=bool(kind))
            purpose = f"{label} of level {depth} ({name})"
            values = curator.count_groups(purpose, query, scales, (1 + kind, depth)).answer
            noisy[kind].append(Noisy(values, scales, gaussian))
    return *noisy, shows_groups


class LevelCounts(Query):
    """A row for each area of a level: its cells, or its total alone."""

    depth: int
    totals: bool

    def exact(self, rows: CountTable) -> Array:
        counts = rows.by_level[self.depth]
        return counts.sum(axis=1, keepdims=True, dtype=np.int32) if self.totals else counts
