"""The figures of a report. Each is shown above its caption, which is its alternative text too."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from privtab.common.notebook_output import show_figure
from privtab.common.style import BLACK, BLUE, COLOURS, GREY, SKY, VERMILION, figure_settings
from privtab.report.case import Metrics
from privtab.report.wording import Unit, short

_WIDTH = 4.6  # inches: the labels are then legible on a phone
# A dollar sign in a name is no formula. Hinting takes time, and a browser scales the picture.
_TEXT = {"text.parse_math": False, "text.hinting": "none"}
_SCORES = {
    "three-way error": "Three-way error\n(lower is better)",
    "prediction": "Prediction\n(higher is better)",
}
_ATTACKS = {"membership": "AUROC by distance", "best membership": "Best membership AUROC"}
_MARKERS = "osD^vP*Xhp<>"  # so that methods differ by more than their colour


@contextmanager
def _figure(caption: str, height: float, width: float = _WIDTH, **grid: Any) -> Iterator[Any]:
    """Yields the axes, then shows them. The caller's own settings are neither used nor changed."""
    with mpl.rc_context(mpl.rcParamsDefault | figure_settings() | _TEXT), warnings.catch_warnings():
        # A script that the fonts lack is no fault.
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        figure = Figure((width, height))
        yield figure.subplots(**grid)
        show_figure(figure, caption, crop=False)  # cropping would lay it all out again


def _label_rows(ax: Any, labels: Iterable[str]) -> None:
    lines = [textwrap.fill(short(each, 40), 22) for each in labels]
    ax.set_yticks(range(len(lines)), lines)
    ax.figure.legend(loc="outside upper center", ncols=3)


def attacks(scores: Mapping[str, Metrics], unit: Unit) -> None:
    caption = (
        f"Each attack on the {unit.many} in the data, with its 95% interval, "
        "between the control rows and a full copy."
    )
    control, copy, value = (
        np.array([each.get(key) for each in scores.values()], float)
        for key in ("control", "copy", "value")
    )
    ends = np.array([each.get("interval", (np.nan, np.nan)) for each in scores.values()], float)
    places = np.arange(len(scores))
    with _figure(caption, 1.2 + 0.36 * len(scores)) as ax:
        ax.hlines(places, control, copy, color="#dddddd", lw=8)
        ax.plot(control, places, "|", ms=18, mew=2.5, color=SKY, label="control rows")
        ax.plot(copy, places, "x", ms=8, mew=2, color=VERMILION, label="a full copy")
        ax.hlines(places, *ends.T, color=BLACK)
        ax.plot(value, places, "o", color=BLACK, label="this table")
        _label_rows(ax, scores)
        ax.set(xlabel="Success of the attack", xlim=(-0.03, 1.03), ylim=(len(scores) - 0.5, -0.5))


def distances(percentiles: Mapping[str, Sequence[float]]) -> None:
    caption = (
        "How far real rows are from their closest synthetic row. A leak lifts "
        "the members' curve above the control's."
    )
    styles = {"members": {"color": BLACK}, "control": {"color": SKY, "ls": "--"}}
    with _figure(caption, 3) as ax:
        for role, found in percentiles.items():
            ax.plot(found[:-1], np.linspace(0, 0.99, 100), label=role, **styles[role])
        ax.set_xlabel("Gower distance, on ranks,\nto the closest synthetic row")
        ax.set_ylabel("Share of rows within it")
        ax.legend()


def associations(pairs: Sequence[Metrics]) -> None:
    caption = "A dot per pair of columns. On the line, the strength of their link is kept."
    with _figure(caption, 3.6) as ax:
        for measure, marker in {"Spearman": "o", "eta squared": "s", "Cramér's V": "^"}.items():
            own = [(p["real"], p["synthetic"]) for p in pairs if p["measure"] == measure]
            ax.plot(*np.reshape(own, (-1, 2)).T, marker, alpha=0.7, label=measure)
        ax.axline((0, 0), slope=1, color=GREY, ls=":")
        ax.set(xlabel="Real association", ylabel="Synthetic association")
        ax.legend()


def intervals(overlap: Metrics) -> None:
    caption = (
        f"95% intervals of a logistic regression of {overlap['event']}. Their mean overlap (CIO) "
        f"is {overlap['mean']:.2f}; a term that cannot be estimated from the synthetic rows counts "
        "as 0."
    )
    terms = overlap["terms"]
    with _figure(caption, 1.2 + 0.38 * len(terms)) as ax:
        for role, colour, shift in ("real", BLACK, -0.15), ("synthetic", BLUE, 0.15):
            ends, places = np.array([x[role] for x in terms], float), np.arange(len(terms)) + shift
            ax.hlines(places, *ends.T, color=colour, lw=3, label=role)
            ax.plot(ends.mean(axis=1), places, "|", color=colour)
        labels = (x["term"] + f" ({x['status']})" * (x["status"] != "estimated") for x in terms)
        _label_rows(ax, labels)
        ax.set(xlabel="Log odds (a number is in\nstandard deviations)", ylim=(len(terms), -1))


def frontier(runs: pd.DataFrame, title: str = "") -> None:
    """Draw each method's utility against its budget, and against membership inference.

    Args:
        runs: The result of `compare`: a row per fit, with its `method`, its `epsilon` and the
            scores of `headline`. If they have `best membership` too, that is the attack shown. A
            method with no epsilon has no guarantee.
        title: Starts the caption, for example with the name of the data.
    """
    scores = [name for name in _SCORES if runs[name].notna().any()] or ["marginal error"]
    attack = "best membership" if "best membership" in runs else "membership"
    budgets = sorted(runs["epsilon"].dropna().unique())
    caption = (
        f"{title}{': u' if title else 'U'}tility against the budget (left) and against membership "
        "inference (right), a dot per seed. 'real' is a full copy, and "
        "'independent' has no links between columns."
    )
    if runs["method"].eq("CART").any():
        caption += " 'CART' copies each value from a similar real row, with no guarantee."
    grid = {"nrows": len(scores), "ncols": 2, "sharey": "row", "squeeze": False}
    with _figure(caption, 1 + 2.6 * len(scores), width=8.5, **grid) as axes:
        for (left, right), score in zip(axes, scores, strict=True):
            for place, (method, own) in enumerate(runs.groupby("method", sort=False)):
                style = {"color": COLOURS[str(method)], "marker": _MARKERS[place % len(_MARKERS)]}
                unbounded = 3 * budgets[-1] * 1.07**place
                left.plot(own["epsilon"].fillna(unbounded), own[score], ls="", **style)
                left.plot(own.groupby("epsilon")[score].mean(), color=style["color"], lw=1.2)
                right.plot(own[attack], own[score], ls="", label=method, **style)
            left.set(xscale="log", xlabel="Privacy budget ε", ylabel=_SCORES.get(score, score))
            left.set_xticks(
                np.append(budgets, 4.5 * budgets[-1]), [*(f"{e:g}" for e in budgets), "none"]
            )
            left.minorticks_off()
            right.axvline(0.5, color="#555555", ls=":")
            right.set(xlabel=f"{_ATTACKS[attack]} (0.5 is guessing)")
        right.figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4)
