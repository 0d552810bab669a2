"""Ordinary columns come out of a release as they went in: their values, spellings and types."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from privtab.data import Quantity
from privtab.steward import TableSchema, release

pytestmark = pytest.mark.usefixtures("brief")
ROWS = 20_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def days(rng):
    """Working days of two years."""
    return pd.Series(rng.choice(pd.bdate_range("2023-01-01", "2024-12-31"), ROWS))


@pytest.fixture
def moments(days, rng):
    return days + pd.to_timedelta(rng.integers(9 * 60, 17 * 60, ROWS), "min")


def released(values, name="x", epsilon=1, **options):
    """One column at epsilon 1 has about the budget that each of four has at epsilon 2."""
    return release(
        pd.DataFrame({name: values}), one_row_each=True, epsilon=epsilon, seed=0, **options
    ).synthetic[name]


def sometimes(rng, share, code, values):
    return np.where(rng.random(ROWS) < share, code, np.asarray(values).astype(str)).astype(object)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("town", [str(13101 + 977 * each) for each in range(200)]),
        ("first", ["428", "250.83", "V57", *(f"{300 + each}.{each % 9}" for each in range(197))]),
        ("郵便番号", [str(1_000_003 + 40_001 * each) for each in range(200)]),
        ("area", [f"{1101 + 311 * each:05}" for each in range(200)]),
    ],
)
def test_codes_are_real_or_other(name, codes, rng):
    shares = 1 / np.arange(1, 201) ** 1.3
    real = pd.Series(rng.choice(codes, ROWS, p=shares / shares.sum()), dtype=object)
    made = released(real, name)
    assert set(made) <= {*codes, "(other)"} and made.nunique() > 10
    assert (made == "(other)").mean() == pytest.approx(1 - real.isin(made).mean(), abs=0.015)
    assert (made == codes[0]).mean() == pytest.approx((real == codes[0]).mean(), abs=0.015)


def test_a_pandas_category_of_integers_keeps_its_codes(rng):
    codes = [*range(100, 1300, 100), *range(2000, 2300)]
    real = pd.Categorical(rng.choice(codes, ROWS, p=[0.9 / 12] * 12 + [0.1 / 300] * 300))
    made = released(real)
    assert list(made.cat.categories.sort_values()) == codes[:12]
    assert made.cat.categories.dtype == np.int64 and made.isna().mean() == pytest.approx(
        0.1, abs=0.02
    )


@pytest.mark.parametrize(
    ("name", "low", "high"), [("price", 20_000_000, 90_000_000), ("phone_minutes", 0, 3000)]
)
def test_amounts_are_not_taken_for_identifiers(name, low, high, rng):
    made = release(
        pd.DataFrame({name: rng.integers(low, high, ROWS)}), one_row_each=True, epsilon=1, seed=0
    )
    assert made.synthetic[name].mean() == pytest.approx((low + high) / 2, rel=0.03)
    assert made.synthetic[name].between(low, high).mean() > 0.98 and not made.notes


@pytest.mark.parametrize(("code", "share"), [("-999", 0.1), ("<0.5", 0.05), ("N", 0.6)])
def test_a_code_among_numbers_stays_exact(code, share, rng):
    made = released(sometimes(rng, share, code, rng.normal(60, 9, ROWS).round(1)))
    rest = made[made != code]
    assert 1 - len(rest) / len(made) == pytest.approx(share, abs=0.015)
    assert rest.str.fullmatch(r"\d+\.\d").all()
    assert rest.astype(float).agg(["mean", "std"]).tolist() == pytest.approx([60, 9], abs=0.6)


@pytest.mark.parametrize("code", ["9999-12-31", "45123"])
def test_a_code_among_dates_stays_exact(code, days, rng):
    real = pd.DataFrame({"x": sometimes(rng, 0.3, code, days.dt.strftime("%Y-%m-%d"))})
    made = release(real, one_row_each=True, epsilon=1, seed=0)
    cells = made.synthetic["x"]
    assert (cells == code).mean() == pytest.approx(0.3, abs=0.02)
    assert pd.to_datetime(cells[cells != code]).between("2022-12-20", "2025-01-10").mean() > 0.99
    assert any(code in note for note in made.notes) == code.isdigit()


@pytest.mark.parametrize("schema", [None, {"x": Quantity(0, 10_000_000)}])
@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_tail_keeps_its_mean_or_is_named(schema, seed):
    rng = np.random.default_rng(seed)
    real = np.where(rng.random(ROWS) < 0.88, 0, rng.lognormal(8, 1.8, ROWS).round()).astype(int)
    made = release(
        pd.DataFrame({"x": real}), one_row_each=True, epsilon=1, schema=schema, seed=seed
    )
    values = made.synthetic["x"]
    assert (values > 0).mean() == pytest.approx(0.12, abs=0.015)
    assert values[values > 0].median() == pytest.approx(np.exp(8), rel=0.25)
    assert values.mean() < 1.25 * real.mean()
    if values.mean() < 0.75 * real.mean():
        assert any("tail" in text and "x" in text for text in made.assess().findings)


@pytest.mark.parametrize(
    ("mean", "spread", "decimals"),
    [(-73.97, 0.03, 5), (3e-15, 3e-16, 30), (0, 1, 3), (2e12, 5e8, 0)],
)
def test_a_spread_is_kept_at_any_sign_and_scale(mean, spread, decimals, rng):
    made = released(rng.normal(mean, spread, ROWS).round(decimals))
    assert (made.mean() - mean) / spread == pytest.approx(0, abs=0.06)
    assert made.std() / spread == pytest.approx(1, abs=0.08)


def test_a_thin_tail_past_a_power_of_two_stays_near_it(rng):
    made = released(rng.normal(90, 15, ROWS).round(1))
    assert (made > 128).mean() == pytest.approx(0.0056, abs=0.003) and made.max() < 170


def test_a_rare_non_zero_part_survives_beside_other_columns(rng):
    rows = 40_000
    gain = np.where(rng.random(rows) < 0.92, 0, rng.lognormal(8.5, 0.7, rows).round()).astype(int)
    others = {f"c{each}": rng.choice(list("abc"), rows) for each in range(13)}
    made = release(
        pd.DataFrame({"gain": gain} | others), one_row_each=True, epsilon=1, seed=0
    ).synthetic["gain"]
    assert (made > 0).mean() == pytest.approx(0.08, abs=0.015)
    assert made.mean() == pytest.approx(gain.mean(), rel=0.25)


@pytest.mark.parametrize(
    "pattern",
    ["%Y%m%d", "%Y-%m-%dT%H:%M:%S+09:00", "%m/%d/%Y %I:%M %p", "%d.%m.%Y", "%H:%M", "%d %b %Y"],
)
def test_times_keep_their_spelling_zone_hours_and_weekdays(pattern, moments):
    made = released(moments.dt.strftime(pattern))
    read = pd.Series([dt.datetime.strptime(cell, pattern) for cell in made])
    assert read.dt.strftime(pattern).equals(made)
    if "%d" in pattern:
        assert (read.dt.weekday < 5).mean() > 0.99
        assert read.between("2022-12-20", "2025-01-10").mean() > 0.99
    if "%M" in pattern:
        assert read.dt.hour.between(9, 16).mean() > 0.98


def test_era_dates_cross_from_one_era_to_the_next(rng):
    days = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 1000, ROWS), "D")
    years = [
        f"令和{d.year - 2018}" if str(d) >= "2019-05" else f"平成{d.year - 1988}" for d in days
    ]
    real = [f"{year}年{d.month}月{d.day}日" for year, d in zip(years, days, strict=True)]
    made = released(real)
    assert made.isin(real).mean() > 0.98
    assert made.str.startswith("平成").mean() == pytest.approx(0.485, abs=0.03)


@pytest.mark.parametrize("spelling", ["{:,.2f} €", "${:,.0f}", "{:.1f}%", "{:.0f}kg"])
def test_numbers_keep_their_unit_and_marks(spelling, rng):
    made = released([spelling.format(each) for each in rng.uniform(0, 5000, ROWS)])
    values = made.str.replace(r"[^\d.]", "", regex=True).astype(float)
    assert values.map(spelling.format).equals(made) and values.mean() == pytest.approx(
        2500, rel=0.03
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda n: pd.Series(n, dtype="Int8").mask(n < 10),
        lambda n: pd.Series(n, dtype="float32") / 4,
        lambda n: pd.Series(n.astype(np.uint64) * np.uint64(2**57)),
        lambda n: pd.Series(n > 50),
        lambda n: pd.Series(n, dtype="string"),
        lambda n: pd.Series(pd.to_timedelta(n % 5, "h")),
        lambda n: pd.Series(pd.to_datetime(n * 10**6 + 60, unit="s", utc=True)).dt.tz_convert(
            "Asia/Tokyo"
        ),
        lambda n: pd.cut(pd.Series(n), [-1, 20, 60, 100], labels=["low", "middle", "high"]),
    ],
)
def test_a_dtype_comes_back(make, rng):
    real = make(rng.integers(0, 100, ROWS))
    made = released(real)
    assert made.dtype == real.dtype and made.isna().mean() == pytest.approx(
        real.isna().mean(), abs=0.02
    )
    assert made.dropna().isin(real).mean() > 0.95


@pytest.mark.parametrize(
    "make", [lambda n: Decimal(n) / 100, lambda n: dt.date(1950, 1, 1) + dt.timedelta(n)]
)
def test_a_column_of_objects_has_one_type_whether_or_not_a_value_is_real(make, rng):
    real = [make(each) for each in rng.integers(0, 30_000, 3000).tolist()]
    made = released(real)
    assert set(map(type, made)) == {type(real[0])} and made.isin(real).mean() < 0.15


def test_a_small_table_s_declared_bounds_hold(rng):
    schema = TableSchema.from_yaml(
        "public: true\ncolumns:\n  x: {kind: date, pattern: '%d/%m/%Y %H:%M', "
        "low: 2024-03-01, high: 2024-03-31}"
    )
    made = released(["15/03/2024 10:30"] * 20, schema=schema, rows=500)
    assert pd.to_datetime(made, dayfirst=True).between("2024-03-01", "2024-03-31").all()
