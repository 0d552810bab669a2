import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from privtab import PrivtabError
from privtab.census import (
    CountTable,
    Hierarchy,
    Japan,
    PaperTopDown,
    PrivateCounts,
    Split,
    level_errors,
)
from privtab.census.estimation import ESTIMATORS
from privtab.census.evidence import gather
from privtab.privacy import epsilon_of_rho

EQUAL = Split(0, 0, 0)


def random_method(seed):
    rng = np.random.default_rng([seed, 1])
    delta = [None, 1e-8][seed % 2]
    return PrivateCounts(
        float(rng.choice([0.1, 1, 8, 500])),
        delta,
        noise="gaussian" if delta else "auto",
        invariant=[None, "total", "table"][seed % 3],
        estimator=str(rng.choice([*ESTIMATORS, "paper", *["robust"] * 6])),
        merge_only_children=bool(seed % 5),
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(120))
def test_counts_are_whole_not_negative_add_up_and_stay_in_budget(random_table, seed):
    table, method = random_table(seed), random_method(seed)
    release = method.release(table, seed=seed)
    levels = zip(itertools.pairwise(release.by_level), table.hierarchy.starts, strict=True)
    for (parents, children), starts in levels:
        assert children.dtype.kind == "i" and children.min() >= 0
        assert (np.add.reduceat(children, starts[:-1]) == parents).all()
    if method.invariant:
        assert release.by_level[0].sum() == table.counts.sum()
    if method.invariant == "table":
        assert (release.by_level[0] == table.by_level[0]).all()
    assert release.ledger.epsilon == pytest.approx(method.epsilon)
    assert release.ledger.delta == (method.delta or 0)

    # What one person costs, from the scales of the measurements on their own path alone.
    cost = np.zeros(1)
    for depth, measured in enumerate(
        zip(release.measurements.cells, release.measurements.totals, strict=True)
    ):
        cost = cost[table.hierarchy.parents(depth)] if depth else cost
        cost = cost + sum(0.5 / m.scales**2 if method.delta else 1 / m.scales for m in measured)
        assert not any(m.values[np.isinf(m.scales)].any() for m in measured)
    assert cost == pytest.approx(cost.max())  # nobody's budget is left unused
    if any(each.purpose.startswith("number of people") for each in release.ledger.charges):
        cost /= 0.99
    spent = epsilon_of_rho(cost.max(), method.delta) if method.delta else cost.max()
    assert method.epsilon * (1 - 1e-6) <= spent <= method.epsilon


@pytest.mark.parametrize("seed", range(10))
def test_a_vast_budget_returns_the_truth(random_table, seed):
    table = random_table(seed)
    assert (PrivateCounts(2000).release(table, seed=0).by_level[-1] == table.counts).all()


@pytest.mark.parametrize("delta", [None, 1e-8])
def test_empty_cells_get_noise_of_the_stated_scale(delta):
    hierarchy = Hierarchy(("area",), ([0, 20_000],))
    table = CountTable(hierarchy, {"sex": "mf"}, np.zeros((20_000, 2), int))
    method = PrivateCounts(1, delta, noise="gaussian" if delta else "auto", split=EQUAL)
    first, second = (method.release(table) for _ in range(2))
    noisy = first.measurements.cells[1]
    assert noisy.values.var() == pytest.approx(noisy.variances[0], rel=0.07)
    assert (noisy.values != second.measurements.cells[1].values).mean() > 0.5
    assert not first.ledger.experiment and method.release(table, seed=0).ledger.experiment


def test_pooling_is_generalised_least_squares(random_table):
    table = random_table(3, depth=3)
    method = PrivateCounts(1, split=EQUAL, estimator="pool")
    measurements, hierarchy = method.release(table, seed=0).measurements, table.hierarchy
    members = [np.eye(hierarchy.sizes[-1])]
    for starts in reversed(hierarchy.starts):
        members.insert(0, np.add.reduceat(members[0], starts[:-1]))
    weights = np.concatenate([each.variances for each in measurements.cells])[:, None] ** -0.5
    noisy = np.vstack([each.values for each in measurements.cells])
    solution = np.linalg.lstsq(np.vstack(members) * weights, noisy * weights)[0]
    top = gather(measurements)[0][0].linear()
    assert top.values[0] == pytest.approx(solution.sum(axis=0))


def test_seeded_results_do_not_depend_on_the_threads(monkeypatch):
    table, results = Japan(0, (31,)).load(), []
    for threads in "13":
        monkeypatch.setattr("privtab.common.compiled.cores", lambda threads=threads: int(threads))
        results.append(PrivateCounts(1).estimate(table, seed=0)[-1])
    assert (results[0] == results[1]).all()


def test_auto_takes_gaussian_noise_only_when_it_is_smaller(random_table):
    table = random_table(0, depth=3)
    assert PrivateCounts(1, 1e-8).release(table).ledger.delta == 0
    assert PrivateCounts(1, 0.1).release(table).ledger.delta == 0.1


