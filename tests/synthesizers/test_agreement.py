"""Smoothing may not erase what was measured: thin bands, long tails and kept tables."""

import numpy as np
import pandas as pd
import pytest

from privtab.columns.denoising import shrunk, smoothed, tilted
from privtab.columns.density import counts_along, pooled
from privtab.columns.spread import Look, Spread
from privtab.data import Categories, Quantity
from privtab.data.values.number_line import NumberLine
from privtab.synthesizers import LogLinear

ROWS = 15_000


def random_table(rng):
    """Children and adults, whose sizes have a thin stretch, beside a skewed amount."""
    child = rng.random(ROWS) < rng.uniform(0.1, 0.3)
    size = np.where(child, rng.uniform(80, 150, ROWS), rng.normal(168, 9, ROWS))
    amount = rng.lognormal(rng.uniform(3, 8) + child, rng.uniform(0.3, 1), ROWS)
    ward = np.where(child & (rng.random(ROWS) < 0.7), "c", rng.choice(["a", "b"], ROWS))
    sizes = (size * rng.uniform(3, 30)).astype(int)
    return pd.DataFrame({"size": sizes, "amount": amount.astype(int), "ward": ward})


def least_band(real, made, share=0.03):
    """Over all bands with this share of the real rows, the least part that is left of one."""
    real, made, width = np.sort(real), np.sort(made), round(share * len(real))
    low, high = real[:-width], real[width:]
    own, ours = (x.searchsorted(high, "right") - x.searchsorted(low) for x in (real, made))
    return (ours / len(made) / (own / len(real))).min()


@pytest.mark.parametrize("seed", range(6))
def test_rows_agree_with_their_own_noisy_tables(seed, rows_in_cells):
    table = random_table(np.random.default_rng(seed))
    model = LogLinear(epsilon=0.4, rounds=3).fit(table, seed=seed)
    made, cells = model.sample(seed=seed), model.noisy_tables
    # The rows were scaled to their own noisy number, which is one more measurement's noise.
    misses = (rows_in_cells(made, cells) - cells["count"]) / cells["noise_scale"]
    assert np.sqrt((misses**2).mean()) < 1.25
    for _, own in misses.groupby(cells["table"]):
        sums = np.append(0, own.cumsum())
        first, last = np.triu_indices(len(sums), 1)
        assert (np.abs(sums[last] - sums[first]) / np.sqrt(last - first)).max() < 5
    for name in ("size", "amount"):
        assert least_band(table[name], made[name].dropna()) > 0.25


def estimated(true, scale, rng, seen):
    ones = np.ones(len(true))
    noisy = true + rng.normal(0, scale, len(true))
    return counts_along(noisy, scale * ones, 4 * scale * ones, ones, seen, 1.2 + 0.8 * seen)


def test_a_thin_stretch_is_kept_and_an_empty_one_is_erased():
    rng, true = np.random.default_rng(0), np.repeat([0, 400, 70, 400, 0], [6, 5, 12, 5, 6])
    found = np.array([estimated(true, 60, rng, true > 100) for _ in range(100)])
    thin = found[:, true == 70].sum(axis=1)
    assert thin.mean() == pytest.approx(840, rel=0.2) and np.quantile(thin, 0.05) > 840 / 4
    assert found[:, true == 0].sum(axis=1).mean() < 0.01 * true.sum()


def test_pooling_is_least_squares():
    halves = Spread(np.array([0.0, 1]), np.array([1.0, 2]), np.array([10.0, 20]))
    whole = Look(Spread(np.array([0.0]), np.array([2.0]), np.array([36.0])), 1.0)
    counts, scales = pooled(halves, 1.0, [whole])
    np.testing.assert_allclose([counts, scales**2], [[12, 22], [2 / 3, 2 / 3]])


@pytest.mark.parametrize("step", [0, 1])
def test_a_fringe_closes_gaps_overlaps_nothing_and_invents_no_sign(step):
    rng, line = np.random.default_rng(step), NumberLine(0, step, -1e9, 1e9)
    for _ in range(200):
        edges = np.sort(rng.choice(np.arange(1.0, 200), 6, replace=False))
        found = Spread(edges[::2], edges[1::2], np.full(3, 100.0)).fringed(line, 5000)
        assert np.array_equal(found.starts[1:], found.stops[:-1]) and found.starts[0] >= 0
        assert found.stops[-1] > 1000 and (found.masses > 0).all()


