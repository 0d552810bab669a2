"""Between zero-concentrated differential privacy (rho) and (epsilon, delta)."""

import math

from scipy.optimize import brentq, minimize_scalar

from privtab.common.errors import PrivtabError
from privtab.privacy.ledger import check_budget


def epsilon_of_rho(rho: float, delta: float, *, tight: bool = True) -> float:
    """The bound of Canonne, Kamath and Steinke, or the simpler one of Bun and Steinke."""
    if not 0 <= rho < math.inf:
        raise PrivtabError(f"rho must be a finite number, 0 or more, not {rho}.")
    check_budget(1.0, delta)
    simple = rho + 2 * math.sqrt(-rho * math.log(delta))
    if not tight or rho == 0:
        return simple

    def bound(log_excess: float) -> float:
        excess = math.exp(log_excess)  # the Renyi order, less one; every order gives a valid bound
        tail = -(math.log(delta) + math.log1p(excess)) / excess
        return (1 + excess) * rho + tail - math.log1p(1 / excess)

    best = minimize_scalar(bound, bounds=(-15, 30), method="bounded", options={"xatol": 1e-9})
    return max(0.0, min(simple, float(best.fun)))


def rho_of_epsilon(epsilon: float, delta: float, *, tight: bool = True) -> float:
    """The largest rho that gives (epsilon, delta)."""
    check_budget(epsilon, delta)
    log = -math.log(delta)
    simple = (epsilon / (math.sqrt(log + epsilon) + math.sqrt(log))) ** 2
    if not tight:
        return simple
    high = 2 * simple
    while epsilon_of_rho(high, delta) < epsilon:
        high *= 2
    root = brentq(lambda rho: epsilon_of_rho(rho, delta) - epsilon, simple, high, xtol=1e-300)
    return float(root) * (1 - 1e-12)
