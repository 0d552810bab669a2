"""`PrivateDiffusion`'s network, under each of its two forward processes."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import block_diag
from scipy.special import ndtri
from torch import Tensor, nn

from privtab.columns.bands import Bands
from privtab.common.archive import Arrays
from privtab.data.values.number_line import Values
from privtab.privacy.coins import Coins
from privtab.synthesizers.networks.private_network import BandNetwork, draw_index

_MOST_STEPS = 40  # of masking; a wider table reveals several columns at once, to keep it quick
_TARGET_WEIGHT = 2.0  # of the target's loss, against about a half for each other column
_GAUSSIAN_STEPS = 30
_QUIETEST = 0.1  # of the time; below it each column gives itself away and teaches nothing


class Denoiser(BandNetwork):
    """Reads what is believed of each column, and tilts each column's histogram.

    Beliefs and tilts pass through a few features per column, smooth ones for a quantity. Few
    weights mean little noise, and at zero weights the output is exactly the histograms.
    """

    def __init__(self, columns: Sequence[Bands], width: int, waves: int) -> None:
        super().__init__(columns)
        features = block_diag(*(_features(each, waves) for each in columns))
        self.features, size = nn.Buffer(torch.tensor(features).float()), features.shape[1]
        self.offsets = nn.Buffer(torch.zeros_like(self.log_prior))  # of logits, set after training
        self.hidden = nn.Linear(size + len(columns), width)
        self.output = nn.Linear(size + width, size)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, beliefs: Tensor, certainty: Tensor) -> Tensor:
        """Logits for every band, from each column's expected features and how well it is seen."""
        hidden = nn.functional.silu(self.hidden(torch.cat([beliefs, certainty - 0.5], -1)))
        tilts = self.output(torch.cat([beliefs, hidden], -1))
        return nn.functional.linear(tilts, self.features, self.log_prior + self.offsets)

    def set_weights(self, arrays: Arrays) -> None:
        super().set_weights(arrays)
        self.offsets.copy_(torch.as_tensor(arrays.get("offsets", 0)))

    def cross_entropy(self, logits: Tensor, codes: Tensor) -> Tensor:
        """For each column; zero where the true band is unknown."""
        logits = logits.clamp(-60, 60)
        chosen = logits.gather(-1, codes.clamp(min=0) + self.starts)
        return ((logits.exp() @ self.membership).log() - chosen) * (codes >= 0)


