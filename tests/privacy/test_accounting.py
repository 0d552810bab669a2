import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from privtab.privacy import (
    Gaussian,
    Randomness,
    epsilon_of_rho,
    epsilon_spent,
    noise_for_budget,
    rho_of_epsilon,
    steps_within_budget,
)


def exact_delta(epsilon, mu):
    """Balle and Wang's closed form for one Gaussian mechanism."""
    below = stats.norm.cdf
    return below(mu / 2 - epsilon / mu) - math.exp(epsilon) * below(-mu / 2 - epsilon / mu)


@pytest.mark.parametrize("delta", [1e-5, 1e-9])
def test_composed_gaussians_meet_the_closed_form_from_the_safe_side(delta):
    epsilon = epsilon_spent([Gaussian(20), Gaussian(30, steps=9)], delta)
    mu = math.hypot(1 / 20, 3 / 30)
    assert exact_delta(epsilon, mu) <= delta < exact_delta(0.98 * epsilon, mu)


@settings(max_examples=8)
@given(st.floats(0.05, 100), st.floats(0.01, 1), st.integers(1, 300))
def test_calibrated_noise_spends_the_budget_and_no_more(epsilon, rate, steps):
    noise = noise_for_budget(epsilon, 1e-6, lambda noise: [Gaussian(noise, rate, steps)], "rdp")
    assert 0.99 * epsilon < epsilon_spent([Gaussian(noise, rate, steps)], 1e-6, "rdp") <= epsilon


def test_training_stops_at_the_last_step_within_the_budget():
    steps = steps_within_budget(1.0, 1e-5, noise_multiplier=3, sample_rate=0.05)
    within, beyond = (epsilon_spent([Gaussian(3, 0.05, n)], 1e-5) for n in (steps, steps + 1))
    assert within <= 1 < beyond


def test_conversions_give_the_us_census_figures():
    rho = (542 / 339) ** 2
    assert epsilon_of_rho(rho, 1e-10) == pytest.approx(17.14, abs=0.005)
    assert epsilon_of_rho(rho, 1e-10, tight=False) == pytest.approx(17.90, abs=0.005)


@given(st.floats(0.001, 100), st.sampled_from([1e-2, 1e-5, 1e-10]), st.booleans())
def test_a_converted_budget_is_valid_and_converts_back(epsilon, delta, tight):
    rho = rho_of_epsilon(epsilon, delta, tight=tight)
    assert epsilon_of_rho(rho, delta, tight=tight) == pytest.approx(epsilon)
    assert exact_delta(epsilon, math.sqrt(2 * rho)) <= delta


def test_draws_follow_their_distributions():
    randomness = Randomness(0)
    assert stats.kstest(randomness.normal(50_000), "norm").pvalue > 0.001
    sizes = [len(randomness.poisson_batch(1001, 0.2)) for _ in range(3000)]
    assert (np.mean(sizes), np.var(sizes)) == pytest.approx((200.2, 160.16), rel=0.08)


def test_a_release_ignores_global_seeds():
    def draw():
        np.random.seed(0)  # noqa: NPY002
        return Randomness(None).bytes(32)

    assert draw() != draw()
