"""A GAN whose critic alone reads private rows, by DP-SGD (after Xie et al., 2018)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from privtab.columns.column import Codes
from privtab.columns.queries import Examples
from privtab.common.archive import Arrays
from privtab.common.errors import PrivtabError
from privtab.common.progress import with_progress
from privtab.common.versions import versioned
from privtab.data.reader.rows import Heading
from privtab.privacy.curator import Curator
from privtab.privacy.dpsgd import DPSGD
from privtab.privacy.randomness import Randomness
from privtab.synthesizers.interface import chunk_sizes
from privtab.synthesizers.networks.cell_network import CellLayout
from privtab.synthesizers.networks.private_network import PrivateNetwork
from privtab.synthesizers.networks.training import (
    initialised,
    resolve_device,
    set_weights,
    weights_of,
)

_WEIGHTS_STREAM = 2
_LATENT = 16
_FAKE_ROWS = 512


class _Generator(nn.Module):
    def __init__(self, layout: CellLayout, width: int) -> None:
        super().__init__()
        self.layout = layout
        self.layers = _perceptron(_LATENT, width, len(layout.log_prior))

    def forward(self, rows: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Cells, and their one-hots with the gradient of the probabilities passed straight on."""
        latent = torch.randn((rows, _LATENT), generator=generator, device=generator.device)
        logits = self.layers(latent) + self.layout.log_prior
        codes, chances = self.layout.draw(logits.detach(), generator), self.layout.softmax(logits)
        return codes, self.layout.one_hot(codes) + chances - chances.detach()


@versioned(3)
@dataclass(kw_only=True)
class PrivateGAN(PrivateNetwork):
    """A GAN that shares its survey, histograms and ledger with `PrivateDiffusion`.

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

    steps: int = 600
    batch_size: int = 1024
    learning_rate: float = 0.01
    width: int = 64
    clip: float = 1.0

    def _learn(self, curator: Curator, heading: Heading, seed: int | None) -> Arrays:
        device = resolve_device(self.device)
        (_, rate, steps), learning_rate = self._plan_training(curator, heading)
        randomness = Randomness(seed, _WEIGHTS_STREAM)
        maker = self._maker(randomness.integer())
        layout, prior = maker.layout, maker.layout.log_prior.exp()
        critic = initialised(lambda: _perceptron(len(prior), self.width, 1), randomness.integer())
        critic.to(device)
        generator = torch.Generator(device).manual_seed(randomness.integer())
        optimisers = [
            torch.optim.Adam(network.parameters(), betas=(0.5, 0.99), fused=True)
            for network in (critic, maker)
        ]

        def loss(hot: Tensor, sign: int) -> Tensor:
            return nn.functional.softplus(sign * critic(hot - prior))[:, 0]

        set_gradients = curator.gradients(
            critic,
            Examples(self._axes()),
            lambda codes, _: loss(layout.one_hot(codes), -1),
            self.clip,
        )
        # Fake rows need no noise. They are clipped too, or they would outweigh the real ones.
        clipper = DPSGD(critic, clip=self.clip, noise_multiplier=1, sample_rate=1)
        for step in with_progress(range(steps), "training"):
            for optimiser, share in zip(optimisers, (1.0, 0.3), strict=True):
                optimiser.param_groups[0]["lr"] = share * learning_rate * (1 - step / steps)
            fake = maker(_FAKE_ROWS, generator)[1]
            set_gradients(step)
            sums = clipper.clipped_sum(lambda hot: loss(hot, 1), fake.detach())
            for parameter, total in zip(critic.parameters(), sums, strict=True):
                parameter.grad.div_(rate * self._rows).add_(total / _FAKE_ROWS)
            optimisers[0].step()
            optimisers[1].zero_grad()
            loss(fake, -1).mean().backward(inputs=list(maker.parameters()))
            optimisers[1].step()
        weights = weights_of(maker)
        if not all(np.isfinite(each).all() for each in weights.values()):
            raise PrivtabError("Training diverged: a weight is not finite. Lower learning_rate.")
        return weights

    def _generate(self, rows: int, rng: np.random.Generator, **options: Any) -> Codes:
        maker = self._maker(0)
        set_weights(maker, self._arrays)
        generator = torch.Generator(resolve_device(self.device)).manual_seed(
            int(rng.integers(2**62))
        )
        with torch.no_grad():
            return torch.cat([maker(n, generator)[0] for n in chunk_sizes(rows)]).cpu().numpy()

    def _maker(self, seed: int) -> _Generator:
        layout = CellLayout([each.shares for each in self._bands.values()])
        maker: _Generator = initialised(lambda: _Generator(layout, self.width), seed)
        return maker.to(resolve_device(self.device))


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(0.2), nn.Linear(width, outputs))
