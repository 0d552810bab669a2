"""An executed notebook as a page of the site: folded, with sliders, and true to its own run."""

import copy
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from privtab.compendium.outputs import cell_notes, note_of
from privtab.compendium.site import piece

EXPLANATION = "book/reading_a_page.md"


def pattern_of(words: str) -> re.Pattern[str]:
    """Finds `words` wherever the prose breaks its lines."""
    return re.compile(r"\s+".join(map(re.escape, words.split())))


def strike_out_failures(cells: list[Any]) -> list[Any]:
    """Mark the words of the prose that `Page.expect` found untrue."""
    notes = [note for cell in cells for note in cell_notes(cell, "expected")]
    failed = [pattern_of(words) for note in notes for words, held in note.items() if not held]
    for cell in cells:
        for words in failed if cell["cell_type"] == "markdown" else ():
            struck = r"<del>\g<0></del> *(this run does not show it)*"
            cell["source"] = words.sub(struck, cell["source"])
    return cells


def for_sphinx(name: str, cells: list[Any], names: Iterable[str]) -> Iterator[NotebookNode]:
    """Every page starts with the same two cells of plumbing, which are folded.

    A note above them gives the parameters' `names`, if any, since the open cells use them.
    """
    unfolded = {"parameters", "imports and set-up"}
    for cell in _with_sliders(name, copy.deepcopy(cells)):
        tags, captions = cell.metadata.get("tags", []), cell_notes(cell, "alt")
        settings: dict[str, Any] = {"image": {"alt": captions[-1]}} if captions else {}
        is_setup = cell.cell_type == "code" and "page = Page(" in cell.source
        label = "parameters" if "parameters" in tags else is_setup and "imports and set-up"
        if label in unfolded:
            unfolded.remove(label)
            if not {"hide-input", "remove-input"} & set(tags):
                cell.metadata["tags"] = [*tags, "hide-input"]
            settings["code_prompt_show"] = f"Show the {label}"
            settings["code_prompt_hide"] = f"Hide the {label}"
            if label == "parameters" and names:
                yield new_markdown_cell(piece("opening", names=names, explanation=EXPLANATION))
        if settings:
            cell.metadata["mystnb"] = settings
        yield cell


def _with_sliders(name: str, cells: list[NotebookNode]) -> list[NotebookNode]:
    """A slider needs no kernel: its cell drew every position, and the page shows one.

    It gets a cell of its own, so that a link lands below the code. Those of census/05_top_down have
    the labels `slider-census-05-top-down`, `...-2`, and so on.
    """
    label = f"slider-{re.sub('[/_]', '-', name)}"
    labels = (label if number == 1 else f"{label}-{number}" for number in count(1))
    split = []
    for cell in cells:
        split.append(cell)
        if cell_notes(cell, "control"):
            outputs, cell.outputs = cell.outputs, []
            for output in outputs:
                if slider := note_of(output, "control"):
                    split.append(new_markdown_cell(f"({next(labels)})="))
                    # MyST-NB drops a cell that has no source.
                    split.append(new_code_cell("...", metadata={"tags": ["remove-input"]}))
                    output = new_output("display_data", {"text/html": piece("slider", **slider)})
                split[-1].outputs.append(output)
    return split
