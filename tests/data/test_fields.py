"""Kinds and formats are detected, and values go back in the form that they came in."""

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.columns.inspection import inspect_fields
from privtab.data.reader.text_table import TextTable, text_table
from privtab.data.schema.table_schema import Conventions, TableSchema
from privtab.steward import draft_schema


def detect(cells, name="x", separator=",", **conventions):
    table = TextTable(text_table(pd.DataFrame({name: cells}), "t").cells, "t", (), separator)
    field = inspect_fields(table, TableSchema({}, conventions=Conventions(**conventions)))[0][name]
    return field, field.parse(table.cells[name])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.5%", "3%", "-0.5%"], [12.5, 3, -0.5]),
        (["1,200", "15", "3,000,000"], [1200, 15, 3e6]),
        (["1.200,50", "7,25", "0,10"], [1200.5, 7.25, 0.1]),
        (["$1,200.00", "-$3.50", "$0.99"], [1200, -3.5, 0.99]),
        (["１２", "３４５", "６"], [12, 345, 6]),
        (["70 kg", "82 kg", "101 kg"], [70, 82, 101]),
        (["500円", "1,500円", "80円"], [500, 1500, 80]),
        (["1", "?", "30", "?"], [1, np.nan, 30, np.nan]),
        (["1970-01-02", "1969-12-31", "2000-01-01"], [1, -1, 10957]),
        (["1/13/1970", "2/1/1970", "NA"], [12, 31, np.nan]),
        (["13.01.1970", "01.02.1970"], [12, 31]),
        (["1970年1月2日", "1970年2月1日"], [1, 31]),
        (["19700102", "19700201"], [1, 31]),
        (["昭和45年1月2日", "平成1年1月8日", "令和1年5月1日"], [1, 6947, 18017]),
        (["S45.1.2", "R1.5.1"], [1, 18017]),
        (["09:05", "23:59"], [545, 1439]),
        (["1970/1/2 9:05", "1970/1/1 10:00"], [1985, 600]),
        (["1970-01-01T09:00:05+09:00", "1970-01-01T00:00:00+09:00"], [32405, 0]),
        (["1970-01-01 00:00:07.000", "9999-12-31 00:00:00.000"], [7, 253402214400]),
        (["3.25e-15", "-1e-20", "0"], [3.25e-15, -1e-20, 0]),
        (["1970-01-01T00:01:05", "1970-01-02T00:00:00"], [65, 86400]),
    ],
)
def test_values_are_read_and_written_back_alike(cells, values):
    field, parsed = detect(cells)
    np.testing.assert_allclose(parsed, values)
    assert list(field.spell(parsed)) == cells


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("area", ["01101", "13101", "27100"] * 9, "category"),
        ("zip code", [str(10000 + i % 15) for i in range(90)], "category"),
        ("country", ["NA", "JP"] * 9, "category"),
        ("rating", ["1", "2", "3"] * 9, "category"),
        ("income", [str(i * i * 37) for i in range(200)], "number"),
        ("paid", [str(i % 40) for i in range(200)], "number"),
        ("age", [str(i % 40) for i in range(199)] + ["4O"], "number"),
        ("x", [str(i) for i in range(200)], "identifier"),
        ("price", [str(20_000_000 + i * 79_007) for i in range(200)], "number"),
        ("days", [str(14_001 + i % 900) for i in range(3000)], "number"),
        ("town", [str(13_101 + i % 9 * 1000) for i in range(3000)], "category"),
        ("phone_minutes", [str(i * 7) for i in range(200)], "number"),
        ("phone", [str(90_000_000_000 + i * 7919_007) for i in range(200)], "identifier"),
        ("patientId", [str(i // 4 * 991) for i in range(200)], "identifier"),
        ("x", [f"user{i}@example.org" for i in range(200)], "identifier"),
        ("x", [f"seen on ward {i} today" for i in range(200)], "text"),
        ("x", [""] * 9, "category"),
    ],
)
def test_kinds(name, cells, kind):
    assert detect(cells, name)[0].kind == kind


def test_a_field_describes_its_spelling():
    field, _ = detect([str(i % 50) for i in range(200)] + ["9,999", "?"] * 9)
    assert str(field) == "number, like 1,234, with ? for a gap"


def test_one_odd_row_sets_no_format():
    field, parsed = detect([str(i % 50) for i in range(200)] + ["3.14159", "9 yrs"])
    assert (field.format.decimals, field.format.suffix) == (0, "")
    assert parsed.isna().sum() == 1


@pytest.mark.parametrize(
    ("cells", "flag", "settled", "first"),
    [
        (["01/02/1970", "03/04/1970"], "--dates", {"dates": "dmy"}, 31),
        (["01/02/1970", "03/04/1970"], "--dates", {"dates": "mdy"}, 1),
        (["1,200", "3,400"], "--decimal", {"decimal": ","}, 1.2),
        (["1.200", "3.400"], "--decimal", {"decimal": ","}, 1200),
    ],
)
def test_an_ambiguous_column_names_its_flag(cells, flag, settled, first):
    with pytest.raises(PrivtabError, match=f"'x'.*{flag}"):
        detect(cells, separator=";")
    assert detect(cells, separator=";", **settled)[1][0] == first


def test_a_comma_between_tabs_is_read_as_thousands_with_a_warning():
    cells = text_table(
        pd.DataFrame({"mass": [f"3,{400 + i}" for i in range(0, 600, 7)]}), "t"
    ).cells
    fields, notes = inspect_fields(TextTable(cells, "t", (), "\t"), TableSchema({}))
    assert fields["mass"].parse(cells["mass"])[0] == 3400 and "--decimal" in notes[0]


@pytest.fixture
def draft(people):
    days = pd.Series(pd.date_range("2020-01-01", periods=30).strftime("%d/%m/%Y"))
    return draft_schema(
        people[:30].assign(id=range(30), day=days, price=people["age"].map("{},50 €".format))
    )


def test_a_draft_survives_its_file_and_is_not_public(draft, tmp_path):
    draft.write(tmp_path / "schema.yml")
    assert TableSchema.read(tmp_path / "schema.yml") == draft and draft.drafted == list(
        draft.columns
    )
    assert draft.columns["state"].domain.values == ("01", "NA", "東京")
    assert "low: '2020-01-01'" in draft.to_yaml()
    with pytest.raises(PrivtabError, match="exists"):
        draft.write(tmp_path / "schema.yml")


def test_yaml_does_not_reinterpret_categories():
    schema = TableSchema.from_yaml("columns: {x: {kind: category, values: [NO, 01101, null, 1.0]}}")
    assert schema.columns["x"].domain.values == ("NO", "01101", "null", "1.0")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("columns: {x: {kind: number, low: 5, high: 1}}", "'x'.*above"),
        ("columns: {x: {kind: number, low: 5}}", "`high`"),
        ("columns: {x: {kind: number, lo: 5}}", "Unknown key 'lo'"),
        ("columns: {x: {kind: float}}", "`kind` must be"),
        ("columns: {x: {kind: text}, x: {kind: text}}", "twice"),
        ("format: 4\ncolumns: {}", "newer privtab"),
        ("public: maybe\ncolumns: {}", "true or false"),
        ("[" * 5000, "not valid YAML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_schema_gets_its_cause(text, message):
    with pytest.raises(PrivtabError, match=message):
        TableSchema.from_yaml(text)


def test_damaged_schemas_are_read_or_refused(draft, mutations):
    outcomes = []
    for content in mutations(draft.declared_public().to_yaml().encode(), 500):
        try:
            outcomes.append(bool(TableSchema.from_yaml(content.decode(errors="replace"))))
        except PrivtabError:
            outcomes.append(False)
    assert 0.02 < np.mean(outcomes) < 0.9


def test_damaged_cells_never_crash_the_detection(mutations):
    columns = [
        "1,200.5|-3e4|17 %|.5|(9)",
        "2020-01-31|2020-02-01 10:00|1999-12-31",
        "13/1/99|2 Jan 2001|1/2/03",
    ]
    kinds = set()
    for content in (each for column in columns for each in mutations(column.encode(), 80)):
        field, parsed = detect(content.decode(errors="replace").split("|"), dates="dmy")
        assert len(field.spell(parsed)) == len(parsed)
        kinds.add(field.kind)
    assert kinds >= {"number", "date", "category"}
