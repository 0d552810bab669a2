"""Lower bounds on what DP-SGD leaks, from one training run.

The bound on epsilon is that of Steinke, Nasr and Jagielski (2023). The sharper test against the
Gaussian trade-off curve is that of Mahloujifar, Melis and Chaudhuri (2025).
"""

import math
from dataclasses import dataclass

from privtab.common.extras import require

require("neural")

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import expit, log_ndtr, ndtr, ndtri
from scipy.stats import binom
from torch import Tensor, nn

from privtab.common.errors import PrivtabError
from privtab.common.versions import versioned
from privtab.privacy.accounting import Gaussian, noise_for_budget
from privtab.privacy.dpsgd import DPSGD
from privtab.privacy.randomness import Randomness
from privtab.risk.significance import ALPHA

_CANARY_NORM = 1000.0  # times the clipping norm, so that a step that fails to clip stands out
_LARGEST_EPSILON = 30  # where the search stops: rejecting it would take 1e13 right guesses
_MU_RANGE = 1e-9, 1e4  # holds the mu of every epsilon that a budget may have
_MU_PRECISION = 1e-6


@dataclass(frozen=True)
class Audit:
    """The outcome of `audit`.

    Attributes:
        claimed: The epsilon for which the noise was set.
        lower_bound: On the true epsilon, with 95% confidence. Above `claimed`, it shows a fault.
        guesses: On how many canaries the auditor guessed.
        correct: How many of those guesses were right.
        mu_allowed: How far apart two unit normal distributions are, if telling them apart has the
            claimed epsilon and delta. A right step hides each row at least so well.
        mu_lower_bound: On that distance for this step, with 95% confidence.
    """

    claimed: float
    lower_bound: float
    guesses: int
    correct: int
    mu_allowed: float
    mu_lower_bound: float

    @property
    def refuted(self) -> bool:
        """Whether the step leaks more than the Gaussian noise of its claim would allow.

        This shows faults that `lower_bound` misses. A right step is accused in under 5% of runs.
        """
        return self.mu_lower_bound > self.mu_allowed


@versioned(1)
def epsilon_lower_bound(canaries: int, guesses: int, correct: int, delta: float) -> float:
    """The largest epsilon that so many correct guesses reject, with 95% confidence.

    Args:
        canaries: How many rows were each included, or not, by a fair coin.
        guesses: On how many of those coins the auditor guessed. Fix this before seeing the result.
        correct: How many of the guesses were right.
        delta: The delta of the claim that is tested.

    Returns:
        The bound, or 0 if luck could explain the guesses.

    Example:
        >>> round(epsilon_lower_bound(canaries=100, guesses=100, correct=75, delta=0), 2)
        0.7
    """
    if not 0 <= correct <= guesses <= canaries:
        raise PrivtabError("Need 0 <= correct <= guesses <= canaries.")

    def p_value(epsilon: float) -> float:
        luck = binom(guesses, expit(epsilon))
        fewer = np.arange(1, correct + 1)
        slope = np.max(np.cumsum(luck.pmf(correct - fewer)) / fewer, initial=0.0)
        return float(luck.sf(correct - 1) + 2 * canaries * delta * slope)

    if p_value(0.0) >= ALPHA:
        return 0.0
    return float(brentq(lambda e: p_value(e) - ALPHA, 0, _LARGEST_EPSILON))


def gaussian_mu(epsilon: float, delta: float) -> float:
    """The shift of a unit normal distribution that costs exactly this (Balle and Wang, 2018)."""

    def excess(mu: float) -> float:
        far = np.exp(epsilon + log_ndtr(-mu / 2 - epsilon / mu))
        return float(ndtr(mu / 2 - epsilon / mu) - far - delta)

    return float(brentq(excess, *_MU_RANGE))


