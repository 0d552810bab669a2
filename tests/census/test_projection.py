import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

from privtab import PrivtabError
from privtab.census import project
from privtab.census.evidence import update_counts
from privtab.common.siblings import round_families


def test_the_worked_example():
    assert project([9, 4, -2], 10) == pytest.approx([7.5, 2.5, 0])


@pytest.mark.parametrize("seed", range(60))
def test_the_projection_is_the_solver_s_optimum(seed):
    rng = np.random.default_rng(seed)
    size, total = rng.integers(1, 12), rng.choice([0, 0.5, 7, 90])
    values, variances = rng.normal(2, 6, size).round(seed % 2), rng.uniform(0.2, 5, size)
    ours = project(values, total, variances)
    solved = minimize(
        lambda x: ((x - values) ** 2 / variances).sum(),
        np.full(size, total / size),
        jac=lambda x: 2 * (x - values) / variances,
        method="SLSQP",
        bounds=[(0, None)] * size,
        constraints={"type": "eq", "fun": lambda x: x.sum() - total},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert ours.min() >= 0 and ours.sum() == pytest.approx(total)
    assert ours == pytest.approx(solved.x, abs=1e-4)


def test_each_column_is_projected_alone_and_the_input_is_kept():
    values = np.random.default_rng(0).normal(size=(6, 3))
    before = values.copy()
    expected = [project(values[:, n], n) for n in range(3)]
    assert pytest.approx(np.array(expected)) == project(values, [0, 1, 2]).T
    assert (values == before).all()


@pytest.mark.parametrize("bad", [([], 1), ([1], -1), ([np.nan], 1), ([1], 1, 0)])
def test_bad_input_is_refused(bad):
    with pytest.raises(PrivtabError):
        project(*bad)


def rounded(values, totals):
    result = np.empty(values.shape, np.int32)
    round_families(values, np.array([totals], float), np.array([0, len(values)]), result)
    return result


@pytest.mark.parametrize("seed", range(20))
def test_one_cell_is_rounded_to_the_nearest_table_with_its_sum(seed):
    values = project(np.random.default_rng(seed).normal(2, 2, (4, 1)), 6)
    tables = [each for each in itertools.product(range(7), repeat=4) if sum(each) == 6]
    best = np.square(tables - values.T).sum(axis=1).min()
    assert np.square(rounded(values, [6]) - values).sum() == pytest.approx(best)


@pytest.mark.parametrize("siblings", [3, 200])
def test_rounding_does_not_empty_the_small_area(siblings):
    shares = np.append(0.1, np.full(siblings - 1, (siblings // 2 - 0.1) / (siblings - 1)))
    values = np.tile(shares[:, None], 200)
    result = rounded(values, [siblings // 2] * 200)
    assert (result.sum(axis=0) == siblings // 2).all() and abs(result - values).max() < 1
    assert abs(result[0].sum() - 20) <= 4


@pytest.mark.parametrize("seed", range(30))
def test_the_posterior_agrees_with_a_sum_over_all_counts(seed):
    rng = np.random.default_rng(seed)
    mean, scale = rng.choice([0.3, 4, 60]), rng.choice([0.4, 3, 20])
    variance, normal_variance = mean + 0.2 * mean**2, rng.choice([9, np.inf])
    seen, centre = round(mean + rng.laplace(0, scale)), mean + rng.normal(0, 3)
    counts = np.arange(2000)
    weights = stats.nbinom.pmf(counts, mean**2 / (variance - mean), mean / variance)
    weights *= np.exp(-abs(counts - seen) / scale - (counts - centre) ** 2 / 2 / normal_variance)
    expected = np.average(counts, weights=weights)
    spread = np.average((counts - expected) ** 2, weights=weights)
    means, variances = np.array([[mean]]), np.array([[variance]])
    measured = np.array([[seen]], np.int32), np.array([scale])
    update_counts(means, variances, *measured, np.array([[centre]]), np.array([normal_variance]))
    assert means.item() == pytest.approx(expected, abs=0.03 * spread**0.5 + 0.005)
    assert variances.item() == pytest.approx(spread, rel=0.06, abs=0.005)
