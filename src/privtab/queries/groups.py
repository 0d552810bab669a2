"""The groups that a question asks for, and how the bins of a measured table lie in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from privtab.columns.column import UNKNOWN, Codes
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import OTHER, Format
from privtab.data.values.number_line import NumberLine
from privtab.queries.answer import MISSING, reach
from privtab.queries.evidence import Evidence, Side
from privtab.queries.pooling import Pooled, one_hot, pooled, total
from privtab.queries.question import Question
from privtab.queries.signs import SIGN
from privtab.queries.tally import Cuts, Labels, Numbers

MOST_GROUPS = 100_000  # of a question; a group has up to a few hundred cells
_MOST_UNNAMED = 0.1  # of the rows; with more in stretches of numbers, values make no groups


@dataclass(frozen=True)
class Grouping:
    """The groups of one column. They are the places of `axis` that are `listed`, in that order."""

    column: str
    names: Sequence[str]
    axis: Labels | Cuts
    listed: Codes

    def reached(self, side: Side) -> NDArray[np.bool_]:
        """For each bin and group, whether a row in that bin can be in that group."""
        return np.asarray(self.parts(side)[:, self.listed].toarray() > 0)

    def parts(self, side: Side) -> Any:
        """For each bin, a sparse guess at its share in each place of `axis` that it can reach."""
        axis = self.axis
        weights = _band_parts(axis, side) if isinstance(axis, Cuts) else _label_parts(axis, side)
        return sparse.csr_array(weights / weights.sum(axis=1).clip(1e-300)[:, None])


def grouping_of(name: str, question: Question, evidence: Evidence) -> Grouping:
    """It lists `MISSING` and `OTHER` only where the log shows a sign of their rows."""
    tables = [each for each in pooled(evidence, [name]) if each.sides]
    if name in question.bands:
        tables = [each for each in tables if each.sides[0].format]
        if not tables:
            raise PrivtabError(f"{name!r} was not measured as a number, so it has no bands.")
    if not tables:
        return Grouping(name, [], Labels(name, (), False), np.arange(0))
    table = max(tables, key=lambda each: _detail(each.sides[0]))
    side = table.sides[0]
    if side.format and name in question.bands:
        whole = _banded(name, question.bands[name], side.format)
    else:
        whole = _by_value(table, name in evidence.log.public.heading.orders)
    sure = (whole.parts(side) == 1)[:, whole.listed].tocsc()
    shown = [
        at
        for at, group in enumerate(whole.names)
        if evidence.lists_all
        or group not in (MISSING, OTHER)
        or _has_rows(table, sure[:, [at]].nonzero()[0])
    ]
    return replace(whole, names=[whole.names[at] for at in shown], listed=whole.listed[shown])


def names_of(groupings: Sequence[Grouping]) -> list[tuple[str, ...]]:
    """Every combination, with the last column changing fastest."""
    if (count := math.prod(len(each.names) for each in groupings)) > MOST_GROUPS:
        raise PrivtabError(f"That makes {count:,} groups. The limit is {MOST_GROUPS:,}.")
    return list(product(*(each.names for each in groupings)))


def group_of_rows(groupings: Sequence[Grouping], rows: Rows) -> Codes:
    """Each row's place among `names_of`, or -1."""
    found = np.zeros(len(rows), np.int64)
    for each in groupings:
        groups = np.full(len(each.axis) + 1, UNKNOWN)
        groups[each.listed] = np.arange(len(each.names))
        places = groups[each.axis.places(rows)]
        found = np.where((found < 0) | (places < 0), -1, found * len(each.names) + places)
    return found


def _detail(side: Side) -> tuple[int, int]:
    named = sum(text is not None for text in side.texts)
    return named, int(side.places.max())


def _banded(name: str, edges: Sequence[float], format: Format) -> Grouping:
    starts = format.spell(edges) if isinstance(format, DateFormat) else [f"{x:.12g}" for x in edges]
    under, over = ("before", "later") if isinstance(format, DateFormat) else ("under", "over")
    between = (f"{start} to {under} {stop}" for start, stop in pairwise(starts))
    names = [f"{under} {starts[0]}", *between, f"{starts[-1]} and {over}", MISSING]
    axis = Cuts(Numbers(name, format, NumberLine(0, 0, -np.inf, np.inf)), np.array(edges, float))
    return Grouping(name, names, axis, np.arange(len(axis)))