class Masking(Denoiser):
    """Hides whole values at random. The reverse process reveals them, a few columns at a time.

    The column `last`, if there is one, is always revealed last, from all the others.
    """

    def __init__(self, columns: Sequence[Bands], width: int, waves: int, last: int | None) -> None:
        super().__init__(columns, width, waves)
        self._last = last

    def _predict(self, codes: Tensor, seen: Tensor) -> Tensor:
        hot = self.one_hot(torch.where(seen, codes, -1))
        return self.forward(hot @ self.features, seen.float())

    def losses(self, codes: Tensor, coins: Coins, draws: int) -> Tensor:
        """Draws come in pairs that hide opposite parts of the row."""
        drawn = coins.uniform((len(codes), (draws + 1) // 2, len(self.sizes) + 1))
        seen = drawn[..., 1:] < drawn[..., :1]
        seen = torch.cat([seen, ~seen], 1)[:, :draws]
        weights = ~seen / draws
        if self._last is not None:  # one more draw, which hides that column alone
            seen = torch.cat([seen, torch.ones_like(seen[:, :1])], 1)
            weights = torch.cat([weights, torch.zeros_like(weights[:, :1])], 1)
            seen[:, :, self._last], weights[:, :, self._last] = False, 0.0
            weights[:, -1, self._last] = _TARGET_WEIGHT
        codes = codes[:, None].expand_as(seen)
        errors = self.cross_entropy(self._predict(codes, seen & (codes >= 0)), codes)
        return (errors * weights).sum((1, 2))

    def generate(self, rows: int, coins: Coins, steps: int | None = None) -> Tensor:
        columns = len(self.sizes)
        cuts = np.linspace(0, columns, min(steps or _MOST_STEPS, columns) + 1).round()
        order = coins.uniform((rows, columns))
        if self._last is not None:
            order[:, self._last] = 2.0
            if len(cuts) > 2:
                cuts = np.append(np.linspace(0, columns - 1, len(cuts) - 1).round(), columns)
        turn = order.argsort(1).argsort(1)
        codes = torch.zeros_like(turn)
        for before, after in pairwise(cuts):
            for column, part in enumerate(self._predict(codes, turn < before).split(self.sizes, 1)):
                due = ((turn[:, column] >= before) & (turn[:, column] < after)).nonzero()[:, 0]
                codes[due, column] = draw_index(part[due], coins)
        return codes


class GaussianNoise(Denoiser):
    """Adds noise to a point for each band: a quantity's normal score, or a category's corner."""

    def __init__(self, columns: Sequence[Bands], width: int, waves: int) -> None:
        super().__init__(columns, width, waves)
        self.points = nn.Buffer(torch.tensor(block_diag(*map(_points, columns))).float())

    def _predict(self, noisy: Tensor, signal: Tensor) -> Tensor:
        """The posterior logits: the column's own evidence, plus the network's view of the rest."""
        fit = noisy @ self.points.T - signal * self.points.square().sum(1) / 2
        evidence = fit * signal / (1 - signal**2)
        beliefs = self.softmax(evidence + self.log_prior) @ self.features
        certainty = signal.square().expand(*signal.shape[:-1], len(self.sizes))
        parts = (self.forward(beliefs, certainty) + evidence).split(self.sizes, -1)
        return torch.cat([part - part.detach().amax(-1, keepdim=True) for part in parts], -1)

    def losses(self, codes: Tensor, coins: Coins, draws: int) -> Tensor:
        codes = codes[:, None].expand(-1, draws, -1)
        clean = self.one_hot(codes) @ self.points
        time = _QUIETEST + (1 - _QUIETEST) * coins.uniform((*codes.shape[:2], 1))
        signal, noise = torch.cos(time * math.pi / 2), coins.normal(clean.shape)
        noisy = signal * clean + (1 - signal**2).sqrt() * noise
        return self.cross_entropy(self._predict(noisy, signal), codes).sum(2).mean(1)

    def generate(self, rows: int, coins: Coins, steps: int | None = None) -> Tensor:
        noisy = coins.normal((rows, self.points.shape[1]))
        times = torch.linspace(1, _QUIETEST, steps or _GAUSSIAN_STEPS, device=coins.device)
        signals = torch.cos(times * math.pi / 2)
        for now, then in pairwise(signals):
            clean = self.softmax(self._predict(noisy, now.expand(rows, 1))) @ self.points
            noisy = then * clean + (noisy - now * clean) * ((1 - then**2) / (1 - now**2)).sqrt()
        return self.draw(self._predict(noisy, signals[-1].expand(rows, 1)), coins)


def _features(bands: Bands, waves: int) -> Values:
    """Centred under the histogram, so that a column about which nothing is known reads as zero."""
    shares, ordered = bands.shares, bands.ordered
    frequency = np.arange(1, min(waves, ordered - 1) + 1)
    smooth = np.zeros((len(shares), len(frequency)))
    smooth[:ordered] = np.cos(np.pi * np.outer(np.arange(ordered) + 0.5, frequency) / ordered)
    indicators = np.eye(len(shares))[:, ordered:]
    if not ordered and len(shares) == 2:
        indicators = indicators[:, 1:]
    raw = np.hstack([smooth, indicators]) if len(shares) > 1 else np.zeros((1, 1))
    centred = raw - shares @ raw
    # The added constant keeps a rare category from taking up a row's whole gradient.
    scaled: Values = centred / np.sqrt(shares @ centred**2 + 0.1)
    scaled[:, : len(frequency)] /= np.sqrt(frequency)
    return scaled


def _points(bands: Bands) -> Values:
    shares, ordered = bands.shares, bands.ordered
    corners = np.eye(len(shares))[:, ordered:] * math.sqrt(2)
    if not ordered:
        return corners - shares @ corners
    line = shares[:ordered] / shares[:ordered].sum()
    scores = np.pad(ndtri(line.cumsum() - line / 2), (0, len(shares) - ordered))
    return np.column_stack([scores, corners])
