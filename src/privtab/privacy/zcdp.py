"""Between zero-concentrated differential privacy (rho) and (epsilon, delta)."""

import math

import scipy  # which loads its slow parts at their first use

from privtab.common.errors import PrivtabError
from privtab.privacy.ledger import check_budget


def epsilon_of_rho(rho: float, delta: float, *, tight: bool = True) -> float:
    """The epsilon that rho-zCDP gives at a chosen delta.

    Args:
        rho: The zCDP budget.
        delta: The allowance beyond the bound.
        tight: Use the bound of Canonne, Kamath and Steinke, not the simpler one of Bun and Steinke.

    Example:
        >>> round(epsilon_of_rho(2.556, 1e-10), 1)
        17.1
    """
    if not 0 <= rho < math.inf:
        raise PrivtabError(f"rho must be a finite number, 0 or more, not {rho}.")
    check_budget(1.0, delta)
    simple = rho + 2 * math.sqrt(-rho * math.log(delta))
    if not tight or rho == 0:
        return simple

    return max(0.0, min(simple, _bound(best_order(rho, delta) - 1, rho, delta)))


def best_order(rho: float, delta: float) -> float:
    """The Rényi order at which `rho` converts to the least epsilon."""
    best = scipy.optimize.minimize_scalar(
        lambda log_excess: _bound(math.exp(log_excess), rho, delta),
        bounds=(-15, 30),
        method="bounded",
        options={"xatol": 1e-9},
    )
    return 1 + math.exp(best.x)


def _bound(excess: float, rho: float, delta: float) -> float:
    """`excess` is the Rényi order, less one. Every order gives a valid bound."""
    tail = -(math.log(delta) + math.log1p(excess)) / excess
    return (1 + excess) * rho + tail - math.log1p(1 / excess)


def rho_of_epsilon(epsilon: float, delta: float, *, tight: bool = True) -> float:
    """The largest rho that gives (epsilon, delta)-DP.

    Args:
        epsilon: The budget to stay within.
        delta: The allowance beyond the bound.
        tight: As in `epsilon_of_rho`.
    """
    check_budget(epsilon, delta)
    log = -math.log(delta)
    simple = (epsilon / (math.sqrt(log + epsilon) + math.sqrt(log))) ** 2
    if not tight:
        return simple
    high = 2 * simple
    while epsilon_of_rho(high, delta) < epsilon:
        high *= 2
    root = scipy.optimize.brentq(
        lambda rho: epsilon_of_rho(rho, delta) - epsilon, simple, high, xtol=1e-300
    )
    return float(root) * (1 - 1e-12)  # just below the root, whichever side it was found on
