"""The exact exponential mechanism, against its closed form."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

from privtab.privacy import Randomness, curator, exponential
from privtab.privacy.curator import Curator
from privtab.privacy.log import Log
from privtab.privacy.unit import Unit


def fit_of(draws, chances):
    seen = np.bincount(draws, minlength=len(chances))
    return stats.chisquare(seen, len(draws) * np.asarray(chances)).pvalue


def scores_within(bound):
    return SimpleNamespace(bound=bound, exact=np.array)


@pytest.mark.parametrize("sensitivity", [1, 1024])
def test_a_choice_follows_the_exponential_mechanism(sensitivity):
    one = Curator(np.array([3, -2, 7, 7, 0, 6]) * sensitivity, Log(1e4, 1e-9), seed=0)
    draws = [one.choose("best", scores_within(sensitivity), 0.08) for _ in range(3000)]
    epsilon = math.sqrt(8 * 0.08)
    assert fit_of(draws, special.softmax(epsilon / 2 * np.array([3, -2, 7, 7, 0, 6]))) > 0.01
    assert one.account.budget - one.account.left == pytest.approx(3000 * 0.08)


@pytest.mark.parametrize(("delta", "rows"), [(None, 1), (None, 3), (1e-9, 1), (1e-9, 3)])
def test_choices_by_group_follow_their_law_for_the_cost_of_one(delta, rows):
    lines, prior, cost = np.array([[30, -20, 70, 0], [0, 50, 40, 90]]), np.array([4, 9, 1, 2]), 0.5
    one = Curator(np.tile(lines, (1000, 1)) * 100, Log(9, delta, Unit("who", rows)), seed=0)
    winners = one.choose_each("best", scores_within(1000), cost, prior)
    epsilon = math.sqrt(8 * cost) if delta else cost
    for line, own in zip(lines, winners.reshape(-1, 2).T, strict=True):
        assert fit_of(own, special.softmax(np.log(prior) + epsilon * line / 20 / rows)) > 0.005
    assert one.account.spent == pytest.approx(cost)


@pytest.mark.parametrize("delta", [None, 1e-9])
def test_a_person_s_rows_may_lie_in_several_groups(delta, monkeypatch):
    """The exact loss of the worst scores, at the rate that the sampler was given."""
    rates = []
    monkeypatch.setattr(curator, "exact_choice", lambda _, rate, __: rates.append(float(rate)) or 0)
    one = Curator(np.zeros((1, 2), int), Log(9, delta, Unit("who", 3)), seed=0)
    one.choose_each("best", scores_within(5), 0.02, np.ones(2))

    def loss(rows):
        odds = np.linspace(-12, 12, 241)[:, None] * [1, 0]
        before = special.log_softmax(odds, axis=1)
        after = special.log_softmax(odds + rates[0] * 5 * rows * np.array([1, -1]), axis=1)
        if not delta:
            return abs(after - before).max()
        return max(
            special.logsumexp(order * after + (1 - order) * before, axis=1).max()
            / (order * (order - 1))
            for order in (1.01, 2, 20)
        )

    losses = [sum(map(loss, spread)) for spread in ([3], [2, 1], [1, 1, 1])]
    assert 0.99 * 0.02 < max(losses) <= one.account.spent <= 0.02


def test_many_poor_candidates_together_get_their_share():
    scores, randomness = np.array([20] + [0] * 500), Randomness(0)
    draws = [exponential.exact_choice(scores, Fraction(1, 3), randomness) for _ in range(600)]
    best = 1 / (1 + 500 * math.exp(-20 / 3))
    assert fit_of(np.minimum(draws, 1), [best, 1 - best]) > 0.01


def test_the_law_holds_beyond_the_last_halving(monkeypatch):
    monkeypatch.setattr(exponential, "_MOST_HALVINGS", 1)
    scores, randomness = np.array([0, 1, 2, 3]), Randomness(0)
    draws = [exponential.exact_choice(scores, Fraction(5, 4), randomness) for _ in range(2000)]
    assert fit_of(draws, special.softmax(1.25 * scores)) > 0.01


def test_scores_that_floating_point_cannot_tell_apart():
    scores, randomness = np.array([2**63 - 1, 2**63 - 2, -(2**63)]), Randomness(0)
    draws = [exponential.exact_choice(scores, Fraction(1), randomness) for _ in range(500)]
    assert fit_of(draws, special.softmax([1, 0])) > 0.01


@pytest.mark.parametrize(("scores", "sensitivity"), [([1.0, 2.0], 1), ([1, 2], 0.5), ([1, 2], 0)])
def test_only_whole_scores_and_sensitivities_are_taken(scores, sensitivity):
    with pytest.raises(TypeError, match="whole"):
        Curator(scores, Log(1.0, 1e-9), seed=0).choose("best", scores_within(sensitivity), 1e-3)
