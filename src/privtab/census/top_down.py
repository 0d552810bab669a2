"""The method of Ito, Terada, Kato and Matsui, for experiments."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from privtab.census.table import Array, Batch, CountTable
from privtab.common.compiled import in_threads
from privtab.common.siblings import project_families
from privtab.common.versions import versioned
from privtab.privacy.ledger import check_budget
from privtab.privacy.zcdp import rho_of_epsilon

_MOST_DOUBLE_PRECISION_CELLS = 10**7  # beyond this, single precision halves the memory


@versioned(1)
@dataclass(frozen=True)
class PaperTopDown:
    """An exact national table, an equal split, and a projection of each family onto its parent.

    Its noise is seeded and in floating point, so it makes experiments and no release.

    Args:
        epsilon: The whole budget.
        delta: If given, the noise is Gaussian. Otherwise it is Laplace.
        tight: Convert to zCDP by a better bound than the paper's.

    Example:
        >>> PaperTopDown(epsilon=2).scale(levels=4)
        2.0
    """

    epsilon: float
    delta: float | None = None
    tight: bool = False

    def __post_init__(self) -> None:
        check_budget(self.epsilon, self.delta)

    def scale(self, levels: int) -> float:
        """Laplace's b or the Gaussian's sigma, when `levels` levels share the budget."""
        if self.delta is None:
            return levels / self.epsilon
        return math.sqrt(levels / (2 * rho_of_epsilon(self.epsilon, self.delta, tight=self.tight)))

    def estimate(self, table: CountTable, *, seed: int) -> list[Array]:
        """Add noise to each level, and fit it to the level above.

        Args:
            table: The exact counts.
            seed: Decides the noise.

        Returns:
            The table of every level, from the top down, in real numbers.
        """
        levels = len(table.hierarchy.levels)
        scale = self.scale(levels)
        estimates = [table.by_level[0].astype(np.float64)]

        def refine(depth: int, batch: Batch) -> None:
            truth = table.by_level[depth][batch.children]
            rng = np.random.default_rng([seed, depth, batch.children.start])
            if self.delta is None:  # twice as fast as rng.laplace
                noisy = rng.standard_exponential(truth.shape)
                noisy -= rng.standard_exponential(truth.shape)
            else:
                noisy = rng.standard_normal(truth.shape)
            noisy *= scale
            noisy += truth
            parents = estimates[depth - 1][batch.parents]
            project_families(noisy, np.ones(truth.shape), parents, batch.starts)
            estimates[depth][batch.children] = noisy

        for depth in range(1, levels + 1):
            shape = table.by_level[depth].shape
            large = depth == levels and math.prod(shape) > _MOST_DOUBLE_PRECISION_CELLS
            estimates.append(np.empty(shape, np.float32 if large else np.float64))
            in_threads(partial(refine, depth), table.hierarchy.batches(depth, shape[1]))
        return estimates
