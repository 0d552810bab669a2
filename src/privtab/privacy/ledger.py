"""The itemised record of what a release spent, and of what its guarantee does not cover."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import pandas as pd

from privtab.common.errors import PrivtabError

FORMAT = 1
# Far wider than any useful budget. Beyond it the accountants overflow, or never finish.
LEAST_EPSILON, MOST_EPSILON = 1e-6, 1e6


@dataclass(frozen=True)
class Charge:
    """One line of a ledger.

    Attributes:
        purpose: What was learned from the rows.
        mechanism: The noise that was drawn for it.
        epsilon: What this step adds to the total epsilon of the steps before it.
        delta: What it adds to their delta.
    """

    purpose: str
    mechanism: str
    epsilon: float
    delta: float = 0.0


@dataclass(frozen=True)
class BudgetLedger:
    """What a release spent, line by line, and what its guarantee does not cover.

    Attributes:
        charges: The lines, in the order of their first use.
        outside: What is taken as public, or is read from private rows without a charge.
        experiment: The noise came from a seed, so whoever knows the seed can remove it.
        neighbours: The change to the table that the guarantee hides.
    """

    charges: tuple[Charge, ...]
    outside: tuple[str, ...]
    experiment: bool
    neighbours: str = "add or remove one row"

    @property
    def epsilon(self) -> float:
        """The total epsilon of all the charges."""
        return math.fsum(charge.epsilon for charge in self.charges)

    @property
    def delta(self) -> float:
        """The total delta of all the charges."""
        return math.fsum(charge.delta for charge in self.charges)

    def to_frame(self) -> pd.DataFrame:
        """The charges and their total, as a table to read."""
        total = Charge("total", self._label, self.epsilon, self.delta)
        table = pd.DataFrame(map(asdict, (*self.charges, total))).set_index("purpose")
        return table.assign(delta=table["delta"].map("{:.2g}".format))

    def to_dict(self) -> dict[str, Any]:
        """The ledger in its stored format, as plain values."""
        totals = {"kind": self._label, "epsilon": self.epsilon, "delta": self.delta}
        return {"format": FORMAT} | totals | asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The ledger whose `to_dict` gave `stored`, in this release or an earlier one."""
        if stored["format"] > FORMAT:
            raise PrivtabError(f"This ledger has format {stored['format']}: upgrade privtab.")
        charges = tuple(Charge(**charge) for charge in stored["charges"])
        neighbours = stored.get("neighbours", cls.neighbours)
        return cls(charges, tuple(stored["outside"]), stored["experiment"], neighbours)

    @property
    def _label(self) -> str:
        return "seeded experiment, not a release" if self.experiment else "release"


def check_budget(epsilon: float, delta: float | None) -> None:
    if epsilon == math.inf:
        raise PrivtabError("An infinite epsilon is not private: use a method without privacy.")
    if not epsilon > 0:
        raise PrivtabError(f"epsilon must be above 0, not {epsilon}.")
    if delta is not None and not 0 < delta < 1:
        raise PrivtabError(f"delta must lie strictly between 0 and 1, not {delta}.")
    if not LEAST_EPSILON <= epsilon <= MOST_EPSILON:
        raise PrivtabError(
            f"epsilon must be from {LEAST_EPSILON:g} to {MOST_EPSILON:g}, not {epsilon:g}."
        )
