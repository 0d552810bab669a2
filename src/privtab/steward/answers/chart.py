"""A chart of answers: a panel for each question, and a line for each estimate with its interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from privtab.common.documents import document
from privtab.common.drawing import font_for, is_wide, legible, round_ticks
from privtab.data.values.date_format import DateFormat
from privtab.queries.answer import Answer
from privtab.queries.answering import Answered, has_interval
from privtab.queries.spelling import title_of
from privtab.steward.answers.rounding import plain

_MOST_LINES, _LEAST_LINES = 2000, 20  # of the chart, which nobody scrolls beyond; of a panel
_WIDE = 5  # times the median width; such an interval would squash the others, so it runs off
_LETTER = 7.6  # the width of an ordinary letter, in the pixels of the template


def chart(parts: Sequence[Answered], cautions: Sequence[str]) -> str:
    """The SVG."""
    parts = [level for each in parts for level in _by_level(each)]
    panels = [_panel(each, max(_MOST_LINES // len(parts), _LEAST_LINES)) for each in parts]
    lines = [line for panel in panels for line in panel["lines"]]
    widths = {key: max((_width(x[key]) for x in lines), default=0) for key in ("label", "figures")}
    widths["title"] = max(max(1.3 * _width(x["title"]), 0.85 * _width(x["note"])) for x in panels)
    texts = [*(x["label"] + x["figures"] for x in lines), *(x["title"] + x["note"] for x in panels)]
    fields = {"panels": panels, "cautions": cautions, "widths": widths}
    template = Path(__file__).with_name("chart.svg.jinja")
    return document(template, **fields, font=font_for("".join(texts)))


def _by_level(part: Answered) -> Iterator[Answered]:
    """Each level of areas needs its own scale."""
    levels = part.question.levels
    for depth in range(len(levels) + 1):
        lines = [x for x in part.lines if sum(map(bool, x.group[: len(levels)])) == depth]
        yield Answered(replace(part.question, levels=levels[:depth]), lines, part.format)


def _panel(part: Answered, most: int) -> dict[str, Any]:
    """Places are shares of the axis."""
    shown, question = part.lines[:most], part.question
    start, end = _ends(shown, with_zero=question.statistic not in ("mean", "median", "quantile"))
    names_column = len({line.column for line in shown}) > 1 or question.terms
    lines = []
    for line in shown:
        label = ", ".join(filter(None, [*line.group, line.column if names_column else ""]))
        values = line.estimate, line.low, line.high
        estimate, low, high = _spelled(part, values)
        interval = f"{low} to {high}" if has_interval(line) else "no interval"
        texts = {"label": legible(label or "all", 48), "figures": f"{estimate} ({interval})"}
        places = [None if math.isnan(x) else (x - start) / (end - start) for x in values]
        lines.append(texts | dict(zip(("estimate", "low", "high"), places, strict=True)))
    ticks = np.array([float(f"{each:.13g}") for each in round_ticks(start, end)])
    labels = _spelled(part, ticks.tolist())
    notes = {line.note for line in shown}
    step = 1 + (max(map(len, labels)) > 9)  # longer ones would touch
    return {
        "title": legible(title_of(question), 110),
        "note": legible(notes.pop(), 150) if len(notes) == 1 else "",
        "lines": lines,
        "left_out": len(part.lines) - len(shown),
        "ticks": list(zip((ticks - start) / (end - start), labels, strict=True))[::step],
        "zero": -start / (end - start) if start < 0 < end else None,
    }


def _ends(lines: Sequence[Answer], with_zero: bool) -> tuple[float, float]:
    """Of the axis. A coefficient is judged by whether it passes zero, and a count by its size."""
    values = np.array([(x.low, x.estimate, x.high) for x in lines], float).reshape(-1, 3)
    widths = np.array([each.high - each.low for each in lines])
    if (usual := widths[np.isfinite(widths) & (widths > 0)]).size and not with_zero:
        values = values[~(widths > _WIDE * np.median(usual))]
    known = np.append(values[np.isfinite(values)], [0] * with_zero)
    start, end = (known.min(), known.max()) if known.size else (0, 1)
    margin = max(0.04 * (end - start), 1e-9 * abs(end)) if end > start else max(abs(end) / 10, 1)
    return float(start - margin), float(end + margin)


def _spelled(part: Answered, values: Sequence[float]) -> list[str]:
    """With the same decimals."""
    decimals = max(len(plain(each).partition(".")[2]) for each in values)
    texts = []
    for value in values:
        if isinstance(part.format, DateFormat) and math.isfinite(value):
            texts += part.format.spell([value])
        else:
            spec = f"{',' if abs(value) >= 10_000 else ''}.{decimals}f"  # a year has no comma
            text = "" if math.isnan(value) else format(value, spec)
            texts.append(text.replace("inf", "∞").replace("-", "−"))
    return texts


def _width(text: str) -> float:
    return _LETTER * sum(1.8 if is_wide(letter) else 1 + 0.2 * letter.isupper() for letter in text)
