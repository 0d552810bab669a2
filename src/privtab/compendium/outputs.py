"""What a page leaves in its outputs' metadata for the page of claims, the runner and the site."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from privtab.common.files import write_atomically
from privtab.common.notebook_output import NOTE

OVERVIEW = "book/_static/verdicts.png"


def note_of(output: Mapping[str, Any], kind: str) -> Any:
    return output.get("metadata", {}).get(NOTE, {}).get(kind)


def cell_notes(cell: Mapping[str, Any], kind: str) -> list[Any]:
    return [note for output in cell.get("outputs", []) if (note := note_of(output, kind))]


def outputs_of(notebook: Path) -> list[Any]:
    cells = json.loads(notebook.read_bytes())["cells"]
    return [output for cell in cells for output in cell.get("outputs", [])]


def notebook_notes(notebook: Path, kind: str) -> list[Any]:
    return cell_notes({"outputs": outputs_of(notebook)}, kind)


def results_read_by(*notebooks: Path) -> set[str]:
    """Their stored results, each as `STEP/KEY.json`."""
    return {name for path in notebooks for note in notebook_notes(path, "results") for name in note}


def copy_overview(claims_page: Path, root: Path) -> None:
    """The front page and the README show the first figure of the executed page, as a file."""
    if figures := [output for output in outputs_of(claims_page) if note_of(output, "alt")]:
        write_atomically(root / OVERVIEW, base64.b64decode(figures[0]["data"]["image/png"]))
