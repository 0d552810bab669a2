import copy

import pytest
import torch
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer
from scipy import stats
from torch import nn

from privtab import PrivtabError
from privtab.privacy import DPSGD, Randomness


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.lookup = nn.Linear(5, 8), nn.Embedding(3, 8)
        self.middle, self.last = nn.Linear(8, 8, bias=False), nn.Linear(8, 2)

    def forward(self, numbers, labels):
        hidden = self.middle((self.first(numbers) + self.lookup(labels)).tanh())
        return self.last(hidden.relu()).square().flatten(1).sum(1)


def trainer(network, clip=1.0, noise=1.0, rate=1.0):
    return DPSGD(network, clip=clip, noise_multiplier=noise, sample_rate=rate)


@pytest.mark.filterwarnings("ignore:Full backward hook")
@pytest.mark.parametrize("draws", [(), (1,), (4,)])
@pytest.mark.parametrize("clip", [0.01, 1.0, 1000.0])
def test_clipped_sums_agree_with_opacus(draws, clip):
    torch.manual_seed(0)
    network = Network()
    numbers, labels = torch.randn(32, *draws, 5), torch.randint(3, (32, *draws))
    oracle = GradSampleModule(copy.deepcopy(network), loss_reduction="sum")
    optimiser = DPOptimizer(
        torch.optim.SGD(oracle.parameters()),
        noise_multiplier=0,
        max_grad_norm=clip,
        expected_batch_size=1,
    )
    oracle(numbers, labels).sum().backward()
    optimiser.clip_and_accumulate()
    ours = trainer(network, clip).clipped_sum(
        lambda i: network(numbers[i], labels[i]), torch.arange(32)
    )
    for total, parameter in zip(ours, oracle.parameters(), strict=True):
        torch.testing.assert_close(
            total, parameter.summed_grad, rtol=1e-4, atol=1e-5 * min(clip, 1)
        )


def test_one_extreme_row_with_many_draws_moves_the_sum_by_the_clipping_norm():
    torch.manual_seed(0)
    network, numbers, labels = Network(), torch.randn(9, 6, 5), torch.randint(3, (9, 6))
    weights = torch.tensor([1.0] * 8 + [1e6])

    def total(rows):
        sums = trainer(network, 0.5).clipped_sum(
            lambda i: weights[i] * network(numbers[i], labels[i]), torch.arange(rows)
        )
        return torch.cat([each.flatten() for each in sums])

    assert (total(9) - total(8)).norm().item() == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("seed", [0, None])
def test_an_empty_batch_gets_noise_of_the_stated_scale(seed):
    layer = nn.Linear(400, 500)
    trainer(layer, clip=0.5, noise=3.0, rate=1e-12).step(pytest.fail, 10, Randomness(seed))
    noise = torch.cat([layer.weight.grad.flatten(), layer.bias.grad])
    assert noise.std().item() == pytest.approx(1.5, rel=0.01)
    assert stats.kstest(noise, stats.norm(0, 1.5).cdf).pvalue > 1e-9


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (lambda layer, x: layer(x).sum(1, keepdim=True), "one loss per row"),
        (lambda layer, x: layer(layer(x)).sum(1), "called once"),
        (
            lambda layer, x: layer(x.repeat(2, 1)).view(2, 4, 3).sum((0, 2)),
            "rows on the first axis",
        ),
        (lambda layer, x: layer(x).sum(1) * torch.nan, "diverged"),
    ],
)
def test_uses_that_would_defeat_clipping_are_refused(losses, message):
    layer = nn.Linear(3, 3)
    with pytest.raises(PrivtabError, match=message):
        trainer(layer).clipped_sum(lambda x: losses(layer, x), torch.ones(4, 3))


@pytest.mark.parametrize(
    "layer", [nn.BatchNorm1d(3, affine=False), nn.LayerNorm(3), nn.Embedding(3, 3, 0)]
)
def test_unsupported_layers_are_refused(layer):
    with pytest.raises(PrivtabError, match="plain Linear and Embedding"):
        trainer(nn.Sequential(nn.Linear(3, 3), layer))
