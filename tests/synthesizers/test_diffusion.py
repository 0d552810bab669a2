import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from privtab import PrivtabError
from privtab.common import archive
from privtab.compendium.store.keys import describe
from privtab.privacy import DPSGD
from privtab.privacy.coins import Coins
from privtab.synthesizers import PrivateDiffusion, TabDDPM, synthesize
from privtab.synthesizers.networks import training
from privtab.synthesizers.networks.mixed_diffusion import MixedDiffusion, Settings
from privtab.utility import fidelity, prediction_scores

SHORT = {"epsilon": 4.0, "steps": 10, "batch_size": 200}
both_models = pytest.mark.parametrize("method", [TabDDPM, PrivateDiffusion])


def test_tabddpm_learns_a_table_and_survives_saving(people, tmp_path):
    model = TabDDPM(target="ill", steps=500, batch_size=256).fit(people, seed=0)
    table = model.sample(2000, seed=0)
    assert prediction_scores(table, people, "ill")["AUROC"] > 0.88
    assert max(fidelity(people, table).values()) < 0.06
    assert model.ledger is None
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(TabDDPM.load(tmp_path / "model").sample(2000, seed=0), table)


def test_the_multinomial_posterior_is_bayes_rule():
    process = MixedDiffusion(0, [3, 2], 1, Settings(widths=[4], timesteps=10))
    now, then = process.kept[6], process.kept[5]
    found = process.posterior(
        *(process.one_hot(torch.tensor([c])) for c in ([2, 0], [1, 0])), now, then
    )

    def transition(kept):
        return kept * torch.eye(3) + (1 - kept) / 3

    expected = transition(then)[1] * transition(now / then)[:, 2] / transition(now)[1, 2]
    torch.testing.assert_close(found[0, :3], expected)


@pytest.mark.parametrize("timesteps", [1, 100, 1000])
def test_a_network_that_is_sure_and_wrong_gets_the_gradient_of_cross_entropy(timesteps):
    class FirstStep(Coins):
        def uniform(self, shape):
            return torch.zeros(shape)

    network = MixedDiffusion(0, [2], 1, Settings(widths=[4], timesteps=timesteps))
    last = network.rest[-1]
    last.weight.data.zero_()
    last.bias.data = torch.tensor([-29.0, 29.0])
    zeros = torch.zeros(1, 1, dtype=torch.int64)
    network.losses([torch.empty(1, 0), zeros, zeros[0]], FirstStep(0, "cpu")).backward()
    # The loss adds 1e-30 to each chance, which is 1.5e-5 of the smallest one here.
    assert (last.bias.grad / timesteps).tolist() == pytest.approx([-1, 1], rel=1e-4)


REFERENCE = TabDDPM.reference(projection=8, widths=[5], timesteps=10)


def test_the_reference_network_is_the_published_formula():
    network = MixedDiffusion(2, [3], 2, REFERENCE)
    numbers, hot = torch.randn(1, 2), torch.tensor([[0.0, 1, 0]])
    angles = 6 * torch.exp(-np.log(10_000) * torch.arange(4) / 4)  # the seventh time, from zero
    entered = (
        network.first(torch.cat([numbers, hot.clamp(min=1e-30).log()], 1))
        + network.time(torch.cat([angles.cos(), angles.sin()]))
        + torch.nn.functional.silu(network.label.weight[1])
    )
    expected = network.rest[2](network.rest[0](entered).relu())
    torch.testing.assert_close(
        network(numbers, hot, torch.tensor([7]), torch.tensor([1])), expected
    )


@pytest.mark.parametrize("design", [Settings(), REFERENCE, Settings(projection=3)])
def test_each_design_is_clipped_as_a_loop_over_rows_would_be(design):
    torch.manual_seed(0)
    network = MixedDiffusion(2, [3, 2], 2, replace(design, widths=[6, 6], timesteps=10))
    numbers, codes, labels = torch.randn(7, 2), torch.randint(2, (7, 2)), torch.randint(2, (7,))

    def losses(_):
        return network.losses([numbers, codes, labels], Coins(0, torch.device("cpu")))

    weights, expected = list(network.parameters()), 0
    for row in range(7):
        flat = torch.cat([each.flatten() for each in torch.autograd.grad(losses(0)[row], weights)])
        expected += flat * min(1, 0.1 / flat.norm())
    trainer = DPSGD(network, clip=0.1, noise_multiplier=1, sample_rate=1)
    found = torch.cat([each.flatten() for each in trainer.clipped_sum(losses, torch.arange(7))])
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-6)


def test_the_unclamped_sampler_is_exact_for_normal_data():
    """With the best guess of the noise, standard normal data is a fixed point of every step."""
    network = MixedDiffusion(1, [], 1, REFERENCE)
    network.forward = lambda numbers, hot, time, labels: numbers * (1 - network.kept[time]).sqrt()
    numbers, _ = network.generate(torch.zeros(200_000).long(), 10, Coins(0, torch.device("cpu")))
    assert numbers.var().item() == pytest.approx(
        network.kept[1].item(), abs=0.01
    )  # the last adds no noise


