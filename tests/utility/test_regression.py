import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

from privtab import PrivtabError
from privtab.utility import fit_logit, interval_overlap, prediction_scores

MODEL = {"target": "ill", "event": "yes", "predictors": ["state", "age"]}
intervals = st.tuples(st.integers(-50, 50), st.integers(1, 50)).map(lambda p: (p[0], p[0] + p[1]))


def test_logit_agrees_with_a_statsmodels_formula(people):
    oracle = smf.logit("y ~ state + age", people.assign(y=1 * people["ill"].eq("yes"))).fit(disp=0)
    fit = fit_logit(people, **MODEL)
    np.testing.assert_allclose(fit.coefficients[["lower", "upper"]], oracle.conf_int())
    np.testing.assert_allclose(fit.probability(people), oracle.predict(people))


def test_awkward_names_change_nothing(people):
    renamed = people.rename(columns={"state": "class", "age": "<b>年齢 (y)</b>"})
    fit = fit_logit(renamed, **MODEL | {"predictors": ["class", "<b>年齢 (y)</b>"]})
    np.testing.assert_array_equal(fit.coefficients, fit_logit(people, **MODEL).coefficients)


@pytest.mark.parametrize(
    ("change", "statuses"),
    [
        (lambda t: t[t["state"] != "NA"], ["estimated", "missing", "estimated", "estimated"]),
        (lambda t: t[t["state"] != "01"], ["no reference"] * 3 + ["estimated"]),
        (lambda t: t.assign(age=40), ["estimated"] * 3 + ["collinear"]),
        (lambda t: t.assign(ill="no"), ["separated"] * 3 + ["collinear"]),
        (lambda t: t.assign(ill=np.where(t["age"] > 50, "yes", "no")), ["not converged"] * 4),
    ],
)
def test_a_failed_coefficient_has_a_reason_and_no_estimate(people, change, statuses):
    found = fit_logit(change(people), **MODEL, reference=people).coefficients
    assert found["status"].tolist() == statuses
    assert found["estimate"].notna().equals(found["status"] == "estimated")


def test_a_separated_category_is_unbounded_and_leaves_the_rest_sound(people):
    table = people.assign(ill=people["ill"].where(people["state"] != "東京", "no"))
    found = fit_logit(table, **MODEL).coefficients
    assert found.loc["state[東京]", ["lower", "upper"]].tolist() == [-np.inf, np.inf]
    rest = fit_logit(table[table["state"] != "東京"], **MODEL).coefficients
    pd.testing.assert_frame_equal(found.drop("state[東京]"), rest)


@pytest.mark.parametrize(
    ("other", "plain", "penalised"),
    [((3, 7), 0.5, 0.5), ((6, 7), 0, 0), ((2, 4), 0.75, 0.375), ((-np.inf, np.inf), 0.5, 0)],
)
def test_overlap_worked_by_hand(other, plain, penalised):
    assert interval_overlap((1, 5), other) == plain
    assert interval_overlap((1, 5), other, penalise_width=True) == penalised


@given(intervals, intervals)
def test_overlap_is_symmetric_bounded_and_one_only_when_equal(first, second):
    plain = interval_overlap(first, second)
    assert plain == interval_overlap(second, first)
    assert 0 <= interval_overlap(first, second, penalise_width=True) <= plain <= 1
    assert (plain == 1) == (first == second)


def test_a_reversed_interval_is_refused():
    with pytest.raises(PrivtabError, match="lower end"):
        interval_overlap((5, 1), (1, 5))


def test_prediction_sees_a_kept_link_and_a_lost_one(people):
    train, test = people[:2000], people[2000:]
    assert prediction_scores(train, test, "ill")["AUROC"] > 0.88
    constant, share = (
        prediction_scores(train.assign(ill="yes"), test, "ill"),
        test["ill"].eq("yes").mean(),
    )
    assert constant["AUROC"] == 0.5
    assert constant["F1"] == pytest.approx(2 * share / (1 + share))
