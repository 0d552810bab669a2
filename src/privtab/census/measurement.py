"""Every read of the private counts: add exact noise to them, and write the ledger."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from privtab.census.split import Split
from privtab.census.table import Array, CountTable, Hierarchy
from privtab.common.compiled import in_threads
from privtab.privacy.discrete import discrete_gaussian, discrete_laplace
from privtab.privacy.ledger import BudgetLedger, Charge
from privtab.privacy.randomness import Randomness
from privtab.privacy.zcdp import epsilon_of_rho, rho_of_epsilon

INVARIANTS = {
    "total": "The total number of people is exact. It is outside the guarantee.",
    "table": "The table of the whole territory is exact. It is outside the guarantee.",
}
_SIZE_SHARE = 0.01
_DRAWS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Budget:
    """Epsilon for Laplace noise, or rho for Gaussian noise. Either adds up over measurements."""

    epsilon: float
    delta: float | None  # None for Laplace noise

    @property
    def gaussian(self) -> bool:
        return self.delta is not None

    @cached_property
    def amount(self) -> float:
        return self.epsilon if self.delta is None else rho_of_epsilon(self.epsilon, self.delta)

    def scale(self, share: float) -> float:
        # The margin outweighs the rounding of shares that should add up to one.
        spent = share * self.amount * (1 - 1e-12)
        return math.inf if not share else (2 * spent) ** -0.5 if self.gaussian else 1 / spent

    def draw(self, scale: float, count: int, randomness: Randomness) -> Array:
        return (discrete_gaussian if self.gaussian else discrete_laplace)(scale, count, randomness)

    def charges(self, shares: dict[str, float]) -> tuple[Charge, ...]:
        """Under zCDP, a charge is what its measurement adds to the epsilon of those before."""
        charges, spent, before = list[Charge](), 0.0, 0.0
        for purpose, share in shares.items():
            spent += share
            name, total, delta = f"discrete Laplace, scale {self.scale(share):.4g}", 0.0, 0.0
            if self.delta is None:
                total = spent * self.epsilon
            else:
                rho = share * self.amount
                name = f"discrete Gaussian, sigma {self.scale(share):.4g}, rho {rho:.4g}"
                total = epsilon_of_rho(spent * self.amount, self.delta)
                delta = 0.0 if charges else self.delta
            total = self.epsilon if len(charges) == len(shares) - 1 else total
            charges.append(Charge(purpose, name, total - before, delta))
            before = total
        return tuple(charges)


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
    invariant: Array | None  # the exact top table, or the exact total as a table of one cell
    ledger: BudgetLedger


def measured_levels(hierarchy: Hierarchy, invariant: str | None, merge: bool) -> Array:
    """A level needs no budget if it is exact, or if it repeats the level above."""
    return np.append(invariant != "table", (np.diff(hierarchy.sizes) > 0) | (not merge))


def measure(
    table: CountTable,
    budget: Budget,
    split: Split,
    invariant: str | None,
    merge: bool,
    seed: int | None,
) -> Measurements:
    hierarchy, top = table.hierarchy, table.by_level[0]
    randomness = Randomness(seed, 0)
    measured = measured_levels(hierarchy, invariant, merge)
    people, spent = float(top.sum()), {}
    if invariant is None:
        # The split may depend on a noisy number, since the shares add up to one whatever it is.
        people += float(budget.draw(budget.scale(_SIZE_SHARE), 1, randomness)[0])
        spent["number of people, to choose the split"] = _SIZE_SHARE
    equal = budget.scale(1 / measured.sum())
    shares = split.shares(hierarchy, top.size, people, equal, measured) * (1 - sum(spent.values()))
    noisy: list[list[Noisy]] = [[], []]
    for depth, name in enumerate(("whole territory", *hierarchy.levels)):
        for kind, label in enumerate(("cells", "totals")):
            truth = table.by_level[depth]
            truth = truth.sum(axis=1, keepdims=True, dtype=np.int32) if kind else truth
            own = _area_shares(hierarchy, shares[:, kind], depth, merge)
            own *= measured[depth]
            noisy[kind].append(_add_noise(truth, own, budget, seed, (1 + kind, depth)))
            if shares[depth, kind]:
                spent[f"{label} of level {depth} ({name})"] = float(shares[depth, kind])
    outside = ["The lists of areas and categories are taken as public.", *table.assumed]
    outside += [INVARIANTS[invariant]] if invariant else []
    exact = {None: None, "table": top, "total": top.sum(keepdims=True)}[invariant]
    ledger = BudgetLedger(budget.charges(spent), tuple(outside), experiment=seed is not None)
    return Measurements(noisy[0], noisy[1], exact, ledger)


def _area_shares(hierarchy: Hierarchy, shares: Array, depth: int, merge: bool) -> Array:
    """An only child has its parent's counts, so the parent is measured once with both shares."""
    size = hierarchy.sizes[depth]
    own = np.full(size, shares[depth])
    if not merge:
        return own
    heirs, in_line = np.arange(size), np.ones(size, bool)
    for below, starts in enumerate(hierarchy.starts[depth:], depth + 1):
        in_line &= starts[heirs + 1] - starts[heirs] == 1
        heirs = starts[heirs]
        own += in_line * shares[below]
    if depth:
        own[np.diff(hierarchy.starts[depth - 1])[hierarchy.parents(depth)] == 1] = 0
    return own


def _add_noise(
    truth: Array, shares: Array, budget: Budget, seed: int | None, stream: tuple[int, int]
) -> Noisy:
    values, scales = np.zeros(truth.shape, np.int32), np.full(len(truth), np.inf)

    def fill(scale: float, areas: Array) -> None:
        randomness = Randomness(seed, *stream, int(areas[0]))
        noise = budget.draw(scale, len(areas) * truth.shape[1], randomness)
        values[areas] = truth[areas] + noise.reshape(len(areas), -1)

    step = max(1, _DRAWS_AT_ONCE // truth.shape[1])
    for share in np.unique(shares[shares > 0]):
        areas = np.flatnonzero(shares == share)
        scales[areas] = scale = budget.scale(share)
        in_threads(partial(fill, scale), np.split(areas, range(step, len(areas), step)))
    return Noisy(values, scales, budget.gaussian)
