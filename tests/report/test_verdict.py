"""The verdict: sound tables pass, and each kind of spoiled one is named."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab.common import thresholds
from privtab.common.notebook_output import collected
from privtab.common.strength import NOMINAL, SCALE, certainty, strength_of
from privtab.data import Categories
from privtab.privacy.ledger_file import current_record
from privtab.report import Case, Question, gather, sections
from privtab.report.column_verdicts import judge_column
from privtab.report.safety import judge_safety
from privtab.report.verdict import decide
from privtab.risk.identifiers import reused_identifiers
from privtab.steward import assess
from privtab.utility.coding import CodedTables
from privtab.utility.columns import check_column, compare_column

BOOK = Path(__file__).parents[2] / "book"


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 90, rows)
    ward = np.where(age > 70, "elders", rng.choice(["east", "west"], rows))
    return pd.DataFrame(
        {
            "age": age.astype(float),
            "ward": ward.astype(object),
            "town": rng.choice([f"T{n}" for n in range(0, 24, 2)], rows).astype(object),
            "bill": (rng.lognormal(5, 1, rows) * age / 50).round(-1),
            "rare": np.where(rng.random(rows) < 0.03, "yes", "no").astype(object),
            "ill": np.where(rng.random(rows) < (age / 90) ** 3, "yes", "no").astype(object),
        }
    )


REAL, FRESH, CONTROL = (patients(3000, seed) for seed in range(3))


def metrics_of(synthetic, target="ill", **facts):
    return gather(Case(REAL, synthetic, CONTROL, **facts), Question(target))


def alarms(metrics):
    return [each["text"] for each in metrics["findings"] if each["level"] == "alarm"]


def answers(metrics):
    return [each["answer"] for each in metrics["verdict"]["fit_for"].values()]


def judged(real, synthetic, listed=()):
    tables = CodedTables(*(pd.DataFrame({"x": np.asarray(each)}) for each in (real, synthetic)))
    measured = compare_column(tables, "x") | {"checks": check_column(tables, "x", listed)}
    return judge_column(measured, None, mean_is_wrong=False)


def ledger(epsilon, earlier=0.0, **more):
    own = {"epsilon": epsilon, "delta": 1e-9, "experiment": False, "method": "LogLinear"}
    previous = [{"id": "first", "epsilon": earlier, "delta": 0.0}] * bool(earlier)
    return current_record(own | {"previous": previous} | more)


@pytest.fixture(scope="module")
def sound():
    return metrics_of(FRESH)


def test_a_second_real_sample_is_fit(sound):
    assert not alarms(sound) and sound["verdict"]["status"] == 0
    assert answers(sound) == ["fit", "fit", "fit", "with care"]
    assert {each["answer"] for each in sound["verdict"]["columns"].values()} == {"fit"}
    assert json.loads(json.dumps(sound, allow_nan=False)) == sound


DRAWS = {
    "normal": lambda rng, n: rng.normal(0, 1, n),
    "heavy tail": lambda rng, n: rng.lognormal(0, 1.5, n),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.04) * rng.integers(1, 9999, n) * 1.0,
    "counts": lambda rng, n: rng.poisson(0.4, n) * 1.0,
    "rare class": lambda rng, n: np.where(rng.random(n) < 0.01, "yes", "no").astype(object),
    "many codes": lambda rng, n: rng.zipf(1.4, n).astype(str).astype(object),
}


@pytest.mark.parametrize("kind", DRAWS)
def test_sampling_error_alone_seldom_condemns_a_column(kind):
    rng, sizes = np.random.default_rng(0), [(40, 40), (300, 300), (3000, 200), (200, 3000)] * 12
    found = [judged(*(DRAWS[kind](rng, n) for n in pair))["answer"] for pair in sizes]
    assert found.count("not fit") <= 1


RNG = np.random.default_rng(5)
SOME = RNG.random(3000)
CODES, PLACE = np.arange(13101, 13161, 5.0), RNG.normal(139.7, 0.05, 3000)


@pytest.mark.parametrize(
    ("real", "synthetic", "answer", "words"),
    [
        (REAL["rare"], ["no"] * 3000, "not fit", "one constant"),
        (REAL["age"], [50.0] * 3000, "not fit", "one constant"),
        (REAL["town"], ["(other)"] * 3000, "not fit", "holds no value"),
        (REAL["bill"], [np.nan] * 3000, "not fit", "holds no value"),
        (["no"] * 2998 + ["yes"] * 2, ["no"] * 3000, "with care", "differs in 2 real rows"),
        (REAL["town"], FRESH["town"].mask(SOME < 0.1, "T7"), "not fit", "invented, such as 'T7'"),
        (RNG.choice(CODES, 3000), RNG.integers(13101, 13157, 3000) * 1.0, "not fit", "invented"),
        (REAL["bill"], FRESH["bill"].mask(SOME < 0.002, 6e5), "not fit", "its mean is"),
        (REAL["bill"] + 10 * SOME, 1.2 * (FRESH["bill"] + 10 * SOME), "with care", "its mean is"),
        (PLACE, np.where(SOME < 0.1, PLACE + (SOME - 0.05) * 20, PLACE), "not fit", "middle 98%"),
        (REAL["age"], FRESH["age"] + SOME / 4, "with care", "not whole"),
        (REAL["age"] // 3 * 5, FRESH["age"] // 3 * 5 + 1, "with care", "not multiples of 5"),
        (REAL["rare"], FRESH["rare"].mask(SOME < 0.7, "no"), "not fit", "'yes' has"),
        (REAL["town"], FRESH["town"].mask(SOME < 0.4, "(other)"), "not fit", "'(other)' has"),
        (REAL["age"], FRESH["age"].mask(SOME < 0.1), "with care", "'(missing)' has"),
    ],
)
def test_each_fault_of_a_column_is_named(real, synthetic, answer, words):
    found = judged(real, pd.Series(synthetic).to_numpy())
    assert found["answer"] == answer and words in " ".join(found["faults"])


@pytest.mark.parametrize(("record", "answer"), [(None, "with care"), (ledger(1), "not fit")])
def test_one_absurd_value_could_be_a_typing_error_unless_a_model_drew_it(record, answer):
    made = FRESH["bill"].mask(FRESH.index == 0, 3e6).to_frame()
    verdict = gather(Case(REAL[["bill"]], made, ledger=record), Question())["verdict"]
    assert verdict["columns"]["bill"]["answer"] == answer


def test_a_listed_code_is_not_invented():
    synthetic = FRESH["town"].mask(SOME < 0.03, "T7")
    assert "invented" in judged(REAL["town"], synthetic)["faults"][0]
    assert judged(REAL["town"], synthetic, listed=["T7"])["answer"] == "fit"


def test_unusable_columns_are_alarms_that_name_them():
    metrics = metrics_of(FRESH.assign(rare="no", bill=FRESH["bill"].mask(SOME < 0.002, 6e5)))
    assert [text.split()[2] for text in alarms(metrics)] == ["bill", "rare"]
    assert metrics["verdict"]["status"] == 4 and not metrics["verdict"]["useless"]
    assert answers(metrics)[0] == "with care"
    (removal,) = (each for each in metrics["verdict"]["next"] if "Remove" in each["change"])
    assert "bill and rare" in removal["change"] and removal["epsilon"] == 0


def test_shuffled_columns_serve_totals_alone():
    metrics = metrics_of(FRESH.apply(lambda column: RNG.permutation(column.to_numpy())))
    assert answers(metrics) == ["fit", "not fit", "not fit", "not fit"]
    assert not alarms(metrics)


@pytest.mark.parametrize("columns", [list(FRESH), ["age", "ill"]])
def test_links_worse_than_none_make_a_table_useless(columns):
    invented = FRESH[columns].apply(lambda column: np.sort(column.to_numpy()))
    invented["age"] = invented["age"].to_numpy()[::-1]
    metrics = gather(Case(REAL[columns], invented, CONTROL[columns]), Question())
    assert alarms(metrics)[0].startswith("Not fit for use") and metrics["verdict"]["status"] == 4


def test_a_target_that_real_rows_cannot_predict_earns_no_praise():
    models = metrics_of(FRESH, target="town")["verdict"]["fit_for"]["models"]
    assert models["answer"] == "cannot tell" and models["reason"].startswith("Nothing to predict")


@pytest.mark.parametrize("target", ["ill", None])
def test_a_verdict_on_models_says_if_its_target_was_a_guess(target):
    models = metrics_of(patients(2000, seed=5), target)["verdict"]["fit_for"]["models"]
    assert ("No target was named" in models["reason"]) == (target is None)


def test_a_few_rows_vouch_for_nothing():
    assert set(answers(metrics_of(FRESH[:30]))) <= {"cannot tell", "not fit"}


def test_lookups_are_given_as_counts(sound):
    (text,) = (each["text"] for each in sound["findings"] if "look up" in each["text"])
    assert "%" not in text
    assert f"for {sound['risk']['attributes']['ill']['tcap']['rows']:,} of the 3,000" in text


@pytest.mark.parametrize(
    ("record", "control", "notes", "answer"),
    [
        (ledger(2), 3000, (), "yes"),
        (ledger(2), 0, (), "yes"),
        (ledger(2), 3000, ("Warning: the identifier repeats.",), "with conditions"),
        (ledger(2, earlier=2), 3000, (), "with conditions"),
        (ledger(3, earlier=3), 3000, (), "with conditions"),
        (ledger(3, earlier=6), 3000, (), "no"),
        (ledger(10), 50, (), "no"),
        (ledger(1, experiment=True), 3000, (), "no"),
        (None, 3000, (), "with conditions"),
        (None, 0, (), "cannot tell"),
        (None, 3000, ("Alarm: is only the name of a file.",), "with conditions"),
    ],
)
def test_safety_follows_the_guarantee_and_the_attacks(record, control, notes, answer, sound):
    metrics = sound | {"ledger": record, "rows": sound["rows"] | {"control": control}}
    assert judge_safety(metrics, notes)["answer"] == answer


@pytest.mark.parametrize(("copied", "answer"), [(0, "cannot tell"), (300, "no")])
def test_without_control_rows_copies_are_set_against_real_twins(copied, answer):
    real, fresh = (each[["age", "town", "ill"]][:600] for each in (REAL, FRESH))
    metrics = gather(Case(real, pd.concat([real[:copied], fresh[copied:]])), Question())
    assert metrics["risk"]["exact_copies"]["value"] > 0.2
    assert metrics["verdict"]["safe"]["answer"] == answer


def test_a_leak_overrules_a_ledger():
    metrics = metrics_of(REAL, ledger=ledger(1))
    assert metrics["verdict"]["safe"]["answer"] == "no" and metrics["verdict"]["status"] == 3


def test_advice_states_its_cost_with_the_earlier_releases():
    case = Case(REAL, FRESH.assign(rare="no"), CONTROL, ledger=ledger(1, earlier=0.5))
    metrics = gather(case, Question())
    again, larger = (each for each in metrics["verdict"]["next"] if each["epsilon"])
    assert "categories for rare" in again["change"] and "total becomes 2.5" in again["cost"]
    assert larger["epsilon"] == 2 and "total becomes 4.5: weak" in larger["cost"]
    spent = decide(metrics | {"ledger": ledger(4), "declared": ["rare"]}, case)["verdict"]
    assert not any("--epsilon 8" in each["change"] for each in spent["next"])
    assert not any("--schema" in each["change"] for each in spent["next"])


def test_the_guide_uses_the_report_s_scale():
    rows = re.findall(r"^\| ([\d.]+) \| (.+) sure \| (.+) \|$", guide(), re.MULTILINE)
    for epsilon, sure, name in rows:
        assert (sure, name.lower()) == (certainty(float(epsilon)), strength_of(float(epsilon)).name)
    assert {name.lower() for *_, name in rows} == {each.name for each in SCALE}
    assert strength_of(8 - 1e-12) == NOMINAL  # a ledger's sum may fall a hair short


def guide():
    return (BOOK / "choosing.md").read_text("utf-8")


def test_every_limit_is_published(sound):
    limits = thresholds.LIMITS.values()
    assert {each["reason"] for each in sound["thresholds"]} == {each.reason for each in limits}


def test_a_moment_after_a_due_date_breaks_a_rule():
    rng = np.random.default_rng(0)
    due = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 800), "D")
    submitted = due + pd.to_timedelta(rng.integers(-9 * 1440, 1440, 800), "min")  # even that day
    real = pd.DataFrame(
        {"submitted": submitted.strftime("%Y-%m-%d %H:%M:%S"), "due": due.strftime("%Y-%m-%d")}
    )
    mixed = real.assign(due=real["due"].to_numpy()[::-1])
    rules = {each["rule"]: each for each in assess(real, mixed).metrics["utility"]["rules"]}
    late = (submitted.floor("D") > due[::-1]).mean()
    assert rules["submitted is at most due"]["real"] == 0
    assert rules["submitted is at most due"]["synthetic"] == pytest.approx(late)


NAMES = [f"{a}{b}{c}@example.org" for a in "abcdefghij" for b in "klmnopqrst" for c in "uvwxyz"]


@pytest.mark.parametrize(
    ("real", "synthetic", "leak"),
    [
        (NAMES[:300], NAMES[:300][::-1], True),
        (NAMES[:300], NAMES[270:570], True),
        (NAMES[:300], NAMES[300:], False),
        (np.arange(300) * 37 + 100_000, (np.arange(300) * 37 + 100_000)[::-1], True),
        (np.arange(300) + 1, np.arange(300) + 1, False),
        ([f"P{n:04}" for n in range(0, 600, 2)], [f"P{n:04}" for n in range(300)], False),
    ],
)
def test_real_identifiers_are_an_alarm_and_serial_numbers_are_not(real, synthetic, leak):

    assert (
        reused_identifiers(*(pd.Series(each).astype(str) for each in (real, synthetic)))[1] == leak
    )


@pytest.mark.parametrize(("listed", "answer"), [(False, "no"), (True, "cannot tell")])
def test_a_value_from_a_public_list_is_no_leak(listed, answer):
    real = pd.DataFrame({"job": ["nurse"] * 299 + ["astronaut"]})
    made = pd.DataFrame({"job": ["nurse"] * 270 + ["astronaut"] * 30})
    schema = {"job": Categories(("nurse", "astronaut"))} if listed else None
    assert assess(real, made, schema=schema).verdict["safe"]["answer"] == answer


def test_copied_names_make_a_table_unsafe():
    real, made = (each[:300].assign(email=NAMES[:300]) for each in (REAL, FRESH))
    safe = assess(real, made).verdict["safe"]
    assert safe["answer"] == "no" and "'email' repeats 300 values" in safe["points"][0]["text"]


def test_a_user_s_text_stays_text():
    real, made = (each[:400].rename(columns={"town": "<i>"}) for each in (REAL, FRESH))
    made["<i>"] = made["<i>"].replace({"T0": "<u>", "T2": "<u>"})
    real, made = (each.rename(columns={"ill": '"><u>'}) for each in (real, made))  # in a caption
    metrics = gather(Case(real, made, about={"file": "<s>.csv"}), Question())
    with collected([]) as blocks:
        for name in set(sections.__all__) - {"frontier"}:
            getattr(sections, name)(metrics)
    page = "".join(each["data"].get("text/html", "") for each in blocks)
    assert not re.search("<[ius]>", page) and all(f"&lt;{tag}&gt;" in page for tag in "ius")
    assert 'alt="95% intervals of a logistic regression of &#34;&gt;&lt;u&gt; =' in page
