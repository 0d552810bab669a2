from dataclasses import replace

import numpy as np
import pytest

from privtab import PrivtabError
from privtab.census import CountTable, Hierarchy, Japan, PrivateCounts, RealTable
from privtab.census.evidence import Normal
from privtab.census.margins import Margins, fitted


def covered(release, table, depth):
    low, high = release.bounds(depth)
    return (low <= table.by_level[depth]) & (table.by_level[depth] <= high)


def real(name):
    try:
        return RealTable(name).load()
    except PrivtabError:
        pytest.skip("the real tables are not shipped")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_margins_hold_their_count_and_change_nothing(random_table, seed):
    table = random_table(seed)
    method = PrivateCounts(
        [0.1, 1, 8, 500][seed % 4],
        1e-8,
        noise=["laplace", "gaussian"][seed % 7 % 2],
        invariant=[None, "total", "table"][seed % 3],
        estimator="robust" if seed % 5 else "paper",
    )
    plain, release = method.release(table, seed=0), method.release(table, seed=0, margins=True)
    assert release.ledger == plain.ledger
    for depth, counts in enumerate(plain.by_level):
        low, high = release.bounds(depth)
        assert (release.by_level[depth] == counts).all()
        assert ((low >= 0) & (low <= counts) & (counts <= high)).all()


@pytest.mark.parametrize(("invariant", "categories"), [("table", {"sex": "fm"}), ("total", {})])
def test_an_exact_figure_and_its_only_child_have_no_width(invariant, categories):
    hierarchy = Hierarchy(("city", "town"), ([0, 1], [0, 30]))
    counts = np.ones((30, 1 + len(categories)), int)
    counts[0, 0] = 60  # an unusual place, whose size is uncertain
    method = PrivateCounts(1, invariant=invariant)
    release = method.release(CountTable(hierarchy, categories, counts), seed=0, margins=True)
    for depth in (0, 1):
        assert all((end == counts.sum(axis=0)).all() for end in release.bounds(depth))
    assert np.less(*release.bounds(2)).any()


def test_fitted_variances_are_those_of_a_conditioned_normal():
    own, of_parent = np.array([1.0, 4.0, 9.0]), 2.0
    fit = np.eye(3) - np.outer(own / own.sum(), np.ones(3))
    expected = (fit * own @ fit.T).diagonal() + (own / own.sum()) ** 2 * of_parent
    seen, parent = np.array([3.0, 5.0, 20.0]), Normal(np.array([[35.0]]), np.array([of_parent]))
    found = fitted(Normal(seen[:, None], own), parent, np.array([0, 3]))
    assert found.variances == pytest.approx(expected)
    assert found.values[:, 0] == pytest.approx(fit @ seen + own / own.sum() * 35)


def test_rows_are_read_across_blocks_of_different_types():
    reaches = np.arange(24).reshape(2, 6, 2) * np.array([1, 1, 1, 1, 999, 999])[:, None]
    margins = Margins([reaches[:, :4].astype(np.uint8), reaches[:, 4:].astype(np.uint16)])
    low, high = margins.bounds(np.zeros((2, 2), np.int32), first=3)
    assert (-low == reaches[0, 3:5]).all() and (high == reaches[1, 3:5]).all()


@pytest.mark.parametrize(
    ("name", "epsilon", "estimator"),
    [
        ("generated", 0.1, "robust"),
        ("generated", 0.5, "robust"),
        ("generated", 1, "robust"),
        ("generated", 1, "paper"),
        ("Ehime", 0.5, "robust"),
        ("Ehime", 3, "robust"),
        ("Osaka", 1, "robust"),
    ],
)
def test_each_class_of_true_size_is_covered_at_each_level(name, epsilon, estimator):
    table = Japan(0, (31,)).load().by("sex", "age") if name == "generated" else real(name)
    counts = table.counts.copy()
    counts[::40, -3:] += 17  # care homes
    table, method = replace(table, counts=counts), PrivateCounts(epsilon, estimator=estimator)
    releases = [method.release(table, seed=seed, margins=True) for seed in range(2)]
    for depth in (-3, -2, -1):
        sizes = np.digitize(table.by_level[depth], [1, 5, 15, 50]).ravel()
        hits = np.mean([covered(each, table, depth).ravel() for each in releases], axis=0)
        cells = np.bincount(sizes)
        assert (np.bincount(sizes, hits) >= 0.85 * cells)[cells >= 200].all()
    # Users choose cells by their published size, and the largest are often the noisiest.
    sizes = np.digitize(releases[0].by_level[-1], [1, 5, 20]).ravel()
    hits = covered(releases[0], table, -1).ravel()
    assert (np.bincount(sizes, hits) / np.bincount(sizes)).min() >= 0.8
    # No wider than the plain interval around one measurement with an equal share of the budget.
    plain = 2 * np.log(10) * len(table.by_level) / epsilon
    is_measured = np.isfinite(releases[0].measurements.cells[-1].scales).all()
    assert is_measured == (epsilon > 0.1)
    assert releases[0].margins[-1].mean_width < plain * (1 if is_measured else 2)


def test_margins_must_be_asked_for_and_need_their_column_names():
    table = CountTable(Hierarchy(("low",), ([0, 2],)), {}, [[5], [7]])
    with pytest.raises(PrivtabError, match="margins=True"):
        PrivateCounts(1).release(table).bounds(0)
    with pytest.raises(PrivtabError, match="'low'"):
        PrivateCounts(1).release(table, margins=True)
