"""Budgets, accountants, exact noise, and the DP-SGD step."""

from typing import TYPE_CHECKING

from privtab.common.lazy import lazy_exports
from privtab.privacy.accounting import (
    Gaussian,
    epsilon_spent,
    noise_for_budget,
    steps_within_budget,
)
from privtab.privacy.ledger import BudgetLedger, Charge
from privtab.privacy.randomness import Randomness
from privtab.privacy.zcdp import epsilon_of_rho, rho_of_epsilon

if TYPE_CHECKING:
    from privtab.privacy.discrete import discrete_gaussian, discrete_laplace
    from privtab.privacy.dpsgd import DPSGD

__getattr__ = lazy_exports(
    __name__, {"DPSGD": "dpsgd", "discrete_gaussian": "discrete", "discrete_laplace": "discrete"}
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
