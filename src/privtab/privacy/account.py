"""The running total of a budget, from which the ledger is written.

Costs add up: epsilon under pure DP, and otherwise rho, the Rényi divergence divided by its order.
The order is fixed by the budget before any row is read. The sum then stays valid even though each
step's noise is chosen from earlier noisy answers (the Rényi filter of Feldman and Zrnic, 2021).
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from privtab.privacy.ledger import Charge, check_budget
from privtab.privacy.zcdp import best_order, epsilon_of_rho, rho_of_epsilon

_UNSPENT = 1e-6  # the share of a budget that a numerical search may leave over


class Account:
    """Without `delta` the budget is pure epsilon. `threshold_delta` is set aside from `delta`."""

    def __init__(self, epsilon: float, delta: float | None, threshold_delta: float = 0.0) -> None:
        check_budget(epsilon, delta)
        self._delta = None if delta is None else delta - threshold_delta
        self._epsilon, self._threshold_delta = epsilon, threshold_delta
        self.budget = epsilon if self._delta is None else rho_of_epsilon(epsilon, self._delta)
        self._spent: Any = 0.0  # one number, or one for each separate group of people
        self._costs: dict[str, float] = defaultdict(float)
        self._mechanisms: dict[str, list[str]] = defaultdict(list)
        self.thresholds: dict[str, int] = {}  # by purpose, for the ledger

    @property
    def left(self) -> float:
        return self.budget - float(np.max(self._spent))

    @property
    def order(self) -> float:
        assert self._delta is not None
        return best_order(self.budget, self._delta)

    def subdivide(self, parents: Any) -> None:
        """Split the people into smaller groups. Group i has spent what `parents[i]` had."""
        self._spent = np.atleast_1d(self._spent)[parents]

    def charge(self, purpose: str, mechanism: str, cost: Any) -> None:
        """`cost` is one number, or one for each group. Overspending is a fault of the program."""
        spent = self._spent + cost
        if not (np.min(cost) >= 0 and np.max(spent) <= self.budget):
            raise RuntimeError(f"{purpose} would overspend the budget.")
        # A group that saves its share for a later measurement shows on the line that it skipped.
        self._costs[purpose] += float(np.max(spent) - np.max(self._spent))
        self._mechanisms[purpose].append(mechanism)
        self._spent = spent

    def charges(self) -> tuple[Charge, ...]:
        """A line for each purpose: the epsilon that it adds to the lines before it."""
        if self.left > _UNSPENT * self.budget:  # a filter proves the budget, never a smaller sum
            raise RuntimeError("The ledger can be written only when the budget is spent.")
        totals = np.cumsum(list(self._costs.values()))
        epsilons = [t if self._delta is None else epsilon_of_rho(t, self._delta) for t in totals]
        # Rounded so that the lines add up exactly: the total up to the budget, which it is within
        # a millionth of, and the others to the budget's last binary digit.
        digit = math.ulp(self._epsilon)
        epsilons = [*(round(each / digit) * digit for each in epsilons[:-1]), self._epsilon]
        deltas = [(self._delta or 0.0) + self._threshold_delta, *[0.0] * (len(totals) - 1)]
        lines = zip(self._costs, np.diff(epsilons, prepend=0).tolist(), deltas, strict=True)
        return tuple(
            Charge(name, self._described(name), e, d, self.thresholds.get(name))
            for name, e, d in lines
            if e or d
        )

    def _described(self, purpose: str) -> str:
        used = self._mechanisms[purpose]
        text = used[0] + " and others" * (len(set(used)) > 1)
        text += f" ({len(used)} queries)" if used[1:] else ""
        return text if self._delta is None else f"{text}, rho {self._costs[purpose]:.4g}"
