"""Execute a report's notebook in its folder, and render it as one self-contained page."""

import base64
import json
import struct
from collections.abc import Iterator, Mapping
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from privtab.common.files import replacing
from privtab.common.notebook_output import NOTE
from privtab.common.progress import announce
from privtab.report import anchors

_TEMPLATES = Path(__file__).with_name("templates")
_LEAST_SCALE, _MOST_SCALE = 0.48, 0.75  # of a figure: its 10-point text is 10 to 16 pixels high
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def publish(template: str, folder: Path, parameters: Mapping[str, Any]) -> None:
    """Write `report.ipynb` and `report.html` in `folder`, readable by their owner alone."""
    from privtab.common.execute import execute

    announce("Writing the report...")
    notebook = execute(_TEMPLATES / f"{template}.py", parameters, {}, cwd=folder)
    for name, text in {
        "report.ipynb": notebook,
        "report.html": render(json.loads(notebook)),
    }.items():
        with replacing(folder / name) as scratch:
            scratch.touch(0o600)
            scratch.write_bytes(text.encode())


def render(notebook: Mapping[str, Any]) -> str:
    chapters: list[str] = []
    body = "\n".join(part for cell in notebook["cells"] for part in _cell(cell, chapters))
    links = (f'<a href="#{anchors.of_heading(title)}">{title}</a>' for title in chapters)
    body = body.replace(anchors.CONTENTS, f"<nav><b>Contents</b>{''.join(links)}</nav>")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>privtab report</title>\n<style>{(_TEMPLATES / 'report.css').read_text()}</style>\n"
        f"</head><body><main>\n{body}\n</main></body></html>\n"
    )


def _cell(cell: Mapping[str, Any], chapters: list[str]) -> Iterator[str]:
    """Prose and outputs. The code is in the notebook beside the page. It adds to `chapters`."""
    if cell["cell_type"] == "markdown":
        markdown = MarkdownIt("commonmark", {"html": False})
        tokens = markdown.parse("".join(cell["source"]))
        for token, title in pairwise(tokens):
            if token.type == "heading_open":
                token.attrSet("id", anchors.of_heading(title.content))
                chapters += [title.content] * (token.tag == "h2")
        yield markdown.renderer.render(tokens, markdown.options, {})
    for output in cell.get("outputs", []):
        data = {kind: "".join(content) for kind, content in output.get("data", {}).items()}
        if png := data.get("image/png"):
            (width,) = struct.unpack_from(">I", base64.b64decode(png), 16)  # from its header
            size = (
                f"min-width: {_LEAST_SCALE * width:.0f}px; max-width: {_MOST_SCALE * width:.0f}px"
            )
            alt = escape(output["metadata"][NOTE]["alt"])
            data["text/html"] = (
                f'<img alt="{alt}" style="{size}" src="data:image/png;base64,{png}">'
            )
        if "text/html" in data:
            yield f'<div class="output">{data["text/html"]}</div>'
