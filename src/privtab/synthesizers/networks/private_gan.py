"""A GAN whose critic alone reads private rows, by DP-SGD (after Xie et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from privtab.columns.bands import Bands
from privtab.columns.queries import Examples
from privtab.common.archive import Arrays
from privtab.common.progress import with_progress
from privtab.common.versions import versioned
from privtab.data.reader.rows import Heading
from privtab.privacy.coins import Coins
from privtab.privacy.curator import Curator
from privtab.privacy.dpsgd import DPSGD
from privtab.privacy.randomness import Randomness
from privtab.synthesizers.networks.private_network import BandNetwork, PrivateNetwork
from privtab.synthesizers.networks.training import built, require_finite, resolve_device
from privtab.synthesizers.private import MODEL_STREAM

_LATENT = 16
_FAKE_ROWS = 512


class _Generator(BandNetwork):
    def __init__(self, columns: Sequence[Bands], width: int) -> None:
        super().__init__(columns)
        self.layers = _perceptron(_LATENT, width, len(self.log_prior))

    def forward(self, rows: int, coins: Coins) -> tuple[Tensor, Tensor]:
        """Bands, and their one-hots with the gradient of the probabilities passed straight on."""
        logits = self.layers(coins.normal((rows, _LATENT))) + self.log_prior
        codes, chances = self.draw(logits.detach(), coins), self.softmax(logits)
        return codes, self.one_hot(codes) + chances - chances.detach()

    def generate(self, rows: int, coins: Coins) -> Tensor:
        return self.forward(rows, coins)[0]


@versioned(3)
@dataclass(kw_only=True)
class PrivateGAN(PrivateNetwork):
    """A GAN that shares its columns, histograms and ledger with `PrivateDiffusion`.

    Args:
        epsilon: The whole budget.
        delta: The allowance beyond the bound.
        schema: Public knowledge of the columns, as for `PrivateDiffusion`.
        cells: The most groups into which the model's view of a number is cut.
        steps: Of DP-SGD on the critic.
        batch_size: Real rows in a step, on average.
        learning_rate: Of the critic, at the start.
        width: Of each network's hidden layer.
        clip: The largest norm of one row's gradient.
        histogram_share: Of the budget that is left once the columns are known.
        device: "cpu", "cuda" or "auto".
    """

    learning_rate: float = 0.01
    width: int = 64
    clip: float = 1.0

    def _learn(self, curator: Curator, heading: Heading, seed: int | None) -> Arrays:
        device, seeds = resolve_device(self.device), Randomness(seed, MODEL_STREAM)
        (_, rate, steps), learning_rate = self._plan_training(curator, heading)
        maker_seed, critic_seed, coin_seed = (seeds.integer() for _ in range(3))
        maker, coins = built(self._network, maker_seed, self.device), Coins(coin_seed, device)
        prior = maker.log_prior.exp()
        critic = built(lambda: _perceptron(len(prior), self.width, 1), critic_seed, self.device)
        optimisers = [
            torch.optim.Adam(network.parameters(), betas=(0.5, 0.99), fused=True)
            for network in (critic, maker)
        ]

        def loss(hot: Tensor, sign: int) -> Tensor:
            return nn.functional.softplus(sign * critic(hot - prior))[:, 0]

        def real_loss(codes: Tensor, _: Coins) -> Tensor:
            return loss(maker.one_hot(codes), -1)

        examples = Examples(self._contents.axes())
        set_gradients = curator.gradients(critic, examples, real_loss, self.clip)
        # Fake rows need no noise. They are clipped too, or they would outweigh the real ones.
        clipper = DPSGD(critic, clip=self.clip, noise_multiplier=1, sample_rate=1)
        for step in with_progress(range(steps), "training"):
            for optimiser, share in zip(optimisers, (1.0, 0.3), strict=True):
                optimiser.param_groups[0]["lr"] = share * learning_rate * (1 - step / steps)
            fake = maker(_FAKE_ROWS, coins)[1]
            set_gradients(step)
            sums = clipper.clipped_sum(lambda hot: loss(hot, 1), fake.detach())
            for parameter, total in zip(critic.parameters(), sums, strict=True):
                assert parameter.grad is not None
                parameter.grad.div_(rate * self._contents.rows).add_(total / _FAKE_ROWS)
            optimisers[0].step()
            optimisers[1].zero_grad()
            loss(fake, -1).mean().backward(inputs=list(maker.parameters()))
            optimisers[1].step()
        require_finite(maker.parameters())
        return maker.weights()

    def _network(self) -> _Generator:
        return _Generator(list(self._contents.bands.values()), self.width)


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(0.2), nn.Linear(width, outputs))
