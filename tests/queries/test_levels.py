"""Answers on a hierarchy are those of least squares, add up, and cover."""

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.cli import main
from privtab.data import Categories, Quantity
from privtab.data.reader.rows import Rows, Table
from privtab.queries.areas import Tree
from privtab.queries.levels.reconciling import level_shares, reconciled
from privtab.steward import estimate, query

LEVELS, SCHEMA = ["state", "town"], {"pay": Quantity(0, 100), "sex": Categories(("f", "m"))}
TOWNS = {"A": 2, "B": 9, "C": 30, "D": 1}
GEOGRAPHY = pd.DataFrame(
    [(state, f"{town:02}") for state, size in TOWNS.items() for town in range(size)], columns=LEVELS
)


@pytest.fixture(scope="module")
def people():
    """Each state numbers its towns from 00. Some towns are tiny, and one is empty."""
    rng, rows = np.random.default_rng(0), 12_000
    weights = np.append(0, rng.lognormal(0, 1.2, len(GEOGRAPHY) - 1))
    towns = rng.choice(len(GEOGRAPHY), rows, p=weights / weights.sum())
    pay = (rng.beta(2, 3, rows) * 60 + towns % 40).round()
    return GEOGRAPHY.iloc[towns].assign(pay=pay, sex=rng.choice(["f", "m"], rows))


def asked(people, **given):
    usual = {"epsilon": 1, "one_row_each": True, "levels": LEVELS, "schema": SCHEMA, "seed": 0}
    return query(people, **usual | given)


def test_reconciling_is_weighted_least_squares():
    tree, rng = Tree.of(LEVELS, GEOGRAPHY.itertuples(False, None), True), np.random.default_rng(0)
    sums = [
        np.array([[leaf[: len(path)] == path for leaf in tree.leaves] for path in paths], float)
        for paths in tree.paths
    ]
    for depths in ([0, 1, 2], [0, 2], [2, 2, 1]):
        seen = [(at, rng.normal(0, 9, (len(sums[at]), 3)), rng.uniform(1, 9)) for at in depths]
        covariance = np.linalg.inv(sum(sums[at].T @ sums[at] / noise for at, _, noise in seen))
        leaves = covariance @ sum(sums[at].T @ values / noise for at, values, noise in seen)
        for own, found in zip(sums, reconciled(tree, seen), strict=True):
            assert found.values == pytest.approx(own @ leaves)
            assert found.variances[:, 0] == pytest.approx((own @ covariance @ own.T).diagonal())


