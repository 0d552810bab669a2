import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

from privtab import PrivtabError
from privtab.census import CountTable, Hierarchy, PrivateCounts
from privtab.data import Categories, Quantity
from privtab.privacy.curator import Curator
from privtab.privacy.ledger_file import write_record
from privtab.report import Question
from privtab.steward import TableModel, TableSchema, compare, draft_schema, release, releasing
from privtab.steward.preparation import Preparation
from privtab.synthesizers.networks import training
from privtab.synthesizers.table_model import contents_of

pytestmark = pytest.mark.usefixtures("brief")


def test_a_frame_comes_back_with_its_labels_and_types(people):
    rng = np.random.default_rng(0)
    table = people.assign(
        flag=people["age"] > 50,
        day=pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 200, len(people)), "D"),
        visits=pd.Series(rng.integers(0, 30, len(people)), dtype="Int64").mask(people["age"] < 38),
        ward=pd.Categorical(["secret"] + ["a"] * (len(people) - 1)),
        constant=7,
        nothing=np.nan,
    ).rename(columns={"ill": 5})
    made = release(table, one_row_each=True, epsilon=8, seed=0).synthetic
    assert list(made.columns) == list(table.columns)
    assert list(map(str, made.dtypes)) == list(map(str, table.dtypes))
    assert set(made["state"]) == {"01", "NA", "東京"} and list(made["ward"].cat.categories) == ["a"]
    assert made["visits"].isna().mean() == pytest.approx(0.3, abs=0.06)
    assert made["day"].between("2021-02-15", "2021-10-01").mean() > 0.9
    assert (made["weight (kg)"].round(1) == made["weight (kg)"]).all()
    assert set(made["constant"]) == {7} and made["nothing"].isna().all()
    assert len(made) == pytest.approx(len(table), rel=0.05)


@pytest.mark.parametrize("epsilon", [1.0, 100.0])
@pytest.mark.parametrize("public", [False, True])
def test_the_ledger_adds_up_and_names_its_assumptions(people, schema, epsilon, public):
    ledger = release(
        people, one_row_each=True, epsilon=epsilon, schema=schema if public else None
    ).ledger
    assert (ledger.epsilon, ledger.delta) == pytest.approx((epsilon, 1e-9), rel=1e-6, abs=0)
    voted = sum(charge.epsilon for charge in ledger.charges if charge.purpose == "common values")
    assert 0 < voted < (0.3 if public else 0.5) * epsilon
    assert any("declared public" in line for line in ledger.outside) == public
    assert "column names" in ledger.outside[0] and not ledger.experiment


def test_an_outlier_a_rare_category_and_identifiers_reach_nothing_public(people, tmp_path):
    table = people.assign(id=[f"P{i:05}" for i in range(len(people))])
    table.loc[0, ["age", "state"]] = 9_999_999, "astronaut"
    made = release(table, one_row_each=True, epsilon=8, control=0)
    made.model.save(tmp_path / "model.npz")
    everything = made.model.sample(50_000).to_csv().encode() + (tmp_path / "model.npz").read_bytes()
    assert not any(word in everything for word in (b"astronaut", b"P00"))
    ages = made.model.sample(50_000)["age"]
    assert pd.to_numeric(ages[ages != "(other)"]).max() <= 1024  # noise can show a few of those


def test_a_draft_counts_only_once_it_is_declared_public(people):
    people.loc[:59, "state"] = "rare"
    draft, options = draft_schema(people), {"epsilon": 2, "seed": 0}
    private = release(people, one_row_each=True, schema=draft, **options)
    assert "rare" not in set(private.synthetic["state"]) and "draft: true" in private.notes[0]
    assert "rare" in set(
        release(
            people, one_row_each=True, schema=draft.declared_public("state"), **options
        ).synthetic["state"]
    )


def test_filled_gaps_are_refused(people):
    ages = people["age"].mask(people.index % 3 == 0)
    with pytest.raises(PrivtabError, match=r"'age'.*leave the gaps empty"):
        release(people.assign(age=ages.fillna(ages.mean())), epsilon=2, one_row_each=True)


def test_an_unedited_draft_gives_no_format_away(people):
    table = people[["ill"]].assign(note=["3 HIV", "4 HIV"] + [""] * (len(people) - 2))
    draft = draft_schema(table)
    assert "HIV" in draft.to_yaml() and "HIV" not in json.dumps(
        release(table, one_row_each=True, epsilon=2, schema=draft)._record
    )


