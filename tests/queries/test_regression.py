"""Regressions agree with statsmodels, keep their bounds, and cover, whatever was measured."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from privtab import PrivtabError
from privtab.data import Categories, Quantity
from privtab.data.reader.rows import Rows, Table
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import NumberLine
from privtab.privacy.curator import Curator
from privtab.privacy.log import Log
from privtab.queries import regression
from privtab.queries.asking import Asked
from privtab.queries.evidence import Evidence
from privtab.queries.known import Ground, Known, Outline
from privtab.queries.parsing import read_questions
from privtab.queries.regression.sums import Sums, measure_sums
from privtab.queries.tally import Cuts, Labels, Numbers, tally
from privtab.steward import estimate, query

JOBS, TOWNS = ("desk", "farm", "mine", "shop"), tuple("abcdefgh")
LISTS = {"job": JOBS, "town": TOWNS, "sex": ("f", "m"), "ill": ("no", "yes")}
SCHEMA = {name: Categories(values) for name, values in LISTS.items()}


def people(rows, seed):
    """No straight line fits: pay is curved, skewed, and spreads with age."""
    rng = np.random.default_rng(seed)
    age, job = rng.integers(20, 70, rows), rng.choice(JOBS, rows, p=[0.55, 0.25, 0.02, 0.18])
    sex = np.where(rng.random(rows) < np.where(job == "farm", 0.8, 0.4), "m", "f")
    pay = (age - (age - 45) ** 2 / 40 + 9 * (sex == "m")) * rng.lognormal(0, 0.4, rows)
    odds = -3 + (age / 45) ** 2 + (job == "mine") + (job == "farm") * (sex == "m")
    ill = np.where(rng.random(rows) < expit(odds), "yes", "no")
    columns = {"age": age, "job": job, "sex": sex, "pay": pay.round(), "ill": ill}
    return pd.DataFrame(columns | {"town": rng.choice(TOWNS, rows)})


def peer(table, statistic, formula):
    table = table.assign(ill=1 * (table["ill"] == "yes"))
    settings = {"disp": False} if statistic == "logit" else {}
    fit = getattr(smf, statistic)(formula, table).fit(cov_type="HC0", **settings)
    found = pd.concat([fit.params, fit.conf_int()], axis=1, keys=None)
    names = found.index.str.replace(r"\[(?:T\.)?(.*)\]", r"=\1", regex=True)
    return found.set_axis(names).set_axis(["estimate", "low", "high"], axis=1)


def numbers(name):
    return Numbers(name, NumberFormat(), NumberLine(0, 1, -1e12, 1e12))


def curator_of(table, epsilon, delta=None, seed=0):
    table = Table.of(table)
    return Curator(Rows(table), Log(epsilon, delta, public=Asked(table.heading, {}, ())), seed=seed)


def measured(table, epsilon, delta=None, seed=0, **asked):
    """With the lists, and a rough outline of each number, as if they had been bought."""
    (question,), curator = read_questions(None, **asked), curator_of(table, epsilon, delta, seed)
    known = {name: Known(Labels(name, values, True)) for name, values in LISTS.items()}
    for name, outline in {"age": ([16.0], [72.0]), "pay": ([0.0], [96.0])}.items():
        known[name] = Known(None, numbers(name), Outline(*map(np.array, outline), np.ones(1)))
    ground = Ground(known, len(table))
    groups = [ground.grouping(name, question) for name in question.by]
    regression.measure(curator, [question], groups, ground, curator.account.left)
    return question, curator


def lines_of(question, curator, **reading):
    lines = regression.answers(question, Evidence(curator.log, **reading))
    return pd.DataFrame(lines).set_index("column")


def covers(lines, truth):
    return truth.between(lines["low"][truth.index], lines["high"][truth.index])


@pytest.mark.parametrize(
    ("statistic", "formula"),
    [
        ("logit", "ill ~ job + sex"),
        ("logit", "ill ~ age + job + town + sex"),
        ("ols", "pay ~ age + job"),
        ("ols", "pay ~ sex + age - 1"),
    ],
)
def test_without_noise_it_is_statsmodels_with_a_sandwich(statistic, formula):
    table = people(8000, 0)
    table["age"] = table["age"].mask(table["pay"] % 7 == 0)
    asked = {"epsilon": 1000, "one_row_each": True, "schema": SCHEMA, statistic: formula}
    real = peer(table, statistic, formula)
    ours = query(table, seed=0, **asked).set_index("column").loc[real.index, real.columns]
    errors = (ours - real).div(real["high"] - real["low"], axis=0).abs()
    assert errors["estimate"].max() < 0.03
    assert errors.max(axis=None) < 0.12


def test_each_group_has_its_own_fit():
    table, formula = people(8000, 1), "ill ~ age + job"
    lines = lines_of(*measured(table, 1000, logit=formula, by="sex"))
    for sex, rows in table.groupby("sex"):
        real, ours = peer(rows, "logit", formula), lines[lines["group"] == (sex,)]
        assert (
            (ours["estimate"] - real["estimate"]) / (real["high"] - real["low"])
        ).abs().max() < 0.03


@pytest.mark.parametrize(
    ("statistic", "formula", "delta", "repeats"),
    [("logit", "ill ~ job + sex", None, 40), ("ols", "pay ~ age + sex", 1e-9, 25)],
)
def test_intervals_cover_where_noise_outweighs_sampling(statistic, formula, delta, repeats):
    """At 80%, so that few repeats can show intervals that are too narrow or too wide."""
    truth, found = peer(people(300_000, 2), statistic, formula)["estimate"], []
    for seed in range(repeats):
        own = measured(
            people(4000, [3, seed]), 0.2 + 0.5 * bool(delta), delta, seed, **{statistic: formula}
        )
        found.append(covers(lines_of(*own, level=0.8), truth))
    assert 0.7 < np.mean(found) < 0.95


def test_a_register_has_no_sampling_error():
    table = people(8000, 4)
    own, real = measured(table, 300, ols="pay ~ age + sex"), peer(table, "ols", "pay ~ age + sex")
    lines = lines_of(*own, register=True, level=0.999)
    assert covers(lines, real["estimate"]).all()
    assert (lines["high"] - lines["low"] < (real["high"] - real["low"])[lines.index] / 5).all()


def test_a_few_rows_far_beyond_the_outline_are_found():
    table = people(8000, 5)
    table.loc[table.index[table["sex"] == "m"][:100], "pay"] = 20_000
    lines = lines_of(*measured(table, 4, ols="pay ~ sex"))
    assert covers(lines, peer(table, "ols", "pay ~ sex")["estimate"]).all()
    assert lines.loc["sex=m", "low"] > 100  # without those rows, it is 10


@pytest.mark.parametrize("delta", [None, 1e-9])
def test_a_row_moves_the_sums_by_their_bound_at_most(delta):
    table, model = people(300, 6), "pay ~ age + job + town + ill"
    curator = measured(people(4000, 6), 2, delta, ols=model, by="sex")[1]
    asked = [each.query for each in curator.log.entries if isinstance(each.query, Sums)]
    assert len({type(each) for each in asked}) == 2
    odd = [{"age": -1e300, "pay": 1e300}, {"pay": 1e9}, {"age": np.nan}, {"sex": "?"}, {"job": "?"}]
    added = [table[:1].assign(**each) for each in odd] + [table[at : at + 1] for at in range(8)]
    for each in asked:
        before = each.exact(Rows(Table.of(table)))
        after = [each.exact(Rows(Table.of(pd.concat([table, row])))) for row in added]
        changes = [np.linalg.norm((x - before).ravel(), 2 if delta else 1) for x in after]
        assert 0.7 * each.bound < max(changes) <= each.bound
    with pytest.raises(RuntimeError, match="Laplace"):
        measure_sums(curator_of(table, 1), "", replace(asked[0], norm=2), 1)


def test_a_category_without_events_has_one_end():
    table = people(8000, 7)
    table.loc[table["job"] == "mine", "ill"] = "no"
    for formula in ("ill ~ job", "ill ~ job + age"):
        lines = lines_of(*measured(table, 50, logit=formula))
        assert lines.loc["job=mine", "low"] == -np.inf
        assert -4 < lines.loc["job=mine", "high"] < -1  # 160 rows cannot show a rate below 2%
        assert np.isfinite(lines.drop("job=mine")[["low", "high"]]).all(axis=None)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x[:3],
        lambda x: x.assign(age=40),
        lambda x: x.assign(pay=x["age"]),
        lambda x: x.assign(age=np.nan),
    ],
)
def test_a_slope_that_the_rows_lack_is_not_bounded(spoil):
    """Noise alone passes the test at 99.9% once in 1,000 times."""
    lines = lines_of(*measured(spoil(people(3000, 8)), 1, logit="ill ~ age + pay"), level=0.999)
    assert not np.isfinite(lines.loc["age", "high"] - lines.loc["age", "low"])


def tables_of(table, *chosen):
    """As a default release has them: a fine histogram of age, and coarse bands in the tables."""
    curator = curator_of(table, 100)
    line = NumberLine(0, 1, 20, 69)
    fine, coarse = (
        Cuts(replace(numbers("age"), line=line), np.arange(20.0 + step, 70, step))
        for step in (1, 10)
    )
    axes = {name: Labels(name, values, True) for name, values in LISTS.items()} | {"age": coarse}
    for own in ([fine], *([axes[name] for name in each.split()] for each in chosen)):
        tally(curator, "", own, 10)
    return curator


def test_pairs_determine_a_logit_with_two_predictors():
    table, (question,) = people(8000, 9), read_questions(None, logit="ill ~ job + sex")
    lines = lines_of(question, tables_of(table, "ill job", "ill sex", "job sex"), register=True)
    assert np.allclose(
        lines["estimate"], peer(table, "logit", "ill ~ job + sex")["estimate"], 0, 0.01
    )
    assert (lines["high"] - lines["low"]).max() < 0.05
    lines = lines_of(question, tables_of(table, "ill job", "ill sex"))
    assert lines[["low", "high"]].isna().all(axis=None)


def test_bands_may_hide_the_worst():
    """All that the slope rests on lies inside the bands, so their means show none of it."""
    table, (question,) = people(40_000, 10), read_questions(None, logit="ill ~ age")
    table["ill"] = np.where(table["age"] % 10 >= 5, "yes", "no")
    line = lines_of(question, tables_of(table, "ill age")).loc["age"]
    truth = peer(table, "logit", "ill ~ age").loc["age", "estimate"]
    assert abs(line["estimate"]) < truth / 10 < truth < line["high"] < 2 * truth


def test_rows_are_fitted_plainly_and_a_lost_category_has_no_estimate():
    table, (question,) = people(3000, 11), read_questions(None, logit="ill ~ age + job")
    evidence = Evidence(tables_of(table, "ill", "job").log)
    table = table[table["job"] != "mine"]
    lines = regression.of_rows(question, Rows(Table.of(table)), evidence)
    ours = pd.DataFrame(lines).set_index("column")["estimate"]
    real = peer(table, "logit", "ill ~ age + job")["estimate"]
    assert np.allclose(ours[real.index], real, atol=1e-5)
    assert np.isnan(ours["job=mine"])


def test_a_folder_answers_another_base_and_a_smaller_model(tmp_path):
    table = people(8000, 12)
    given = {"epsilon": 20, "one_row_each": True, "schema": SCHEMA, "seed": 0}
    first = query(table, logit="ill ~ age + sex", output=tmp_path, **given).set_index("column")
    other = estimate(tmp_path, logit="ill ~ C(sex, base='m') + age").set_index("column")
    assert other.loc["sex=f", "low"] == pytest.approx(-first.loc["sex=m", "high"], abs=0.01)
    smaller = estimate(tmp_path, logit="ill ~ sex").set_index("column")
    assert covers(smaller, peer(table, "logit", "ill ~ sex")["estimate"]).all()


def test_too_wide_a_model_is_refused():
    table = people(3000, 13).assign(code=np.arange(3000) % 150)
    schema = SCHEMA | {"code": Quantity(0, 149)}
    with pytest.raises(PrivtabError, match="The limit is 120"):
        query(table, epsilon=1, one_row_each=True, schema=schema, logit="ill ~ C(code)", seed=0)


def slopes_of(table, runs, **given):
    given |= {"ols": "y ~ x", "epsilon": 1, "one_row_each": True}
    return pd.DataFrame(query(table, seed=seed, **given).iloc[1] for seed in range(runs))


def test_a_thousand_rows_with_no_schema_bound_a_slope():
    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, 1000)
    lines = slopes_of(pd.DataFrame({"x": x, "y": rng.normal(x / 2, 5)}).round(1), 8)
    assert ((lines["high"] - lines["low"]) < 0.6).sum() >= 7


def test_the_far_rows_of_a_wrong_line_keep_their_pull():
    rng = np.random.default_rng(0)
    x = rng.lognormal(10, 1.2, 10_000).round().clip(0, 500_000)
    table = pd.DataFrame({"x": x, "y": rng.normal(np.log(x)).round(2)})
    lines = slopes_of(table, 6, schema={"x": Quantity(0, 500_000)})
    assert lines["estimate"].median() == pytest.approx(np.polyfit(x, table["y"], 1)[0], rel=0.04)


def test_a_count_far_below_zero_bounds_nothing():
    curator = curator_of(people(5000, 0), 0.05)
    axes = [Labels(name, LISTS[name], closed=True) for name in ("job", "ill")]
    entry = tally(curator, "table", axes, curator.account.left)
    entry.answer[JOBS.index("mine"), 1] = -6 * entry.scale
    (question,) = read_questions(None, logit="ill ~ job")
    lines = {line.column: line for line in regression.answers(question, Evidence(curator.log))}
    assert lines["job=mine"].high == np.inf and np.isfinite(lines["job=farm"].high)
