"""Small charts as SVG. With matplotlib, a report's four took a fifth of a small release."""

import base64
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from privtab.common.drawing import font_for, is_wide, legible, round_ticks
from privtab.report.display import render

_LETTER = 14  # the width of an ordinary letter, in the pixels of `chart.svg`


class Series(NamedTuple):
    shape: str  # a line or a marker that `chart.svg` defines
    colour: str
    strokes: Any  # each a list of points: one for a marker, more for a line. None is left out
    label: str = ""


class Axis(NamedTuple):
    title: Sequence[str]  # by line, as is the label of each tick
    start: float
    end: float
    ticks: Mapping[float, Sequence[str]]

    def share(self, value: Any) -> Any:
        return (value - self.start) / (self.end - self.start)


def numbers(values: Any, title: str = "") -> Axis:
    """An axis that holds 0 and the `values`, with at most seven round ticks."""
    known = np.append(np.array(values, float), 0)
    start, end = np.nanmin(known), np.nanmax(known)
    start, end = np.array([start, end]) + np.array([-0.04, 0.04]) * (end - start or 1)
    labels = {tick: [f"{tick:g}".replace("-", "−")] for tick in round_ticks(start, end)}
    return Axis(title.splitlines(), start, end, labels)


def rows(labels: Iterable[str]) -> Axis:
    """An axis that runs down from 0, with a row for each label."""
    ticks: dict[float, list[str]] = {}
    for place, label in enumerate(labels):
        text = legible(label, 40)
        ticks[place] = textwrap.wrap(text, 14 if is_wide(text) else 22) or [""]
    return Axis((), len(ticks) - 0.5, -0.5, ticks)


def chart(across: Axis, up: Axis, series: Sequence[Series]) -> str:
    """The SVG, in base 64."""
    lines = [line for label in up.ticks.values() for line in label]
    labels = _LETTER * max(len(line) * (1.5 if is_wide(line) else 1) for line in lines)
    drawn = [each._replace(strokes=_shares(each, across, up)) for each in series]
    font = font_for("".join(lines))
    svg = render("chart.svg", across=across, up=up, series=drawn, labels=labels, font=font)
    return base64.b64encode(svg.encode()).decode()


def _shares(series: Series, across: Axis, up: Axis) -> list[Any]:
    """Points as shares of the axes. Strokes that would hide each other are drawn once."""
    x, y = np.moveaxis(np.array(series.strokes, float), -1, 0)
    shares = np.stack([across.share(x), up.share(y)], axis=-1).round(3)
    return list(np.unique(shares[np.isfinite(shares).all(axis=(1, 2))], axis=0).tolist())
