"""MST and AIM (McKenna et al., 2021, 2022): select marginals, measure them, fit a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from privtab.columns.column import Codes
from privtab.columns.queries import CrossTable
from privtab.common.archive import Arrays
from privtab.common.errors import require_positive
from privtab.common.extras import require
from privtab.common.progress import with_progress
from privtab.common.versions import versioned
from privtab.data.reader.rows import Heading, Rows
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.privacy.log import Query
from privtab.synthesizers.marginals import graphical
from privtab.synthesizers.marginals.graphical import Clique, Conditionals, Estimator, marginal
from privtab.synthesizers.private import PrivateSynthesizer

_SELECTION_SHARE = 0.1  # of each of AIM's rounds, as in its paper
_ROW = 1024  # one row in a score, which must be whole although estimates are fractions


def _expected_error(sigma: float, cells: int) -> float:
    return math.sqrt(2 / math.pi) * sigma * cells


class TableErrors(Query):
    """How far each table is from its estimate, beyond what noise of this scale would leave."""

    bound = _ROW
    tables: Sequence[CrossTable]
    estimates: Sequence[Values]
    scale: float

    def exact(self, rows: Rows) -> list[int]:
        scores = []
        for table, estimate in zip(self.tables, self.estimates, strict=True):
            counts = rows.once(table, partial(table.exact, rows))
            error = int(np.abs(_ROW * counts - np.rint(_ROW * estimate).astype(np.int64)).sum())
            scores.append(error - round(_ROW * _expected_error(self.scale, estimate.size)))
        return scores


@dataclass(kw_only=True)
class _MarginalBased(PrivateSynthesizer):
    iterations: int = 1000
    _histogram_share: ClassVar[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(iterations=self.iterations)
        self._pairs: dict[Clique, CrossTable] = {}

    def _learn(self, curator: Curator, heading: Heading, seed: int | None) -> Arrays:
        require("marginals")  # before the first charge. Sampling needs no extra
        histograms, _ = self._learn_columns(curator, heading, self._histogram_share, alone=1.0)
        rows, columns = self._contents.rows, self._contents.bands
        estimator = Estimator([len(each.shares) for each in columns.values()], rows)
        for column, (name, bands) in enumerate(columns.items()):
            bins_per_band = np.count_nonzero(bands.bin_shares) / len(bands.shares)
            scale = histograms[name].scale * math.sqrt(bins_per_band)
            estimator.add((column,), rows * bands.shares, scale)
        if len(axes := self._contents.axes()) > 1:
            pairs = combinations(range(len(axes)), 2)
            self._pairs = {pair: CrossTable([axes[at] for at in pair]) for pair in pairs}
            unlinked = enumerate(columns.values())
            self._measure_pairs(curator, estimator, {(at,): each.shares for at, each in unlinked})
        model = estimator.fit(self.iterations)
        estimator.close()
        return {" ".join(map(str, columns)): chances for columns, chances in model.items()}

    def _measure(self, curator: Curator, clique: Clique, rho: float) -> tuple[Values, float]:
        found = curator.count("pairs of columns", self._pairs[clique], curator.scale(rho))
        return found.answer.astype(float), found.scale

    def _select(
        self, curator: Curator, estimates: dict[Clique, Values], rho: float, scale: float = 0
    ) -> Clique:
        query = TableErrors([self._pairs[x] for x in estimates], list(estimates.values()), scale)
        return list(estimates)[curator.choose("choice of pairs", query, rho)]

    def _generate(self, rows: int, rng: np.random.Generator, **options: Any) -> Codes:
        model = {tuple(map(int, k.split())): v for k, v in self._contents.arrays.items()}
        return graphical.draw(model, rows, rng)

    def _measure_pairs(self, curator: Curator, estimator: Estimator, model: Conditionals) -> None:
        raise NotImplementedError


@versioned(4)
@dataclass(kw_only=True)
class MST(_MarginalBased):
    """Measures the pairs of columns that form a maximum spanning tree of dependence.

    Args:
        epsilon: The whole budget.
        delta: The allowance beyond the bound.
        schema: Public knowledge of the columns, as for `PrivateDiffusion`.
        cells: The most groups into which the model's view of a number is cut.
        iterations: Of the final fit of the graphical model.
    """

    _histogram_share = 1 / 3  # the rest is split evenly between choosing and measuring

    def _measure_pairs(self, curator: Curator, estimator: Estimator, model: Conditionals) -> None:
        rows, columns = self._contents.rows, len(model)
        pairs = {pair: rows * marginal(model, pair) for pair in self._pairs}
        each, component = curator.account.left / 2 / (columns - 1), np.arange(columns)
        for _ in range(columns - 1):
            bridges = {k: v for k, v in pairs.items() if component[k[0]] != component[k[1]]}
            edge = self._select(curator, bridges, each)
            component[component == component[edge[0]]] = component[edge[1]]
            estimator.add(edge, *self._measure(curator, edge, each))


@versioned(4)
@dataclass(kw_only=True)
class AIM(_MarginalBased):
    """Measures, round by round, the pair of columns that the model so far gets most wrong.

    Args:
        epsilon: The whole budget.
        delta: The allowance beyond the bound.
        schema: Public knowledge of the columns, as for `PrivateDiffusion`.
        cells: The most groups into which the model's view of a number is cut.
        iterations: Of the final fit of the graphical model.
        rounds_per_column: Sets the most rounds. The original's 16 would take far longer.
        megabytes: The size of the largest model.
    """

    rounds_per_column: float = 2.0
    megabytes: float = 1.0
    _histogram_share = 0.15

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(rounds_per_column=self.rounds_per_column, megabytes=self.megabytes)

    def _measure_pairs(self, curator: Curator, estimator: Estimator, model: Conditionals) -> None:
        rows, columns = self._contents.rows, len(model)
        rounds = math.ceil(self.rounds_per_column * columns)
        each, pairs = curator.account.left / rounds, self._pairs
        for _ in with_progress(range(rounds), "measuring"):
            left = curator.account.left
            last = left < 2 * each * (1 - 1e-9)
            each = left if last else each
            sizes = {pair: estimator.megabytes_with(pair) for pair in pairs}
            limit = max(self.megabytes, min(sizes.values()))
            estimates = {k: rows * marginal(model, k) for k in pairs if sizes[k] <= limit}
            measuring = (1 - _SELECTION_SHARE) * each
            pair = self._select(curator, estimates, each - measuring, curator.scale(measuring))
            noisy, sigma = self._measure(curator, pair, measuring)
            estimator.add(pair, noisy, sigma)
            if last:
                return
            model = estimator.fit(100)
            moved = np.abs(rows * marginal(model, pair) - estimates[pair]).sum()
            if moved <= _expected_error(sigma, noisy.size):  # it taught nothing: halve the noise
                each *= 4
