"""TabDDPM's process: Gaussian diffusion for quantities and multinomial diffusion for categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from privtab.privacy.coins import Coins

_TIME_FEATURES = 16
LARGEST_SCORE = 5.2  # of the quantile transform
_LOG_OF_ZERO = math.log(1e-30)  # what the reference implementation puts in its place
# A quotient's gradient divides twice by the lower number, which overflows for a tiny chance.
# Scaling both by a power of two prevents that, and changes no digit.
_HEADROOM = 2.0**80


@dataclass(frozen=True)
class Design:
    """Where our network and the reference's part ways. `TabDDPM` documents each choice."""

    encoding: str = "one-hot"
    projection: int | None = None
    embeddings: str = "fixed"
    sampler: str = "clamped"


_OURS = Design()


def kept_signal(timesteps: int) -> Tensor:
    """The share of the signal, alpha-bar, after 0 to `timesteps` steps of the cosine schedule."""
    time = torch.arange(timesteps + 1, dtype=torch.float64) / timesteps
    curve = torch.cos((time + 0.008) / 1.008 * math.pi / 2) ** 2
    alphas = (curve[1:] / curve[:-1]).clamp(min=0.001)
    return torch.cat([alphas.new_ones(1), alphas.cumprod(0)]).float()


def _waves(timesteps: int, width: int | None) -> Tensor:
    """Features of each time from 0 to `timesteps`: a few of our own, or a transformer's `width`."""
    time = torch.arange(timesteps + 1)[:, None]
    if width is None:
        angles = time / timesteps * torch.logspace(0, 2, _TIME_FEATURES // 2)
        return torch.cat([angles.sin(), angles.cos()], 1)
    pairs = (width + 1) // 2
    angles = (time - 1) * 10_000 ** -(torch.arange(pairs) / pairs)
    return torch.cat([angles.cos(), angles.sin()], 1)[:, :width]


class MixedDiffusion(nn.Module):
    """The denoising network, conditional on a class, with its loss and its reverse process."""

    kept: Tensor
    time_features: Tensor
    sizes: Tensor
    starts: Tensor
    uniform: Tensor
    same_column: Tensor
    earlier: Tensor
    membership: Tensor

    def __init__(
        self,
        numbers: int,
        sizes: Sequence[int],
        classes: int,
        widths: Sequence[int],
        timesteps: int,
        design: Design = _OURS,
    ) -> None:
        super().__init__()
        self.numbers, self.timesteps, self.design = numbers, timesteps, design
        entry, learned = design.projection or widths[0], design.embeddings == "learned"
        counts = torch.tensor(sizes, dtype=torch.int64)
        column = torch.repeat_interleave(counts)
        same_column = (column[:, None] == column).float()
        buffers = {
            "kept": kept_signal(timesteps),
            "time_features": _waves(timesteps, entry if learned else None),
            "sizes": counts,
            "starts": counts.cumsum(0) - counts,
            "uniform": 1 / counts[column],
            "same_column": same_column,  # products with these two give sums within each column
            "earlier": same_column.triu(),
            "membership": (column[:, None] == torch.arange(len(sizes))).float(),
        }
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor)
        size = numbers + len(column)
        self.first = nn.Linear(size + (0 if learned else _TIME_FEATURES), entry)
        self.label = nn.Embedding(classes, entry)
        if learned:
            self.time = nn.Sequential(nn.Linear(entry, entry), nn.SiLU(), nn.Linear(entry, entry))
        else:
            nn.init.normal_(self.label.weight, std=0.1)
        projected = [nn.Linear(entry, widths[0])] if design.projection else []
        pairs = pairwise([*widths, size])
        hidden = (m for pair in pairs for m in (nn.ReLU(inplace=True), nn.Linear(*pair)))
        self.rest = nn.Sequential(*projected, *hidden)

    def forward(self, numbers: Tensor, hot: Tensor, time: Tensor, labels: Tensor) -> Tensor:
        """The noise in each number, then logits of each column's clean category.

        `time` has one value for each row, or one for all of them.
        """
        if self.design.encoding == "log":
            hot = (1 - hot) * _LOG_OF_ZERO
        waves, label = self.time_features.index_select(0, time), self.label(labels)
        if self.design.embeddings == "learned":
            entered = self.first(torch.cat([numbers, hot], 1)).add_(self.time(waves))
            entered += nn.functional.silu(label)
        else:
            entered = self.first(torch.cat([numbers, hot, waves.expand(len(hot), -1)], 1)) + label
        return self.rest(entered)  # type: ignore[no-any-return]

    def one_hot(self, codes: Tensor) -> Tensor:
        hot = self.uniform.new_zeros(len(codes), len(self.uniform))
        return hot.scatter_(1, codes + self.starts, 1.0)

    def posterior(self, noisy: Tensor, clean: Tensor, now: Tensor, then: Tensor) -> Tensor:
        """Each category's chance at an earlier time, given the noisy and the clean category."""
        step = now / then
        return self._normalised(
            torch.lerp(self.uniform, noisy, step) * torch.lerp(self.uniform, clean, then)
        )

    def losses(self, numbers: Tensor, codes: Tensor, labels: Tensor, coins: Coins) -> Tensor:
        """Per row: the noise's mean squared error, plus T times the mean categorical divergence."""
        time = (coins.uniform((len(labels),)) * self.timesteps).long() + 1
        time = time.clamp(max=self.timesteps)
        now, then = self.kept[time, None], self.kept[time - 1, None]
        noise = coins.normal(numbers.shape)
        clean = self.one_hot(codes)
        noisy = self.one_hot(self._draw(torch.lerp(self.uniform, clean, now), coins))
        output = self(now.sqrt() * numbers + (1 - now).sqrt() * noise, noisy, time, labels)
        guessed_noise, logits = output.split([self.numbers, len(self.uniform)], 1)
        true = self.posterior(noisy, clean, now, then)
        guessed = self.posterior(noisy, self._softmax(logits), now, then)
        above, below = ((chances + 1e-30) * _HEADROOM for chances in (true, guessed))
        divergence = (true * (above / below).log()).sum(1)
        squared_error = (guessed_noise - noise).square().sum(1) / max(self.numbers, 1)
        return squared_error + divergence * (self.timesteps / max(len(self.sizes), 1))  # type: ignore[no-any-return]

    def generate(self, labels: Tensor, steps: int, coins: Coins) -> tuple[Tensor, Tensor]:
        """Ancestral sampling. With fewer steps than timesteps it strides over the rest."""
        shape = (len(labels), self.numbers)
        numbers = coins.normal(shape)
        codes = self._draw(self.uniform.expand(len(labels), -1), coins)
        times = np.linspace(self.timesteps, 0, min(steps, self.timesteps) + 1).round().astype(int)
        for time, earlier in pairwise(times.tolist()):
            now, then, hot = self.kept[time], self.kept[earlier], self.one_hot(codes)
            output = self(numbers, hot, labels.new_full((1,), time), labels)
            noise, logits = output.split([self.numbers, len(self.uniform)], 1)
            clean = (numbers - (1 - now).sqrt() * noise) / now.sqrt()
            lost, spread = 1 - now / then, (1 - then) / (1 - now)
            if self.design.sampler == "clamped":
                clean, variance = clean.clamp(-LARGEST_SCORE, LARGEST_SCORE), lost * spread
            else:
                variance = lost * (earlier > 0)
            mean = clean * (then.sqrt() * lost / (1 - now)) + numbers * ((1 - lost).sqrt() * spread)
            numbers = mean + variance.sqrt() * coins.normal(shape)
            codes = self._draw(self.posterior(hot, self._softmax(logits), now, then), coins)
        return numbers, codes

    def _softmax(self, logits: Tensor) -> Tensor:
        return self._normalised(logits.clamp(-30, 30).exp())

    def _normalised(self, weights: Tensor) -> Tensor:
        return weights / (weights @ self.same_column)

    def _draw(self, chances: Tensor, coins: Coins) -> Tensor:
        drawn = coins.uniform((len(chances), len(self.sizes)))
        passed = (chances @ self.earlier < drawn @ self.membership.T).float() @ self.membership
        return torch.minimum(passed.long(), self.sizes - 1)
