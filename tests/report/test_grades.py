"""Tables that look right on average, and are wrong in one place that a user will study."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from privtab.common.thresholds import LIMITS
from privtab.report import Case, Question, gather
from privtab.report.column_verdicts import judge_column
from privtab.report.fitness import fitness_in_brief
from privtab.steward import assess
from privtab.utility.chance import chance_of_so_few
from privtab.utility.coding import CodedTables
from privtab.utility.columns import check_column, compare_column
from privtab.utility.links import bent_pairs, broken_rules
from privtab.utility.number_checks import emptiest_band
from privtab.utility.prediction import trial_model

ROWS = 12_000
RNG = np.random.default_rng(0)
SOME = RNG.random(ROWS)


def judged(real, synthetic):
    tables = CodedTables(*(pd.DataFrame({"x": each}) for each in (real, synthetic)))
    return judge_column(
        compare_column(tables, "x") | {"checks": check_column(tables, "x")}, None, 0
    )


def test_a_hole_is_unusable_though_the_mean_is_right_and_its_evidence_shows_it():
    real, made = RNG.uniform(100, 200, (2, ROWS)).round(1)
    assert judged(real, made)["answer"] == "fit"
    inside = (made >= 140) & (made < 144)
    found = judged(real, np.where(inside, RNG.uniform(150, 200, ROWS).round(1), made))
    assert found["answer"] == "not fit" and "hole at 140 to 143.9" in found["faults"][0]
    assert found["evidence"][0]["bars"] == [1, 0] and found["evidence"][0]["synthetic"] == "0%"


@pytest.mark.parametrize("seed", range(12))
def test_a_hole_is_found_if_and_only_if_some_band_is_one(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(500, 1500, 60)
    kept = rng.binomial(counts, np.where(rng.random(60) < 0.25, rng.uniform(0, 0.45, 60), 1))
    real, made = (np.repeat(np.arange(60.0), each) for each in (counts, kept))
    shares = counts / counts.sum(), kept / kept.sum()
    bands = ([each[a:b].sum() for each in shares] for b in range(61) for a in range(b))
    expected = any(held >= 0.03 and left < held / 4 for held, left in bands)
    assert bool(emptiest_band(real, made, len(real), len(made))) == expected


def test_the_chance_of_so_few_is_fisher_s():
    peer = fisher_exact([[3, 197], [20, 280]], alternative="less").pvalue
    assert chance_of_so_few(3, 200, 20, 300) == pytest.approx(peer)


@pytest.mark.parametrize(("share", "answer"), [(0.005, "with care"), (0.015, "not fit")])
def test_a_category_that_is_gone_is_never_fit(share, answer):
    made = RNG.choice(list("abcd"), ROWS).astype(object)
    found = judged(np.where(share > SOME, "e", made), made)
    assert found["answer"] == answer
    assert f"'e', with {(share > SOME).sum()} real rows, is gone" in found["faults"][0]


def test_gaps_that_are_gone_from_numbers_are_named():
    made = RNG.normal(size=ROWS)
    assert "'(missing)'" in judged(np.where(SOME < 0.04, np.nan, made), made)["faults"][0]


@pytest.mark.parametrize("factor", [1.2, 2, 5])
def test_a_category_among_several_gets_the_grade_that_is_printed(factor):
    others = RNG.choice(list("abcd"), ROWS).astype(object)
    found = judged(np.where(SOME < 0.02, "e", others), np.where(0.02 * factor > SOME, "e", others))
    limit = LIMITS["share_ratio"]
    assert found["answer"] == limit.grade(factor)


def test_values_that_leave_the_real_grid_are_not_fit():
    def table(seed, stray):
        rng = np.random.default_rng(seed)
        months = pd.Series(
            pd.date_range("2010", periods=180, freq="MS")[rng.integers(0, 180, 1500)]
        )
        off = (rng.random(1500) < stray) * rng.integers(1, 20, 1500)
        late = pd.to_timedelta(off, "D")
        return pd.DataFrame(
            {
                "first": (months + late).astype(str),
                "last": (months - pd.Timedelta("1D") - late).astype(str),
                "price": (rng.integers(5, 200, 1500) + 0.99 - off / 100).round(2),
                "salary": 1000 * rng.lognormal(4, 0.4, 1500).round() + off,
                "bonus": (rng.random(1500) < 0.2) * (500 * rng.integers(1, 90, 1500) + off),
            }
        )

    real = table(0, 0.01)  # a real table has exceptions
    assert {x["answer"] for x in assess(real, table(1, 0.01)).verdict["columns"].values()} == {
        "fit"
    }
    columns = assess(real, table(1, 0.1)).verdict["columns"].values()
    grids = [
        "day 1 of",
        "last day",
        "steps of 1 from 0.99",
        "multiples of 1,000",
        "multiples of 500",
    ]
    for column, grid in zip(columns, grids, strict=True):
        assert column["answer"] == "with care" and grid in column["faults"][0]


def survey(seed, young=0.02, rows=ROWS):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 80, rows).astype(float)
    ill = rng.random(rows) < np.where(age < 40, young, 0.2)
    return pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["f", "m"], rows).astype(object),
            "town": rng.choice(list("abcde"), rows).astype(object),
            "ill": np.where(ill, "yes", "no").astype(object),
        }
    )


def test_a_rate_that_is_tripled_in_one_group_is_named():
    verdict = gather(Case(survey(0), survey(1, young=0.07)), Question())["verdict"]
    tables = verdict["fit_for"]["cross_tables"]
    assert tables["answer"] == "with care"
    assert "where age is " in tables["reason"] and "ill is yes in " in tables["reason"]


def test_neither_chance_nor_one_column_s_fault_is_a_bent_link():
    assert not any(bent_pairs(CodedTables(survey(n), survey(n + 9, rows=900))) for n in range(9))
    merged = survey(1).replace({"town": {"a": "b"}})
    assert not bent_pairs(CodedTables(survey(0), merged))
    real, made = survey(0), survey(1)
    real.loc[:1, "town"], made.loc[:900, "town"] = "f", "f"
    assert not bent_pairs(CodedTables(real, made))


def test_each_kept_table_has_its_own_grade():
    real, fresh = (survey(seed, rows=2000) for seed in (0, 1))
    real["ward"] = real["town"].where(SOME[:2000] < 0.8, "a")
    made = fresh.assign(ward=RNG.choice(real["ward"], 2000))
    found = assess(real, made, keep=[["age", "ill"], ["town", "ward"]])
    grades = {each["name"]: each["answer"] for each in found.verdict["kept"]}
    assert grades == {"The table age × ill": "fit", "The table town × ward": "not fit"}
    assert found.verdict["status"] == 4
    assert any(each.startswith("The table town × ward: not fit") for each in found.findings[:2])


def test_a_column_that_gives_the_target_away_earns_no_praise():
    real, made = (
        each.assign(code=each["ill"].map({"yes": 7.0, "no": 3.0}))
        for each in (survey(0, rows=4000), survey(1, young=0.5, rows=4000))
    )
    models = gather(Case(real, made), Question("ill"))["verdict"]["fit_for"]["models"]
    assert models["answer"] == "not fit" and "without code" in models["reason"]
    assert "every other" in trial_model(CodedTables(real[["ill", "code"]], made), "ill")["reason"]


def test_telling_which_rows_lack_the_target_is_no_skill():
    table = survey(0, rows=3000)
    table["sex"] = table["sex"].where(table["age"] > 45)
    assert trial_model(CodedTables(table, table), "sex")["real"] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("target", "answer"), [("ill", "fit"), (None, "with care")])
def test_only_a_named_target_can_be_fit_and_the_answer_names_it(target, answer):
    table = survey(0, rows=3000)
    verdict = gather(Case(table, table, survey(1, rows=3000)), Question(target))["verdict"]
    assert verdict["fit_for"]["models"]["answer"] == answer
    assert ("models that predict ill" in fitness_in_brief(verdict)[0]) == (answer == "fit")


def test_columns_of_different_sizes_have_no_order():
    def table(seed):
        rng = np.random.default_rng(seed)
        examined = rng.random(3000) < 0.9
        kilos = np.where(examined, rng.uniform(5, 120, 3000), np.nan)
        return pd.DataFrame({"kilos": kilos, "weight": examined * rng.uniform(4e3, 9e4, 3000)})

    made = table(1).assign(weight=table(2)["weight"])
    rules = broken_rules(CodedTables(table(0), made), {})
    assert rules and not any("at most" in each["rule"] or each["declarable"] for each in rules)
