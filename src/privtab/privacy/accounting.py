"""The privacy cost of Gaussian mechanisms, by Opacus's accountants."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import scipy  # which loads its slow parts at their first use

from privtab.common.errors import PrivtabError
from privtab.common.extras import require
from privtab.common.versions import versioned
from privtab.privacy.ledger import check_budget

Accountant = Literal["prv", "rdp"]
# Opacus's orders stop at 63, which is too few for an epsilon below about a half.
_ORDERS = [1.1, 1.25, 1.5, 1.75, 2.5, 3.5, *map(int, np.unique(np.geomspace(2, 512, 40).round()))]
_PRV_PRECISION = 0.005  # as a share of epsilon
_PRV_LEAST_DELTA = 1e-11  # below it, rounding in the PRV grid can understate epsilon
_PRV_MOST_EPSILON = 200  # above it, the PRV grid takes gigabytes
_WHOLE_ORDERS = 50  # above it, rounding an order up costs under 2%, and its sum is then finite
_SLACK = 0.002  # how much of a budget a search may leave unspent


class Gaussian(NamedTuple):
    """A run of the Gaussian mechanism, such as DP-SGD.

    Attributes:
        noise_multiplier: The noise's standard deviation, divided by the sensitivity.
        sample_rate: The chance that a row joins each noisy sum.
        steps: The number of noisy sums.
    """

    noise_multiplier: float
    sample_rate: float = 1.0
    steps: int = 1


@versioned(1)
def epsilon_spent(
    mechanisms: Sequence[Gaussian], delta: float, accountant: Accountant = "prv"
) -> float:
    """An upper bound on the epsilon of several mechanisms together.

    Args:
        mechanisms: Runs of the Gaussian mechanism, all fixed before any of them starts.
        delta: The allowance beyond the bound.
        accountant: "prv" is the tighter. Below a delta of 1e-11, "rdp" is used in its place.

    Example:
        >>> round(epsilon_spent([Gaussian(4.0)], 1e-5, "rdp"), 1)
        1.0
    """
    check_budget(1.0, delta)
    if accountant not in ("prv", "rdp"):
        raise PrivtabError(f"accountant must be 'prv' or 'rdp', not {accountant!r}.")
    for each in mechanisms:
        if not (each.noise_multiplier > 0 and 0 < each.sample_rate <= 1 and each.steps >= 0):
            raise PrivtabError(f"{each} needs noise above 0, a rate in (0, 1] and steps >= 0.")
    return _epsilon(tuple(each for each in mechanisms if each.steps), delta, accountant)


@lru_cache(maxsize=1024)
def _epsilon(mechanisms: tuple[Gaussian, ...], delta: float, accountant: Accountant) -> float:
    require("neural")
    from opacus.accountants import PRVAccountant, RDPAccountant

    if not mechanisms:
        return 0.0
    rdp, prv = RDPAccountant(), PRVAccountant()
    rdp.history = prv.history = [tuple(each) for each in mechanisms]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # advice on orders, and log(0) at a sample rate of 1
        loose = max(float(rdp.get_epsilon(delta, alphas=_ORDERS)), 1e-12)
        if accountant == "rdp" or loose > _PRV_MOST_EPSILON or delta < _PRV_LEAST_DELTA:
            return loose
        try:
            tight = float(prv.get_epsilon(delta, eps_error=max(_PRV_PRECISION * loose, 5e-4)))
        except (RuntimeError, ValueError):  # delta is below what its grid can resolve
            return loose
    return min(loose, tight) if tight > 0 else loose


@versioned(1)
def noise_for_budget(
    epsilon: float,
    delta: float,
    plan: Callable[[float], Sequence[Gaussian]],
    accountant: Accountant = "prv",
) -> float:
    """Nearly the least noise multiplier that stays within a budget.

    Args:
        epsilon: The budget.
        delta: The allowance beyond the bound.
        plan: Gives the mechanisms that would run at a noise multiplier.
        accountant: As in `epsilon_spent`.
    """
    check_budget(epsilon, delta)
    strength = math.sqrt(sum(steps * (rate / noise) ** 2 for noise, rate, steps in plan(1.0)))
    guess = 0.5 + strength * math.sqrt(-math.log(delta)) / epsilon

    def spent(log_noise: float) -> float:
        return epsilon_spent(plan(math.exp(log_noise)), delta, accountant)

    def excess(log_noise: float) -> float:
        over = math.log(spent(log_noise) / epsilon)
        return 0.0 if -_SLACK <= over <= 0 else over + _SLACK / 2

    near = far = math.log(guess)
    for _ in range(40):
        if excess(near) * excess(far) <= 0:
            break
        near, far = far, far + math.copysign(0.3, excess(far))
    else:
        raise PrivtabError(f"epsilon = {epsilon:g} is beyond what the accountant can certify.")
    root = far if excess(far) == 0 else scipy.optimize.brentq(excess, near, far, xtol=1e-4)
    while spent(root) > epsilon:
        root += 1e-3
    return math.exp(root)


@versioned(1)
def steps_within_budget(
    epsilon: float, delta: float, *, noise_multiplier: float, sample_rate: float
) -> int:
    """The number of DP-SGD steps after which one more would pass the budget.

    Args:
        epsilon: The budget.
        delta: The allowance beyond the bound.
        noise_multiplier: The noise's standard deviation, divided by the clipping norm.
        sample_rate: The chance that a row joins a batch.
    """
    check_budget(epsilon, delta)

    def spent(steps: float) -> float:
        return epsilon_spent([Gaussian(noise_multiplier, sample_rate, int(steps))], delta)

    if spent(1) > epsilon:
        raise PrivtabError(
            f"A budget of epsilon = {epsilon:g} is too small for one step, which costs "
            f"{spent(1):.3g}. Raise the noise multiplier or epsilon, or use a smaller batch."
        )
    # Interpolate on log scales, where the cost is nearly a straight line.
    low, high = 1, max(2, int((epsilon * noise_multiplier / sample_rate / 5) ** 2))
    while spent(high) <= epsilon:
        low, high = high, 2 * high
    while high - low > 1:
        share = math.log(epsilon / spent(low)) / math.log(spent(high) / spent(low))
        middle = min(max(int(low * (high / low) ** share), low + 1), high - 1)
        low, high = (middle, high) if spent(middle) <= epsilon else (low, middle)
    return low


def training_rho(training: Gaussian, order: float) -> float:
    """The Rényi divergence of DP-SGD at one order, divided by that order."""
    require("neural")
    from opacus.accountants.analysis.rdp import compute_rdp

    noise, rate, steps = training
    above = math.ceil(order) if order > _WHOLE_ORDERS else order  # the divergence only grows
    return (
        float(compute_rdp(q=rate, noise_multiplier=noise, steps=steps, orders=[above])[0]) / order
    )


def noise_for_rho(rho: float, order: float, sample_rate: float, steps: int) -> float:
    """The least noise multiplier whose `training_rho` is at most `rho`, to a part in a billion."""
    high = math.sqrt(steps / rho)  # more than enough, even if every row joins every batch
    low = sample_rate * high / 2  # too little, even with all that sampling can gain
    while high > low * (1 + 1e-9):
        middle = math.sqrt(low * high)
        enough = training_rho(Gaussian(middle, sample_rate, steps), order) <= rho * (1 - 1e-12)
        low, high = (low, middle) if enough else (middle, high)
    return high