def test_a_column_that_cannot_be_learned_is_left_empty_and_named(people):
    made = release(
        people.assign(town=[f"t{i % 300}" for i in range(len(people))]),
        one_row_each=True,
        epsilon=2,
        seed=0,
    )
    assert made.synthetic["town"].isna().all() and made.model.left_empty == ["town"]
    assert "town" in made.notes[0] and "--schema" in made.notes[0]


def test_a_tiny_table_needs_bounds_and_then_works(people, schema):
    with pytest.raises(PrivtabError, match=r"'age'.*--schema"):
        release(people[:30], one_row_each=True, epsilon=0.1)
    made = release(people[:50], one_row_each=True, epsilon=2, schema=schema, rows=50, seed=0)
    assert made.synthetic.shape == (50, 5) and made.assess().findings


def test_a_code_far_above_the_values_does_not_blur_them():
    values = np.random.default_rng(0).choice([-20, *range(70, 130, 5), 9999], 6000)
    made = release(
        pd.DataFrame({"pressure": values}), one_row_each=True, epsilon=8, seed=0
    ).synthetic["pressure"]
    assert made[made.between(0, 1000)].isin(values).mean() > 0.97 and (made < 0).any()


def test_a_small_table_s_numbers_do_not_collapse_to_a_spike(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).uniform(0, 1000, (800, 8)).round(1)).add_prefix(
        "x"
    )
    model = release(
        table, one_row_each=True, epsilon=2, schema=dict.fromkeys(table, Quantity(0, 1000)), seed=0
    ).model
    model.save(tmp_path / "model.npz")
    made = TableModel.load(tmp_path / "model.npz").sample(5000, seed=0).astype(float)
    assert (made.quantile([0.25, 0.75]).sub([250, 750], axis=0).abs() < 130).all(axis=None)


@pytest.mark.parametrize("columns", [["age"], ["state"], ["age", "weight (kg)"], ["state", "ill"]])
def test_any_mix_of_kinds(people, columns):
    made = release(people[columns], one_row_each=True, epsilon=4, seed=0)
    assert made.synthetic.notna().all(axis=None)
    assert made.assess().metrics["utility"]["marginal_error"] < 0.15


