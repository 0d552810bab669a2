"""A share is the mean of an amount that is 1 or 0, among the rows that have no gap."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from privtab.columns.column import UNKNOWN
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Rows
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import Values
from privtab.queries.answer import MISSING
from privtab.queries.evidence import Evidence, Side
from privtab.queries.groups import Grouping, grouping_of
from privtab.queries.parsing import near
from privtab.queries.question import Question
from privtab.queries.signs import SIGN
from privtab.queries.slices import Slices
from privtab.queries.tally import Labels
from privtab.queries.totals.intervals import Amounts


def parts_of(question: Question, evidence: Evidence) -> Grouping:
    """The groups of the column whose shares are asked for."""
    if question.value is None or question.column in question.bands:
        return grouping_of(question.column, question, evidence)
    axis = Labels(question.column, tuple(dict.fromkeys([question.value, ""])), closed=False)
    return Grouping(question.column, [question.value], axis, np.zeros(1, np.int64))


def columns_of(parts: Grouping) -> list[tuple[str, int]]:
    """The name of each share, and its place."""
    listed = zip(parts.names, parts.listed.tolist(), strict=True)
    return [(f"{parts.column}={name}", at) for name, at in listed if name != MISSING]


def indicators(parts: Grouping, rows: Rows) -> dict[str, Values]:
    """For each share, 1 in the rows that count towards it, and NaN in those with a gap."""
    places = parts.axis.places(rows)
    is_gap = np.isin(places, [UNKNOWN, _gap_of(parts)])
    return {name: np.where(is_gap, np.nan, places == at) for name, at in columns_of(parts)}


def amounts_of_shares(parts: Grouping, whole: Slices) -> Iterator[tuple[Slices, Amounts]]:
    """One for each of `columns_of` the parts."""
    side, places = whole.side, whole.side.places % whole.side.size
    shares = parts.parts(side).tocsc()
    gaps = shares[:, [_gap_of(parts)]].toarray()[:, 0] * (_gap_of(parts) != UNKNOWN)
    is_out = (gaps == 1) | (shares.sum(axis=1) == 0)
    rows = whole.histogram.counts if whole.histogram else whole.likely.sum(axis=0)[places]
    # With the noise of an empty `OTHER` in their base, the listed shares would not add up to 1.
    is_idle = (np.array(side.texts) == OTHER) & ~whole.cells.overall().stand_out(SIGN)[0, places]
    for _, at in columns_of(parts):
        own = shares[:, [at]].toarray()[:, 0]
        # Places with the same kinds of bin are alike, and thousands of them would be slow.
        kinds = [np.bincount(places, x) > 0 for x in (is_out, is_idle, own, (1 - own) * ~is_out)]
        slices = whole.merged(np.unique(np.dot([1, 2, 4, 8], kinds), return_inverse=True)[1])
        if own.any() and (side.places[own > 0] == UNKNOWN).all():
            slices = replace(slices, counted=np.zeros_like(slices.counted))
        ends = (own > 0) & np.isclose(own + gaps, 1), own, own > 0
        lows, middles, highs = np.where(is_out, np.nan, ends)
        middles[is_idle & (own == 0)] = np.nan
        optional = is_out | (gaps > 0)
        yield slices, Amounts(lows, middles, highs, optional, rows.clip(0), slices.likely)


def note_on(value: str | None, parts: Grouping, side: Side) -> str:
    """A value that has no bin of its own may be a typing error."""
    if not value or (most := parts.parts(side)[:, [0]].max()) == 1:
        return ""
    hint = near(value, [text for text in side.texts if text and text != OTHER])
    if not most and not side.format:
        raise PrivtabError(f"{value!r} is no value of {parts.column!r}.{hint}")
    return f"This value was not counted on its own, so it may have no rows.{hint}"


def _gap_of(parts: Grouping) -> int:
    if isinstance(parts.axis, Labels):
        values = parts.axis.values
        return values.index("") if "" in values and parts.names != [""] else UNKNOWN
    return len(parts.axis) - 1
