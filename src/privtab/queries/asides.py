"""Counts that were made to discover a column. They answer nothing, but sharpen its histogram."""

from dataclasses import replace
from typing import Any

import numpy as np

from privtab.columns.column import UNKNOWN
from privtab.columns.queries import Axis, CrossTable, Intervals, RowCount, ValueCount, Vote
from privtab.data.values.fields import OTHER
from privtab.privacy.log import Log, Measurement
from privtab.queries.evidence import NoisyTable, Side, side_of, variance_of

_PASSED = 2  # scales above its threshold; a count that barely passed is biased by its luck


def asides(log: Log, columns: frozenset[str]) -> list[NoisyTable]:
    """The number of rows, and the columns' common categories and stretches of numbers."""
    found, earlier = [], dict[Any, list[Measurement]]()
    for entry in log.entries:
        match entry:
            case Measurement(query=RowCount()):
                found.append(_table(entry, [], entry.answer[0]))
            case Measurement(query=Vote(source) | ValueCount(source)) if source in columns:
                earlier.setdefault(source, []).append(entry)
            case Measurement(query=CrossTable([Axis() as axis])):
                found += filter(None, (_of(axis, x) for x in earlier.pop(axis.source, ())))
    return found


def _of(axis: Axis, entry: Measurement) -> NoisyTable | None:
    match entry.query:
        case Vote(ballot=ballot) if ballot.question == "text" and not axis.column.line:
            return _common(side_of(axis), entry)
        case ValueCount(skipped=skipped, coding=Intervals() as coding) if axis.column.starts:
            return _stretches(side_of(axis), entry, coding, list(skipped))
    return None


def _common(side: Side, vote: Measurement) -> NoisyTable:
    counts = dict(zip(vote.values, vote.answer.tolist(), strict=True))
    own = np.array([counts.get(text, 0) * (text != OTHER) for text in side.texts], float)
    is_sure = own > (vote.threshold or 0) + _PASSED * vote.scale
    places = np.where(is_sure, is_sure.cumsum() - 1, UNKNOWN)
    return _table(vote, [replace(side, places=places)], own[is_sure])


def _stretches(side: Side, look: Measurement, coding: Intervals, skipped: list[str]) -> NoisyTable:
    """The runs of the histogram's bins that hold the same rows as a run of the look's intervals."""
    is_skipped = np.isin(np.array(side.texts, object), skipped)
    bins = np.flatnonzero(~np.isnan(side.lows) & ~is_skipped & (np.array(side.texts) != OTHER))
    firsts, lasts = coding(side.lows[bins]), coding(side.highs[bins])
    runs = np.cumsum(np.append(True, firsts[1:] != lasts[:-1])[: len(bins)]) - 1
    places, counts, sizes = np.full(len(side.texts), UNKNOWN), [], []
    # The outermost runs also have the rows beyond, which the two may have counted differently.
    for run in np.unique(runs)[1:-1]:
        own = runs == run
        first, last = firsts[own][0], lasts[own][-1]
        is_known = min(firsts[own].min(), lasts[own].min()) != UNKNOWN
        if is_known and (coding.starts[first + 1 : last + 1] == coding.stops[first:last]).all():
            places[bins[own]] = len(counts)
            counts.append(look.answer[first : last + 1].sum())
            sizes.append(last + 1 - first)
    table = _table(look, [replace(side, places=places)], counts)
    return replace(table, variance=table.variance * np.array(sizes))


def _table(entry: Measurement, sides: list[Side], counts: Any) -> NoisyTable:
    return NoisyTable(sides, np.array(counts, float), variance_of(entry), entry.gaussian)
