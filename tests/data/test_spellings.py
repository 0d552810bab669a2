"""Grids, compact stamps, durations, and the votes that must be clear or refuse."""

from collections import Counter
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.columns.inspection import inspect_fields
from privtab.columns.voting import proven_decimal, proven_order
from privtab.data import Quantity
from privtab.data.reader.rows import Table
from privtab.data.schema.table_schema import Conventions, TableSchema
from privtab.data.values.date_format import DateFormat
from privtab.data.values.number_format import NumberFormat
from privtab.privacy.curator import Curator
from privtab.synthesizers import LogLinear
from privtab.synthesizers.migration import migrated

ROWS = 5000
RNG = np.random.default_rng(0)
WIDE = RNG.lognormal(6, 0.6, ROWS).astype(int) + 1
MONTHS = pd.Series(pd.date_range("1990-01-01", periods=400, freq="MS")[RNG.integers(0, 400, ROWS)])
DAYS = pd.Timestamp("2023-01-01") + pd.Series(pd.to_timedelta(RNG.integers(0, 700, ROWS), "D"))
MINUTES = pd.to_timedelta(RNG.integers(0, 1440, ROWS), "min")
MOMENTS = DAYS + MINUTES
UNCLEAR = [f"{day:02}/{month:02}/2024" for day, month in RNG.integers(1, 13, (ROWS, 2))]


def fitted(values, epsilon=1, **options):
    return LogLinear(epsilon=epsilon, **options).fit(pd.DataFrame({"x": values}), seed=0)


def made(values, epsilon=1, **options):
    return fitted(values, epsilon, **options).sample(seed=0)["x"]


@pytest.mark.parametrize("schema", [None, {"x": Quantity(0, 10**7, 1e-8)}])
@pytest.mark.parametrize(
    ("step", "offset"), [(1000, 0), (5, 0), (15, 0), (0.25, 0), (0.5, 0), (1, 0.99), (100, 98)]
)
def test_numbers_stay_on_their_grid(step, offset, schema):
    real = WIDE * step + offset
    values = made(real, schema=schema)
    steps = (values - offset) / step
    assert np.allclose(steps, steps.round(), 0, 1e-6)
    assert (steps.round() % 2).mean() == pytest.approx(0.5, abs=0.05), "the grid is too coarse"
    assert values.mean() == pytest.approx(real.mean(), rel=0.04)


@pytest.mark.parametrize("step", [1, 5])
def test_a_short_public_range_keeps_its_grid(step):
    schema = "public: true\ncolumns: {x: {kind: number, low: 0, high: 100, decimals: 0}}"
    values = made(WIDE % 20 * step, schema=TableSchema.from_yaml(schema))
    assert np.gcd.reduce(values) == step


@pytest.mark.parametrize("share", [0, 0.4, 0.85])
def test_a_heap_keeps_its_share(share):
    real = WIDE * 1000 + RNG.integers(0, 1000, ROWS) * (RNG.random(ROWS) >= share)
    assert (made(real) % 1000 == 0).mean() == pytest.approx(share, abs=0.04)


def test_a_code_off_the_grid_stays_exact(tmp_path):
    model = fitted(np.where(RNG.random(ROWS) < 0.3, 99_999, WIDE * 1000))
    values = model.sample(seed=0)["x"]
    assert (values == 99_999).mean() == pytest.approx(0.3, abs=0.03)
    assert set(values % 1000) == {0, 999}
    model.save(tmp_path / "model.npz")
    assert LogLinear.load(tmp_path / "model.npz").sample(seed=0)["x"].equals(values)


@pytest.mark.parametrize(
    ("real", "holds"),
    [
        (MONTHS, lambda x: x.is_month_start),
        (MONTHS - pd.Timedelta(days=1), lambda x: x.is_month_end),
        (MONTHS + pd.Timedelta(days=14), lambda x: x.day == 15),
        (MONTHS.dt.to_period("Q").dt.start_time, lambda x: x.is_quarter_start),
        (MONTHS + MINUTES.floor("30min"), lambda x: x.is_month_start & (x.minute % 30 == 0)),
        (MOMENTS.dt.floor("15min"), lambda x: (x.minute % 15 == 0) & (x.second == 0)),
        (DAYS, lambda x: x.day.nunique() == 31),
    ],
)
def test_dates_stay_on_their_grid(real, holds):
    values = made(real)
    assert np.all(holds(values.dt)) and values.dt.minute.nunique() == real.dt.minute.nunique()
    assert abs(values.mean() - real.mean()) < real.std() / 10


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y%m%d%H%M%S%f", "%Y%m%d%H%M%S000", "%Y%m%d%H%M", "%Y%m%d%H", "%Y%m", "%Y%m%d_%H%M%S"),
        *("%Y%m%dT%H%M%SZ", "%Y%m%d%H%M%S.%f", "%d%b%Y", "%d%b%y:%H:%M:%S", "%d-%b-%y", "%b%Y"),
    ],
)
def test_stamps_are_valid_and_keep_their_spelling(pattern):
    values = made(MOMENTS.dt.strftime(pattern).str.upper())
    read = pd.Series([datetime.strptime(cell, pattern) for cell in values])
    assert read.dt.strftime(pattern).str.upper().equals(values)
    assert read.between("2022-12-01", "2025-01-01").mean() > 0.98 and values.nunique() > 20


