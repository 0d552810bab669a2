"""A table's plan, against releases of made-up tables."""

import re

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.cli import main
from privtab.columns import discovery
from privtab.data import Categories
from privtab.steward import TableSchema, plan_table, release
from privtab.synthesizers.loglinear import measuring, synthesizer

pytestmark = pytest.mark.usefixtures("brief")
ROWS, SIZES = 8000, {"a": 2, "b": 5, "c": 12, "d": 3, "e": 7}
LISTS = {name: Categories(tuple(f"v{k}" for k in range(size))) for name, size in SIZES.items()}
UNLISTED, LISTED = "smallest category, not listed", "smallest category, listed"
ONE_WAY, CROSS = "cell of a one-way table", "cell of a cross-table"


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    shared = rng.random(ROWS)
    values = {name: (shared + rng.random(ROWS)) / 2 * size for name, size in SIZES.items()}
    return pd.DataFrame(values).astype(int).map("v{}".format)


def scales_of(made):
    tables = made.model.noisy_tables.groupby("table").first()
    crossed = tables["column_2"] != ""
    return tables["noise_scale"][~crossed], tables["noise_scale"][crossed]


def threshold_of(made):
    (charge,) = (each for each in made.ledger.charges if each.purpose == "common values")
    return int(re.search(r"threshold of ([\d,]+)", charge.mechanism)[1].replace(",", ""))


@pytest.mark.parametrize(
    "given",
    [{"control": 0}, {"control": 0.5, "delta": 1e-6, "target": "a", "keep": [["b", "c"]]}],
)
def test_a_full_schema_leaves_only_the_choice_of_tables_open(table, given):
    plan = plan_table(rows=ROWS, epsilons=[1], schema=LISTS, **given)[1] * (1 - given["control"])
    one_way, crossed = scales_of(
        release(table, one_row_each=True, epsilon=1, schema=LISTS, seed=0, **given)
    )
    assert plan[ONE_WAY] == pytest.approx(one_way.median(), rel=0.01)
    assert plan[LISTED] == pytest.approx(one_way.iloc[2] * np.sqrt(2 * np.log(12)), rel=0.01)
    if "keep" in given:
        assert plan["cell of b × c"] == pytest.approx(crossed.iloc[0], rel=0.01)
        assert plan["cell of a table with a"] == pytest.approx(crossed.iloc[1:5].median(), rel=0.1)
        crossed = crossed.iloc[5:]
    assert 2 / 3 < plan[CROSS] / crossed.median() < 3 / 2


