"""What a page leaves in its outputs' metadata for the ledger, the runner and the renderer."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from privtab.common.notebook_output import NOTE


def cell_notes(cell: Mapping[str, Any], kind: str) -> Iterator[Any]:
    for output in cell.get("outputs", []):
        note = output.get("metadata", {}).get(NOTE, {})
        if kind in note:
            yield note[kind]


def notebook_notes(path: Path, kind: str) -> list[Any]:
    cells = json.loads(path.read_bytes())["cells"]
    return [note for cell in cells for note in cell_notes(cell, kind)]


def results_read_by(*notebooks: Path) -> set[str]:
    """Their stored results, each as `STEP/KEY.json`."""
    return {name for path in notebooks for note in notebook_notes(path, "results") for name in note}