def mu_lower_bound(canaries: int, guesses: int, correct: int, delta: float) -> float:
    """The largest mu that so many correct guesses reject, with 95% confidence.

    The hypothesis is that no test of one canary has TPR > Phi(Phi^-1(FPR) + mu) + delta. Sampled
    batches give DP-SGD a heavier tail than a Gaussian's, and `delta` allows for it.
    """

    def rejected(mu: float) -> bool:
        # Suppose that a score this high had a chance of 5%. Then one canary is guessed rightly in
        # such a run with chance `right`, and the curve demands a chance `wrong` of the opposite.
        # That needs runs with one right guess fewer, and so on down, until the chances overflow.
        right, wrong = ALPHA * correct / canaries, ALPHA * (guesses - correct) / canaries
        for score in range(correct - 1, -1, -1):
            needed = ndtr(ndtri(max(right - delta, 0)) - mu)
            if needed <= wrong:
                break
            right, wrong = min(right + score / (guesses - score) * (needed - wrong), 1), needed
        return right + wrong > guesses / canaries

    low, high = 0.0, _MU_RANGE[1]
    while high - low > _MU_PRECISION:
        middle = (low + high) / 2
        low, high = (middle, high) if rejected(middle) else (low, middle)
    return low


@versioned(2)
def audit(
    trainer: type[DPSGD] = DPSGD,
    *,
    epsilon: float = 1.0,
    delta: float = 1e-6,
    canaries: int = 5000,
    guesses: int = 300,
    steps: int = 50,
    sample_rate: float = 0.2,
    seed: int | None = None,
) -> Audit:
    """Plant rows by fair coins, run `trainer.step`, and guess from the gradients who was planted.

    Each canary has a weight of its own in an Embedding and in a Linear layer, and its gradient on
    them is far above the clipping norm.

    Args:
        trainer: `DPSGD`, or a subclass whose step is to be tested.
        epsilon: The claim to test. The noise is set to spend this much.
        delta: The delta of that claim.
        canaries: How many rows to make up. About half are planted. The default catches half the
            noise in 8 or 9 runs of 10. To be sure of it, use 20,000, and 1,000 guesses.
        guesses: On how many canaries to guess: those about which the auditor is surest.
        steps: The number of training steps.
        sample_rate: The chance that a row is in each step's batch.
        seed: Makes the audit repeatable. Without one, the coins and the noise are fresh.

    Returns:
        The `claimed` epsilon, the `lower_bound` found, the `guesses` made and `correct`, and
        whether the claim is `refuted`, because `mu_lower_bound` is above `mu_allowed`.
    """
    if not 2 <= guesses <= canaries:
        raise PrivtabError(f"guesses must be from 2 to the number of canaries, not {guesses}.")
    noise = noise_for_budget(epsilon, delta, lambda noise: [Gaussian(noise, sample_rate, steps)])
    randomness = Randomness(seed)
    planted = randomness.uniform(canaries) < 0.5
    rows = torch.from_numpy(np.flatnonzero(planted))
    side = math.isqrt(canaries) + 1  # a square of weights, so that a row's input stays short
    lookup, linear = nn.Embedding(canaries, 1), nn.Linear(side, side, bias=False)
    dpsgd = trainer(
        nn.ModuleList([lookup, linear]), clip=1.0, noise_multiplier=noise, sample_rate=sample_rate
    )

    def losses(batch: Tensor) -> Tensor:
        own = rows[batch, None]
        hot = torch.zeros(len(batch), side).scatter_(1, own % side, 1.0)
        weight = linear(hot).gather(1, own // side)[:, 0]
        return _CANARY_NORM * (lookup(own.expand(-1, 2)).mean((1, 2)) + weight)  # type: ignore[no-any-return]

    seen = randomness.uniform(canaries) * 1e-9  # breaks ties
    for _ in range(steps):
        dpsgd.step(losses, len(rows), randomness)
        for layer in (lookup, linear):
            seen += np.asarray(layer.weight.grad).ravel()[:canaries]
    order, half = np.argsort(seen), guesses // 2
    correct = int((~planted[order[:half]]).sum() + planted[order[-half:]].sum())
    bound = epsilon_lower_bound(canaries, 2 * half, correct, delta)
    mu = mu_lower_bound(canaries, 2 * half, correct, delta)
    return Audit(epsilon, bound, 2 * half, correct, gaussian_mu(epsilon, delta), mu)