@pytest.mark.parametrize(("epsilon", "max_rows"), [(1, None), (8, 3)])
def test_with_only_the_number_of_columns(table, epsilon, max_rows):
    table = table.assign(x=np.random.default_rng(1).normal(50, 9, ROWS).round(1))
    given = {"person": "who"} if max_rows else {"one_row_each": True}
    table = table.assign(who=np.arange(ROWS) // 2) if max_rows else table
    made = release(table, epsilon=epsilon, max_rows=max_rows, seed=0, **given)
    plan = plan_table(rows=ROWS, columns=table.shape[1], epsilons=[epsilon], max_rows=max_rows)
    plan, (one_way, crossed) = 0.9 * plan[epsilon], scales_of(made)
    assert plan[UNLISTED] == pytest.approx(threshold_of(made), rel=0.02)
    assert plan[ONE_WAY] == pytest.approx(one_way.median(), rel=0.25)
    assert 2 / 3 < plan[CROSS] / crossed.median() < 3 / 2


def test_a_category_of_the_smallest_size_is_published_half_of_the_time():
    size = round(plan_table(rows=ROWS, columns=1, epsilons=[1])[1][UNLISTED])
    sizes = {f"{kind}{k}": round(size * kind) for kind in (0.5, 1, 1.5) for k in range(40)}
    cells = np.repeat([f"v{name}" for name in sizes], list(sizes.values()))
    table = pd.DataFrame({"job": [*cells, *["common"] * (ROWS - len(cells))]})
    shown = set(release(table, one_row_each=True, epsilon=1, seed=0).synthetic["job"])
    below, at, above = (sum(f"v{kind}{k}" in shown for k in range(40)) for kind in (0.5, 1, 1.5))
    assert below <= 1 and 12 <= at <= 28 and above >= 39


def test_the_error_of_setting_rows_aside():
    rng = np.random.default_rng(0)
    inside, outside = rng.binomial([ROWS // 10, 9 * ROWS // 10], 0.7, (20_000, 2)).T
    plan = plan_table(rows=ROWS, columns=2, epsilons=[1], control=0.3)[1]
    expected = np.std(ROWS * inside / (inside + outside))
    assert plan["control's error in a cell of 10%"] == pytest.approx(expected, rel=0.02)


def test_rules_raise_the_threshold_as_they_do_in_a_release():
    start, length = np.random.default_rng(0).integers(100, size=(2, 3000))
    table = pd.DataFrame({"start": start, "end": start + length // 20, "ward": start // 40})
    schema = TableSchema.from_yaml("rules: [order: [start, end]]")
    made = release(table, one_row_each=True, epsilon=1, schema=schema, control=0, seed=0)
    plan = plan_table(rows=3000, columns=3, epsilons=[1], schema=schema, control=0)[1]
    assert plan[UNLISTED] == threshold_of(made)
    assert 2 / 3 < plan[ONE_WAY] / scales_of(made)[0].median() < 3 / 2


@pytest.mark.parametrize("stated", ["admitted", "discharged"])
def test_a_column_with_no_entry_takes_the_kind_of_the_one_it_is_ordered_with(stated):
    def planned(*dates):
        entries = ", ".join(f"{name}: {{kind: date}}" for name in dates)
        text = f"columns: {{{entries}}}\nrules: [order: [admitted, discharged]]"
        return plan_table(rows=3000, columns=3, epsilons=[1], schema=TableSchema.from_yaml(text))

    # The figure for a list comes from another table, which has no rules.
    one, both = planned(stated).drop(LISTED), planned("admitted", "discharged").drop(LISTED)
    pd.testing.assert_frame_equal(one, both)


@pytest.mark.parametrize(
    ("module", "name", "value", "figure"),
    [
        (discovery, "COMMON", discovery.COMMON._replace(least=0.01, most=0.02), UNLISTED),
        (synthesizer, "_HISTOGRAM_SHARE", 0.03, ONE_WAY),
        (measuring, "_KEPT_SHARE", 0.1, "cell of a × b"),
    ],
)
def test_the_plan_follows_the_method_s_own_constants(monkeypatch, module, name, value, figure):
    given = {"rows": ROWS, "columns": 5, "epsilons": [1], "keep": [["a", "b"]]}
    before = plan_table(**given)[1][figure]
    monkeypatch.setattr(module, name, value)
    monkeypatch.setattr("privtab.columns.forecast.COMMON", discovery.COMMON)
    assert plan_table(**given)[1][figure] > 1.9 * before


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"columns": None}, "--schema, or the number of --columns"),
        ({"columns": 301}, "1 to 300 columns"),
        ({"rows": 0}, "rows must be from 1"),
        ({"epsilons": []}, "one or more"),
        ({"epsilons": [0]}, "above 0"),
        ({"epsilons": [1e-4]}, "Raise epsilon"),
        ({"control": 1}, "control"),
        ({"max_rows": 0}, "--max-rows"),
        ({"schema": LISTS, "target": "typo"}, "'typo'"),
        ({"schema": TableSchema.from_yaml("columns: {a: {kind: text}}"), "target": "a"}, "empty"),
        ({"schema": TableSchema.from_yaml("columns: {a: {kind: text}}"), "columns": 1}, "Every"),
    ],
)
def test_what_a_release_would_refuse_is_refused(given, message):
    with pytest.raises(PrivtabError, match=message):
        plan_table(**{"rows": ROWS, "columns": 5, "epsilons": [1]} | given)


def test_the_command_lays_budgets_side_by_side(tmp_path, capsys):
    (schema := tmp_path / "draft.yml").write_text("columns: {a: {kind: category, values: [x, y]}}")
    flags = ["--rows", "10000", "--epsilon", "0.5", "2", "--columns", "4", "--keep", "a", "b"]
    assert main(["plan", *flags, "--schema", str(schema)]) == 0
    printed = capsys.readouterr().out
    plan = plan_table(rows=10_000, epsilons=[0.5, 2], columns=4, keep=[["a", "b"]])
    for name, own in plan.iloc[:-1].iterrows():
        line = next(each for each in printed.splitlines() if each.startswith(name))
        found = np.array(re.findall(r"([\d.]+) \(([\d.]+)%\)", line), float)
        assert found == pytest.approx(np.outer(own, [1, 0.01]), rel=0.05)
    assert re.search(r"guarantee is +strong +moderate", printed) and "public: true" in printed
    assert main(["plan", *flags, "--invariant", "total"]) == 1
    assert "--invariant is for counts" in capsys.readouterr().err