def test_a_level_of_few_children_is_not_measured():
    def shares(children):
        paths = [(str(at // children), str(at)) for at in range(200 * children)]
        return level_shares(Tree.of(LEVELS, paths, True), gaussian=False)

    assert shares(2)[1] == 0 < shares(100)[1]
    assert shares(2).sum() == pytest.approx(1)


def test_a_row_whose_area_is_not_listed_joins_the_rest_of_its_nearest_parent():
    tree = Tree.of(LEVELS, [("A", "1"), ("B", "1"), ("C",)], closed=False)
    rows = pd.DataFrame([("B", "1"), ("B", "2"), ("C", "1"), ("Z", "1")], columns=LEVELS)
    found = [tree.leaves[at] for at in tree.axis(2).places(Rows(Table.of(rows)))]
    assert found == [("B", "1"), ("B", "(other)"), ("C", "(other)"), ("(other)", "(other)")]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("geography", [GEOGRAPHY, None])
def test_counts_and_sums_add_up(people, geography, gaps):
    table = people.assign(pay=people["pay"].mask(gaps & (people["pay"] % 3 == 0)))
    answers = asked(table, geography=geography, by="sex", count=True, sum="pay", mean="pay")
    wide = answers.pivot(index=[*LEVELS, "sex"], columns="statistic", values="estimate")
    wide = wide.reset_index()
    whole, towns = wide[wide["state"] == ""], wide[wide["town"] != ""]
    states = wide.drop([*whole.index, *towns.index])
    for parents, children, keys in (whole, states, ["sex"]), (states, towns, ["state", "sex"]):
        own, added = (x.groupby(keys)[["count", "sum"]].sum() for x in (parents, children))
        pd.testing.assert_frame_equal(own, added, rtol=1e-12)
    assert (wide["count"] >= 0).all() and (wide["count"] % 1 == 0).all()
    assert not (answers["low"] > answers["estimate"]).any()
    assert not (answers["high"] < answers["estimate"]).any()
    assert len(towns) == 84 if geography is not None else "(other)" in set(towns["town"])
    if gaps:
        assert whole["mean"].to_numpy() == pytest.approx(table["pay"].mean(), abs=1.5)
    else:
        some = wide[wide["count"] > 20]
        assert some["mean"].to_numpy() == pytest.approx(some["sum"] / some["count"], rel=0.01)


def test_intervals_cover_at_each_level(people):
    given = {"geography": GEOGRAPHY, "register": True, "level": 0.8, "count": True, "by": "all"}
    given |= {"schema": SCHEMA | {"all": Categories(tuple(range(20)))}}
    groups = people.assign(all=np.arange(len(people)) % 20)  # in place of so many repeats
    answers = pd.concat(asked(groups, seed=seed, epsilon=4, sum="pay", **given) for seed in (0, 1))
    parts = [groups.assign(state="", town=""), groups.assign(town=""), groups]
    keys = [*LEVELS, "all"]
    truth = pd.concat(parts).astype({"all": str}).groupby(keys)["pay"].agg(count="size", sum="sum")
    found = answers.join(truth.stack().rename("truth"), on=[*keys, "statistic"], how="inner")
    covers = found["truth"].between(found["low"], found["high"])
    shares = covers.groupby([found["statistic"], (found[LEVELS] != "").sum(axis=1)]).mean()
    assert shares.min() > 0.7 and shares["sum"].mean() < 0.92


@pytest.mark.parametrize("gaussian", [False, True])
def test_the_worst_level_loses_less_than_by_summing_leaves_or_measuring_apart(gaussian):
    tree = Tree.of(LEVELS, [(str(at // 100), str(at)) for at in range(2000)], closed=True)
    shares = level_shares(tree, gaussian)
    noises = {at: x ** (-1 if gaussian else -2) for at, x in enumerate(shares) if x}
    found = reconciled(tree, [(x, np.zeros((len(tree.paths[x]), 1)), v) for x, v in noises.items()])
    ours = np.array([each.variances.mean() for each in found])
    simple = np.array([[2000, 100, 1], [3 if gaussian else 9] * 3])
    best = simple.min(axis=0)
    assert (ours / best).max() < 0.6 * (simple / best).max(axis=1).min()


def test_estimate_repeats_a_query_and_answers_its_upper_levels(people, tmp_path):
    statistics = {"mean": "pay", "median": "pay", "share": "sex=f", "ols": "pay ~ sex"}
    few = people[people["state"].isin(["A", "D"])]
    answers = asked(few, epsilon=20, output=tmp_path / "out", **statistics)
    pd.testing.assert_frame_equal(estimate(tmp_path / "out", levels=LEVELS, **statistics), answers)
    for _, own in answers.dropna(subset="low").groupby("statistic"):
        assert set((own[LEVELS] != "").sum(axis=1)) == {0, 1, 2}
    states = estimate(tmp_path / "out", levels="state", count=True)
    assert states["state"].tolist() == ["", "A", "D"]
    assert states["estimate"][0] == pytest.approx(len(few), abs=10)
    with pytest.raises(PrivtabError, match="Nothing was measured with --levels town"):
        estimate(tmp_path / "out", levels="town", count=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"geography": GEOGRAPHY[:-1]}, "lacks the area of .*'state': 'D'"),
        ({"geography": GEOGRAPHY[["state"]]}, "no column 'town'"),
        ({"geography": GEOGRAPHY, "levels": ()}, "Name those columns"),
    ],
)
def test_a_geography_that_does_not_fit_is_refused(people, given, message):
    with pytest.raises(PrivtabError, match=message):
        asked(people, count=True, **given)


def test_dates_have_a_mean_at_each_level(people):
    born = pd.Timestamp("2000-01-01") + pd.to_timedelta(people["pay"], "D")
    answers = asked(people.assign(born=born), levels="state", mean="born")
    assert len(answers) == 5 and answers["estimate"].str.match("2000-0[123]").all()


def test_the_private_rows_are_no_geography(people):
    with pytest.raises(PrivtabError, match="cannot be the public --geography"):
        asked(people, count=True, geography=people)
    homes = people.assign(home=np.arange(len(people)) * 3 // 4)
    with pytest.raises(PrivtabError, match="holds the rows"):  # though a quarter are not kept
        query(homes, epsilon=1, person="home", max_rows=1, levels=LEVELS, geography=homes)


def test_a_geography_may_be_a_sheet_beside_the_private_one(people, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "both.xlsx") as book:
        people[::50].to_excel(book, sheet_name="people", index=False)
        GEOGRAPHY.to_excel(book, sheet_name="towns", index=False)
    answers = asked(path, sheet="people", geography=path, schema=None)
    assert len(answers) == 1 + len(TOWNS) + len(GEOGRAPHY)


def test_the_command_takes_a_geography(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False)
    GEOGRAPHY.to_csv("towns.csv", index=False)
    line = "query people.csv --epsilon 1 --one-row-each --levels state town --geography towns.csv"
    assert not main([*line.split(), "--header-row", "1", "-o", "out"])
    answers = pd.read_csv("out/public/answers.csv", dtype=str, keep_default_na=False)
    assert len(answers) == 1 + len(TOWNS) + len(GEOGRAPHY) and "00" in set(answers["town"])
