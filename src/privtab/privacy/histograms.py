"""Cut each surveyed column into bins, and measure how many rows each bin holds."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from privtab.data.columns import Column
from privtab.data.fields import OTHER
from privtab.data.number_line import Values
from privtab.data.rows import Rows
from privtab.privacy.curator import Curator
from privtab.privacy.spread import STANDS_OUT
from privtab.privacy.survey import SurveyedColumn

_MOST_INTERVALS = 128  # each then holds under 1% of the spread, which no analysis will notice
_LEAST_SIGNAL = 4  # an interval should hold so many standard deviations of the noise
_INTERVAL_STANDS_OUT = 1.5  # a second look, which removes most that the survey saw by chance
_LISTED_STANDS_OUT = 2  # a public list makes it likely that a value occurs


def measure_histogram(
    curator: Curator[Rows], name: str, surveyed: SurveyedColumn, scale: float
) -> tuple[Column, Values]:
    """The column with its bins, and the estimated number of rows in each."""
    column = _with_bins(surveyed, scale)

    def query(rows: Rows) -> np.ndarray:
        return rows.histogram(name, column.field.format, column.bins_of, column.size)

    noisy = curator.count("histograms and class prior", query, scale).astype(float)
    texts = [*map(column.common.get, range(len(column.starts))), *column.labels]
    # The survey found mass in every interval. A gap or the rest may well hold none.
    least = {None: _INTERVAL_STANDS_OUT, "": STANDS_OUT, OTHER: STANDS_OUT}
    counts = noisy * (noisy > scale * np.array([least.get(t, _LISTED_STANDS_OUT) for t in texts]))
    weight = scale**2 / (scale**2 + surveyed.common_scale**2)
    for place, text in enumerate(texts):
        earlier = surveyed.common[text or column.field.gap] if text is not None else 0
        if earlier:  # it has been measured twice, and it surely occurs
            counts[place] = max(weight * earlier + (1 - weight) * noisy[place], 1)
    return column, counts if counts.any() else noisy.clip(min=0) + scale


def _with_bins(surveyed: SurveyedColumn, scale: float) -> Column:
    """Each common value gets an interval of its own, which cuts any interval that it lies in."""
    column, spread = surveyed.column, surveyed.spread
    if (line := column.line) is None:
        return column
    rarest_first = [text for text, _ in reversed(surveyed.common.most_common())]
    exact = {step: text for text, step in column.steps_of(rarest_first).items()}
    bins = {step: float(line.after(step)) for step in exact}
    if spread is not None:
        mass = max(_LEAST_SIGNAL * scale, spread.masses.sum() / _MOST_INTERVALS)
        cuts = sorted({*bins, *bins.values()})
        for start, stop in spread.rebinned(line, mass):
            edges = [start, *(cut for cut in cuts if start < cut < stop), stop]
            bins = dict(pairwise(edges)) | bins
    starts = tuple(sorted(bins))
    common = {place: exact[start] for place, start in enumerate(starts) if start in exact}
    return replace(column, starts=starts, stops=tuple(map(bins.__getitem__, starts)), common=common)