def _by_value(table: Pooled, is_ordered: bool) -> Grouping:
    """Numbers in their order, and then words in the order of their list."""
    side, rows = table.sides[0], table.cells.counts
    rows = rows.sum(axis=tuple(range(1, rows.ndim)))[side.places]
    unnamed = np.flatnonzero([text is None for text in side.texts])
    is_many = rows[unnamed].sum() > _MOST_UNNAMED * rows.sum() and _has_rows(table, unnamed)
    if is_many or set(side.texts) == {None, ""}:
        raise PrivtabError(
            f"{side.column!r} was measured in stretches of numbers. Say where to cut it, with "
            f"--bands {side.column} and the start of each band."
        )
    order = np.arange(len(side.texts)) if is_ordered else np.argsort(side.lows, kind="stable")
    texts = [text for at in order if (text := side.texts[at]) is not None and text != OTHER]
    values = tuple(sorted(dict.fromkeys(texts), key=lambda text: not text))
    axis = Labels(side.column, values, closed=len(texts) == len(side.texts))
    names = [text or MISSING for text in (*values, OTHER)][: len(axis)]
    return Grouping(side.column, names, axis, np.arange(len(axis)))


def _has_rows(table: Pooled, bins: Codes) -> bool:
    shape = table.cells.counts.shape
    own = np.isin(np.indices(shape)[0], table.sides[0].places[bins]).reshape(1, -1)
    rows = total((table.cells.sums(own * 1.0, 1), np.ones(1)))
    return bool(rows.value > reach(SIGN, rows.normal, rows.laplace))


def _band_parts(axis: Cuts, side: Side) -> Any:
    edges = np.array([-np.inf, *axis.edges, np.inf])
    if not side.format:
        return np.ones((len(side.texts), len(axis)))
    lows, highs = side.lows[:, None], side.highs[:, None]
    if side.knots is not None:  # a row on the next knot has no weight in this one
        highs = np.nextafter(highs, -np.inf).clip(np.append(side.knots, np.nan)[:, None])
    first, last = side.span or (edges[1], edges[-2])
    lengths = np.diff(edges.clip(lows.clip(first, last), highs.clip(first, last)))
    lengths = np.nan_to_num(lengths) + (getattr(side.format, "step", 1) or 1e-9)
    inside = (highs >= edges[:-1]) & (lows < edges[1:])
    is_word = np.isnan(side.lows) | (np.array(side.texts, object) == OTHER)
    return np.column_stack([inside * lengths, is_word * lengths.sum(axis=1)])


def _label_parts(axis: Labels, side: Side) -> Any:
    """A value that has no bin of its own can be in any stretch that holds it, or among the rest."""
    values = np.array(side.format.parse(axis.values) if side.format else np.nan, float)
    values = np.broadcast_to(values, len(axis.values))
    places: dict[Any, int] = {value: at for at, value in enumerate(values.tolist())}
    places |= {text: at for at, text in enumerate(axis.values)}
    rest = UNKNOWN if axis.closed else len(axis.values)
    keys = zip(side.texts, np.where(side.lows == side.highs, side.lows, np.nan), strict=True)
    own = np.array([places.get(text, places.get(value, rest)) for text, value in keys], np.int64)
    unlisted = np.setdiff1d(np.arange(len(axis.values)), own)
    open_bins = np.flatnonzero([text in (None, OTHER) for text in side.texts])
    lows, highs, asked = side.lows[open_bins, None], side.highs[open_bins, None], values[unlisted]
    is_rest = np.array(side.texts, object)[open_bins, None] == OTHER
    bins, at = np.nonzero(((lows <= asked) & (asked <= highs)) | (is_rest & np.isnan(asked)))
    shape = len(own), len(axis)
    return one_hot(own, len(axis)) + sparse.csr_array(
        (np.ones(len(bins)), (open_bins[bins], unlisted[at])), shape
    )
