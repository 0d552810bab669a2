"""The tests behind `leak`, against enumeration, simulation and peer libraries."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import fisher_exact, mannwhitneyu
from sklearn.metrics import roc_auc_score, roc_curve

from privtab.common.thresholds import FALSE_ALARM_CHANCE
from privtab.risk.distances import nearest_distances
from privtab.risk.lone_values import once_then_often
from privtab.risk.significance import fisher, mark_leaks
from privtab.risk.suspicion import auroc_score, suspicion_score
from privtab.risk.value_attacks import exact_counts
from privtab.utility.coding import CodedTables


@pytest.mark.parametrize("cells", [(9, 41, 1, 79), (0, 5, 0, 7), (30, 0, 0, 3), (2, 8, 9, 1)])
def test_fisher_s_test_is_scipy_s(cells):
    a, b, c, d = cells
    expected = fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
    assert fisher(a, a + b, c, c + d, 1) == pytest.approx(expected)
    table = pd.DataFrame({"x": range(6)})
    rows_each = CodedTables(table, table, table, people=[0, 0, 0, 4, 4, 4]).rows_each
    tripled = (3 * each for each in (a, a + b, c, c + d))
    assert fisher(*tripled, rows_each) == pytest.approx(expected)


def test_a_suspicion_is_scored_as_the_libraries_do():
    rng = np.random.default_rng(0)
    inside, outside = rng.normal(0.15, 1, 700), rng.normal(size=1001)
    truth, both = np.arange(1701) < 700, np.append(inside, outside)
    score, (false, true, _) = suspicion_score(inside, outside, 1), roc_curve(truth, both)
    assert score["value"] == pytest.approx(roc_auc_score(truth, both))
    assert score["caught"] == pytest.approx(true[false <= 0.01].max())
    peer = mannwhitneyu(inside, outside, alternative="greater").pvalue
    assert auroc_score(inside, outside)["p"] == pytest.approx(peer, rel=0.2)
    assert suspicion_score(inside, outside[:99], 1)["caught"] is None


def test_a_few_sure_catches_count_and_a_slight_lean_does_not():
    outside = np.linspace(0, 1, 20_000)
    assert auroc_score(outside**0.9, outside)["p"] < 1e-9
    assert suspicion_score(outside**0.9, outside, 1)["p"] > 0.05
    few = suspicion_score(np.append(outside, [2] * 400), outside, 1)
    assert few["value"] < 0.52 and few["p"] < 1e-9


def test_the_correction_holds_the_chance_of_any_alarm():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(5000):
        families = [[{"p": p} for p in rng.random(size)] for size in (7, 30, 3, 1)]
        mark_leaks(families)
        alarms.append(any(score["leak"] for family in families for score in family))
    assert np.mean(alarms) == pytest.approx(FALSE_ALARM_CHANCE, abs=0.008)


def test_the_chance_of_a_repeated_value_is_that_of_the_worst_frequency():
    rng = np.random.default_rng(0)
    shares = []
    for frequency in np.arange(1, 6) / 1000:
        real, made, control = rng.binomial([1000, 2000, 100], frequency, (100_000, 3)).T
        shares.append(np.mean((real == 1) & (control == 0) & (made >= 6)))
    assert once_then_often(6, 2.0, 0.1) == pytest.approx(max(shares), rel=0.06)


def test_the_chance_of_equal_counts_is_that_of_every_halving():
    real = pd.DataFrame({"x": list("aaabbc")})
    rows = sorted(2 * list(real["x"]))
    expected = np.mean([list(half) == list(real["x"]) for half in combinations(rows, 6)])
    tables = CodedTables(real, real[::-1])
    assert exact_counts(tables.columns["x"], tables)["p"] == pytest.approx(expected)


def test_the_nearest_distances_are_those_of_a_full_sort():
    queries, points = np.hsplit(np.random.default_rng(0).random((3, 2500), np.float32), [200])
    expected = np.sort(cdist(queries.T, points.T, "cityblock"))[:, :21] / 3
    np.testing.assert_allclose(nearest_distances(queries, points, 21), expected, atol=1e-6)
    assert np.isinf(nearest_distances(queries, points[:, :2], 3)[:, 2]).all()


def test_passing_over_blocks_loses_no_near_row():
    rng = np.random.default_rng(0)
    categories, numbers = rng.zipf(2, (4, 6000)) - 2, rng.integers(-1, 50, (2, 6000)) / 49
    queries, points = np.hsplit(np.vstack([numbers, categories], dtype=np.float32), [300])
    sums = np.abs(queries[:, :, None] - points[:, None]).clip(0, 1).sum(axis=0)
    expected = np.sort(sums)[:, :21].astype(float) / 6
    np.testing.assert_array_equal(nearest_distances(queries, points, 21), expected)
