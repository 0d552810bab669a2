import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from privtab.privacy import DPSGD
from privtab.risk import NetworkClassifier, audit, csmia, epsilon_lower_bound, membership_inference


@pytest.mark.parametrize("third_case", ["mehnaz", "literal"])
def test_csmia_equals_the_three_cases_row_by_row(third_case):
    rng = np.random.default_rng(0)
    answers, labels = rng.dirichlet(np.ones(3), (4, 300)), rng.integers(3, size=300)
    found = csmia(
        lambda query: pd.DataFrame(answers[query["s"].iloc[0]]),
        pd.DataFrame({"y": labels}),
        sensitive="s",
        values=range(4),
        target="y",
        third_case=third_case,
    )
    for row, label in enumerate(labels):
        own = answers[:, row]
        right = [value for value in range(4) if own[value].argmax() == label]
        wrong = own.max(axis=1) if third_case == "mehnaz" else own[:, label]
        guess = max(right, key=own[:, label].__getitem__) if right else wrong.argmin()
        assert found.loc[row].tolist() == [guess, min(len(right), 2) or 3]


def test_csmia_tosses_a_coin_when_the_model_ignores_the_column(people):
    def constant(query):
        return pd.DataFrame({"no": 0.7, "yes": 0.3}, query.index)

    found = csmia(constant, people, sensitive="smokes", values=["no", "yes"], target="ill", seed=0)
    assert found["guess"].eq("yes").mean() == pytest.approx(0.5, abs=0.03)


def test_the_network_learns_and_follows_its_seed(people):
    fits = [NetworkClassifier().fit(people, "ill", seed=s).probabilities(people) for s in (0, 0, 1)]
    assert roc_auc_score(people["ill"], fits[0]["yes"]) > 0.9
    assert fits[0].equals(fits[1]) and not fits[0].equals(fits[2])


def test_membership_rises_with_a_planted_leak(people):
    members, others, reference, fresh = (people[start::4] for start in range(4))
    scores = [
        membership_inference(
            members, others, pd.concat([members[:n], fresh[n:]]), reference=reference
        )
        for n in (0, 375, 750)
    ]
    assert scores[0].lower < 0.5 < scores[0].upper < scores[1].lower
    assert scores[1].upper < scores[2].lower and scores[2].auroc > 0.9


@pytest.mark.parametrize(
    ("counts", "delta", "bound"),
    [
        ((100, 100, 75), 0, 0.7022),
        ((100, 100, 75), 1e-4, 0.6995),
        ((1000, 100, 75), 1e-4, 0.6730),
        ((1000, 1000, 1000), 0, 5.8091),
        ((100, 100, 50), 0, 0),
    ],
)
def test_the_lower_bound_has_its_known_values(counts, delta, bound):
    assert epsilon_lower_bound(*counts, delta) == pytest.approx(bound, abs=2e-4)


class NoNoise(DPSGD):
    def noise(self, size, randomness):
        return torch.zeros(size)


class NoClipping(DPSGD):
    def clip_factors(self, norms):
        return torch.ones_like(norms)


@pytest.mark.parametrize(
    ("trainer", "low", "high"), [(DPSGD, 0, 1), (NoNoise, 3, 9), (NoClipping, 3, 9)]
)
def test_the_audit_passes_the_real_step_and_catches_broken_ones(trainer, low, high):
    assert low <= audit(trainer, canaries=2000, seed=0).lower_bound <= high