@pytest.mark.parametrize("settings", [(0,), (math.inf,), (math.nan,), (1, 0), (1, 1)], ids=str)
def test_bad_budgets_are_refused(settings):
    with pytest.raises(PrivtabError):
        PrivateCounts(*settings)


def test_gaussian_noise_needs_a_delta():
    with pytest.raises(PrivtabError, match="delta"):
        PrivateCounts(1, noise="gaussian")


@pytest.mark.parametrize(("delta", "scale"), [(None, 4), (0.1, 4.72), (0.01, 6.38), (1e-8, 12.30)])
def test_the_paper_s_method_meets_its_closed_form_on_large_counts(delta, scale):
    starts = ([0, 40], *(np.arange(40**n + 1) * 40 for n in (1, 2)), np.arange(40**3 + 1))
    table = CountTable(Hierarchy(tuple("abcd"), starts), {}, np.full((40**3, 1), 1000))
    method = PaperTopDown(1, delta)
    assert method.scale(4) == pytest.approx(scale, abs=0.005)
    errors = level_errors(table, method.estimate(table, seed=0))
    assert errors["RMSE"]["c"] == pytest.approx(scale * (1 if delta else 2**0.5), rel=0.03)


def test_ours_beats_the_paper_s_method_on_small_areas():
    table = Japan(0, (18, 31)).load().by("sex", "age")
    default = PrivateCounts(1, invariant="table")
    theirs, ours, smoothed = (
        level_errors(table, method.estimate(table, seed=0))["MAE"]
        for method in (
            PaperTopDown(1),
            default,
            replace(default, split=Split(unusual_places=False)),
        )
    )
    assert (ours / theirs)[2:].max() < 0.95 and (ours / theirs).max() < 1.05
    assert (smoothed / theirs)[1:].max() < 0.85


def test_the_paper_s_estimator_has_the_paper_s_noise_and_error():
    table = Japan(0, (31,)).load().by("sex", "age")
    release = PrivateCounts(1, invariant="table", estimator="paper").release(table, seed=0)
    assert all(each.scales == pytest.approx(4) for each in release.measurements.cells[1:3])
    assert all(np.isinf(each.scales).all() for each in release.measurements.totals)
    ours, theirs = (
        level_errors(table, each)["MAE"].to_numpy()
        for each in (release.by_level, PaperTopDown(1).estimate(table, seed=0))
    )
    assert ours[2:] == pytest.approx(theirs[2:], rel=0.05)
    with pytest.raises(PrivtabError, match="equally"):
        PrivateCounts(1, estimator="paper", split=Split(2))


@pytest.mark.parametrize("epsilon", [0.1, 1])
@pytest.mark.parametrize(
    ("starts", "categories", "settings"),
    [
        (([0, 40],), {}, {"invariant": "total"}),
        (([0, 40],), {}, {"invariant": "total", "estimator": "paper"}),
        (([0, 40],), {"sex": ["f"]}, {"invariant": "total"}),
        (([0, 1], [0, 1], [0, 40]), {}, {"invariant": "total"}),
        (([0, 40], np.arange(41)), {}, {"invariant": "total"}),
        (([0, 1], [0, 40]), {"sex": "fm"}, {"invariant": "table"}),
    ],
)
def test_nothing_is_spent_on_what_is_exact_or_repeated(starts, categories, settings, epsilon):
    tree = Hierarchy(tuple("abc"[: len(starts)]), starts)
    table = CountTable(tree, categories, np.full((40, len(categories.get("sex", "x"))), 5000))
    release = PrivateCounts(epsilon, **settings).release(table, seed=0)
    assert release.measurements.cells[-1].scales == pytest.approx(1 / epsilon)


def test_an_exact_total_is_not_measured_again():
    tree, kinds = Hierarchy(("town",), ([0, 40],)), {"kind": list(map(str, range(50)))}
    table = CountTable(tree, kinds, np.ones((40, 50), int))
    for invariant, is_measured in ((None, True), ("total", False)):
        method = PrivateCounts(0.01, invariant=invariant, split=Split(totals=1))
        totals = method.release(table, seed=0).measurements.totals[0]
        assert np.isfinite(totals.scales[0]) == is_measured


def test_a_parent_of_few_children_is_measured_through_them():
    tree = Hierarchy(("city", "town"), ([0, 3], [0, 1, 6, 12]))
    table = CountTable(tree, {"sex": "fm"}, np.full((12, 2), 50))
    release = PrivateCounts(1, invariant="table").release(table, seed=0)
    _, cities, towns = (each.scales for each in release.measurements.cells)
    assert cities == pytest.approx([np.inf, np.inf, 2])
    assert towns == pytest.approx([1] * 6 + [2] * 6)
    assert [each.epsilon for each in release.ledger.charges] == pytest.approx([0.5, 0.5])
