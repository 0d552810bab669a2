"""The budget of a synthesizer that measures histograms and then trains by DP-SGD."""

import math
from dataclasses import dataclass

import pandas as pd

from privtab.common.errors import PrivtabError, require_positive
from privtab.privacy.accounting import Accountant, Gaussian, epsilon_spent, noise_for_budget
from privtab.privacy.ledger import BudgetLedger, Charge
from privtab.privacy.randomness import Randomness
from privtab.synthesizers.private import PrivateSynthesizer


@dataclass(kw_only=True)
class PrivateNetwork(PrivateSynthesizer):
    steps: int
    batch_size: int  # on average; it shrinks to the noisy row count
    learning_rate: float
    width: int
    clip: float
    histogram_share: float = 0.15  # roughly, of the squared budget
    accountant: Accountant = "prv"
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        names = ("steps", "batch_size", "learning_rate", "width", "clip")
        require_positive(**{name: getattr(self, name) for name in names})
        if not 0 < self.histogram_share < 1:
            raise PrivtabError(f"histogram_share must be in (0, 1), not {self.histogram_share}.")

    def _prepare(self, table: pd.DataFrame, seed: int | None) -> tuple[Gaussian, BudgetLedger]:
        """Pay for everything but training. Returns the training's mechanism and the full ledger."""
        randomness = Randomness(seed)
        opening = self._open(table, randomness)
        rate = min(1.0, self.batch_size / opening.rows)
        odds = self.histogram_share / (1 - self.histogram_share)

        def plan(noise: float) -> list[Gaussian]:
            histograms = Gaussian(noise / (rate * math.sqrt(self.steps * odds)))
            return [histograms, Gaussian(noise, rate, self.steps)]

        # Both are fixed before either runs, so the accountant may compose them tightly.
        epsilon, delta = opening.epsilon_left, opening.delta_left
        histograms, training = plan(noise_for_budget(epsilon, delta, plan, self.accountant))
        sigma = histograms.noise_multiplier * math.sqrt(table.shape[1])
        self._measure_histograms(table, opening, sigma, randomness)
        first = min(epsilon_spent([histograms], delta, self.accountant), epsilon)
        described = f"DP-SGD, {self.steps} steps, rate {rate:.3g}, noise {training[0]:.3g}"
        charges = [
            *opening.charges,
            Charge("histograms and class prior", f"Gaussian, sigma {sigma:.3g}", first, delta),
            Charge("training", described, epsilon - first),
        ]
        return training, self._closed_ledger(charges, seed)
