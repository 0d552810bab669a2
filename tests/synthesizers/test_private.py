import json
import os
import subprocess
import sys
from importlib import metadata

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.data import Categories, Quantity
from privtab.synthesizers import AIM, MST, LogLinear, PrivateDiffusion
from privtab.synthesizers.marginals import graphical
from privtab.utility import fidelity, prediction_scores

QUICK = {"epsilon": 4.0, "steps": 10}


@pytest.mark.parametrize(
    "make",
    [
        lambda **given: LogLinear(keep=[["age", "ill"]], **given),
        lambda **given: PrivateDiffusion(steps=100, batch_size=300, target="ill", **given),
        lambda **given: PrivateDiffusion(steps=100, batch_size=300, process="gaussian", **given),
        lambda **given: MST(iterations=200, **given),
        lambda **given: AIM(iterations=200, rounds_per_column=0.6, **given),
    ],
)
def test_the_dependence_is_learned_and_survives_saving(make, people, schema, tmp_path):
    model = make(epsilon=4.0, schema=schema).fit(people, seed=0)
    table = model.sample(3000, seed=0)
    assert prediction_scores(table, people, "ill")["AUROC"] > 0.85
    assert fidelity(people, table)["marginal error"] < 0.08
    assert (model.ledger.epsilon, model.ledger.delta) == pytest.approx((4.0, 1e-9), abs=0)
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    assert loaded == model and loaded.ledger == model.ledger
    pd.testing.assert_frame_equal(loaded.sample(3000, seed=0), table)


def test_a_column_of_distinct_strings_is_named_and_none_is_shown(people):
    names = pd.DataFrame({"name": [f"person{i}" for i in range(len(people))]})
    with pytest.raises(PrivtabError, match=r"\['name'\]") as error:
        PrivateDiffusion(**QUICK).fit(names)
    assert "person" not in str(error.value)
    with pytest.warns(UserWarning, match=r"\['name'\] will be left empty"):
        made = PrivateDiffusion(**QUICK).fit(names.join(people["ill"])).sample()
    assert made["name"].isna().all() and made["ill"].notna().mean() > 0.9


def test_samples_follow_the_histograms_whatever_the_training_did(people):
    people["rare"] = np.where(people["age"] > 76, "yes", "no")
    model = PrivateDiffusion(epsilon=4.0, steps=60, clip=0.1).fit(people, seed=0)
    share = model.sample(20_000, seed=0)["rare"].eq("yes").mean()
    assert share == pytest.approx(people["rare"].eq("yes").mean(), rel=0.2)


def test_a_release_holds_no_trace_of_an_unusual_row(people, tmp_path):
    people.loc[0, ["age", "state"]] = 9_999_999, "astronaut"
    model = PrivateDiffusion(**QUICK).fit(people)
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        header = archive["header"].tobytes().decode()
    assert "astronaut" not in header and "seed" not in header
    assert max(json.loads(header)["columns"]["age"]["stops"]) <= 1024
    assert model.sample()["age"].max() <= 1024
    assert not model.ledger.experiment
    assert [charge.purpose for charge in model.ledger.charges] == [
        "row count",
        "common values",
        "kinds and formats",
        "Python types",
        "spread of the other values",
        "histograms and class prior",
        "training",
    ]
    assert not model.sample(50, seed=0).equals(
        PrivateDiffusion(**QUICK).fit(people).sample(50, seed=0)
    )


def test_a_seeded_fit_is_labelled_and_its_row_count_is_noised(people, schema):
    model = PrivateDiffusion(**QUICK, schema=schema)
    assert len({len(model.fit(people, seed=seed).sample()) for seed in range(3)}) > 1
    assert model.ledger.experiment and "not a release" in model.ledger.to_dict()["kind"]


def test_too_few_rows_ask_for_bounds(people):
    with pytest.raises(PrivtabError, match=r"bounds or categories of \['age'\].*schema"):
        PrivateDiffusion(epsilon=0.1).fit(people[["age"]][:30])


def test_gaps_are_modelled_and_unlisted_values_never_appear(people):
    table = pd.DataFrame(
        {"age": people["age"].where(people["ill"] == "no"), "state": people["state"]}
    )
    schema = {"age": Quantity(0, 110, missing=True), "state": Categories(("01", "NA"))}
    with pytest.warns(UserWarning, match="'state' has gaps or categories"):
        made = PrivateDiffusion(**QUICK, schema=schema).fit(table, seed=0).sample(3000, seed=0)
    assert made["age"].isna().mean() == pytest.approx(table["age"].isna().mean(), abs=0.1)
    assert set(made["state"]) == {"01", "NA"}


def test_a_spike_stays_exact():
    pay = np.where(np.arange(3000) % 10, 0, np.arange(3000) * 30)
    model = PrivateDiffusion(**QUICK, schema={"pay": Quantity(0, 100_000)})
    made = model.fit(pd.DataFrame({"pay": pay}), seed=0).sample(3000, seed=0)
    assert made["pay"].eq(0).mean() == pytest.approx(0.9, abs=0.06)


def test_conditional_tables_give_mbi_s_own_marginals():
    rng, sizes = np.random.default_rng(0), [2, 3, 4, 2]
    estimator = graphical.Estimator(sizes, 1000.0)
    for clique in [(0, 1), (1, 2), (2, 3), (0, 3)]:  # a loop, so elimination must fill in
        estimator.add(clique, rng.random([sizes[each] for each in clique]) * 300, 1.0)
    model = estimator.fit(50)
    expected = np.asarray(estimator._fitted.marginals.project(("1", "2")).values) / 1000
    np.testing.assert_allclose(graphical.marginal(model, (1, 2)), expected, atol=1e-5)
    drawn = graphical.draw(model, 40_000, rng)
    shares = pd.crosstab(drawn[:, 0], drawn[:, 2], normalize=True)
    np.testing.assert_allclose(shares, graphical.marginal(model, (0, 2)), atol=0.01)


def test_jax_accepts_the_flags_that_we_set():
    """XLA aborts the whole process on a flag that it does not know."""
    environment = os.environ | {"XLA_FLAGS": graphical._xla_flags(metadata.version("jaxlib"))}
    code = "import jax; print(jax.jit(lambda x: x + 1)(1))"
    finished = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert finished.stdout.strip() == b"2" and "fusion" not in graphical._xla_flags("0.12.1")
