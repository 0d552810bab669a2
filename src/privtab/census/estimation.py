"""From noisy measurements to whole numbers that add up. Nothing here reads a private count.

Going up, each area pools its own measurement with the sum of its children's. Going down, each
family is estimated from that evidence and from its parent's mix, then fitted to its parent.
The robust estimator smooths an area only as far as its measurements rule out a group of people.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from privtab.census.dispersion import Dispersion
from privtab.census.evidence import LEAST_VARIANCE, UNKNOWN, Evidence, gather
from privtab.census.groups import kept_shares
from privtab.census.measurement import CountFacts, Measurements
from privtab.census.projection import project, project_families, round_families
from privtab.census.table import Array, Batch
from privtab.common.compiled import in_threads
from privtab.common.progress import with_progress

ESTIMATORS = ("project", "pool", "shrink", "regress", "robust")  # each adds to the one before
_LEARNING_CELLS = 4_000_000  # so many are ample to learn a dispersion, and this bounds the memory
_PSEUDOCOUNT = 1e-6  # gives an empty area an even mix, and changes no other
_LEAST_UNEVENNESS = 0.05  # noise can push the estimate below 0, as if siblings were all one size
_LEAST_SIZE = 0.25  # people; the prior divides by the size, and an area that seems empty may not be
_SKEW = 0.3  # a gamma distribution's median is about this times variance / mean below its mean
_LEAST_FACTOR = 0.01  # keeps a mean or a correction that should be above 0 from being 0


def estimate(measurements: Measurements) -> list[Array]:
    """The table of every level, from the top down."""
    facts = measurements.facts
    cells, totals = gather(measurements, pool=uses(facts.estimator, "pool"))
    tables = [_top_table(cells[0], totals[0], facts.exact)]
    mix = _mixes(tables[0])[0]
    for depth in with_progress(range(1, len(cells)), "Estimating levels"):
        del cells[0]  # a finished level's evidence is large
        level = _Level(facts, depth, tables[-1], cells[0], measurements.shows_groups)
        prior = level.learn(totals[depth], mix) if uses(facts.estimator, "shrink") else None
        tables.append(level.solve(prior))
    return tables


def uses(estimator: str, idea: str) -> bool:
    return ESTIMATORS.index(estimator) >= ESTIMATORS.index(idea)


def _top_table(cells: Evidence, total: Evidence, invariant: Array | None) -> Array:
    values = cells.linear().values[0]
    if invariant is not None and invariant.size == len(values):
        return invariant.astype(np.int32)
    people = np.maximum(total.linear().values.round(), 0) if invariant is None else invariant
    rounded = np.empty((len(values), 1), np.int32)
    column = project(values[:, None], people[0])
    round_families(column, people.astype(np.float64), np.array([0, len(values)]), rounded)
    return rounded.reshape(1, -1)


def _mixes(counts: Array) -> Array:
    mixes: Array = counts + _PSEUDOCOUNT
    mixes /= mixes.sum(axis=1, keepdims=True)
    return mixes


class _Prior(NamedTuple):
    sizes: Array
    size_variances: Array
    dispersion: Dispersion


@dataclass(frozen=True)
class _Level:
    facts: CountFacts
    depth: int
    above: Array  # the finished table of the parents
    evidence: Evidence  # on the cells of this level
    shows_groups: bool

    def learn(self, totals: Evidence, mix: Array) -> _Prior:
        tree = self.facts.hierarchy
        parents, starts = tree.parents(self.depth), tree.starts[self.depth - 1]
        people = self.above.sum(axis=1, keepdims=True, dtype=float)
        sizes, size_variances = _sizes(totals, people, starts, parents)
        step = max(1, len(parents) * len(mix) // _LEARNING_CELLS)
        sample = np.arange(0, len(parents), step)
        seen = self.evidence.linear(sample)
        usable = np.isfinite(seen.variances) & (np.diff(starts)[parents[sample]] > 1)
        sample = sample[usable]
        residuals = seen.values[usable] - sizes[sample, None] * _mixes(self.above[parents[sample]])
        fpc = (1 - sizes[sample] / people[parents[sample], 0].clip(1)).clip(_LEAST_FACTOR)
        noise, link = seen.variances[usable], uses(self.facts.estimator, "regress")
        dispersion = Dispersion.learn(mix, residuals, sizes[sample], fpc, noise, link)
        return _Prior(sizes, size_variances, dispersion)

    def solve(self, prior: _Prior | None) -> Array:
        table = np.empty((self.facts.hierarchy.sizes[self.depth], self.facts.cells), np.int32)

        def solve_batch(batch: Batch) -> None:
            areas, parents = batch.children, self.above[batch.parents].astype(np.float64)
            seen = self.evidence.linear(areas)
            noise = seen.variances.clip(LEAST_VARIANCE, UNKNOWN)
            if prior is None:
                means = seen.values.astype(np.float64)
                variances = np.outer(noise, np.ones(means.shape[1]))
            else:
                sizes, size_variances = prior.sizes[areas], prior.size_variances[areas]
                expected = np.repeat(_mixes(parents), np.diff(batch.starts), axis=0)
                expected *= sizes[:, None]
                means, variances = prior.dispersion.prior(expected, sizes, size_variances, *seen)
                self.evidence.update(means, variances, areas)
                if uses(self.facts.estimator, "robust"):
                    # Medians err less than means. But the fit returns the difference to the areas
                    # that were not smoothed, so it would inflate them if they are many.
                    if not self.shows_groups:
                        means -= _SKEW * variances / means.clip(_PSEUDOCOUNT)
                    relative = prior.dispersion.unlinked(sizes)
                    noised = {"shown": self.shows_groups, "gaussian": self.evidence.gaussian}
                    kept = kept_shares(seen, expected, size_variances, relative, **noised)
                    means += kept[:, None] * (seen.values - means)
                    variances += kept[:, None] * (noise[:, None] - variances)
            project_families(means, variances, parents, batch.starts)
            round_families(means, parents, batch.starts, table[areas])

        in_threads(solve_batch, self.facts.hierarchy.batches(self.depth, table.shape[1]))
        return table


def _sizes(totals: Evidence, people: Array, starts: Array, parents: Array) -> tuple[Array, Array]:
    """Each area's population and its variance, shrunk toward the mean of its siblings."""
    means = (people[:, 0] / np.diff(starts))[parents].clip(_LEAST_FACTOR)
    seen = totals.linear()
    noise = seen.variances.clip(0, UNKNOWN)
    weights = (np.diff(starts)[parents] > 1) * (means / (means**2 + means + noise)) ** 2
    excess = (seen.values[:, 0] - means) ** 2 - noise - means
    # The squared coefficient of variation of siblings' sizes, with a weak prior of 1.
    unevenness = max(_LEAST_UNEVENNESS, (weights @ excess + 1) / (weights @ means**2 + 1))
    sizes, size_variances = means[:, None].copy(), (means + unevenness * means**2)[:, None]
    totals.update(sizes, size_variances)
    project_families(sizes, size_variances, people, starts)
    return sizes[:, 0].clip(_LEAST_SIZE), size_variances[:, 0]
