"""The plan of a release of counts, against closed forms and releases of made-up areas."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.census import CountTable, Hierarchy, PrivateCounts, plan_counts
from privtab.cli import main
from privtab.privacy.unit import Unit

GROUPS = {"sex": ["f", "m"], "age": [str(each) for each in range(6)]}


@pytest.fixture(scope="module")
def table():
    """Uneven areas, some of them only children, whose mixes differ by more than chance."""
    rng = np.random.default_rng(0)
    tree = Hierarchy(("town", "block"), ([0, 60], np.cumsum([0, *rng.integers(1, 20, 60)])))
    means = np.outer(rng.gamma(1.5, 60, tree.sizes[-1]), rng.dirichlet([5] * 12))
    return CountTable(tree, GROUPS, rng.poisson(means * rng.gamma(8, 1 / 8, means.shape)))


def plan_of(table, method, **given):
    rows = int(table.counts.sum())
    return plan_counts(table.hierarchy, GROUPS, rows=rows, methods=[method], **given)


@pytest.mark.parametrize(
    ("method", "max_rows"),
    [
        (PrivateCounts(0.2), None),
        (PrivateCounts(1, invariant="total"), 3),
        (PrivateCounts(1, 1e-8, noise="gaussian"), None),
        (PrivateCounts(2, 1e-8, invariant="table", estimator="paper"), None),
    ],
)
def test_the_noise_is_that_of_the_release(table, method, max_rows):
    if max_rows:
        table = CountTable(table.hierarchy, GROUPS, table.counts, unit=Unit("who", max_rows))
    planned = plan_of(table, method, max_rows=max_rows)["noise"]
    for noise, each in zip(planned, method.release(table, seed=0).measurements.cells, strict=True):
        variances = pd.Series(each.variances[np.isfinite(each.scales)])
        assert noise == pytest.approx(variances.mean() ** 0.5, rel=0.05, nan_ok=True)


@pytest.mark.parametrize("epsilon", [0.1, 1, 5])
def test_the_published_errors_are_near_the_plan(table, epsilon):
    plan = plan_of(table, method := PrivateCounts(epsilon))
    runs = [method.estimate(table, seed=seed) for seed in range(3)]
    for depth in (1, 2):
        errors = np.array([each[depth] - table.by_level[depth] for each in runs], float)
        for name, own in {"cell error": errors, "total error": errors.sum(axis=2)}.items():
            assert 2 / 3 < plan[name].iloc[depth] / np.sqrt((own**2).mean()) < 3 / 2


def test_large_cells_have_the_error_of_least_squares():
    tree, method = Hierarchy(("town", "block"), ([0, 2], [0, 2, 5])), PrivateCounts(0.1)
    method = replace(method, merge_only_children=False)  # so that every area is measured
    plan = plan_counts(tree, {}, rows=10**9, methods=[method])
    sums = [np.ones((1, 5)), np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]]), np.eye(5)]
    precision = sum(x.T @ x / noise**2 for x, noise in zip(sums, plan["noise"], strict=True))
    expected = [np.diag(x @ np.linalg.solve(precision, x.T)).mean() ** 0.5 for x in sums]
    assert plan["cell error"].tolist() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("invariant", "exact"), [("total", [False, True]), ("table", [True] * 2)])
def test_an_invariant_has_no_error(table, invariant, exact):
    top = plan_of(table, PrivateCounts(1, invariant=invariant)).iloc[0]
    assert [top["cell error"] == 0, top["total error"] == 0] == exact


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rows": -1}, "rows must be from 1"),
        ({"methods": []}, "one or more"),
        ({"methods": [PrivateCounts(1), PrivateCounts(1, 1e-9)]}, "its own epsilon"),
        ({"categories": {"sex": []}}, "no categories"),
        ({"categories": dict.fromkeys("abc", range(100))}, "the limit"),
        ({"methods": [PrivateCounts(1e-5)]}, "Raise epsilon"),
    ],
)
def test_what_a_release_would_refuse_is_refused(table, given, message):
    usual = {"categories": GROUPS, "rows": 1000, "methods": [PrivateCounts(1)]}
    with pytest.raises(PrivtabError, match=message):
        plan_counts(table.hierarchy, **usual | given)


def test_the_command_needs_only_the_public_lists(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    areas = pd.DataFrame({"town": np.arange(40) // 8, "block": np.arange(40)})
    areas.to_csv("areas.csv", index=False)
    pd.DataFrame({"sex": ["f", "m"]}).to_csv("values.csv", index=False)
    flags = ["plan", "--rows", "9000", "--epsilon", "0.5", "2", "--geography", "areas.csv"]
    lists = ["--levels", "town", "block", "--categories", "values.csv", "--by", "sex"]
    assert main([*flags, *lists, "--max-rows", "2", "--invariant", "total"]) == 0
    printed = capsys.readouterr().out
    methods = [PrivateCounts(each, invariant="total") for each in (0.5, 2)]
    plan = plan_counts(areas, {"sex": "fm"}, rows=9000, methods=methods, max_rows=2)
    found = np.array(re.findall(r"published cell +±([\d.]+) +±([\d.]+)", printed), float)
    assert found.T.ravel() == pytest.approx(plan["cell error"].to_numpy(), rel=0.06)
    assert "block: 40 areas" in printed
    for wrong, message in (([], "Give --levels"), ([*lists, "--target", "a"], "is for a table")):
        assert main([*flags, *wrong]) == 1 and message in capsys.readouterr().err
