"""A column whose mean went with its tail earns a warning, and no other column does."""

import numpy as np
import pandas as pd
import pytest

from privtab.report import Case, Question, gather
from privtab.steward import assess
from privtab.utility.number_checks import lost_tail


def claims(rows, seed=0):
    return pd.Series(np.random.default_rng(seed).lognormal(6, 2, rows).round())


def warnings_of(metrics):
    found = [each for each in metrics["findings"] if each["text"].startswith("The tail")]
    assert all(each["level"] == "warning" for each in found)
    return [each["text"] for each in found]


@pytest.mark.parametrize(("sign", "where"), [(1, "above the largest"), (-1, "below the smallest")])
@pytest.mark.parametrize("cut", [lambda c: c.clip(upper=9000), lambda c: c.where(c < 9000)])
def test_the_warning_names_the_column_the_rows_and_both_means(cut, sign, where):
    real, made = claims(1000), cut(claims(1000, seed=1))
    tables = (pd.DataFrame({"claim": sign * each}) for each in (real, made))
    (text,) = warnings_of(gather(Case(*tables), Question()))
    assert f"claim was lost: {(real > made.max()).sum()} real rows lie {where} synthetic" in text
    assert (
        f"mean is {sign * made.mean():,.0f} where the real one is {sign * real.mean():,.0f}."
        in text
    )
    assert "epsilon or more rows" in text


@pytest.mark.parametrize("rows", [50, 2000, 20_000])
def test_another_sample_seldom_lacks_the_tail(rows):
    pairs = [(claims(2000, 2 * seed), claims(rows, 2 * seed + 1)) for seed in range(200)]
    assert sum(abs(made.mean() / real.mean() - 1) > 0.25 for real, made in pairs) > 5
    assert sum(lost_tail(*pair) is not None for pair in pairs) <= 3


REAL = claims(5000)
CENTRED = pd.Series(np.random.default_rng(0).normal(0.05, 1, 5000))


@pytest.mark.parametrize(
    ("real", "synthetic"),
    [
        pytest.param(REAL + 1e5, REAL.clip(upper=9000) + 1e5, id="the mean hardly moves"),
        pytest.param(CENTRED, CENTRED.clip(upper=0.5), id="the mean is near zero"),
        pytest.param(REAL, (REAL / 9).mask(REAL.max() == REAL, REAL), id="the range is kept"),
        pytest.param(REAL, REAL * np.nan, id="there is no value"),
        pytest.param(
            pd.Series([100] * 950 + [*range(101, 151)]),
            pd.Series([0] * 900 + [100] * 100),
            id="the tail is not the cause",
        ),
    ],
)
def test_other_differences_are_no_lost_tail(real, synthetic):
    assert lost_tail(real, synthetic) is None


def test_dates_have_no_mean_to_lose():
    days = np.random.default_rng(0).integers(400, 18_000, 400)
    real, synthetic = (
        pd.DataFrame({"days": each, "born": pd.to_datetime(each, unit="D").strftime("%Y-%m-%d")})
        for each in (days, days.clip(max=3000))
    )
    (text,) = warnings_of(assess(real, synthetic).metrics)
    assert text.startswith("The tail of days ")