def test_a_few_top_coded_amounts_keep_the_mean():
    """Half of the total lies with 1 row in 200, far beyond all the others."""
    rng, ratios = np.random.default_rng(0), []
    gain = np.where(rng.random(30_000) < 0.08, rng.lognormal(8.5, 0.7, 30_000), 0).astype(int)
    gain[:150] = 99_999
    table = pd.DataFrame({"gain": gain, **{f"x{n}": rng.integers(0, 2, 30_000) for n in range(5)}})
    for seed in range(5):
        made = LogLinear(epsilon=0.65, rounds=1).fit(table, seed=seed).sample(seed=seed)
        ratios.append(made["gain"].mean() / gain.mean())
    assert min(ratios) > 0.8 and max(ratios) < 1.25


def test_an_ordered_axis_is_smoothed_without_blurring_a_list_of_areas():
    rng, slopes = np.random.default_rng(0), np.tile([-3, 3], 10)[:, None]
    true = np.exp(slopes * np.linspace(-1, 1, 40) / 2)
    true *= 1400 / true.sum(axis=1, keepdims=True)
    noisy = true + rng.normal(0, 15, true.shape)
    forecast = smoothed(noisy, np.outer(true.sum(1), true.sum(0)) / true.sum(), 15, true.shape)
    assert np.abs(shrunk(noisy, forecast, 15)[0] - true).sum() < 0.55 * np.abs(noisy - true).sum()


def test_a_trend_is_carried_to_the_thin_end_of_a_line():
    rng, slopes = np.random.default_rng(0), np.tile([-1.5, 1.5], 10)[:, None]
    true = 25 * np.exp(slopes * np.linspace(-1, 1, 40))
    noisy = true + rng.normal(0, 10, true.shape)
    flat = np.full(true.shape, true.mean())
    found, penalty = tilted(noisy, flat, 10, 1, 40)
    averaged = smoothed(noisy, flat, 10, (0, 40))
    assert ((found - true) ** 2).sum() < ((averaged - true) ** 2).sum()
    np.testing.assert_allclose(tilted(1000 * true, 1000 * flat, 1, 1, 40)[0], 1000 * true, rtol=0.1)
    assert penalty / (2 * 10**2) == pytest.approx(20 * 4, rel=0.15)  # four terms for each line


def test_keeping_a_table_does_not_worsen_its_means():
    rng, errors = np.random.default_rng(0), {}
    area = rng.integers(0, 16, 16_000)
    table = pd.DataFrame({"area": area, **{f"x{n}": rng.integers(0, 3, 16_000) for n in range(4)}})
    schema = {name: Categories(tuple(np.unique(table[name]))) for name in table}
    table["pay"] = rng.lognormal(10 + rng.normal(0, 0.5, 16)[area], 0.8).astype(int).clip(0, 10**6)
    schema["pay"], real = Quantity(0, 10**6), table.groupby("area")["pay"].mean()
    for keep in ((), (("area", "pay"),)):
        model = LogLinear(epsilon=1, schema=schema, keep=keep, rounds=3)
        means = (
            model.fit(table, seed=n).sample(seed=n).groupby("area")["pay"].mean() for n in (0, 1, 2)
        )
        errors[bool(keep)] = np.mean([(each / real - 1).abs().mean() for each in means])
    assert errors[True] <= errors[False]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_groups_that_are_very_far_apart_both_stay():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(3000) < 0.5, rng.random(3000).round(2), rng.random(3000) * 1e17)
    made = LogLinear(epsilon=4).fit(pd.DataFrame({"x": values}), seed=0).sample(seed=0)
    assert (made["x"] < 2).mean() == pytest.approx(0.5, abs=0.05)


def test_no_rows_are_invented_far_beyond_a_sharp_end():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"share": rng.uniform(0, 100, 4000).round(1)})
    table["year"] = rng.integers(1500, 1900, 4000)
    for seed in range(12):
        made = LogLinear(epsilon=2, rounds=1).fit(table, seed=seed).sample(seed=seed)
        assert made["share"].max() < 200 and made["year"].dropna().between(1100, 2300).all()