def test_a_repeated_identifier_is_a_warning(people):
    made = release(
        people.assign(patient_id=np.arange(len(people)) // 3), one_row_each=True, epsilon=4, seed=0
    )
    assert "'patient_id' repeats, up to 3 times" in made.notes[0]


def test_dates_that_were_saved_as_serial_numbers_are_pointed_out(people):
    made = release(
        pd.DataFrame({"visit": 45_000 + people.index % 700}), one_row_each=True, epsilon=4, seed=0
    )
    assert "'visit' could be a spreadsheet's serial numbers" in made.notes[0]


def test_spellings_that_nearly_match_are_pointed_out(people):
    people.loc[len(people) - 1, "ill"] = "YES."
    assert "'yes' and 'YES.'" in release(people, one_row_each=True, epsilon=4, seed=0).notes[0]


def test_releases_differ_and_experiments_repeat(people):
    first, second, third, fourth = (
        release(people, one_row_each=True, epsilon=4, rows=50, seed=s) for s in (0, 0, None, None)
    )
    assert first.synthetic.equals(second.synthetic) and first.ledger.experiment
    assert not third.synthetic.equals(fourth.synthetic)


def test_each_row_is_set_aside_by_its_own_coin():
    table, asked = pd.DataFrame({"x": ["a"] * 400}), (TableSchema({}), Question(), 0.1)
    sizes = [len(Preparation.of(table, *asked, seed).case.control) for seed in range(300)]
    assert np.mean(sizes) == pytest.approx(40, abs=1.5) and np.var(sizes) == pytest.approx(
        36, rel=0.3
    )


def test_earlier_releases_add_up_and_count_once(people, tmp_path):
    paths = []
    for place, epsilon in enumerate((2, 3, 4)):
        made = release(people, one_row_each=True, epsilon=epsilon, previous=paths)
        write_record(tmp_path / str(place), contents_of(made.model).log, made._record)
        paths.append(tmp_path / str(place) / "ledger.json")
    assert made.total == pytest.approx({"epsilon": 9, "delta": 3e-9}, rel=1e-6, abs=0)
    assert all("column names" in each["outside"][0] for each in made._record["previous"])
    paths[0].write_text(json.dumps(json.loads(paths[0].read_text()) | {"experiment": True}))
    paths[1].write_text("[]")
    for path, message in zip(paths, ("seeded experiment", "not a usable"), strict=False):
        with pytest.raises(PrivtabError, match=message):
            release(people, one_row_each=True, epsilon=1, previous=[path])


def test_another_method_publishes_no_noisy_tables(people, tmp_path, monkeypatch):
    monkeypatch.setattr(releasing, "publish", lambda *_: None)
    made = release(people[["ill"]], one_row_each=True, epsilon=2, method="PrivateDiffusion")
    made.write(tmp_path / "out")
    assert made.model.noisy_tables is None and "noisy_tables_format" not in made._record
    assert not (tmp_path / "out" / "public" / "noisy_tables.csv").exists()


def test_a_model_file_samples_alike_and_runs_no_code(people, tmp_path):
    model = release(people, one_row_each=True, epsilon=4).model
    model.save(path := tmp_path / "model.npz")
    loaded = TableModel.load(path)
    assert loaded.sample(seed=1).equals(model.sample(seed=1)) and loaded.ledger == model.ledger

    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(path, header=np.array([Trap()], object))
    (tmp_path / "plain").write_bytes(pickle.dumps(Trap()))
    for each in (path, tmp_path / "plain"):
        with pytest.raises(PrivtabError, match="not a whole"):
            TableModel.load(each)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": float("inf")}, "not private"),
        ({"delta": 1.0}, "delta"),
        ({"target": "agee"}, "'agee' does not exist"),
        ({"sensitive": ["id"]}, "withheld as identifier"),
        ({"sensitive": ["age"], "keys": ["age"]}, "both"),
        ({"method": "CTGAN"}, "Choose from"),
        ({"device": "tpu"}, "'tpu' is not available"),
        ({"keep": [["age", "il"]]}, "kept column 'il' does not exist"),
        ({"keep": [["age", "id"]]}, "kept column 'id' is withheld"),
        ({"keep": ["age", "ill"]}, "a list of tables"),
        ({"keep": [[]]}, "1 to 6 columns"),
        ({"keep": [["age", "ill"]], "method": "MST"}, "Only LogLinear"),
        ({"schema": {"height": Quantity(0, 1)}}, "lacks"),
        ({"schema": {"age": Categories(("1",))}, "rows": 0}, "rows must"),
    ],
)
def test_bad_requests_are_refused(people, options, message, monkeypatch):
    monkeypatch.delattr(Curator, "count")  # nothing may be spent
    with pytest.raises(PrivtabError, match=message):
        release(people.assign(id=range(len(people))), one_row_each=True, **{"epsilon": 1} | options)


def test_a_table_past_the_limits_is_refused():
    with pytest.raises(PrivtabError, match="limits are"):
        release(pd.DataFrame(np.zeros((2, 301))), one_row_each=True, epsilon=1)


def test_an_earlier_release_s_caveats_are_carried_forward(people, tmp_path):
    table = CountTable(Hierarchy(("town",), ([0, 2],)), {}, [[120], [80]])
    PrivateCounts(1, invariant="total").release(table).write(tmp_path / "counts")
    second = release(
        people, one_row_each=True, epsilon=2, previous=[tmp_path / "counts" / "ledger.json"]
    )
    write_record(tmp_path, contents_of(second.model).log, second._record)
    first = release(
        people, one_row_each=True, epsilon=2, previous=[tmp_path / "ledger.json"]
    )._record["previous"][0]
    assert "is exact" in first["outside"][-1] and first["neighbours"].startswith("move one person")


def test_the_cpu_is_used_unless_a_device_is_named(people, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    asked, resolve = [], training.resolve_device
    monkeypatch.setattr(
        training, "resolve_device", lambda name: asked.append(name) or resolve("cpu")
    )
    release(people[["ill"]], one_row_each=True, epsilon=2, method="PrivateDiffusion")
    assert set(asked) == {"cpu"}
    release(people[["ill"]], one_row_each=True, epsilon=2, method="PrivateDiffusion", device="cuda")
    assert asked[-1] == "cuda"


def test_the_frontier_has_its_landmarks_and_its_failures(people):
    runs = compare(people, epsilons=[0.02, 8], keep=[["age", "ill"]]).set_index("method")
    assert runs.loc["real", "membership"] > 0.8 and runs.loc["real", "three-way error"] == 0
    assert runs.loc["independent", "prediction"] < 0.7 < runs.loc["real", "prediction"]
    assert runs.loc["CART", "prediction"] > 0.7 and pd.isna(runs.loc["CART", "epsilon"])
    for method in ("LogLinear", "PrivateDiffusion"):
        assert list(runs.loc[method, "failure"].notna()) == [True, False]
