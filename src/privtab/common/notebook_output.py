"""Blocks of output, which a notebook shows or a report collects. A report needs no IPython."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from typing import TYPE_CHECKING, Any

from privtab.common.style import png_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Block = dict[str, Any]  # as in a notebook's file: its `data` by media type, and its `metadata`
NOTE = "privtab"  # the key of our notes in that metadata
KERNEL_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
}
_collector: ContextVar[list[Block] | None] = ContextVar("collector", default=None)


@contextmanager
def collected(blocks: list[Block]) -> Iterator[list[Block]]:
    """Whatever is shown meanwhile is added to `blocks` instead."""
    token = _collector.set(blocks)
    try:
        yield blocks
    finally:
        _collector.reset(token)


def show(data: dict[str, str], note: dict[str, Any]) -> None:
    metadata = {NOTE: note} if note else {}
    if (blocks := _collector.get()) is not None:
        blocks.append({"data": data, "metadata": metadata})
    elif "IPython" in sys.modules:  # otherwise there is no notebook to show it in
        from IPython.display import publish_display_data

        publish_display_data(data, metadata)


def show_figure(figure: "Figure", caption: str, *, crop: bool = True) -> None:
    """The caption is its alternative text too."""
    show({"image/png": png_of(figure, crop=crop), "text/plain": "Figure"}, {"alt": caption})
    show_paragraph(caption, "figure-caption", {})


def show_paragraph(text: str, style: str, note: dict[str, Any]) -> None:
    show({"text/html": f'<p class="{style}">{escape(text)}</p>', "text/plain": text}, note)


def show_html(html: str, note: dict[str, Any]) -> None:
    show({"text/html": html}, note)