def test_a_reference_model_survives_saving_and_its_gradient_goes_to_categories(people, tmp_path):
    small = {"widths": (8,), "timesteps": 10, "target": "ill"} | SHORT
    model = TabDDPM.reference(**small).fit(people, seed=0)
    model.save(tmp_path / "model")
    assert TabDDPM.load(tmp_path / "model").sample(50, seed=0).equals(model.sample(50, seed=0))
    plain = TabDDPM.reference(**small, encoding="one-hot").fit(people, seed=0)
    parts = [each.gradient_parts(people[:50], seed=0).sum() for each in (model, plain)]
    logs, ones = (each["reading categories"] / each["reading numbers"] for each in parts)
    assert logs > 1000 * ones


def test_later_options_change_a_key_only_when_they_are_used():
    assert "encoding" not in describe(TabDDPM())
    assert describe(TabDDPM(encoding="log"))["encoding"] == "log"
    with pytest.raises(PrivtabError, match="encoding must be 'one-hot' or 'log'"):
        TabDDPM(encoding="logs")


def test_the_learning_rate_falls_over_the_planned_steps():
    assert training.Schedule(10, 1, 2.0).rate_at(5) == 1
    assert [training.Schedule(10, 1, 2.0, 0, n).rate_at(5) for n in (20, 4)] == [1.5, 0]


@both_models
def test_a_resumed_fit_equals_an_unbroken_one(method, people, tmp_path, monkeypatch):
    unbroken = method(**SHORT).fit(people, seed=0)
    taken, step = [], DPSGD.step

    def crash_once(self, *arguments, **options):
        taken.append(None)
        if len(taken) == 6:
            raise KeyboardInterrupt
        step(self, *arguments, **options)

    monkeypatch.setattr(training, "CHECKPOINT_EVERY", 5)
    monkeypatch.setattr(DPSGD, "step", crash_once)
    with pytest.raises(KeyboardInterrupt):
        method(**SHORT).fit(people, seed=0, checkpoint=tmp_path / "state")
    resumed = method(**SHORT).fit(people, seed=0, checkpoint=tmp_path / "state")
    assert len(taken) == 10 + 1
    assert resumed.ledger == unbroken.ledger
    pd.testing.assert_frame_equal(resumed.sample(200, seed=0), unbroken.sample(200, seed=0))


@both_models
def test_restarting_a_finished_release_spends_nothing(method, people, tmp_path):
    first, second = (method(**SHORT).fit(people, checkpoint=tmp_path / "state") for _ in range(2))
    pd.testing.assert_frame_equal(first.sample(200, seed=0), second.sample(200, seed=0))
    with pytest.raises(PrivtabError, match="other data, settings or seed"):
        method(**SHORT).fit(people[1:], checkpoint=tmp_path / "state")


def test_a_checkpoint_that_names_an_accountant_still_tells_settings_apart(people, tmp_path):
    path, then = tmp_path / "state", {"clip": 1.0, "accountant": "rdp", "width": 4}
    training.Checkpoint(path, people, then).save({"settings": then, "steps": 5}, {})
    training.Checkpoint(path, people, {"clip": 1.0, "width": 4}).save({"steps": 6}, {})
    assert training.Checkpoint(path, people, {"clip": 1.0, "width": 4}).header["steps"] == 6
    with pytest.raises(PrivtabError, match="other data, settings or seed"):
        training.Checkpoint(path, people, {"clip": 1.0, "width": 5})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"batch_size": 5000}, "larger than the table"),
        ({"epsilon": 0.01, "noise_multiplier": 2.0}, "too small for one step"),
        ({"learning_rate": 1e30, "steps": 5}, "diverged"),
        ({"learning_rate": 1e30, "steps": 5, "epsilon": 1.0}, "diverged"),
        ({"target": "height"}, "no column"),
        ({"device": "abacus"}, "not available"),
    ],
)
def test_a_fit_that_cannot_work_says_why(settings, message, people):
    with pytest.raises(PrivtabError, match=message):
        TabDDPM(**settings).fit(people, seed=0)


def test_only_a_whole_model_of_the_right_kind_and_format_loads(tmp_path):
    path = tmp_path / "model"
    for content in (b"", b"PK\x03\x04 cut short", pickle.dumps({"a": 1})):
        path.write_bytes(content)
        with pytest.raises(PrivtabError, match="not a whole"):
            TabDDPM.load(path)
    archive.write_archive(path, "checkpoint", {}, {})
    with pytest.raises(PrivtabError, match="holds a checkpoint"):
        TabDDPM.load(path)
    archive.write_archive(path, "TabDDPM", {"format": archive.FORMAT + 1}, {})
    with pytest.raises(PrivtabError, match="newer privtab"):
        TabDDPM.load(path)


def test_many_coin_flips_give_a_finite_model():
    flips = pd.DataFrame(np.random.default_rng(0).choice(["h", "t"], (200, 100))).add_prefix("c")
    table = synthesize(TabDDPM(steps=20, batch_size=100, timesteps=10), flips, seed=0)
    assert table.eq("h").mean(axis=None) == pytest.approx(0.5, abs=0.1)


@both_models
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_trains_and_samples(method, people):
    assert list(synthesize(method(**SHORT, device="cuda"), people, seed=0)) == list(people)
