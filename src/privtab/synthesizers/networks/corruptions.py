"""Two forward processes over cells, each with its training loss and its reverse process."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.linalg
import torch
from scipy.special import ndtri
from torch import Tensor

from privtab.columns.bands import Bands
from privtab.data.values.number_line import Values
from privtab.privacy.coins import Coins
from privtab.synthesizers.networks.cell_network import CellDenoiser, draw_index

_MOST_STEPS = 40  # a wider table reveals several columns at once, to keep sampling quick
_TARGET_WEIGHT = 2.0  # of the target's loss, against about a half for each other column


class Masking:
    """Hides whole cells at random. The reverse process reveals them, a few columns at a time.

    The column `last`, if there is one, is always revealed last, from all the others.
    """

    def __init__(self, network: CellDenoiser, last: int | None) -> None:
        self._network, self._last = network, last
        self._columns = len(network.layout.sizes)

    def _predict(self, codes: Tensor, seen: Tensor) -> Tensor:
        network = self._network
        hot = network.layout.one_hot(torch.where(seen, codes, -1))
        return network(hot @ network.features, seen.float())  # type: ignore[no-any-return]

    def losses(self, codes: Tensor, draws: int, coins: Coins) -> Tensor:
        """Draws come in pairs that hide opposite parts of the row."""
        shape = (len(codes), (draws + 1) // 2, self._columns + 1)
        drawn = coins.uniform(shape)
        seen = drawn[..., 1:] < drawn[..., :1]
        seen = torch.cat([seen, ~seen], 1)[:, :draws]
        weights = ~seen / draws
        if self._last is not None:  # one more draw, which hides that column alone
            seen = torch.cat([seen, torch.ones_like(seen[:, :1])], 1)
            weights = torch.cat([weights, torch.zeros_like(weights[:, :1])], 1)
            seen[:, :, self._last], weights[:, :, self._last] = False, 0.0
            weights[:, -1, self._last] = _TARGET_WEIGHT
        codes = codes[:, None].expand_as(seen)
        errors = self._network.layout.cross_entropy(
            self._predict(codes, seen & (codes >= 0)), codes
        )
        return (errors * weights).sum((1, 2))

    def generate(self, rows: int, steps: int | None, generator: torch.Generator) -> Tensor:
        coins = torch.rand((rows, self._columns), generator=generator, device=generator.device)
        if self._last is not None:
            coins[:, self._last] = 2.0
        turn = coins.argsort(1).argsort(1)
        codes = torch.zeros_like(turn)
        cuts = np.linspace(0, self._columns, min(steps or _MOST_STEPS, self._columns) + 1).round()
        if self._last is not None and len(cuts) > 2:
            cuts = np.append(
                np.linspace(0, self._columns - 1, len(cuts) - 1).round(), self._columns
            )
        for before, after in pairwise(cuts):
            logits = self._predict(codes, turn < before).split(self._network.layout.sizes, 1)
            for column, part in enumerate(logits):
                due = ((turn[:, column] >= before) & (turn[:, column] < after)).nonzero()[:, 0]
                codes[due, column] = draw_index(part[due], generator)
        return codes


class GaussianNoise:
    """Adds noise to a point for each cell: a quantity's normal score, or a category's corner."""

    _DEFAULT_STEPS = 30
    _QUIETEST = 0.1  # of the time; below it each column gives itself away and teaches nothing

    def __init__(self, network: CellDenoiser, columns: Sequence[Bands]) -> None:
        self._network = network
        points = scipy.linalg.block_diag(*map(_points, columns))
        self._points = torch.tensor(points).to(network.features)

    def _predict(self, noisy: Tensor, signal: Tensor) -> Tensor:
        """The posterior logits: the column's own evidence, plus the network's view of the rest."""
        network, layout = self._network, self._network.layout
        fit = noisy @ self._points.T - signal * self._points.square().sum(1) / 2
        evidence = fit * signal / (1 - signal**2)
        beliefs = layout.softmax(evidence + layout.log_prior) @ network.features
        certainty = signal.square().expand(*signal.shape[:-1], len(layout.sizes))
        logits = network(beliefs, certainty) + evidence
        parts = logits.split(layout.sizes, -1)
        return torch.cat([part - part.detach().amax(-1, keepdim=True) for part in parts], -1)

    def losses(self, codes: Tensor, draws: int, coins: Coins) -> Tensor:
        codes = codes[:, None].expand(-1, draws, -1)
        layout = self._network.layout
        clean = layout.one_hot(codes) @ self._points
        time = self._QUIETEST + (1 - self._QUIETEST) * coins.uniform((*codes.shape[:2], 1))
        signal, noise = torch.cos(time * math.pi / 2), coins.normal(clean.shape)
        noisy = signal * clean + (1 - signal**2).sqrt() * noise
        return layout.cross_entropy(self._predict(noisy, signal), codes).sum(2).mean(1)

    def generate(self, rows: int, steps: int | None, generator: torch.Generator) -> Tensor:
        layout, device = self._network.layout, generator.device
        noisy = torch.randn((rows, self._points.shape[1]), generator=generator, device=device)
        times = torch.linspace(1, self._QUIETEST, steps or self._DEFAULT_STEPS, device=device)
        signals = torch.cos(times * math.pi / 2)
        for now, then in pairwise(signals):
            clean = layout.softmax(self._predict(noisy, now.expand(rows, 1))) @ self._points
            noisy = then * clean + (noisy - now * clean) * ((1 - then**2) / (1 - now**2)).sqrt()
        return layout.draw(self._predict(noisy, signals[-1].expand(rows, 1)), generator)


def _points(cells: Bands) -> Values:
    shares, ordered = cells.shares, cells.ordered
    corners = np.eye(len(shares))[:, ordered:] * math.sqrt(2)
    if not ordered:
        return corners - shares @ corners
    line = shares[:ordered] / shares[:ordered].sum()
    scores = np.zeros((len(shares), 1))
    scores[:ordered, 0] = ndtri(line.cumsum() - line / 2)
    return np.hstack([scores, corners])
