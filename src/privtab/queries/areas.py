"""A tree of areas, and the axis that each of its levels gives a table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from privtab.columns.column import UNKNOWN, Codes
from privtab.common.storable import Storable
from privtab.data.reader.rows import Rows
from privtab.data.values.fields import OTHER
from privtab.data.values.number_format import NumberFormat
from privtab.privacy.log import Entry, Measurement, Query
from privtab.queries.question import Question
from privtab.queries.tally import Labels, Tally

Path = tuple[str, ...]  # an area's code at each level down to its own
WHOLE = "(whole)"


class Tree(Storable):
    """`leaves` are the smallest areas, in order. `OTHER` is the rest of its parent."""

    levels: tuple[str, ...]
    leaves: tuple[Path, ...]

    @classmethod
    def of(cls, levels: Sequence[str], paths: Iterable[Path], closed: bool) -> Self:
        """Unless it is `closed`, the paths may be of any level, and each parent has a rest."""
        leaves = set(paths)
        if not closed:
            parents = {(), *(path[:depth] for path in leaves for depth in range(len(path) + 1))}
            leaves = {path + (OTHER,) * (len(levels) - len(path)) for path in parents}
        codes = in_order({code for path in leaves for code in path})
        ranks = {code: rank for rank, code in enumerate([*codes, "", OTHER])}
        return cls(tuple(levels), tuple(sorted(leaves, key=lambda x: [*map(ranks.get, x)])))

    @cached_property
    def paths(self) -> list[list[Path]]:
        """Those of each level. The first is the whole."""
        depths = range(len(self.levels) + 1)
        return [list(dict.fromkeys(path[:depth] for path in self.leaves)) for depth in depths]

    def parents(self, depth: int) -> Codes:
        places = {path: place for place, path in enumerate(self.paths[depth - 1])}
        return np.array([places[path[:-1]] for path in self.paths[depth]])

    def starts(self, depth: int) -> Codes:
        """Where each parent's children begin among the areas of this level, and their end."""
        return np.append(0, np.bincount(self.parents(depth)).cumsum())

    def axis(self, depth: int) -> "Areas":
        names = tuple(map(_joined, self.paths[depth]))
        return Areas(_joined(self.levels[:depth]), names, True, self, depth)

    def question_at(self, depth: int, question: Question) -> Question:
        """The same question with no levels, by the areas of one."""
        areas = [_joined(self.levels[:depth])] if depth else []
        return replace(question, levels=(), by=(*areas, *question.by))


class Areas(Labels):
    """A place for each area of one level. A code need be unique only within its parent."""

    tree: Tree
    depth: int

    def places(self, rows: Rows) -> Codes:
        places = np.zeros(len(rows), np.int64)
        for depth, name in enumerate(self.tree.levels[: self.depth], 1):
            parents, paths = self.tree.parents(depth), self.tree.paths[depth]
            own, codes = pd.factorize(np.array([path[-1] for path in paths], object))
            labels = Labels(name, tuple(codes), closed=False)
            keys = pd.Index(parents * len(labels) + own)
            found = keys.get_indexer(pd.Index(places * len(labels) + labels.places(rows)))
            rests = np.full(parents[-1] + 2, UNKNOWN)  # the last is for a row with no parent
            rests[parents[codes[own] == OTHER]] = np.flatnonzero(codes[own] == OTHER)
            places = np.where(found < 0, rests[places], found)
        return places


class PathVote(Query):
    """How many rows have each combination of texts in these columns."""

    columns: tuple[str, ...]

    def exact(self, rows: Rows) -> Counter[Path]:
        return rows.combinations(self.columns)


def areas_of(entry: Entry) -> Areas | None:
    """The first axis of a measured table, if that is of areas."""
    if not (isinstance(entry, Measurement) and isinstance(entry.query, Tally)):
        return None
    return next((axis for axis in entry.query.axes[:1] if isinstance(axis, Areas)), None)


def in_order(texts: Iterable[str]) -> list[str]:
    """Numbers in their order, and then words. It leaves out the gap and `OTHER`."""
    own = list(set(texts) - {"", OTHER})
    numbers = np.nan_to_num(NumberFormat().parse(own), nan=np.inf).tolist()
    return [text for _, text in sorted(zip(numbers, own, strict=True))]


def _joined(parts: Sequence[str]) -> str:
    """No two paths of a level get the same name."""
    if len(parts) < 2:
        return parts[0] if parts else WHOLE
    return " / ".join(part.replace("/", "//") for part in parts)
