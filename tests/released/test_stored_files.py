"""Files that a release wrote open whole. Each in `vN/` was written by release N itself."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab import synthesizers
from privtab.cli import main
from privtab.compendium.store.records import Record
from privtab.data import Categories, Quantity
from privtab.privacy import BudgetLedger
from privtab.privacy.ledger_file import current_record, read_spent
from privtab.report import Case, Question, gather, sections
from privtab.steward import TableModel, TableSchema, release

V1, V2 = map(Path(__file__).with_name, ("v1", "v2"))
MODELS = ["PrivateDiffusion", "PrivateGAN", "MST", "AIM", "TabDDPM"]
PEOPLE = pd.read_csv(V1 / "people.csv")
SCHEMA = {
    "age": Quantity(0, 110),
    "weight": Quantity(20, 200, 0.1, missing=True),
    "grade": Categories((1, 2, 3)),
}


def stored(name, folder=V1):
    return json.loads((folder / name).read_bytes())


@pytest.mark.parametrize(
    "path",
    [folder / f"{name}.npz" for folder in (V1, V2) for name in MODELS] + [V2 / "LogLinear.npz"],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_model_gives_the_rows_that_it_gave_then(path, tmp_path):
    """The two private networks of `v2` were saved with `accountant="rdp"`."""
    model = getattr(synthesizers, path.stem).load(path)
    assert model.ledger.epsilon == pytest.approx(30, rel=0.01) and model.ledger.experiment
    assert path.stem == "TabDDPM" or model.schema == SCHEMA
    model.save(tmp_path / "again.npz")
    rows = pd.read_csv(path.with_suffix(".csv"))
    for each in (model, type(model).load(tmp_path / "again.npz")):
        pd.testing.assert_frame_equal(each.sample(40, seed=0), rows)


def test_a_release_s_model_gives_the_rows_that_it_gave_then(tmp_path):
    model = TableModel.load(V1 / "model.npz")
    assert model.ledger == BudgetLedger.from_dict(stored("ledger.json"))
    assert {name: str(each) for name, each in model.fields.items()} == stored("ledger.json")[
        "columns"
    ]
    assert model.left_empty == [] and len(model.sample()) == model.noisy_rows
    model.save(tmp_path / "again.npz")
    for each in (model, TableModel.load(tmp_path / "again.npz")):
        assert each.sample(40, seed=0).to_csv(index=False) == (V1 / "model.csv").read_text("utf-8")


def test_a_model_of_format_2_still_writes_other_among_words_and_numbers():
    rows = TableModel.load(V2 / "rare.npz").sample(40, seed=0)
    assert (rows == "(other)").any().all()
    assert rows.to_csv(index=False) == (V2 / "rare.csv").read_text("utf-8")


def check_resumed(model, table, checkpoint, tmp_path):
    """The checkpoint is from half way through the fit that made the model beside it."""
    kind = type(model)
    whole = checkpoint.with_name(f"{kind.__name__}.npz")
    model.fit(table, seed=0, checkpoint=shutil.copy(checkpoint, tmp_path))
    assert model.ledger == kind.load(whole).ledger
    model.save(tmp_path / "resumed.npz")
    with np.load(whole) as unbroken, np.load(tmp_path / "resumed.npz") as now:
        for name in set(unbroken) - {"header"}:
            np.testing.assert_allclose(now[name], unbroken[name], atol=1e-4)


@pytest.mark.parametrize(
    "name", ["v1/checkpoint.npz", "v2/checkpoint.npz", "v2/checkpoint-rdp.npz"]
)
def test_a_checkpoint_resumes_and_pays_nothing_again(name, tmp_path):
    model = synthesizers.PrivateDiffusion(
        epsilon=30.0, schema=SCHEMA, cells=4, steps=10, width=4, batch_size=100, target="ill"
    )
    check_resumed(model, PEOPLE, V1.parent / name, tmp_path)


def test_a_checkpoint_of_tabddpm_resumes(tmp_path):
    model = synthesizers.TabDDPM(
        epsilon=30.0, widths=(4,), timesteps=5, steps=10, batch_size=100, target="ill"
    )
    check_resumed(model, PEOPLE[["grade", "ill"]], V2 / "checkpoint-TabDDPM.npz", tmp_path)


def test_a_release_s_folder_gives_its_rows_and_its_report_again(tmp_path):
    """Its columns have units, times, zones and gaps, and the file had semicolons."""
    folder = shutil.copytree(V2 / "release", tmp_path / "release")
    rows = TableModel.load(folder / "public/model.npz").sample(40, seed=0)
    assert rows.to_csv(index=False) == (V2 / "release.csv").read_text("utf-8")
    assert main(["sample", str(folder), "-o", str(tmp_path / "more.csv")]) == 0
    assert list(pd.read_csv(tmp_path / "more.csv", sep=";")) == list(rows)

    before = stored("private/metrics.json", folder)
    (folder / "private/metrics.json").unlink()
    assert main(["report", str(folder)]) == 0
    now = stored("private/metrics.json", folder)
    assert all(
        now[key] == before[key] for key in ("rows", "question", "columns", "notes", "ledger")
    )
    assert now["about"].items() >= before["about"].items()
    assert now["verdict"]["safe"]["answer"] == before["verdict"]["safe"]["answer"]
    assert now["risk"]["exact_copies"]["value"] == before["risk"]["exact_copies"]["value"]
    for name in set(sections.__all__) - {"frontier"}:
        getattr(sections, name)(before)


def test_a_model_with_rules_and_dates_gives_the_rows_that_it_gave_then(tmp_path):
    model, record = TableModel.load(V2 / "model.npz"), stored("ledger.json", V2)
    assert model.ledger == BudgetLedger.from_dict(record) and model.ledger.person == "patient"
    assert {name: str(each) for name, each in model.fields.items()} == record["columns"]
    assert {x.purpose: x.threshold for x in model.ledger.charges}["common values"] == 21
    options = {"dtype": str, "keep_default_na": False}
    tables = pd.read_csv(V2 / "noisy_tables.csv", **options)
    model.save(tmp_path / "again.npz")
    for each in (model, TableModel.load(tmp_path / "again.npz")):
        assert each.sample(40, seed=0).to_csv(index=False) == (V2 / "model.csv").read_text("utf-8")
        pd.testing.assert_frame_equal(each.noisy_tables.astype(str), tables)


def test_ledgers_still_add_up():
    made = release(PEOPLE[["ill"]], one_row_each=True, epsilon=8, previous=V1 / "ledger.json")
    assert made.total == pytest.approx({"epsilon": 40 + 8, "delta": 2e-9}, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("path", "units", "total"),
    [
        (V1 / "ledger.json", [(None, None)], 40),
        (V1 / "counts-ledger.json", [(None, "total")], 2),
        (V2 / "ledger.json", [("patient", None)], 40),
        (V2 / "release/public/ledger.json", [(None, None)], 40),
        (V2 / "counts-ledger.json", [(None, None)], 1),
        (V2 / "exact-total-ledger.json", [(None, "total")], 2),
        (V2 / "exact-table-ledger.json", [(None, "total"), ("patient", "table")], 4),
    ],
)
def test_a_ledger_s_unit_is_migrated_from_its_words(path, units, total):
    assert [(each["person"], each["invariant"]) for each in read_spent(path)] == units
    before = json.loads(path.read_bytes())
    now = current_record(before)
    assert now["total"]["epsilon"] == pytest.approx(total)
    assert all(now[key] == before[key] for key in ("id", "charges", "outside", "neighbours"))


def test_a_schema_keeps_its_rules():
    schema = TableSchema.read(V2 / "schema.yml")
    assert schema.public and schema.columns["sex"].domain.values == ("f", "m")
    assert len(schema.rules) == 4
    assert schema.to_yaml().partition("columns:")[2] in (V2 / "schema.yml").read_text("utf-8")


def test_a_schema_keeps_every_entry():
    schema = TableSchema.read(V1 / "schema.yml")
    assert not schema.public and schema.columns["ward"].domain.values == ("01101", "13101")
    assert str(schema.columns["bill"]) == "number, like 1,234円, with ? for a gap"
    assert schema.drafted == ["id"]  # the file is an unedited draft
    written = schema.declared_public("id").to_yaml()
    assert written.partition("columns:")[2] in (V1 / "schema.yml").read_text("utf-8")


def test_a_draft_keeps_its_formats_and_stays_private():
    schema = TableSchema.read(V2 / "draft.yml")
    assert not schema.public and schema.drafted == ["name"]
    written = schema.declared_public("name").to_yaml()
    assert written.partition("columns:")[2] in (V2 / "draft.yml").read_text("utf-8")


def test_a_report_s_tables_and_metrics():
    before = stored("metrics.json")
    now = gather(Case.load(V1), Question("ill"))
    assert all(now[key] == before[key] for key in ("rows", "columns", "notes", "ledger"))
    assert now["risk"]["exact_copies"]["value"] == before["risk"]["exact_copies"]["value"]
    for name in set(sections.__all__) - {"frontier"}:
        getattr(sections, name)(before)


def test_stored_results():
    assert Record(V1 / "result-value.json").value() == {"AUROC": 0.75}
    pd.testing.assert_frame_equal(Record(V1 / "result-table.json").value(), PEOPLE[:3])
    assert Record(V1 / "result-long.json").value()["n"].tolist() == [n % 7 for n in range(20001)]
