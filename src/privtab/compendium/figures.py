"""What a page draws for its author: diagrams, and a slider's axes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from privtab.data.values.number_line import Values

Boxes = Mapping[str, tuple[float, float, str, str]]  # column, row, text and colour
FILLS = {"blue": "#d6e8f5", "orange": "#f6d9c4", "green": "#d3eddf", "grey": "#ececec"}
_WIDTH, _INCHES_PER_ROW = 7.5, 0.95
_MARGIN = 0.04  # of an axis, so that the whole marker shows


def draw_diagram(boxes: Boxes, arrows: Sequence[Sequence[str]]) -> Figure:
    """Boxes and arrows, for networks, pipelines and trees. See `Page.diagram`."""
    columns, rows = [box[0] for box in boxes.values()], [box[1] for box in boxes.values()]
    figure, ax = plt.subplots(figsize=(_WIDTH, _INCHES_PER_ROW * (max(rows) - min(rows) + 1)))
    ax.set(xlim=(min(columns) - 0.5, max(columns) + 0.5), ylim=(max(rows) + 0.5, min(rows) - 0.5))
    ax.axis("off")
    centred: dict[str, Any] = {"ha": "center", "va": "center"}
    outlines = {}
    for name, (x, y, text, colour) in boxes.items():
        style = {"boxstyle": "round,pad=0.5", "fc": FILLS[colour], "ec": "#555555"}
        outlines[name] = ax.text(x, y, text, bbox=style, **centred).get_bbox_patch()
    for start, end, *label in arrows:
        (x0, y0), (x1, y1) = boxes[start][:2], boxes[end][:2]
        ends = {"patchA": outlines[start], "patchB": outlines[end], "color": "black"}
        # A pair of arrows in opposite directions would lie on top of each other.
        bend = 0.3 if any(tuple(other[:2]) == (end, start) for other in arrows) else 0
        shape = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}"}
        arrow = ax.annotate("", (x1, y1), (x0, y0), arrowprops=shape | ends)
        if label:
            side = 0.5 if not bend else float(x0 > x1)
            paper = {"fc": "white", "ec": "none", "pad": 1}
            ax.annotate(label[0], (0.5, side), xycoords=arrow, size=8.5, bbox=paper, **centred)
    return figure


def reveal_points(figure: Figure) -> None:
    """Widen each axis that would cut off a drawn value, as a slider's fixed axes can."""
    for ax in figure.axes:
        for points, transform in _drawn(ax):
            # A reference line spans one axis, and has data on the other alone.
            is_data = transform.contains_branch_seperately(ax.transData)
            columns = np.ma.filled(points, np.nan).reshape(-1, 2).T
            for axis, values, wanted in zip((ax.xaxis, ax.yaxis), columns, is_data, strict=True):
                if wanted:
                    _widen(axis, values)


def _widen(axis: Axis, values: Values) -> None:
    scale = axis.get_transform()
    if axis.get_scale() == "log":
        values = values[values > 0]
    places = scale.transform(values[np.isfinite(values)])
    low, high = sorted(scale.transform(axis.get_view_interval()))
    margin, slack = _MARGIN * (high - low), 1e-9 * (high - low)
    limits = [
        places.min() - margin if (places < low - slack).any() else low,
        places.max() + margin if (places > high + slack).any() else high,
    ]
    if limits != [low, high]:
        axis.set_view_interval(*scale.inverted().transform(limits))


def _drawn(ax: Axes) -> Iterator[tuple[Any, Any]]:
    """Curves, dots, error bars and the tips of bars. Shading may run off the edge."""
    yield from ((line.get_xydata(), line.get_transform()) for line in ax.lines)
    for each in ax.collections:
        if isinstance(each, PathCollection):
            yield each.get_offsets(), each.get_offset_transform()
        elif isinstance(each, LineCollection):
            yield from ((segment, each.get_transform()) for segment in each.get_segments())
    for bars in (each for each in ax.containers if isinstance(each, BarContainer)):
        upright = bars.orientation == "vertical"
        for bar in bars:
            if bar.get_height() if upright else bar.get_width():  # an empty bin hides nothing
                (x, y), box = bar.get_center(), bar.get_bbox()
                yield np.array([x, box.y1] if upright else [box.x1, y]), ax.transData
