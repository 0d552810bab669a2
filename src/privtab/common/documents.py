"""Write a Markdown document from a Jinja template that reads as the document does."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from privtab.common.markdown import code, prose, table


def document(template: Path, **fields: Any) -> str:
    """The `template`, filled with `fields`. A user's text must pass `code` or `prose` in it."""
    jinja = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    jinja.filters |= {"code": code, "prose": prose, "table": table, "format": format}
    return jinja.from_string(template.read_text("utf-8")).render(fields)
