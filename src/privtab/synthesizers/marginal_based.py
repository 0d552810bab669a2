"""MST and AIM (McKenna et al., 2021, 2022): select marginals, measure them, fit a model."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from privtab.common.errors import require_positive
from privtab.common.progress import with_progress
from privtab.common.versions import versioned
from privtab.privacy.ledger import Charge
from privtab.privacy.randomness import Randomness
from privtab.privacy.zcdp import epsilon_of_rho, rho_of_epsilon
from privtab.synthesizers.cells import UNKNOWN, Codes, Values
from privtab.synthesizers.graphical import Clique, Conditional, Estimator, draw, marginal
from privtab.synthesizers.private import PrivateSynthesizer


class _Curator:
    """The only reader of the private cells. It keeps count of the rho that it spends."""

    def __init__(self, codes: Codes, sizes: list[int], randomness: Randomness) -> None:
        self.sizes, self.spent = sizes, 0.0
        self._codes, self._randomness = np.asfortranarray(codes), randomness
        self._counts: dict[Clique, Values] = {}

    def measure(self, clique: Clique, rho: float) -> tuple[Values, float]:
        self.spent += rho
        counts, sigma = self._count(clique), math.sqrt(0.5 / rho)
        return counts + sigma * self._randomness.normal(counts.size).reshape(counts.shape), sigma

    def select(self, estimates: dict[Clique, Values], rho: float, sigma: float = 0.0) -> Clique:
        """A marginal that is badly estimated, beyond what noise of scale `sigma` would leave.

        One row moves a score by at most 1, and the exponential mechanism is epsilon^2 / 8 zCDP.
        """
        self.spent += rho
        scores = [
            np.abs(self._count(clique) - estimate).sum() - _expected_error(sigma, estimate.size)
            for clique, estimate in estimates.items()
        ]
        chosen = self._randomness.exponential_choice(math.sqrt(8 * rho) / 2 * np.array(scores))
        return list(estimates)[chosen]

    def _count(self, clique: Clique) -> Values:
        if clique not in self._counts:
            codes, shape = self._codes[:, clique], [self.sizes[each] for each in clique]
            cell = np.ravel_multi_index(tuple(codes[(codes != UNKNOWN).all(1)].T), shape)
            counts = np.bincount(cell, minlength=math.prod(shape))
            self._counts[clique] = counts.reshape(shape).astype(np.float64)
        return self._counts[clique]


def _expected_error(sigma: float, cells: int) -> float:
    return math.sqrt(2 / math.pi) * sigma * cells


@dataclass(kw_only=True)
class _MarginalBased(PrivateSynthesizer):
    iterations: int = 1000  # of the final estimate

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(iterations=self.iterations)

    def fit(self, table: pd.DataFrame, *, seed: int | None = None) -> Self:
        randomness = Randomness(seed)
        opening = self._open(table, randomness)
        epsilon, delta = opening.epsilon_left, opening.delta_left
        rho = rho_of_epsilon(epsilon, delta)
        first = rho * (self._histogram_share() if table.shape[1] > 1 else 1.0)
        sigma = math.sqrt(table.shape[1] / (2 * first))
        self._measure_histograms(table, opening, sigma, randomness)
        shares = [cells.shares for cells in self._cells.values()]
        curator = _Curator(self._encode(table), list(map(len, shares)), randomness)
        estimator = Estimator(curator.sizes, self._rows)
        for column, cells in enumerate(self._cells.values()):
            bins_per_cell = np.count_nonzero(cells.bin_shares) / len(shares[column])
            estimator.add((column,), self._rows * shares[column], sigma * math.sqrt(bins_per_cell))
        if len(shares) > 1:
            self._measure_pairs(curator, estimator, rho - first)
        if curator.spent > (rho - first) * (1 + 1e-9):
            raise RuntimeError("The marginals overspent their budget.")
        model = estimator.fit(self.iterations)
        estimator.close()
        self._arrays = {" ".join(map(str, each.columns)): each.chances for each in model}
        spent = min(epsilon_of_rho(first, delta), epsilon)
        charges = [
            Charge("histograms and class prior", f"Gaussian, sigma {sigma:.3g}", spent, delta),
            Charge(
                "pairs of columns",
                f"exponential and Gaussian, rho {rho - first:.3g}",
                epsilon - spent,
            ),
        ]
        self._ledger = self._closed_ledger(opening.charges + charges, seed)
        return self

    def _generate(self, rows: int, rng: np.random.Generator, **options: Any) -> Codes:
        model = [Conditional(tuple(map(int, k.split())), v) for k, v in self._arrays.items()]
        return draw(model, rows, rng)

    def _independent(self) -> list[Conditional]:
        return [Conditional((i,), cells.shares) for i, cells in enumerate(self._cells.values())]

    def _histogram_share(self) -> float:
        raise NotImplementedError

    def _measure_pairs(self, curator: _Curator, estimator: Estimator, rho: float) -> None:
        raise NotImplementedError


@versioned(1)
@dataclass(kw_only=True)
class MST(_MarginalBased):
    """Measures the pairs of columns that form a maximum spanning tree of dependence."""

    def _histogram_share(self) -> float:
        return 1 / 3

    def _measure_pairs(self, curator: _Curator, estimator: Estimator, rho: float) -> None:
        columns, model = len(curator.sizes), self._independent()
        pairs = {
            pair: self._rows * marginal(model, pair) for pair in combinations(range(columns), 2)
        }
        each, component = rho / 2 / (columns - 1), np.arange(columns)
        for _ in range(columns - 1):
            bridges: dict[Clique, Values] = {
                pair: counts for pair, counts in pairs.items() if len(set(component[[*pair]])) == 2
            }
            edge = curator.select(bridges, each)
            component[component == component[edge[0]]] = component[edge[1]]
            estimator.add(edge, *curator.measure(edge, each))


@versioned(1)
@dataclass(kw_only=True)
class AIM(_MarginalBased):
    """Measures, round by round, the pair that the model so far gets most wrong.

    The workload is all pairs of columns, with equal weights.
    """

    rounds_per_column: float = 2.0  # at most; the original's 16 would take far longer
    megabytes: float = 1.0  # largest model

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(rounds_per_column=self.rounds_per_column, megabytes=self.megabytes)

    def _histogram_share(self) -> float:
        return 0.15

    def _measure_pairs(self, curator: _Curator, estimator: Estimator, rho: float) -> None:
        columns, model = len(curator.sizes), self._independent()
        rounds = math.ceil(self.rounds_per_column * columns)
        each, pairs = rho / rounds, list(combinations(range(columns), 2))
        for _ in with_progress(range(rounds), "measuring"):
            left = rho - curator.spent
            last = left < 2 * each * (1 - 1e-9)
            each = left if last else each
            sizes = {pair: estimator.megabytes_with(pair) for pair in pairs}
            limit = max(self.megabytes, min(sizes.values()))
            estimates: dict[Clique, Values] = {
                pair: self._rows * marginal(model, pair) for pair in pairs if sizes[pair] <= limit
            }
            pair = curator.select(estimates, 0.1 * each, math.sqrt(0.5 / (0.9 * each)))
            noisy, sigma = curator.measure(pair, 0.9 * each)
            estimator.add(pair, noisy, sigma)
            if last:
                return
            model = estimator.fit(100)
            moved = np.abs(self._rows * marginal(model, pair) - estimates[pair]).sum()
            if moved <= _expected_error(sigma, noisy.size):  # it taught nothing: halve the noise
                each *= 4
