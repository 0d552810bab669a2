"""A private release of a hierarchy of counts: measure once, then estimate."""

from dataclasses import dataclass, field

from privtab.census.estimation import ESTIMATORS, estimate
from privtab.census.measurement import INVARIANTS, Budget, measure, measured_levels
from privtab.census.output import CountRelease
from privtab.census.split import Split
from privtab.census.table import Array, CountTable
from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.privacy.ledger import check_budget

NOISES = ("auto", "laplace", "gaussian")


@versioned(1)
@dataclass(frozen=True)
class PrivateCounts:
    """Non-negative whole numbers that add up at every level, under one budget.

    Without `delta` the guarantee is pure DP. With it, `noise="auto"` takes Gaussian noise only if
    that is the smaller for this depth. `invariant` keeps the "total" or the whole top "table"
    exact, outside the guarantee. The last three settings exist to measure what each idea gains.
    """

    epsilon: float
    delta: float | None = None
    noise: str = field(default="auto", kw_only=True)
    invariant: str | None = field(default=None, kw_only=True)
    split: Split = field(default=Split(), kw_only=True)
    merge_only_children: bool = field(default=True, kw_only=True)
    estimator: str = field(default="link", kw_only=True)

    def __post_init__(self) -> None:
        check_budget(self.epsilon, self.delta)
        choices = {"noise": NOISES, "invariant": (None, *INVARIANTS), "estimator": ESTIMATORS}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise PrivtabError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        if self.noise == "gaussian" and self.delta is None:
            raise PrivtabError("Gaussian noise cannot give pure DP: give a delta.")

    def release(self, table: CountTable, *, seed: int | None = None) -> CountRelease:
        """With a seed this is an experiment, and its ledger says so."""
        merge = self.merge_only_children
        levels = measured_levels(table.hierarchy, self.invariant, merge).sum()
        if not levels:
            raise PrivtabError("There is one area, and its table is invariant: nothing is private.")
        budget = self._budget(levels)
        measurements = measure(table, budget, self.split, self.invariant, merge, seed)
        tables = estimate(table.hierarchy, measurements, self.estimator)
        return CountRelease(table.hierarchy, table.categories, tables, measurements)

    def estimate(self, table: CountTable, *, seed: int) -> list[Array]:
        """The tables of a seeded experiment, as `PaperTopDown.estimate` gives them."""
        return self.release(table, seed=seed).by_level

    def _budget(self, levels: int) -> Budget:
        laplace, gaussian = Budget(self.epsilon, None), Budget(self.epsilon, self.delta)
        if self.noise == "auto" and self.delta is not None:
            # Their mean absolute errors are b and 0.8 sigma.
            return (
                gaussian
                if 0.8 * gaussian.scale(1 / levels) < laplace.scale(1 / levels)
                else laplace
            )
        return gaussian if self.noise == "gaussian" else laplace
