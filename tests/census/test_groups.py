from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from privtab.census import CountTable, Hierarchy, Japan, PrivateCounts, Split, level_errors
from privtab.census.evidence import Normal
from privtab.census.groups import kept_shares


def even_table(children, cells, mean):
    starts = [np.arange(np.prod(children[:n], dtype=int) + 1) * k for n, k in enumerate(children)]
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(2, mean / 2, (starts[-1][-1], 1)) * np.ones(cells))
    hierarchy = Hierarchy(tuple("abcdef"[: len(children)]), tuple(starts))
    return CountTable(hierarchy, {"kind": list(map(str, range(cells)))}, counts)


def kept_shares_of(table, method, seeds, *, people=42, cells=(1, 2, 3, 6), alone=False):
    """For each number of cells, the share of the planted people that is published there."""
    shares = []
    for seed in range(seeds):
        rng, counts = np.random.default_rng(seed), table.counts.copy()
        areas = rng.choice(len(counts), (len(cells), len(counts) // 50, 1), replace=False)
        counts[areas] *= not alone
        homes = [
            (own, rng.random((len(own), counts.shape[1])).argsort()[:, :spread])
            for own, spread in zip(areas, cells, strict=True)
        ]
        for home, spread in zip(homes, cells, strict=True):
            counts[home] += people // spread
        errors = method.estimate(replace(table, counts=counts), seed=seed)[-1] - counts
        shares.append([1 + errors[home].sum(axis=1).mean() / people for home in homes])
    return np.mean(shares, axis=0)


TABLES = {  # each gets about 1,500 groups of each shape, so a share is within about 2 points
    "towns": lambda: even_table((400, 25), 18, 3),
    "small families": lambda: even_table((50, 10, 10, 2), 12, 4),
    "one level": lambda: even_table((10_000,), 8, 1),
    "generated": lambda: Japan(0, (31,)).load().by("age"),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("epsilon", "alone"), [(0.5, False), (0.5, True), (1, False)])
def test_a_group_is_kept_as_well_as_by_the_paper_s_method(name, epsilon, alone):
    ours, paper = (
        kept_shares_of(TABLES[name](), PrivateCounts(epsilon, estimator=each), 7, alone=alone)
        for each in ("robust", "paper")
    )
    assert (ours > paper - 0.05).all() and (ours < 1.1).all()


def test_it_takes_both_the_estimator_and_the_split():
    table = TABLES["towns"]()
    assert kept_shares_of(table, PrivateCounts(1), 1, cells=[3]) > 0.85
    for without in ({"estimator": "regress"}, {"split": Split(unusual_places=False)}):
        assert kept_shares_of(table, PrivateCounts(1, **without), 1, cells=[3]) < 0.6


def test_a_small_budget_keeps_a_group_that_is_clear_of_its_noise():
    table = even_table((100, 25), 18, 60)
    robust, shrunk = (
        kept_shares_of(table, PrivateCounts(0.1, estimator=each), 1, people=2400, cells=[1, 3])
        for each in ("robust", "regress")
    )
    assert (robust > 0.9).all() and (robust > shrunk).all()


def test_the_evidence_is_the_mean_over_every_choice_of_cells():
    """Far from its centre the density is Laplace's, so the sum can be written out."""
    values, scale = np.array([9.0, -6, 3, 1, -12, 7, 0, -4]), 4
    seen, tiny = Normal(values[None], np.array([2.0 * scale**2])), np.full((1, 8), 1e-9)
    found = kept_shares(seen, tiny, np.array([1e12]), np.zeros(1), shown=True, gaussian=False)
    ratios = []
    for spread in (1, 3, 6):
        own = np.exp((abs(values) - abs(values - 40 / spread)) / scale)
        ratios.append(np.mean([np.prod(each) for each in combinations(own, spread)]))
    assert 0 < found[0] == pytest.approx(3 * max(ratios), rel=0.02) and found[0] < 1


@pytest.mark.parametrize("epsilon", [0.1, 0.5, 2])
def test_noise_seldom_invents_a_place(epsilon):
    table = even_table((50, 20), 20, 1)
    errors = PrivateCounts(epsilon).estimate(table, seed=0)[-1] - table.counts
    assert (errors > 20).mean() < 0.005


@pytest.mark.parametrize("noise", ["laplace", "gaussian"])
def test_false_places_do_not_add_up_to_a_false_total(noise):
    method = PrivateCounts(0.5, 1e-8, noise=noise)
    table = even_table((10, 40, 10), 30, 0.02)
    ours, paper = (
        level_errors(table, each.estimate(table, seed=0))["MAE"]
        for each in (method, replace(method, estimator="paper"))
    )
    assert (ours < 1.5 * paper).all()


@pytest.mark.parametrize("homes", [2, 5])
def test_homes_that_share_a_town_and_a_cell_all_survive(homes):
    table = even_table((20, 20), 8, 0.5)
    counts = table.counts.copy()
    areas = (20 * np.arange(20)[:, None] + np.arange(homes)).ravel()
    cells = areas // 20 % 8
    counts[areas, cells] = 50
    planted = CountTable(table.hierarchy, table.categories, counts)
    assert PrivateCounts(1).estimate(planted, seed=0)[-1][areas, cells].mean() >= 40


def test_places_never_outnumber_an_exact_total():
    table = even_table((40, 25), 4, 0)
    for invariant in ("total", "table"):
        assert not PrivateCounts(0.5, invariant=invariant).estimate(table, seed=0)[-1].any()
