"""Write a document from a Jinja template that reads as the document does."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from privtab.common.markdown import code, prose, table


def document(path: Path, block: str | None = None, /, **fields: Any) -> str:
    """The template at `path`, or one `block` of it, filled with `fields`.

    A line that ends in a backslash goes on in the next. In Markdown, a user's text must pass the
    filter `code` or `prose`.
    """
    jinja = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    jinja.filters |= {"code": code, "prose": prose, "table": table, "format": format}
    template = jinja.from_string(path.read_text("utf-8").replace("\\\n", ""))
    render = template.blocks[block] if block else template.root_render_func
    return "".join(render(template.new_context(fields)))
