"""A forecast is near the real widths where its assumptions hold, and touches no journal."""

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.cli import main
from privtab.data import Categories, Quantity
from privtab.steward import plan_query, query
from privtab.steward.answers.forecasting import SPREAD

ROWS = 20_000
SCHEMA = {"area": Categories(tuple(range(25))), "age": Quantity(0, 100)}


@pytest.mark.parametrize(
    "question",
    [
        {"by": "area"},
        {"by": "area", "share": "ill=yes"},
        {"by": "area", "mean": "age", "register": True},
        {"by": "area", "bands": {"age": [50]}, "max_rows": 4},
        {"by": "area", "median": "age", "level": 0.8},
        {"levels": "area", "sum": "age"},
    ],
)
def test_a_forecast_is_near_the_real_width(question):
    rng = np.random.default_rng(0)
    table = {"area": rng.integers(25, size=ROWS), "ill": rng.choice(["no", "yes"], ROWS)}
    table |= {"age": rng.normal(50, 20, ROWS).clip(0, 100).round(2), "who": np.arange(ROWS) // 4}
    unit = {"person": "who"} if "max_rows" in question else {"one_row_each": True}
    answers = query(pd.DataFrame(table), epsilon=0.3, schema=SCHEMA, seed=0, **question, **unit)
    plan = plan_query(rows=ROWS, epsilons=[0.3], schema=SCHEMA, **question)
    assert plan[0.3].drop(SPREAD, level=0, errors="ignore").iloc[-1] == pytest.approx(
        (answers["high"] - answers["low"]).median() / 2, 0.3
    )


def test_a_large_table_is_left_with_its_sampling_error():
    asked = {"by": "area", "mean": "age", "median": "age", "spread": {"age": 7}}
    mean, median, spread = plan_query(rows=10**7, epsilons=[1], schema=SCHEMA, **asked)[1]
    assert spread == pytest.approx(7, rel=0.01)
    assert mean == pytest.approx(1.96 * 7 / np.sqrt(10**7 / 25), rel=0.2)
    assert median == pytest.approx(1.25 * mean, rel=0.5)


def test_what_noise_would_hide_has_no_finite_width():
    plan = plan_query(rows=100, epsilons=[0.1, 100], by="area", mean="pay").drop(SPREAD, level=0)
    assert np.isinf(plan[0.1]).all() and np.isfinite(plan[100].min())


def test_the_command_forecasts_each_coefficient_and_spends_nothing(capsys, journal_folder):
    line = ["plan", "--rows", "9000", "--epsilon", "0.5", "2", "--ols", "pay ~ age", "--count"]
    assert not main([*line, "--spread", "age", "12"])
    lines = capsys.readouterr().out.splitlines()
    assert [x.split()[0] for x in lines if x.count("±") == 2] == ["each", "Intercept", "age"]
    assert not list(journal_folder.iterdir())


def test_a_question_that_a_query_would_refuse_is_refused():
    with pytest.raises(PrivtabError, match="has no mean"):
        plan_query(rows=ROWS, epsilons=[1], schema=SCHEMA, mean="area")
