"""Notebook output in which a user's text stays text."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import publish_display_data

from privtab.common.notebook_output import show_figure
from privtab.common.style import apply_style
from privtab.common.thresholds import CARE, FIT, UNFIT
from privtab.report.safety import CONDITIONAL, NO, YES

OLD = "These metrics have no verdict. `privtab report DIR` writes them again with one."
WIDTH = 4.6  # inches of a figure: its labels are then legible on a phone
_LEVELS = {FIT: "good", CARE: "warning", UNFIT: "alarm"}
_LEVELS |= {YES: "good", CONDITIONAL: "warning", NO: "alarm"}


class Markup(str):
    """A table's cell that is HTML already."""


def html(content: str) -> None:
    """Show HTML as it is. The caller escapes any text of a user in it."""
    publish_display_data({"text/html": content})


def paragraph(text: str) -> None:
    """Show plain text."""
    html(f"<p>{escape(text)}</p>")


def table(rows: Iterable[Mapping[Any, Any]]) -> None:
    """Show rows that share their keys as a table, or say that there are none."""
    if not (rows := list(rows)):
        paragraph("None was found.")
        return
    head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
    body = "\n".join(f"<tr>{''.join(_cell(*each) for each in row.items())}</tr>" for row in rows)
    html(f'<table class="evidence"><thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>')


def _cell(label: str, cell: Any) -> str:
    """It carries its heading, for a screen on which the cells of a row stand below each other."""
    content = cell if isinstance(cell, Markup) else escape(str(cell))
    return f'<td data-label="{escape(label)}">{content}</td>'


def linked(text: str, anchor: str) -> Markup:
    """The `text`, as a link to the `anchor` if there is one."""
    return Markup(f'<a href="#{escape(anchor)}">{escape(text)}</a>' if anchor else escape(text))


def level_of(answer: str) -> str:
    """The level of a finding whose colour an `answer` has."""
    return _LEVELS.get(answer, "note")


def badge(answer: str) -> Markup:
    """An `answer` in its colour."""
    return Markup(f'<b class="finding {level_of(answer)}">{escape(answer)}</b>')


@contextmanager
def figure(caption: str, *grid: int, **options: Any) -> Iterator[Any]:
    """Yields the axes, then shows them with the caption."""
    apply_style()
    # A dollar sign in a name is no formula, and a script that the fonts lack is no fault.
    with plt.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        drawing, axes = plt.subplots(*grid, **options)
        yield axes
        show_figure(drawing, caption, crop=False)  # cropping would lay it all out again


def short(text: str, most: int = 24) -> str:
    """Text on one line of at most `most` characters. The cut is in the middle."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def wrapped(text: str) -> str:
    """The label of a row of a chart, on short lines."""
    return textwrap.fill(short(text, 40), 22)


def number(value: float | None) -> str:
    """A score with three decimals."""
    return "not measurable" if value is None else f"{round(value, 3) + 0.0:.3f}"
