"""What the synthesizers that train by DP-SGD share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from privtab.columns.bands import Bands
from privtab.columns.column import Codes
from privtab.common.errors import PrivtabError, require_positive
from privtab.data.reader.rows import Heading
from privtab.privacy.accounting import Gaussian
from privtab.privacy.coins import Coins
from privtab.privacy.curator import Curator
from privtab.synthesizers.networks.training import ROWS_AT_ONCE, Network, built
from privtab.synthesizers.private import PrivateSynthesizer

# On a table that is small for its budget, longer or faster training only fits the noise.
_SMALL_STEPS, _SMALL_LEARNING_RATE = 200, 0.01


class BandNetwork(Network):
    """All columns' bands lie side by side, so that one operation serves every column."""

    def __init__(self, columns: Sequence[Bands]) -> None:
        shares = [each.shares for each in columns]
        super().__init__(list(map(len, shares)))
        self.log_prior = nn.Buffer(torch.tensor(np.log(np.concatenate(shares))).float())

    def generate(self, rows: int, coins: Coins) -> Tensor:
        """A band for each row and column."""
        raise NotImplementedError

    def softmax(self, logits: Tensor) -> Tensor:
        return torch.cat([part.softmax(-1) for part in logits.split(self.sizes, -1)], -1)

    def draw(self, logits: Tensor, coins: Coins) -> Tensor:
        return torch.stack([draw_index(part, coins) for part in logits.split(self.sizes, -1)], -1)


def draw_index(logits: Tensor, coins: Coins) -> Tensor:
    cumulative = logits.softmax(-1).cumsum(-1)
    return (cumulative[..., :-1] < coins.uniform((*logits.shape[:-1], 1))).sum(-1)


@dataclass(kw_only=True)
class PrivateNetwork(PrivateSynthesizer):
    steps: int = 600
    batch_size: int = 1024
    learning_rate: float
    width: int
    clip: float
    histogram_share: float = 0.15
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        names = ("steps", "batch_size", "learning_rate", "width", "clip")
        require_positive(**{name: getattr(self, name) for name in names})
        if not 0 < self.histogram_share < 1:
            raise PrivtabError(f"histogram_share must be in (0, 1), not {self.histogram_share}.")

    def _network(self) -> BandNetwork:
        """The one that draws rows, with new weights."""
        raise NotImplementedError

    def _plan_training(self, curator: Curator, heading: Heading) -> tuple[Gaussian, float]:
        """Learn the columns, and pay for the training. Returns it, with its learning rate."""
        _, small = self._learn_columns(curator, heading, self.histogram_share)
        steps = min(self.steps, _SMALL_STEPS) if small else self.steps
        training = curator.pay_for_training(min(1.0, self.batch_size / self._contents.rows), steps)
        return training, min(self.learning_rate, _SMALL_LEARNING_RATE if small else float("inf"))

    @torch.no_grad()
    def _generate(self, rows: int, rng: np.random.Generator, **options: Any) -> Codes:
        network = built(self._network, 0, self.device)
        network.set_weights(self._contents.arrays)
        coins, sizes = network.coins(rng), np.diff([*range(0, rows, ROWS_AT_ONCE), rows]).tolist()
        return torch.cat([network.generate(size, coins, **options) for size in sizes]).cpu().numpy()
