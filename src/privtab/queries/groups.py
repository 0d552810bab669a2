"""The groups that a question asks for, and how the bins of a measured table lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from privtab.columns.column import Codes
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import NumberLine
from privtab.queries.answer import MISSING
from privtab.queries.evidence import Evidence, Side
from privtab.queries.question import Question
from privtab.queries.tally import Cuts, Labels, Numbers


@dataclass(frozen=True)
class Grouping:
    """The groups of one column: a name for each place of `axis`."""

    column: str
    names: Sequence[str]
    axis: Labels | Cuts

    def reached(self, side: Side) -> NDArray[np.bool_]:
        """For each bin and group, whether a row in that bin can be in that group."""
        if isinstance(self.axis, Cuts):
            edges = np.array([-np.inf, *self.axis.edges, np.inf])
            inside = (side.highs[:, None] >= edges[:-1]) & (side.lows[:, None] < edges[1:])
            return np.column_stack([inside, np.isnan(side.lows)])
        texts, asked = np.array(side.texts, object), [*self.axis.values, OTHER][: len(self.axis)]
        unlisted = [name not in side.texts or name == OTHER for name in asked]
        is_open = np.array([text in (None, OTHER) for text in side.texts])
        return np.asarray((texts[:, None] == np.array(asked, object)) | np.outer(is_open, unlisted))


def grouping_of(name: str, question: Question, evidence: Evidence) -> Grouping:
    sides = [side for table in evidence.tables for side in table.sides if side.column == name]
    if name in question.bands:
        if not (format := next((side.format for side in sides if side.format), None)):
            raise PrivtabError(f"{name!r} was not measured as a number, so it has no bands.")
        edges, line = question.bands[name], NumberLine(0, 0, -np.inf, np.inf)
        starts = [f"{x:.12g}" for x in edges]
        between = (f"{start} to under {stop}" for start, stop in pairwise(starts))
        names = [f"under {starts[0]}", *between, f"{starts[-1]} and over", MISSING]
        return Grouping(name, names, Cuts(Numbers(name, format, line), np.array(edges, float)))
    texts = dict.fromkeys(text for side in sides for text in side.texts)
    values = tuple(text for text in texts if text not in (None, OTHER))
    axis = Labels(name, values, closed=not {None, OTHER} & texts.keys())  # type: ignore[arg-type]
    return Grouping(name, [x or MISSING for x in (*values, OTHER)][: len(axis)], axis)


def names_of(groupings: Sequence[Grouping]) -> list[tuple[str, ...]]:
    """Every combination, with the last column changing fastest."""
    return list(product(*(each.names for each in groupings)))


def group_of_rows(groupings: Sequence[Grouping], rows: Rows) -> Codes:
    """Each row's place among `names_of`, or -1."""
    found = np.zeros(len(rows), np.int64)
    for each in groupings:
        places = each.axis.places(rows)
        found = np.where((found < 0) | (places < 0), -1, found * len(each.names) + places)
    return found
