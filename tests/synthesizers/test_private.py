import json

import numpy as np
import pandas as pd
import pytest

from privtab import PrivtabError
from privtab.data import Categories, Quantity
from privtab.privacy import DPSGD, Gaussian, epsilon_spent
from privtab.synthesizers import AIM, MST, PrivateDiffusion, graphical, marginal_based
from privtab.synthesizers.cells import Cells
from privtab.utility import fidelity, prediction_scores

QUICK = {"epsilon": 4.0, "steps": 10, "accountant": "rdp"}


@pytest.mark.parametrize(
    "make",
    [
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


@pytest.mark.parametrize(("epsilon", "batch_size"), [(0.01, 100), (1.0, 1000), (100.0, 5000)])
def test_the_noise_really_drawn_is_within_the_budget(
    epsilon, batch_size, people, schema, monkeypatch
):
    steps, sigmas = [], []
    step, from_histogram = DPSGD.step, Cells.from_histogram

    def watched_step(self, *arguments):
        steps.append(Gaussian(self.noise_multiplier, self.sample_rate))
        step(self, *arguments)

    def watched_histogram(column, noisy, sigma, most):
        sigmas.append(sigma)
        if column == schema["age"]:  # no one is under 20 or over 79, so those bins are pure noise
            assert np.r_[noisy[:20], noisy[80:]].std() == pytest.approx(sigma, rel=0.4, abs=0.3)
        return from_histogram(column, noisy, sigma, most)

    monkeypatch.setattr(DPSGD, "step", watched_step)
    monkeypatch.setattr(Cells, "from_histogram", watched_histogram)
    model = PrivateDiffusion(epsilon=epsilon, schema=schema, steps=8, batch_size=batch_size)
    count = model.fit(people[:1001], seed=0).ledger.charges[0]
    assert len(steps) == 8 and len(set(steps)) == 1
    used = [Gaussian(sum(sigma**-2 for sigma in sigmas) ** -0.5), steps[0]._replace(steps=8)]
    assert 0.9 * epsilon < count.epsilon + epsilon_spent(used, 1e-9) <= epsilon * (1 + 1e-6)


def test_a_release_holds_no_trace_of_an_unusual_row(people, tmp_path):
    people.loc[0, ["age", "state"]] = 9_999_999, "astronaut"
    model = PrivateDiffusion(**QUICK).fit(people)
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model") as archive:
        header = archive["header"].tobytes().decode()
    assert "astronaut" not in header and "seed" not in header
    assert json.loads(header)["cells"]["age"]["column"]["high"] == 127
    assert model.sample()["age"].max() <= 127
    assert not model.ledger.experiment
    assert [charge.purpose for charge in model.ledger.charges] == [
        "row count",
        "bounds and categories",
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


def test_the_curator_s_noise_matches_its_charge():
    from privtab.privacy import Randomness

    curator = marginal_based._Curator(np.zeros((0, 2), dtype=int), [100, 100], Randomness(0))
    noisy, sigma = curator.measure((0, 1), rho=0.02)
    assert (sigma, curator.spent) == (5, 0.02)
    assert noisy.std() == pytest.approx(5, rel=0.03)
