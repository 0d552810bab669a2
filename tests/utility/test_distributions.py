import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sdmetrics.column_pairs import CorrelationSimilarity
from sdmetrics.single_column import TVComplement

from privtab import PrivtabError
from privtab.utility import (
    association_errors,
    associations,
    cramers_v,
    eta_squared,
    fidelity,
    marginal_errors,
    pearson,
)


def test_associations_agree_with_scipy(people):
    age, weight, state, ill = (people[name] for name in ("age", "weight (kg)", "state", "ill"))
    assert pearson(age, weight) == pytest.approx(stats.pearsonr(age, weight).statistic)
    crossed = pd.crosstab(state, ill)
    assert cramers_v(state, ill) == pytest.approx(stats.contingency.association(crossed))
    f = stats.f_oneway(*(group for _, group in age.groupby(state))).statistic
    assert eta_squared(state, age) == pytest.approx(2 * f / (2 * f + len(age) - 3))


def test_each_pair_gets_the_measure_that_suits_it(people):
    pairs = associations(people).set_index(["first", "second"])
    assert pairs["measure"].value_counts().to_dict() == {
        "eta squared": 6,
        "Cramér's V": 3,
        "Pearson": 1,
    }
    assert pairs.loc[("age", "ill"), "value"] == eta_squared(people["ill"], people["age"])


def test_errors_agree_with_sdmetrics(people):
    real, other = people[:2000], people[2000:2200]
    tvd = marginal_errors(real, other).loc["state", "tvd"]
    assert 1 - tvd == pytest.approx(TVComplement.compute(real["state"], other["state"]), abs=1e-5)
    numbers = ["age", "weight (kg)"]
    error = association_errors(real[numbers], other[numbers])["error"].item()
    assert 1 - error / 2 == pytest.approx(
        CorrelationSimilarity.compute(real[numbers], other[numbers])
    )


def test_numbers_are_binned_as_numpy_bins_them(people):
    real, other = people[["weight (kg)"]], people[["weight (kg)"]] + 9
    first, edges = np.histogram(real, 16)
    second, _ = np.histogram(other.clip(upper=edges[-1]), edges)
    expected = np.abs(first - second).mean() / len(real)
    assert marginal_errors(real, other)["mae"].item() == pytest.approx(expected)


def test_gaps_and_new_categories_count_as_error():
    real = pd.DataFrame({"n": [1.0, 2.0], "c": ["a", "a"], "empty": np.nan})
    other = pd.DataFrame({"n": [1.0, np.nan], "c": ["a", "b"], "empty": np.nan})
    assert marginal_errors(real, other)["tvd"].tolist() == [0.5, 0.5, 0.0]


def test_a_collapsed_column_loses_its_associations(people):
    errors = association_errors(people[["age", "ill"]], people.assign(ill="no"))
    assert errors["error"].item() == errors["real"].item() > 0.3
    assert np.isnan(cramers_v(people["state"], people["ill"].where(people["ill"] == "no")))


def test_fidelity_is_not_blinded_by_an_outlier(people):
    real = people.assign(age=people["age"].where(people.index > 0, 10**6))
    assert fidelity(real, real) == {"marginal error": 0, "association error": 0}
    assert fidelity(real, people.assign(age=people["age"] + 30))["marginal error"] > 0.08


def test_a_lacking_column_is_named(people):
    with pytest.raises(PrivtabError, match=r"synthetic table has no column \['age'\]"):
        marginal_errors(people, people.drop(columns="age"))