@pytest.mark.parametrize("cell", ["28jan2024", "28Jan2024", "28 JANUARY 2024", "20240128104559123"])
def test_the_exact_reading_knows_a_stamp(cell):
    text = Table.of(pd.DataFrame({"x": [cell] * 9})).text
    format = inspect_fields(text, TableSchema({}))[0]["x"].format
    assert format.spell(format.parse([cell])) == [cell.replace("59123", "59000")]


def test_a_duration_may_pass_a_day():
    values = made([f"{each * 5 // 60}:{each * 5 % 60:02}" for each in WIDE])
    assert values.str.fullmatch(r"(0|[1-9]\d*):[0-5][05]").all()
    hours = pd.to_timedelta(values + ":00") / pd.Timedelta(hours=1)
    assert hours.mean() == pytest.approx(WIDE.mean() / 12, rel=0.04)


@pytest.mark.parametrize("epsilon", [1, 1e5])
def test_one_row_does_not_decide_the_order(epsilon):
    real = [*UNCLEAR, "13/01/2024"]
    with pytest.raises(PrivtabError, match=r"'x'.*--dates"):
        fitted(real, epsilon)
    with pytest.raises(PrivtabError, match=r"'x'.*--dates"):
        inspect_fields(Table.of(pd.DataFrame({"x": real})).text, TableSchema({}))
    values = made(real, epsilon, schema=TableSchema({}, conventions=Conventions(dates="mdy")))
    assert pd.to_datetime(values.dropna(), format="%m/%d/%Y").dt.day.le(12).mean() > 0.8


@pytest.mark.parametrize(
    ("dmy", "mdy", "order"), [(40, -30, None), (150, 90, None), (900, 700, None), (20, 600, "mdy")]
)
def test_a_noisy_vote_on_the_order_must_be_clear(dmy, mdy, order):
    assert proven_order(Counter(dmy=dmy, mdy=mdy, either=1000), floor=100) == order


def test_an_order_that_no_cell_depends_on_is_not_asked_for():
    assert made([f"01/01/{1900 + each % 120}" for each in WIDE]).str.startswith("01/01/").all()


def test_a_column_of_iso_dates_guesses_no_order():
    read = DateFormat().parse(["01/02/1970", "13/01/1970", "01/13/1970", "02.01.1970"])
    np.testing.assert_array_equal(read, [np.nan, 12, 12, 1])


@pytest.mark.parametrize(
    ("cells", "flag"),
    [
        (UNCLEAR[:1900] + ["01/13/2024"] * 100, "--dates"),
        (["1,200", "7,350"] * 950 + ["7,5"] * 100, "--decimal"),
    ],
)
def test_a_vote_that_the_budget_cannot_settle_is_refused_beforehand(cells, flag, monkeypatch):
    fitted(cells, 8)
    monkeypatch.delattr(Curator, "count")
    with pytest.raises(PrivtabError, match=f"'x'.*{flag}"):
        fitted(cells, 1)


def test_one_row_does_not_decide_the_decimal_mark():
    assert proven_decimal(Counter({"1,200": 3000, ",": 1}), 0) is None
    assert NumberFormat().parse(["1,200", "7,5", "1.200,5"]) == [1200, 7.5, 1200.5]


@pytest.mark.parametrize(
    ("common", "rare", "rest"),
    [
        ("28", lambda n: str(3 ** (n % 150)), ""),
        ("2024-01-31", lambda n: f"word {n}", ""),
        ("0028", lambda n: f"0{n}", "(other)"),
    ],
)
def test_other_never_stands_among_numbers_or_dates(common, rare, rest):
    real = pd.Series([common if n >= 300 else rare(n) for n in range(1500)])
    values = made(real, 0.5).fillna("")
    assert set(values) == {common, rest}
    assert (values == rest).mean() == pytest.approx(0.2, abs=0.05)


def test_unread_cells_among_a_spread_become_gaps():
    values = made([f"see note {n}" if n % 10 == 0 else str(x) for n, x in enumerate(WIDE)])
    assert values.dropna().str.isdigit().all()
    assert values.isna().mean() == pytest.approx(0.1, abs=0.02)


def test_a_model_of_format_2_keeps_its_spelling():
    stored = {"field": {"kind": "date", "pattern": "%Y-%m-%d %H"}}
    column = migrated({"settings": {}, "columns": {"x": stored}})["columns"]["x"]
    assert column["rest"] == "(other)" and column["field"]["pattern"] == "%Y-%m-%d 00"
