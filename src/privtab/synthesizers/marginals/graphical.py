"""Fit a graphical model to noisy marginals with mbi, and keep it as plain conditional tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np
import opt_einsum
from scipy.special import logsumexp

from privtab.columns.column import Codes
from privtab.data.values.number_line import Values

Clique = tuple[int, ...]  # column positions, in rising order
# Each new marginal makes JAX compile again, and optimising that code costs more than it saves.
_QUICK_COMPILE = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
# This makes AIM four times as fast. But XLA aborts on a flag that it does not know, and later
# versions have dropped it.
_PLAIN_EMITTERS = {"0.10": " --xla_cpu_use_fusion_emitters=false"}


@dataclass(frozen=True)
class Conditional:
    """The chance of each cell of `columns[-1]`, given the cells of the columns before it."""

    columns: Clique
    chances: Values


def marginal(model: Sequence[Conditional], clique: Clique) -> Values:
    needed, operands = set(clique), []
    for table in reversed(model):  # a column that nothing needs sums to one, and is left out
        if table.columns[-1] in needed:
            needed.update(table.columns)
            operands += [table.chances, table.columns]
    return np.asarray(opt_einsum.contract(*operands, clique, optimize="greedy"))


def draw(model: Sequence[Conditional], rows: int, rng: np.random.Generator) -> Codes:
    codes = np.zeros((rows, len(model)), dtype=np.int64)
    for table in model:
        *parents, column = table.columns
        cumulative = table.chances.cumsum(-1)[tuple(codes[:, parents].T)]
        codes[:, column] = (cumulative[..., :-1] < rng.random((rows, 1))).sum(-1)
    return codes


class Estimator:
    def __init__(self, sizes: Sequence[int], total: float) -> None:
        self._mbi, self._jax = _import_mbi()
        self._sizes, self._total = list(sizes), total
        self._domain = self._mbi.Domain(_names(range(len(sizes))), sizes)
        self._measured: dict[Clique, tuple[Values, float]] = {}
        self._fitted: Any = None

    def add(self, clique: Clique, noisy: Values, sigma: float) -> None:
        """A repeat is averaged with the earlier answers, by their precisions."""
        before, precision = self._measured.get(clique, (noisy, 0.0))
        total = precision + sigma**-2
        self._measured[clique] = (before * precision + noisy * sigma**-2) / total, total

    def megabytes_with(self, clique: Clique) -> float:
        cliques = [_names(each) for each in (*self._measured, clique)]
        return float(self._mbi.junction_tree.hypothetical_model_size(self._domain, cliques))

    def fit(self, iterations: int) -> list[Conditional]:
        mbi = self._mbi
        with self._jax.enable_x64():
            measurements = [
                mbi.LinearMeasurement(noisy.ravel(), _names(clique), precision**-0.5)
                for clique, (noisy, precision) in self._measured.items()
            ]
            descent = mbi.estimation.MirrorDescent(
                marginal_oracle=mbi.marginal_oracles.message_passing_hugin
            )
            self._fitted = descent.estimate(
                self._domain, measurements, self._total, iters=iterations, warm_start=self._fitted
            )
        return self._conditionals()

    def close(self) -> None:
        self._jax.clear_caches()  # compiled code would otherwise pile up over many fits

    def _conditionals(self) -> list[Conditional]:
        """Eliminate the columns one by one; in reverse, that is an order to sample them in."""
        potentials, factors = self._fitted.potentials, []
        for names in potentials.cliques:
            columns = [int(name) for name in potentials[names].domain.attributes]
            values = np.asarray(potentials[names].values).transpose(np.argsort(columns))
            factors.append((sorted(columns), values))
        order, _ = self._mbi.junction_tree.greedy_order(self._domain, potentials.cliques)
        tables = []
        for column in map(int, order):
            used = [factor for factor in factors if column in factor[0]]
            factors = [factor for factor in factors if column not in factor[0]]
            scope = sorted({column}.union(*(columns for columns, _ in used)))
            joint = np.zeros([self._sizes[each] for each in scope])
            for columns, values in used:
                joint += values.reshape([self._sizes[c] if c in columns else 1 for c in scope])
            joint = np.moveaxis(joint, scope.index(column), -1)
            parents, summed = [each for each in scope if each != column], logsumexp(joint, axis=-1)
            tables.append(Conditional((*parents, column), np.exp(joint - summed[..., None])))
            factors.append((parents, summed))
        return tables[::-1]


def _names(columns: Any) -> tuple[str, ...]:
    return tuple(map(str, columns))


def _xla_flags(jaxlib: str) -> str:
    return _QUICK_COMPILE + _PLAIN_EMITTERS.get(".".join(jaxlib.split(".")[:2]), "")


def _import_mbi() -> tuple[Any, Any]:
    os.environ.setdefault("XLA_FLAGS", _xla_flags(metadata.version("jaxlib")))
    import jax

    jax.config.update("jax_enable_compilation_cache", False)
    with jax.enable_x64():
        import mbi
    return mbi, jax
