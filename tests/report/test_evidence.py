"""The report's measures: calibrated on planted leaks, and equal to their peers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, percentileofscore, spearmanr
from sdmetrics.single_column import KSComplement, TVComplement
from sdmetrics.single_table.privacy.dcr_utils import calculate_dcr
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from privtab.report import Case, Question, gather, headline
from privtab.report.attack_words import KEYS
from privtab.report.attacks import named_scores
from privtab.risk import membership_inference, tcap
from privtab.risk.distances import gower_points, nearest_distances
from privtab.risk.significance import rate_score
from privtab.steward import assess
from privtab.utility import fidelity
from privtab.utility.coding import CodedTables, sample

QUESTION = Question("ill", ("job",), ("age", "town", "smokes"))


def population(rows, seed):
    rng = np.random.default_rng(seed)
    age, smokes = rng.integers(20, 80, rows), rng.random(rows) < 0.3
    return pd.DataFrame(
        {
            "age": age.astype(float),
            "town": rng.integers(0, 40, rows).astype(str).astype(object),
            "smokes": np.where(smokes, "yes", "no").astype(object),
            "weight": np.where(
                rng.random(rows) < 0.1, np.nan, rng.normal(60 + age / 5, 8).round(1)
            ),
            "job": np.where(age > 67, "retired", rng.choice(["farm", "shop", "desk"], rows)).astype(
                object
            ),
            "ill": np.where(rng.random(rows) < age / 120 + 0.2 * smokes, "yes", "no").astype(
                object
            ),
        }
    )


def scores_at(leak, seed=0, rows=2000):
    real, fresh, control = (population(rows, 3 * seed + part) for part in range(3))
    synthetic = pd.concat([real[: int(leak * rows)], fresh[int(leak * rows) :]])
    return named_scores(gather(Case(real, synthetic, control), QUESTION)["risk"])


def test_a_fresh_sample_has_no_excess():
    runs = [scores_at(0, seed, rows=1000) for seed in range(20)]
    for name in runs[0].keys() - KEYS["column"]:
        covered = [low <= 0 <= high for low, high in (run[name]["excess_interval"] for run in runs)]
        assert sum(covered) >= 17, name
    assert sum(any(score["leak"] for score in run.values()) for run in runs) <= 1


def test_scores_rise_with_a_planted_leak():
    runs = [scores_at(leak) for leak in (0, 0.1, 0.25, 0.5, 1)]
    for name in (
        "exact copies",
        "close records",
        "TCAP on job",
        "disclosure of job",
        "membership inference",
        "neighbour density",
        "marginal ratio",
    ):
        assert (np.diff([run[name]["value"] for run in runs]) > 0).all(), name
        assert runs[-1][name]["value"] == pytest.approx(runs[-1][name]["copy"])
        assert runs[-1][name]["leak"] and np.isfinite(runs[-1][name]["interval"]).all()
    assert runs[1]["exact copies"]["leak"]


def test_measures_equal_those_of_sdmetrics():
    real, synthetic = population(400, 0), population(300, 1).assign(age=lambda t: t["age"] * 1.2)
    utility = gather(Case(real, synthetic), QUESTION)["utility"]
    for name, key, peer in (
        ("town", "tvd", TVComplement),
        ("weight", "ks", KSComplement),
        ("age", "ks", KSComplement),
    ):
        assert utility["marginals"][name][key] == pytest.approx(
            1 - peer.compute(real[name], synthetic[name]), abs=1e-6
        )
    kinds = {
        name: {"sdtype": "numerical" if name in ("age", "weight") else "categorical"}
        for name in real
    }
    numbers = real[["age", "weight"]]
    synthetic[list(numbers)] = synthetic[list(numbers)].clip(numbers.min(), numbers.max(), axis=1)
    points, queries = np.hsplit(gower_points(CodedTables(real, synthetic)), [len(real)])
    for name in numbers:  # the distance is on the real ranks
        for table in real, synthetic:
            table[name] = percentileofscore(numbers[name].dropna(), table[name], "mean")
    peer = calculate_dcr(synthetic, real, {"columns": kinds})
    np.testing.assert_allclose(nearest_distances(queries, points)[:, 0], peer, atol=1e-6)


def test_numbers_are_correlated_by_their_real_ranks():
    real, synthetic = (population(400, seed)[["age", "weight"]].dropna() for seed in (0, 1))
    synthetic["age"] *= 1.2
    (pair,) = gather(Case(real, synthetic), Question())["utility"]["associations"]
    ranks = [percentileofscore(real[name], synthetic[name], kind="mean") for name in real]
    assert pair["measure"] == "Spearman"
    assert pair["real"] == pytest.approx(spearmanr(real).statistic)
    assert pair["synthetic"] == pytest.approx(pearsonr(*ranks).statistic)


def test_the_errors_are_those_of_fidelity():
    real, synthetic, control = (population(700, seed) for seed in range(3))
    synthetic["weight"] **= 1.05
    synthetic.loc[::7, "job"], synthetic.loc[::9, "town"] = np.nan, "(other)"
    case, expected = Case(real, synthetic, control), fidelity(real, synthetic)
    scores, utility = headline(case, QUESTION), gather(case, QUESTION)["utility"]
    for name, value in expected.items():
        assert scores[name] == value
        assert utility[name.replace(" ", "_")] == pytest.approx(value)


def test_membership_is_that_of_the_library():
    real, fresh, control = (population(600, seed) for seed in range(3))
    synthetic = pd.concat([real[:200].assign(age=lambda t: t["age"] + 1), fresh[200:]])
    tables = CodedTables(real, synthetic, control)
    held = control.iloc[sample(tables.control, 600) - tables.control[0]]
    plain = membership_inference(real, held[:300], synthetic, reference=held[300:])
    found = gather(Case(real, synthetic, control), QUESTION)["risk"]["membership"]
    assert plain.lower > 0.5
    assert [found["value"], *found["interval"]] == pytest.approx(
        [plain.auroc, plain.lower, plain.upper]
    )


def test_tcap_is_that_of_part_one():
    real, synthetic = population(1500, 0), population(1500, 1)
    found = gather(Case(real, synthetic), QUESTION)["risk"]["attributes"]["job"]["tcap"]
    plain = tcap(real, synthetic, keys=QUESTION.keys, target="job")
    assert (found["value"], found["rows"]) == pytest.approx((plain.pooled, plain.matched_rows))


@pytest.mark.parametrize(("first", "second"), [(0, 0), (7, 30), (50, 1)])
def test_intervals_equal_those_of_statsmodels(first, second):
    a, b = np.arange(50) < first, np.arange(80) < second
    score = rate_score([a, b], [a, b], 1)
    assert score["interval"] == pytest.approx(
        proportion_confint(first, 50, method="wilson"), abs=1e-4
    )
    assert score["excess_interval"] == pytest.approx(
        confint_proportions_2indep(first, 50, second, 80, method="newcomb"), abs=1e-4
    )


def test_broken_rules_and_lost_categories_are_named():
    real, fresh = (
        population(3000, seed)
        .assign(years=lambda t: (t["age"] * np.arange(len(t)) / len(t)).round())
        .assign(total=lambda t: t["age"] + t["years"])
        for seed in (0, 1)
    )
    assert not gather(Case(real, fresh), QUESTION)["utility"]["rules"]
    shuffled = fresh.assign(age=fresh["age"].to_numpy()[::-1], town=fresh["town"].replace("7", "8"))
    utility = gather(Case(real, shuffled), QUESTION)["utility"]
    rules = " | ".join(each["rule"] for each in utility["rules"])
    assert (
        "years is at most age" in rules
        and "total is age plus years" in rules
        and "does not go with job" in rules
    )
    assert utility["marginals"]["town"]["lost"]["first"] == ["7"]


def test_utility_falls_when_the_links_are_cut():
    real, fresh, control = (population(3000, seed) for seed in range(3))
    cut = fresh.apply(
        lambda column: column.sample(
            frac=1, random_state=len(column.name) + ord(column.name[0])
        ).to_numpy()
    )
    good, bad = (gather(Case(real, table, control), QUESTION)["utility"] for table in (fresh, cut))
    assert good["overlap"]["mean"] > bad["overlap"]["mean"] + 0.1
    assert good["propensity"]["pmse"] < bad["propensity"]["pmse"] < 0.25
    assert good["three_way"]["synthetic"] < bad["three_way"]["synthetic"]
    for task in ("classification", "regression"):
        assert good[task]["synthetic"] == pytest.approx(good[task]["real"], abs=0.04)
        assert bad[task]["synthetic"] < good[task]["synthetic"] - 0.08


def test_names_do_not_change_the_scores():
    tables = [population(500, seed) for seed in range(3)]
    odd = ["年齢", "class", "<b>x</b>", "weight (kg)", "Intercept", "event"]
    plain, named = (
        assess(a, b, holdout=c).metrics
        for a, b, c in (tables, [t.set_axis(odd, axis=1) for t in tables])
    )
    assert plain["utility"]["overlap"]["mean"] == named["utility"]["overlap"]["mean"]
    assert (
        list(named_scores(plain["risk"]).values())[:6]
        == list(named_scores(named["risk"]).values())[:6]
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "spoil",
    [
        lambda t: t.assign(ill="no"),
        lambda t: t.assign(weight=np.nan, job=None),
        lambda t: t.assign(town="elsewhere", age=1e90),
        lambda t: t[:1],
    ],
)
@pytest.mark.parametrize("role", [0, 1, 2])
def test_every_measure_has_a_value_or_a_reason(spoil, role):
    tables = [population(200, seed) for seed in range(3)]
    tables[role] = spoil(tables[role])
    metrics = assess(*tables[:2], holdout=tables[2], target="ill").metrics
    for score in named_scores(metrics["risk"]).values():
        assert score.get("value") is not None or score["reason"]
    for name, key in {
        "overlap": "mean",
        "classification": "synthetic",
        "regression": "synthetic",
    }.items():
        assert metrics["utility"][name].get(key) is not None or metrics["utility"][name]["reason"]


def test_serial_numbers_and_piled_values_are_named():
    real = population(500, 0).assign(id=range(500))
    findings = " ".join(
        assess(real, real.assign(age=real["age"].clip(upper=50).replace(50, 79))).findings
    )
    assert "100.0% of the synthetic values of 'id'" in findings and "age is unusable" in findings
