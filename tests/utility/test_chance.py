"""Sampling error, against simulation and peers."""

import numpy as np
import pytest
from scipy.stats import binom, hypergeom
from sklearn.metrics import r2_score, roc_auc_score

from privtab.utility.chance import chance_distance, chance_of_so_few, chance_of_so_many
from privtab.utility.scores import auroc, interval, r_squared


@pytest.mark.parametrize(
    "pooled", [[900, 1100], [1990, 10], [125] * 16, [1500] + [1] * 500, [3] * 400 + [200] * 4]
)
@pytest.mark.parametrize("first_rows", [1000, 1800])
def test_chance_distance_is_that_of_dealing_the_rows_again(pooled, first_rows):
    rng, pooled = np.random.default_rng(0), np.array(pooled)
    first = rng.multivariate_hypergeometric(pooled, first_rows, 4000)
    distances = np.abs(first / first_rows - (pooled - first) / (2000 - first_rows)).sum(1) / 2
    mean, deviation = chance_distance(first[0], pooled - first[0])
    assert mean == pytest.approx(distances.mean(), rel=0.06)
    assert 0.85 * distances.std() < deviation < 1.6 * distances.std() + 0.003


@pytest.mark.parametrize(
    ("rows", "others"), [(1, 1), (7, 3), (2000, 40), (50_000, 45_000), (100_000, 1_000_000)]
)
def test_fisher_s_chance_is_scipy_s_in_both_tails(rows, others):
    rng = np.random.default_rng(0)
    shares = np.r_[0, 1, rng.beta(0.3, 0.3, 60)]
    few = rng.binomial(rows, (shares + rng.normal(0, 4 / rows**0.5, 62)).clip(0, 1))
    many = rng.binomial(others, shares)
    peer = hypergeom.cdf(few, rows + others, few + many, rows)
    np.testing.assert_allclose(chance_of_so_few(few, rows, many, others), peer, 1e-8, 1e-300)


@pytest.mark.parametrize("case", [(0, 0, 0.5), (0, 9, 0), (1, 9, 0), (9, 9, 1), (40, 900, 0.01)])
def test_the_binomial_chance_is_scipy_s(case):
    hits, tries, chance = case
    assert chance_of_so_many(*case) == pytest.approx(binom.sf(hits - 1, tries, chance), abs=0)


def classes(rng, rows):
    truth = rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    return truth * 1.0, (np.eye(3)[truth] + rng.normal(0, 1, (rows, 3))).round(1)


def numbers(rng, rows):
    predicted = rng.normal(0, 1, rows)
    return predicted + rng.normal(0, 1, rows), predicted


def test_scores_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth, chances = classes(rng, 500)
    peer = roc_auc_score(truth[:, None] == np.arange(3), chances, average="weighted")
    assert auroc(truth, chances)[0] == pytest.approx(peer)
    pair = numbers(rng, 500)
    assert r_squared(*pair)[0] == pytest.approx(r2_score(*pair))


@pytest.mark.parametrize(("score", "draw"), [(auroc, classes), (r_squared, numbers)])
def test_intervals_cover_the_score_of_the_population(score, draw):
    rng = np.random.default_rng(0)
    truth = score(*draw(rng, 200_000))[0]
    ends = np.array([interval(*score(*draw(rng, 300))) for _ in range(400)])
    assert 0.91 < np.mean((ends[:, 0] < truth) & (truth < ends[:, 1])) < 0.98
