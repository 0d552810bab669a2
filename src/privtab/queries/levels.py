"""Answer a question for the whole and for each area of each level, so that totals add up."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from privtab.common.errors import PrivtabError
from privtab.common.siblings import project_families, round_families
from privtab.data.values.number_line import Values
from privtab.queries import totals
from privtab.queries.answer import MISSING, Answer
from privtab.queries.areas import Tree, areas_of
from privtab.queries.evidence import Evidence, variance_of
from privtab.queries.families import family_of
from privtab.queries.question import Question
from privtab.queries.reconciling import Estimates, reconciled
from privtab.queries.tally import Labels, Tally

Lines = list[list[Answer]]  # those of each area of a level
_ALIKE = 1.1  # areas whose variances are within this factor are answered together, at the larger
_GAPS = 0.01  # of the rows; with fewer, the rows of a mean are taken to be those of its count


class Levels:
    """What a log says about the areas of some levels, which may be the upper ones of its tree."""

    def __init__(self, levels: tuple[str, ...], evidence: Evidence) -> None:
        trees = [axis.tree for x in evidence.log.entries if (axis := areas_of(x))]
        if not (trees := [each for each in trees if each.levels[: len(levels)] == levels]):
            raise PrivtabError(
                f"Nothing was measured with --levels {' '.join(levels)}. Try --by, or ask the "
                "holder for a query with those levels."
            )
        self._tree: Tree = min(trees, key=lambda each: len(each.levels))
        self._evidence, self._depths = evidence, range(len(levels) + 1)
        self._lines: dict[str, list[Lines]] = {}

    def answers(self, question: Question) -> list[Answer]:
        """A line's group starts with its area, which leaves the levels below its own empty."""
        lines = self._unadjusted(question)
        if question.statistic in ("count", "sum", "mean") and _are_determined(lines):
            lines = list(map(_with_estimates, lines, self._adding_up(question)))
        return [
            line._replace(group=(*(x or MISSING for x in path), *blank, *line.group))
            for depth in self._depths
            for blank in [[""] * (self._depths[-1] - depth)]
            for path, own in zip(self._tree.paths[depth], lines[depth], strict=True)
            for line in own
        ]

    def _adding_up(self, question: Question) -> list[Values]:
        """From the top down. Counts are whole and not negative, and a mean is a sum over its rows.

        The tables already add up. What is left comes of bounds, and of clipping in each area.
        """
        counts = self._estimates(replace(question, statistic="count", column=""))
        counts[0] = counts[0].clip(0).round()
        for depth in self._depths[1:]:
            own, starts = counts[depth], self._tree.starts(depth)
            project_families(own, np.ones(own.shape), counts[depth - 1], starts)
            round_families(own, counts[depth - 1], starts, whole := np.empty(own.shape, np.int32))
            own[:] = whole
        if question.statistic == "count":
            return counts
        sums, means = (self._estimates(replace(question, statistic=x)) for x in ("sum", "mean"))
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.nansum(sums[0] / means[0]) < (1 - _GAPS) * counts[0].sum():
                counts = [np.nan_to_num(x, posinf=0).clip(0) for x in map(np.divide, sums, means)]
            sums = [mean * rows for mean, rows in zip(means, counts, strict=True)]
            for depth in self._depths[1:]:
                starts, parents = self._tree.starts(depth)[:-1], self._tree.parents(depth)
                rows = counts[depth] + np.finfo(float).tiny
                left = sums[depth - 1] - np.add.reduceat(sums[depth], starts)
                sums[depth] += left[parents] * (rows / np.add.reduceat(rows, starts)[parents])
            if question.statistic == "sum":
                return sums
            return [
                np.where(n > 0, total / n, np.nan) for total, n in zip(sums, counts, strict=True)
            ]

    def _estimates(self, question: Question) -> list[Values]:
        levels = self._unadjusted(question)
        return [np.nan_to_num([[x.estimate for x in own] for own in lines]) for lines in levels]

    def _unadjusted(self, question: Question) -> list[Lines]:
        if (key := repr(question)) not in self._lines:
            self._lines[key] = [self._at(depth, question) for depth in self._depths]
        return self._lines[key]

    def _at(self, depth: int, question: Question) -> Lines:
        family, own = family_of(question), self._tree.question_at(depth, question)
        found = defaultdict[str, list[Answer]](list)
        for evidence in self._reconciled[depth] if family is totals else [self._evidence]:
            for line in family.answers(own, evidence):
                area, *group = line.group if depth else ("", *line.group)
                found[area].append(line._replace(group=tuple(group)))
        return [found[name or MISSING if depth else ""] for name in self._tree.axis(depth).values]

    @cached_property
    def _reconciled(self) -> list[list[Evidence]]:
        """For each level, logs of its best tables, as if they had been measured."""
        families = defaultdict[Any, list[Any]](list)
        entry: Any
        for entry in self._evidence.log.entries:
            if (areas := areas_of(entry)) and areas.tree is self._tree:
                families[tuple(map(id, entry.query.axes[1:]))].append(entry)
        leaves = len(self._tree.levels)
        tables = [
            (own[0], reconciled(self._tree, list(map(_in_rows, own))))
            for own in families.values()
            if any(each.query.axes[0].depth == leaves for each in own)
        ]
        return [
            list(self._logs(depth, [(entry, found[depth]) for entry, found in tables]))
            for depth in self._depths
        ]

    def _logs(self, depth: int, tables: Sequence[tuple[Any, Estimates]]) -> Iterator[Evidence]:
        axis = self._tree.axis(depth)
        sizes = np.log(tables[0][1].variances[:, 0]) // math.log(_ALIKE) if tables else []
        for size in np.unique(sizes):
            kept, entries = np.flatnonzero(sizes == size), []
            areas = [Labels(axis.column, tuple(axis.values[at] for at in kept), True)] * bool(depth)
            for entry, (values, variances) in tables:
                query = Tally((*areas, *entry.query.axes[1:]), entry.query.unit)
                answer = values[kept].reshape(list(map(len, query.axes))) * query.unit
                scale = _scale_of(variances[kept].max() * query.unit**2, entry.gaussian)
                entries.append(replace(entry, query=query, answer=answer, scale=scale))
            yield replace(self._evidence, log=replace(self._evidence.log, entries=entries))


def _in_rows(entry: Any) -> tuple[int, Values, float]:
    unit, lines = entry.query.unit, entry.answer.reshape(len(entry.answer), -1)
    return entry.query.axes[0].depth, lines / unit, variance_of(entry) / unit**2


def _scale_of(variance: float, gaussian: bool) -> float:
    """A weighted sum of Laplace noises has tails no longer than one with the same variance."""
    return math.sqrt(variance) if gaussian else 0.5 / math.asinh(math.sqrt(0.5 / variance))


def _are_determined(levels: Sequence[Lines]) -> bool:
    return any(math.isfinite(line.estimate) for line in levels[0][0])


def _with_estimates(lines: Lines, estimates: Values) -> Lines:
    """An interval is widened if it must be, to hold its estimate."""
    return [
        [
            line._replace(estimate=x, low=min(line.low, x), high=max(line.high, x))
            for line, x in zip(own, values, strict=True)
        ]
        for own, values in zip(lines, estimates.tolist(), strict=True)
    ]
