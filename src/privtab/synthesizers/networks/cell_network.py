"""A denoiser over cells that starts from the noisy histograms and learns only the dependence."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
import torch
from torch import Tensor, nn

from privtab.columns.bands import Bands
from privtab.data.values.number_line import Values


class CellLayout(nn.Module):
    """All columns' cells side by side, so that one operation serves every column."""

    column_of_cell: Tensor
    membership: Tensor
    starts: Tensor
    log_prior: Tensor

    def __init__(self, shares: Sequence[Values]) -> None:
        super().__init__()
        self.sizes = [len(each) for each in shares]
        column = torch.repeat_interleave(torch.tensor(self.sizes))
        self.register_buffer("column_of_cell", column)
        self.register_buffer("membership", nn.functional.one_hot(column).float())
        self.register_buffer("starts", torch.tensor(np.cumsum([0, *self.sizes[:-1]])))
        self.register_buffer("log_prior", torch.tensor(np.log(np.concatenate(shares))).float())

    def one_hot(self, codes: Tensor) -> Tensor:
        """An unknown cell sets nothing."""
        hot = self.log_prior.new_zeros((*codes.shape[:-1], len(self.log_prior)))
        return hot.scatter_(-1, codes.clamp(min=0) + self.starts, (codes >= 0).float())

    def softmax(self, logits: Tensor) -> Tensor:
        return torch.cat([part.softmax(-1) for part in logits.split(self.sizes, -1)], -1)

    def cross_entropy(self, logits: Tensor, codes: Tensor) -> Tensor:
        """For each column; zero where the true cell is unknown."""
        logits = logits.clamp(-60, 60)
        chosen = logits.gather(-1, codes.clamp(min=0) + self.starts)
        return ((logits.exp() @ self.membership).log() - chosen) * (codes >= 0)

    def draw(self, logits: Tensor, generator: torch.Generator) -> Tensor:
        parts = logits.split(self.sizes, -1)
        return torch.stack([draw_index(part, generator) for part in parts], -1)


def draw_index(logits: Tensor, generator: torch.Generator) -> Tensor:
    cumulative = logits.softmax(-1).cumsum(-1)
    coin = torch.rand((*logits.shape[:-1], 1), generator=generator, device=logits.device)
    return (cumulative[..., :-1] < coin).sum(-1)


class CellDenoiser(nn.Module):
    """Reads what is believed of each column, and tilts each column's histogram.

    Beliefs and tilts pass through a few features per column, smooth ones for a quantity. Few
    weights mean little noise, and at zero weights the output is exactly the histograms.
    """

    features: Tensor
    column_of_feature: Tensor
    offsets: Tensor  # of the logits, set after training

    def __init__(self, columns: Sequence[Bands], width: int, waves: int) -> None:
        super().__init__()
        self.layout = CellLayout([each.shares for each in columns])
        blocks = [_features(each, waves) for each in columns]
        counts = torch.tensor([block.shape[1] for block in blocks])
        self.register_buffer("features", torch.tensor(scipy.linalg.block_diag(*blocks)).float())
        self.register_buffer("column_of_feature", torch.repeat_interleave(counts))
        self.register_buffer("offsets", torch.zeros_like(self.layout.log_prior))
        size = int(counts.sum())
        self.hidden = nn.Linear(size + len(columns), width)
        self.output = nn.Linear(size + width, size)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, beliefs: Tensor, certainty: Tensor) -> Tensor:
        """Logits for every cell, from each column's expected features and how well it is seen."""
        hidden = nn.functional.silu(self.hidden(torch.cat([beliefs, certainty - 0.5], -1)))
        tilts = self.output(torch.cat([beliefs, hidden], -1))
        return nn.functional.linear(tilts, self.features, self.layout.log_prior + self.offsets)


def _features(cells: Bands, waves: int) -> Values:
    """Centred under the histogram, so that a column about which nothing is known reads as zero."""
    shares, ordered = cells.shares, cells.ordered
    frequency = np.arange(1, min(waves, ordered - 1) + 1)
    smooth = np.zeros((len(shares), len(frequency)))
    smooth[:ordered] = np.cos(
        np.pi * np.outer(np.arange(ordered) + 0.5, frequency) / max(ordered, 1)
    )
    indicators = np.eye(len(shares))[:, ordered:]
    if not ordered and len(shares) == 2:
        indicators = indicators[:, 1:]
    raw = np.hstack([smooth, indicators]) if len(shares) > 1 else np.zeros((1, 1))
    centred = raw - shares @ raw
    # The added constant keeps a rare category from taking up a row's whole gradient.
    scaled: Values = centred / np.sqrt(shares @ centred**2 + 0.1)
    scaled[:, : len(frequency)] /= np.sqrt(frequency)
    return scaled
