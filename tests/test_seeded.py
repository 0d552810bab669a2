"""Seeded releases and counts are those in `seeded/`, from the reading of a file to its spelling.

A failure means that results have changed. If that was meant, raise the method's version, and copy
the file that the failure names over the recorded one.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab.census import PrivateCounts, tabulate
from privtab.steward import release

RECORDED, ROWS = Path(__file__).with_name("seeded"), 3000
SCHEMA = """\
format: 3
columns:
  sex: {kind: category, values: [f, m]}
  age: {kind: number, low: 0, high: 90, decimals: 0}
rules:
- order: [admitted, discharged]
- sum: {total: total, parts: [room, drugs]}
- never: {sex: m, ward: maternity}
- determines: {from: ward, to: floor}
"""
REQUESTS = {
    "plain": {"one_row_each": True, "epsilon": 6, "keep": [["ward", "age"]], "target": "sex"},
    "ruled": {"person": "patient", "max_rows": 2, "epsilon": 12, "schema": "schema.yml"},
}
COUNTS = {
    "laplace": PrivateCounts(1.0),
    "small": PrivateCounts(0.1, invariant="total"),
    "gaussian": PrivateCounts(1.0, 1e-6, noise="gaussian"),
    "paper": PrivateCounts(1.0, invariant="table", estimator="paper"),
}


@pytest.fixture(scope="module")
def stays():
    """Hospital stays as text, with dates, times, gaps, units, a grid, a tail and rare codes."""
    rng = np.random.default_rng(0)

    def with_gaps(values, mark=""):
        return np.where(rng.random(ROWS) < 0.15, mark, values)

    sex, nights = rng.choice(["f", "m"], ROWS), rng.geometric(0.25, ROWS) - 1
    giving_birth = (sex == "f") & (rng.random(ROWS) < 0.3)
    ward = np.where(giving_birth, "maternity", rng.choice(["east", "西"], ROWS))
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=ROWS), "D")
    drugs = rng.gamma(2, 40, ROWS).round(2)
    columns = {
        "patient": rng.integers(2500, size=ROWS),
        "sex": sex,
        "age": rng.integers(18, np.where(giving_birth, 45, 95)),
        "weight": with_gaps([f"{x:.1f} kg" for x in rng.normal(55 + 14 * (sex == "m"), 9)], "?"),
        "income": [f"{1000 * int(x):,}" for x in rng.lognormal(6, 1, ROWS)],
        "zip": [f"{1100 + x:05}" for x in rng.zipf(1.7, ROWS) % 90],
        "ward": ward,
        "floor": np.where(giving_birth, 1, 2),
        "admitted": day.strftime("%d/%m/%Y"),
        "hour": [f"{x // 4:02}:{x % 4 * 15:02}" for x in rng.integers(32, 72, ROWS)],
        "discharged": with_gaps((day + pd.to_timedelta(nights, "D")).strftime("%d/%m/%Y")),
        "room": 120 * nights,
        "drugs": [f"{x:.2f}" for x in drugs],
        "total": [f"{x:.2f}" for x in 120 * nights + drugs],
    }
    return pd.DataFrame(columns).astype(str)


def check(name, table, folder):
    """Another processor may round a draw the other way, so a twentieth of a column may differ."""
    table.to_csv(folder / name, index=False, float_format="%.5g")
    now, before = (
        pd.read_csv(each / name, dtype=str, na_filter=False) for each in (folder, RECORDED)
    )
    assert (list(now), len(now)) == (list(before), len(before)), folder / name
    changed = now.ne(before).mean()
    assert changed[changed > 0.05].to_dict() == {}, folder / name


@pytest.mark.parametrize("name", REQUESTS)
def test_a_release_gives_the_recorded_rows_and_charges(name, stays, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stays.to_csv("stays.csv", index=False)
    Path("schema.yml").write_text(SCHEMA)
    made = release("stays.csv", header_row=1, decimal=".", seed=0, **REQUESTS[name])
    check(f"{name}-rows.csv", made.synthetic[:40], tmp_path)
    check(f"{name}-charges.csv", made.ledger.to_frame().select_dtypes("number"), tmp_path)
    tables = made.model.noisy_tables.groupby("table")
    summary = tables.agg(
        cells=("count", "size"), sum=("count", "sum"), scale=("noise_scale", "max")
    )
    check(f"{name}-tables.csv", summary, tmp_path)


@pytest.mark.filterwarnings("ignore:.*identifier .patient. repeats", "ignore:0 of .* were dropped")
@pytest.mark.parametrize("name", COUNTS)
def test_counts_are_the_recorded_ones(name, stays, tmp_path):
    rows = stays[stays["zip"] < "01112"].assign(city=lambda t: t["zip"].str[:4])
    rows = rows.groupby("patient").head(2)  # which rows `tabulate` would drop has no seed
    cap = {"person": "patient", "max_rows": 2} if name == "gaussian" else {}
    table = tabulate(rows, levels=["city", "zip"], by=["sex"], domain_is_public=True, **cap)
    COUNTS[name].release(table, seed=0, margins=True).write(tmp_path / "out")
    counts, measured = (
        pd.read_csv(tmp_path / "out" / each, dtype={"city": str, "zip": str})
        for each in ("counts.csv", "measurements.csv")
    )
    check(f"{name}-counts.csv", counts.merge(measured, how="left"), tmp_path)
