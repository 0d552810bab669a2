"""The itemised record of what a release spent, and of what its guarantee does not cover."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import pandas as pd

from privtab.common.errors import PrivtabError

FORMAT = 1


@dataclass(frozen=True)
class Charge:
    """`epsilon` and `delta` are what this step adds to the total of the steps before it."""

    purpose: str
    mechanism: str
    epsilon: float
    delta: float = 0.0


@dataclass(frozen=True)
class BudgetLedger:
    """The guarantee protects one row being added or removed."""

    charges: tuple[Charge, ...]
    outside: tuple[str, ...]  # what is taken as public, or reads private rows without a charge
    experiment: bool  # the noise came from a seed, so whoever knows the seed can remove it

    @property
    def epsilon(self) -> float:
        return math.fsum(charge.epsilon for charge in self.charges)

    @property
    def delta(self) -> float:
        return math.fsum(charge.delta for charge in self.charges)

    def to_frame(self) -> pd.DataFrame:
        total = Charge("total", self._label, self.epsilon, self.delta)
        table = pd.DataFrame(map(asdict, (*self.charges, total))).set_index("purpose")
        return table.assign(delta=table["delta"].map("{:.2g}".format))

    def to_dict(self) -> dict[str, Any]:
        totals = {"kind": self._label, "epsilon": self.epsilon, "delta": self.delta}
        return {"format": FORMAT, "neighbours": "add or remove one row"} | totals | asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        if stored["format"] > FORMAT:
            raise PrivtabError(f"This ledger has format {stored['format']}: upgrade privtab.")
        charges = tuple(Charge(**charge) for charge in stored["charges"])
        return cls(charges, tuple(stored["outside"]), stored["experiment"])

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
