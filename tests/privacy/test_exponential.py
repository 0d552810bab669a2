"""The exact exponential mechanism, against its closed form."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

from privtab.privacy import Randomness, exponential
from privtab.privacy.curator import Curator
from privtab.privacy.log import Log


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
