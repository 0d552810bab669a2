"""A change that alters a method's results must raise its version, or stored ones go stale.

On failure: raise the version, rerun the pages that use it, and put the printed entry in
fingerprints.json. The tolerance allows for another processor, not for another method.
"""

import json
from pathlib import Path

import pytest

from privtab import synthesizers
from privtab.census import Japan, PaperTopDown, PrivateCounts, level_errors, plan_counts
from privtab.report import Case, Question, attack_table, headline
from privtab.risk import NetworkClassifier, audit, csmia, membership_game, membership_inference
from privtab.steward import release
from privtab.utility import fidelity, fit_logit, k_marginal, prediction_scores

RECORDED = Path(__file__).with_name("fingerprints.json")
PRIVATE = {"epsilon": 8.0, "steps": 20, "batch_size": 200}
GENERATORS = {
    "IndependentMarginals": {},
    "CART": {},
    "CTGAN": {"epochs": 1},
    "TVAE": {"epochs": 1},
    "CopulaGAN": {"epochs": 1},
    "TabDDPM": PRIVATE | {"target": "ill", "timesteps": 10},
    "LogLinear": {"epsilon": 8.0, "target": "ill"},
    "PrivateDiffusion": PRIVATE | {"target": "ill"},
    "PrivateGAN": PRIVATE,
    "MST": {"epsilon": 8.0, "iterations": 50},
    "AIM": {"epsilon": 8.0, "iterations": 50, "rounds_per_column": 0.5},
}
ATTACK = {"sensitive": "smokes", "values": ["no", "yes"], "target": "ill"}
MEASURES = {
    NetworkClassifier: lambda t: (
        NetworkClassifier().fit(t, "ill", seed=0).probabilities(t[:8])["no"]
    ),
    csmia: lambda t: csmia(NetworkClassifier().fit(t, "ill", seed=0).probabilities, t, **ATTACK)[
        "case"
    ].value_counts(normalize=True),
    Japan: lambda _: Japan.smallest(1).load().by("labour").by_level[2][:3].ravel() / 1000,
    PaperTopDown: lambda _: census_errors(PaperTopDown(1.0)),
    PrivateCounts: lambda _: census_errors(PrivateCounts(1.0)),
    plan_counts: lambda t: plan_counts(
        t[["ill", "age"]], {"sex": "fm"}, rows=2000, methods=[PrivateCounts(1.0)]
    )["cell error"],
    headline: lambda t: headline(Case(t[:900], t[600:1500], t[2000:]), Question()).values(),
    attack_table: lambda t: attack_table(t[:900], t[600:1500], t[2000:])["value"].dropna(),
    release: lambda t: fingerprint(
        release(t, one_row_each=True, epsilon=4, method="MST", rows=100, seed=0).synthetic
    ),
    fidelity: lambda t: [10 * each for each in fidelity(t[:100], t[100:200]).values()],
    audit: lambda _: vars(audit(epsilon=4, canaries=500, guesses=100, steps=5, seed=0)).values(),
    membership_game: lambda t: (
        membership_game(noisy_total, t[:9], t.loc[9], shadows=3, games=3, seed=0).inside
    ),
    k_marginal: lambda t: [
        k_marginal(*(part.rename(columns={"age": "AGEP"}) for part in (t[:200], t[200:400])))
    ],
    fit_logit: lambda t: fit_logit(t, target="ill", event="no", predictors=["age"]).coefficients[
        "upper"
    ],
    prediction_scores: lambda t: prediction_scores(t[:500], t[500:], "ill").values(),
    membership_inference: lambda t: vars(
        membership_inference(t[:50], t[50:100], t[25:150:2], reference=t[200:400])
    ).values(),
}


def noisy_total(file, folder, seed):
    (folder / "public").mkdir(parents=True)
    total = file.stat().st_size + seed % 20
    (folder / "public" / "total.json").write_text(json.dumps(total))


def census_errors(method):
    table = Japan.smallest(1).load().by("sex", "age")
    return level_errors(table, method.estimate(table, seed=0))["MAE"][2:]


def fingerprint(table):
    """Of the sampled rows themselves, so that any step from reading to spelling can move it."""
    score = table["age"] / 20 + table["ill"].eq("yes") + table.get("weight (kg)", 0) / 20
    return score.groupby(table.index // 25).mean()


def name_of(method):
    return f"{method.__name__} v{method.METHOD_VERSION}"


def check(method, values):
    name, values = name_of(method), [round(float(each), 4) for each in values]
    recorded = json.loads(RECORDED.read_text()).get(name)
    assert values == pytest.approx(recorded, abs=0.02), f"ENTRY {json.dumps({name: values})}"


@pytest.mark.parametrize("name", GENERATORS)
def test_a_generator_s_version_fits_its_results(name, people):
    method = getattr(synthesizers, name)
    table = (
        method(**GENERATORS[name]).fit(people[["age", "ill"]][:1000], seed=0).sample(100, seed=0)
    )
    check(method, fingerprint(table))


@pytest.mark.parametrize("method", MEASURES, ids=name_of)
def test_a_measure_s_version_fits_its_results(method, people):
    check(method, MEASURES[method](people))
