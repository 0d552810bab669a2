"""A private release of a hierarchy of counts: measure once, then estimate."""

import math
from dataclasses import dataclass, field, replace

from privtab.census.estimation import ESTIMATORS, estimate
from privtab.census.margins import margins_of
from privtab.census.measurement import Measurements, measure, measured_levels
from privtab.census.output import MARGIN_COLUMNS, CountRelease
from privtab.census.split import Split
from privtab.census.table import Array, CappedTable, CountTable, Hierarchy
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.privacy.curator import Curator
from privtab.privacy.ledger import check_budget
from privtab.privacy.log import Log
from privtab.privacy.unit import INVARIANTS, ROW
from privtab.privacy.zcdp import rho_of_epsilon

NOISES = ("auto", "laplace", "gaussian")
_EQUAL = Split(0, 0, 0)


@versioned(3)
@dataclass(frozen=True)
class PrivateCounts:
    """Non-negative whole numbers that add up at every level, under one budget.

    Args:
        epsilon: The whole budget, for one row added or removed, or for one person with all their
            rows if `tabulate` was given a `person`.
        delta: Without it, the guarantee is pure DP.
        noise: "laplace", "gaussian", or "auto" for Gaussian noise only if that is the smaller.
        invariant: Keep the "total" or the whole top "table" exact, outside the guarantee. What is
            then hidden is moving a person, at up to twice `epsilon`.
        split: How the budget is shared between the levels.
        merge_only_children: Measure a parent of one child, or of a few, through its children, who
            get its share of the budget.
        estimator: "robust" shrinks an area's noisy counts as far as they rule out a group of 40
            people in a few cells. The steps on the way to it are "project", "pool", "shrink" and
            "regress", which predicts each cell from the others. "paper" is the method of Ito,
            Terada, Kato and Matsui: "project", with an equal split and every area measured.

    Example:
        >>> from privtab.census import CountTable, Hierarchy
        >>> table = CountTable(Hierarchy(("town",), ([0, 2],)), {}, [[120], [80]])
        >>> round(PrivateCounts(1.0).release(table).ledger.epsilon, 6)
        1.0
    """

    epsilon: float
    delta: float | None = None
    noise: str = field(default="auto", kw_only=True)
    invariant: str | None = field(default=None, kw_only=True)
    split: Split = field(default=Split(), kw_only=True)
    merge_only_children: bool = field(default=True, kw_only=True)
    estimator: str = field(default="robust", kw_only=True)

    def __post_init__(self) -> None:
        check_budget(self.epsilon, self.delta)
        estimators = (*ESTIMATORS, "paper")
        choices = {"noise": NOISES, "invariant": (None, *INVARIANTS), "estimator": estimators}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise PrivtabError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        if self.noise == "gaussian" and self.delta is None:
            raise PrivtabError("Gaussian noise cannot give pure DP: give a delta.")
        if self.estimator == "paper" and self.split not in (Split(), _EQUAL):
            raise PrivtabError("The paper's method splits the budget equally: leave out the split.")

    def release(
        self,
        table: CountTable,
        *,
        seed: int | None = None,
        margins: bool = False,
        dataset: str | None = None,
    ) -> CountRelease:
        """Release `table`. With a `seed` this is an experiment, and its ledger says so.

        Args:
            table: The exact counts.
            seed: Decides the noise. Never give one for counts that will be published.
            margins: Add a 90% interval to each count. It costs no budget, and changes no count.
            dataset: What the journal calls these people. By default it knows them by their file or
                their column names.
        """
        if margins and (taken := {*MARGIN_COLUMNS} & {*table.hierarchy.levels, *table.categories}):
            raise PrivtabError(f"The margins have their own column {min(taken)!r}: rename yours.")
        top = table.by_level[0]
        split, merge, estimator, measured = self._steps(table.hierarchy, top.size)
        exact = {None: None, "table": top, "total": top.sum(keepdims=True)}[self.invariant]
        unit = table.unit if isinstance(table, CappedTable) else ROW
        if dataset is not None and table.holding:
            table = replace(table, holding=replace(table.holding, dataset=dataset))
        delta = self._delta_used(measured.sum())
        assumed = "The lists of areas and categories are taken as public.", *table.assumed
        log = Log(self.epsilon, delta, unit, invariant=self.invariant, assumed=assumed)
        curator = Curator(table, log, seed=seed)
        noisy = measure(curator, table.hierarchy, top.size, split, exact, measured, merge)
        measurements = Measurements(*noisy, exact, curator.ledger(), curator.log)
        tables = estimate(table.hierarchy, measurements, estimator)
        found = margins_of(table.hierarchy, measurements, tables) if margins else None
        return CountRelease(table.hierarchy, table.categories, tables, measurements, margins=found)

    def estimate(self, table: CountTable, *, seed: int) -> list[Array]:
        """The estimates of `table` in an experiment with this `seed`, a table for each level."""
        return self.release(table, seed=seed).by_level

    def _steps(self, hierarchy: Hierarchy, cells: int) -> tuple[Split, bool, str, Array]:
        """The split, whether parents hand shares down, the estimator, and the levels to measure."""
        split, merge, estimator = self.split, self.merge_only_children, self.estimator
        if estimator == "paper":
            split, merge, estimator = _EQUAL, False, "project"
        exact_top = self.invariant == "table" or (self.invariant == "total" and cells == 1)
        measured = measured_levels(hierarchy, exact_top, merge)
        if not measured.any():
            raise PrivtabError("There is one area, and its table is invariant: nothing is private.")
        return split, merge, estimator, measured

    def _delta_used(self, levels: int) -> float | None:
        """None if the noise is to be Laplace."""
        if self.noise == "auto" and self.delta is not None:
            sigma = math.sqrt(levels / (2 * rho_of_epsilon(self.epsilon, self.delta)))
            # The mean absolute errors of the two noises are 0.8 sigma and the Laplace scale.
            return self.delta if 0.8 * sigma < levels / self.epsilon else None
        return self.delta if self.noise == "gaussian" else None
