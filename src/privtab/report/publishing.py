"""Execute a report's notebook in its folder, and render it as one self-contained page."""

import json
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from privtab.common.files import replacing
from privtab.common.notebook_output import NOTE
from privtab.common.progress import announce

_TEMPLATES = Path(__file__).with_name("templates")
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
    body = "\n".join(part for cell in notebook["cells"] for part in _cell(cell))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>privtab report</title>\n<style>{(_TEMPLATES / 'report.css').read_text()}</style>\n"
        f"</head><body><main>\n{body}\n</main></body></html>\n"
    )


def _cell(cell: Mapping[str, Any]) -> Iterator[str]:
    """Prose and outputs. The code is in the notebook beside the page."""
    if cell["cell_type"] == "markdown":
        yield MarkdownIt("commonmark", {"html": False}).render("".join(cell["source"]))
    for output in cell.get("outputs", []):
        data = {kind: "".join(content) for kind, content in output.get("data", {}).items()}
        if "image/png" in data:
            alt = escape(output["metadata"][NOTE]["alt"])
            yield f'<img alt="{alt}" src="data:image/png;base64,{data["image/png"]}">'
        elif "text/html" in data:
            yield f'<div class="output">{data["text/html"]}</div>'
