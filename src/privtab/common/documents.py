"""Write a document from a Jinja template that reads as the document does."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from privtab.common.markdown import code, prose, table


def document(path: Path, block: str | None = None, /, **fields: Any) -> str:
    """The template at `path`, or one `block` of it, filled with `fields`.

    A line that ends in a backslash goes on in the next. In Markdown, a user's text must pass the
    filter `code` or `prose`.
    """
    template = _template(path)
    render = template.blocks[block] if block else template.root_render_func
    return "".join(render(template.new_context(fields)))


@cache
def _template(path: Path) -> Template:
    jinja = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    jinja.filters |= {"code": code, "prose": prose, "table": table, "format": format}
    jinja.filters |= {"counted": counted, "listing": listing, "percent": _percent}
    return jinja.from_string(path.read_text("utf-8").replace("\\\n", ""))


def counted(number: int, noun: str) -> str:
    """As in "1 row" and "2,000 rows"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(items: Iterable[str], most: int) -> str:
    """The first of the `items`, and how many more there are."""
    items = list(items)
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def _percent(share: float) -> str:
    """It never rounds to none or to all."""
    if share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1 - 1e-9:
        return "over 99.9%"
    return f"{share:.1%}" if share < 0.1 or 0.99 < share <= 0.999 else f"{share:.0%}"
