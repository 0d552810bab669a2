"""Fit a graphical model to noisy marginals with mbi, and keep it as plain conditional tables."""

import os
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import numpy as np
import opt_einsum
from scipy.special import logsumexp

from privtab.columns.column import Codes
from privtab.data.values.number_line import Values

Clique = tuple[int, ...]  # column positions, in rising order
# In an order to draw them in: the chance of each band of a key's last column, given the others'.
Conditionals = dict[Clique, Values]
# Each new marginal makes JAX compile again, and optimising that code costs more than it saves.
_QUICK_COMPILE = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
# This makes AIM four times as fast. But XLA aborts on a flag that it does not know, and later
# versions have dropped it.
_PLAIN_EMITTERS = {"0.10": " --xla_cpu_use_fusion_emitters=false"}


def marginal(model: Conditionals, clique: Clique) -> Values:
    needed, operands = set(clique), list[Any]()
    for columns, chances in reversed(model.items()):
        if columns[-1] in needed:  # a column that nothing needs sums to one, and is left out
            needed.update(columns)
            operands += [chances, columns]
    return np.asarray(opt_einsum.contract(*operands, clique, optimize="greedy"))


def draw(model: Conditionals, rows: int, rng: np.random.Generator) -> Codes:
    codes = np.zeros((rows, len(model)), dtype=np.int64)
    for (*parents, column), chances in model.items():
        cumulative = chances.cumsum(-1)[tuple(codes[:, parents].T)]
        codes[:, column] = (cumulative[..., :-1] < rng.random((rows, 1))).sum(-1)
    return codes


class Estimator:
    def __init__(self, sizes: Sequence[int], total: float) -> None:
        os.environ.setdefault("XLA_FLAGS", _xla_flags(metadata.version("jaxlib")))
        import jax

        jax.config.update("jax_enable_compilation_cache", False)
        with jax.enable_x64():
            import mbi
        self._mbi, self._jax, self._sizes, self._total = mbi, jax, sizes, total
        self._domain = mbi.Domain(_names(range(len(sizes))), sizes)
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

    def fit(self, iterations: int) -> Conditionals:
        mbi, oracle = self._mbi, self._mbi.marginal_oracles.message_passing_hugin
        with self._jax.enable_x64():
            measurements = [
                mbi.LinearMeasurement(noisy.ravel(), _names(clique), precision**-0.5)
                for clique, (noisy, precision) in self._measured.items()
            ]
            self._fitted = mbi.estimation.MirrorDescent(marginal_oracle=oracle).estimate(
                self._domain, measurements, self._total, iters=iterations, warm_start=self._fitted
            )
        return self._conditionals()

    def close(self) -> None:
        self._jax.clear_caches()  # compiled code would otherwise pile up over many fits

    def _conditionals(self) -> Conditionals:
        """Eliminate the columns one by one; in reverse, that is an order to sample them in."""
        potentials, factors = self._fitted.potentials, []
        for names in potentials.cliques:
            columns = [int(name) for name in potentials[names].domain.attributes]
            values = np.asarray(potentials[names].values).transpose(np.argsort(columns))
            factors.append((sorted(columns), values))
        order, _ = self._mbi.junction_tree.greedy_order(self._domain, potentials.cliques)
        tables: Conditionals = {}
        for column in map(int, order):
            used = [factor for factor in factors if column in factor[0]]
            factors = [factor for factor in factors if column not in factor[0]]
            scope = sorted({column}.union(*(columns for columns, _ in used)))
            joint = np.zeros([self._sizes[each] for each in scope])
            for columns, values in used:
                joint += values.reshape([self._sizes[c] if c in columns else 1 for c in scope])
            joint = np.moveaxis(joint, scope.index(column), -1)
            parents, summed = [each for each in scope if each != column], logsumexp(joint, axis=-1)
            tables[*parents, column] = np.exp(joint - summed[..., None])
            factors.append((parents, summed))
        return dict(reversed(tables.items()))


def _names(columns: Any) -> tuple[str, ...]:
    return tuple(map(str, columns))


def _xla_flags(jaxlib: str) -> str:
    return _QUICK_COMPILE + _PLAIN_EMITTERS.get(".".join(jaxlib.split(".")[:2]), "")
