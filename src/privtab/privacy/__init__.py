"""Budgets, accountants, exact noise, and the DP-SGD step."""

from typing import TYPE_CHECKING

from privtab._lazy import lazy_exports
from privtab.privacy._accounting import (
    Gaussian,
    epsilon_spent,
    noise_for_budget,
    steps_within_budget,
)
from privtab.privacy._ledger import BudgetLedger, Charge
from privtab.privacy._randomness import Randomness
from privtab.privacy._zcdp import epsilon_of_rho, rho_of_epsilon

if TYPE_CHECKING:
    from privtab.privacy._discrete import discrete_gaussian, discrete_laplace
    from privtab.privacy._dpsgd import DPSGD

__getattr__ = lazy_exports(
    __name__, {"DPSGD": "_dpsgd", "discrete_gaussian": "_discrete", "discrete_laplace": "_discrete"}
)
__all__ = [
    "DPSGD",
    "BudgetLedger",
    "Charge",
    "Gaussian",
    "Randomness",
    "discrete_gaussian",
    "discrete_laplace",
    "epsilon_of_rho",
    "epsilon_spent",
    "noise_for_budget",
    "rho_of_epsilon",
    "steps_within_budget",
]
