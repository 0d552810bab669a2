"""TabDDPM's process: Gaussian diffusion for quantities and multinomial diffusion for categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from privtab.common.versions import ADDED_LATER
from privtab.privacy.coins import Coins
from privtab.synthesizers.networks.training import Network

_TIME_FEATURES = 16
_LARGEST_SCORE = 5.2  # of the quantile transform
_LOG_OF_ZERO = math.log(1e-30)  # what the reference implementation puts in its place
# A quotient's gradient divides twice by the lower number, which overflows for a tiny chance.
# Scaling both by a power of two prevents that, and changes no digit.
_HEADROOM = 2.0**80


@dataclass(kw_only=True)
class Settings:
    """Those of `TabDDPM`, which documents them. A checkpoint's hash depends on their order."""

    target: str | None = None
    widths: tuple[int, ...] = (64, 64)
    timesteps: int = 100
    steps: int = 2000
    batch_size: int = 1024
    learning_rate: float = 0.005
    epsilon: float | None = None
    delta: float = 1e-9
    noise_multiplier: float | None = None
    clip: float = 1.0
    device: str = "auto"
    encoding: str = field(default="one-hot", metadata=ADDED_LATER)
    projection: int | None = field(default=None, metadata=ADDED_LATER)
    embeddings: str = field(default="fixed", metadata=ADDED_LATER)
    sampler: str = field(default="clamped", metadata=ADDED_LATER)
    decay_steps: int | None = field(default=None, metadata=ADDED_LATER)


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


class MixedDiffusion(Network):
    """The denoising network, conditional on a class, with its loss and its reverse process."""

    def __init__(self, numbers: int, sizes: Sequence[int], classes: int, design: Settings) -> None:
        super().__init__(sizes)
        self.numbers, self.timesteps, self.design = numbers, design.timesteps, design
        widths, size = design.widths, numbers + sum(sizes)
        entry, learned = design.projection or widths[0], design.embeddings == "learned"
        self.kept = nn.Buffer(kept_signal(self.timesteps))
        self.time_features = nn.Buffer(_waves(self.timesteps, entry if learned else None))
        self.last = nn.Buffer(torch.tensor(sizes, dtype=torch.int64) - 1)
        # Products with these two give each column's sum, and its running sum.
        self.same_column = nn.Buffer(self.membership @ self.membership.T)
        self.earlier = nn.Buffer(self.same_column.triu())
        self.uniform = nn.Buffer(1 / self.same_column.sum(0))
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

    def posterior(self, noisy: Tensor, clean: Tensor, now: Tensor, then: Tensor) -> Tensor:
        """Each category's chance at an earlier time, given the noisy and the clean category."""
        step = now / then
        return self._normalised(
            torch.lerp(self.uniform, noisy, step) * torch.lerp(self.uniform, clean, then)
        )

    def losses(self, rows: Sequence[Tensor], coins: Coins) -> Tensor:
        """Per row: the noise's mean squared error, plus T times the mean categorical divergence."""
        numbers, codes, labels = rows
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

    @torch.no_grad()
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
            lost, left = 1 - now / then, (1 - then) / (1 - now)
            if self.design.sampler == "clamped":
                clean, variance = clean.clamp(-_LARGEST_SCORE, _LARGEST_SCORE), lost * left
            else:
                variance = lost * (earlier > 0)
            mean = clean * (then.sqrt() * lost / (1 - now)) + numbers * ((1 - lost).sqrt() * left)
            numbers = mean + variance.sqrt() * coins.normal(shape)
            codes = self._draw(self.posterior(hot, self._softmax(logits), now, then), coins)
        return numbers, codes

    def gradient_parts(self, loss: Tensor) -> dict[str, float]:
        """The squared length of the gradient of `loss` in each part of the network. They add up."""
        names, weights = zip(*self.named_parameters(), strict=True)
        gradients = zip(names, torch.autograd.grad(loss, weights), strict=True)
        squares = {name: each.square() for name, each in gradients}
        cuts = [self.numbers, self.numbers + len(self.uniform)]
        numbers, categories, waves = squares.pop("first.weight").sum(0).tensor_split(cuts)
        parts = {"reading numbers": numbers.sum(), "reading categories": categories.sum()}
        parts |= {"time and class": waves.sum(), "other layers": waves.new_zeros(())}
        for name, square in squares.items():
            is_context = name.startswith(("label.", "time."))
            parts["time and class" if is_context else "other layers"] += square.sum()
        return {part: float(total) for part, total in parts.items()}

    def _softmax(self, logits: Tensor) -> Tensor:
        return self._normalised(logits.clamp(-30, 30).exp())

    def _normalised(self, weights: Tensor) -> Tensor:
        return weights / (weights @ self.same_column)

    def _draw(self, chances: Tensor, coins: Coins) -> Tensor:
        drawn = coins.uniform((len(chances), len(self.sizes)))
        passed = (chances @ self.earlier < drawn @ self.membership.T).float() @ self.membership
        return torch.minimum(passed.long(), self.last)
