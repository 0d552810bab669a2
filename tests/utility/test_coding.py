"""Bins that follow the real ranks, and categories that keep their meaning."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import percentileofscore

from privtab.utility.coding import BINS, CodedTables, mid_ranks
from privtab.utility.columns import compare_column
from privtab.utility.links import broken_rules
from privtab.utility.summary import ranked_errors


def column(values):
    return pd.DataFrame({"x": values})


def test_ranks_equal_those_of_scipy():
    rng = np.random.default_rng(0)
    real, values = rng.integers(0, 30, 200), np.append(rng.integers(-10, 80, 300) / 2, np.nan)
    coded = CodedTables(column([*real, np.nan]), column(values)).columns["x"]
    found = coded.of_rows(mid_ranks(coded.real))[201:]
    np.testing.assert_allclose(found / 2, percentileofscore(real, values, kind="mean"))


def test_an_outlier_widens_no_bin():
    real = column([*range(99), 1e9])
    binned = CodedTables(real, real).binned(4)["x"]
    assert np.bincount(binned.codes[:100]).tolist() == [25] * 4
    assert binned.labels == ["0 to 24", "25 to 49", "50 to 74", "75 to 1e+09"]


def test_a_common_value_and_the_gaps_stand_alone():
    real = column([0] * 900 + [*range(1, 101), np.nan])
    assert CodedTables(real, real).binned(5)["x"].labels == ["0", "1 to 100", "(missing)"]


def test_a_histogram_shows_the_error_of_its_column():
    rng = np.random.default_rng(0)
    real, synthetic = (column(rng.poisson(mean, 5000).astype(float)) for mean in (400, 405))
    found = compare_column(CodedTables(real, synthetic), "x")
    assert len(found["labels"]) == BINS
    errors, _ = ranked_errors(CodedTables(real, synthetic), 5000)
    assert np.abs(found["real"] - found["synthetic"]).sum() / 2 == pytest.approx(errors["x"])


def test_the_label_of_withheld_values_is_no_invention():
    real, synthetic = column(["a", "a", "b", "c"]), column(["a", "a", "(other)", "z"])
    found = compare_column(CodedTables(real, synthetic), "x")
    assert found["new"] == {"count": 1, "rows": 0.25} and found["lost"]["first"] == ["b", "c"]


def test_a_category_named_other_is_not_the_pool_of_rare_ones():
    real = column(["(other)"] * 500 + [f"rare {n % 50}" for n in range(500)])
    real["y"] = np.repeat(["p", "q"], 500)
    tables = CodedTables(real, real.assign(y="q"))
    labels = compare_column(tables, "x")["labels"]
    assert labels[0] == "(other)" and len(set(labels)) == len(labels)
    assert broken_rules(tables, {})[0]["rule"] == "x = (other) does not go with y = q"
