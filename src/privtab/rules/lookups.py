"""Learn what each value of one column determines in another, from one noisy table."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtri

from privtab.columns.column import UNKNOWN, Codes, Column
from privtab.columns.discovery import Discovered
from privtab.columns.queries import Axis, CrossTable
from privtab.columns.spread import STANDS_OUT
from privtab.data.values.fields import OTHER
from privtab.data.values.number_line import Values
from privtab.privacy.curator import Curator
from privtab.rules.derivations import Lookup, fixed_texts
from privtab.rules.draft import Mask
from privtab.rules.queries import LookupTable

PURPOSE = "rules"
_MOST_LEVELS = 2000  # of a list; the table then has 4 million counts at most
_MOST_STEPS = 200  # of public bounds, each of whose values gets its own bin
_MOST_INTERVALS = 256
_LEAST_SIGNAL = 6  # standard deviations in an interval, so that its value can be told
_FALSE_PICK = 0.01  # the chance that noise alone picks a value for an empty place
_MOST_UNSOURCED = 0.2  # of the rows; theirs would lose its links to the other columns


def levels_of(curator: Curator, name: str, found: Discovered, scale: float) -> Column:
    """A column with a bin for each value that a lookup can tell apart. Common values are labels."""
    column, line, spread = found.column, found.column.line, found.spread
    if line is None:
        return _shortlisted(curator, name, column, scale) if column.size > _MOST_LEVELS else column
    common, intervals = tuple(column.steps_of(found.common)), []
    first, last = line.steps(np.array([line.low, line.high]))
    if line.step and last - first < _MOST_STEPS:
        common, intervals = (), [(step, step + 1) for step in np.arange(first, last + 1).tolist()]
    elif spread is not None:
        mass = max(_LEAST_SIGNAL * scale, spread.masses.sum() / _MOST_INTERVALS)
        bins = spread.rebinned(line, mass)
        # Cut around each common value, so that no interval is spelled as one of them.
        taken = set(column.steps_of(found.common).values()) if line.step else set()
        cuts = sorted({*taken, *(step + 1 for step in taken)})
        ends = zip(bins.starts.tolist(), bins.stops.tolist(), strict=True)
        edges = ([a, *(cut for cut in cuts if a < cut < b), b] for a, b in ends)
        intervals = [pair for each in edges for pair in pairwise(each) if pair[0] not in taken]
    starts, stops = (tuple(float(each[end]) for each in intervals) for end in (0, 1))
    return replace(column, labels=(*common, *column.labels), starts=starts, stops=stops)


def learn_lookup(
    curator: Curator,
    name: str,
    sources: tuple[str, ...],
    mutual: bool,
    levels: Mapping[str, Column],
    rows: float,
    scale: float,
) -> Lookup:
    lookup, own = Lookup(name, sources, mutual), levels[name]
    query = LookupTable(lookup, {each: levels[each] for each in (name, *sources)})
    noisy = curator.count(PURPOSE, query, scale).answer / scale
    texts, least = fixed_texts(own), -ndtri(_FALSE_PICK / max(own.size, 10))
    is_gap, is_open = texts == own.field.gap, OTHER in own.labels
    # A gap or "(other)" among the sources' bins is no place: its rows are in the last two.
    spelled = [(fixed_texts(levels[each]), levels[each].field.gap) for each in sources]
    is_place = np.concatenate([(each != gap) & (each != OTHER) for each, gap in spelled])
    scores = np.where(is_gap, -np.inf, noisy[:-2])
    sure = is_place & (scores.max(axis=1) > least)
    votes = np.bincount(scores.argmax(axis=1)[sure], scores.max(axis=1)[sure], own.size)
    usual = np.where(is_gap, 0, votes + 1).astype(float)
    picks = _picks(scores, sure if is_open else is_place, sure, usual, mutual, texts == OTHER)
    picks[~is_place] = np.argmax(usual)  # never used, but UNKNOWN would say that one is unknown
    unsourced = np.where(noisy[-2:] > max(least, STANDS_OUT), noisy[-2:], 0)
    modelled = bool(unsourced.sum() * scale > _MOST_UNSOURCED * rows)
    if mutual:  # a value that belongs to a named source cannot belong to "(other)" too
        unsourced[0, picks[is_place & sure & (picks != UNKNOWN)]] = 0
    unsourced[~unsourced.any(axis=1)] = texts == OTHER if is_open else usual
    return replace(
        lookup,
        picks=picks.tolist(),
        gaps=_gap_chances(noisy[:-2, is_gap].sum(axis=1), scores.max(axis=1), sure).tolist(),
        chances=(unsourced / unsourced.sum(axis=1, keepdims=True)).tolist(),
        modelled=modelled,
    )


def _picks(
    scores: Values, wanted: Mask, sure: Mask, usual: Values, mutual: bool, is_other: Mask
) -> Codes:
    """Under a public list, a place whose value does not stand out gets a guess."""
    # About a draw from the posterior of a place that holds two standard deviations of rows.
    luck = np.random.default_rng(0).gumbel(size=scores.shape)
    guesses = 2 * scores + np.log(usual + (usual == 0)) * (not mutual) + luck * (not mutual)
    scores = np.where(sure[:, None], 2 * scores, guesses)
    picks = np.where(wanted, scores.argmax(axis=1), UNKNOWN)
    if not mutual:
        return picks
    values = np.flatnonzero(np.isfinite(scores[0]) & ~is_other)
    places = np.flatnonzero(wanted & ~is_other[picks])
    rows, columns = linear_sum_assignment(scores[np.ix_(places, values)], maximize=True)
    matched = np.full(len(picks), UNKNOWN)
    matched[places[rows]] = values[columns]
    return np.where(matched == picks, picks, UNKNOWN) if is_other.any() else matched


def _gap_chances(gaps: Values, values: Values, sure: Mask) -> Values:
    """Places whose gaps do not stand out share one chance. Counts are in standard deviations."""
    own, values = gaps > STANDS_OUT, np.where(sure, values, 0)
    pooled, shared = gaps[sure & ~own].sum(), 0.0
    if pooled > STANDS_OUT * np.sqrt(np.count_nonzero(sure & ~own)):
        shared = pooled / (pooled + values[~own].sum())
    return np.where(own, gaps / np.maximum(gaps + values, 1), shared)


def _shortlisted(curator: Curator, name: str, column: Column, scale: float) -> Column:
    """The commonest codes of a long list."""
    noisy = curator.count(PURPOSE, CrossTable([Axis(name, column)]), scale).answer
    count = np.clip(np.count_nonzero(noisy > STANDS_OUT * scale), 2, _MOST_LEVELS)
    labels = [column.labels[at] for at in np.sort(np.argsort(-noisy, kind="stable")[:count])]
    labels += [""] * ("" in column.labels)
    kind = replace(column.type, listed=())
    return replace(column, labels=tuple(dict.fromkeys(labels)), type=kind)
