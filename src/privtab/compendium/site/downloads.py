"""Pages as notebooks that stand alone, in JupyterLab or on Colab, with or without solutions."""

import copy
import json
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from privtab.common.files import new_folder, write_atomically
from privtab.compendium.outputs import note_of
from privtab.compendium.project import Project
from privtab.compendium.run.execute import notebook_text
from privtab.compendium.site import piece
from privtab.compendium.site.installation import WHEEL, repository_of, write_wheel
from privtab.compendium.site.plain_markdown import PlainMarkdown

Cells = list[NotebookNode]
# The full notebook takes the place of Sphinx's copy, to which the theme's button points.
_FULL, _HANDOUT = "_sources/notebooks/{}.ipynb", "_downloads/students/{}.ipynb"
_BOUNDARY = re.compile(
    r"(^`{3,}\{solution-end\}\s*`{3,}$)|(?=^`{3,}\{(?:exercise|solution-start)\})", re.M
)


def offer(project: Project, name: str) -> str:
    """The paragraph at the end of a page."""
    handout = _has_exercises(project, name) and _HANDOUT.format(name)
    wheel = not repository_of(project) and f"_downloads/{WHEEL}"
    top = "../" * len(Path(name).parts)
    return piece("downloads", top=top, full=_FULL.format(name), handout=handout, wheel=wheel)


def write_downloads(project: Project, pages: dict[str, Cells], site: Path) -> None:
    for name, cells in pages.items():
        handout = {_HANDOUT: without_solutions(cells)} if _has_exercises(project, name) else {}
        for place, kept in ({_FULL: cells} | handout).items():
            path, text = site / place.format(name), _portable(project, name, kept)
            write_atomically(path, text)
            # A page on disk may neither fetch a file nor force its download, but may run a script.
            script = f"saveNotebook({json.dumps(path.name)}, {json.dumps(text)});"
            write_atomically(path.with_suffix(".ipynb.js"), script)
    if not repository_of(project):
        write_wheel(project, site / "_downloads")


def write_handouts(folder: Path) -> int:
    """`privtab students`. Returns how many pages have exercises."""
    project = Project.find(or_packaged=True)
    names = [name for name in project.notebooks() if _has_exercises(project, name)]
    with new_folder(folder) as scratch:
        for name in names:
            cells = without_solutions(jupytext.read(project.source(name)).cells)
            write_atomically(scratch / f"{name}.ipynb", _portable(project, name, cells))
        if not repository_of(project):
            write_wheel(project, scratch)
    return len(names)


def _has_exercises(project: Project, name: str) -> bool:
    return "{exercise}" in project.source(name).read_text("utf-8")


def _portable(project: Project, name: str, cells: Cells) -> str:
    """The text of an `.ipynb` file, which starts with a cell that installs privtab."""
    markdown = PlainMarkdown(project.source(name), project.require_executed(name))
    kept = [new_code_cell(piece("install", repository=repository_of(project), wheel=WHEEL))]
    for cell in copy.deepcopy(cells):
        tags = cell.metadata.get("tags", [])
        if "parameters" in tags:
            kept.append(new_markdown_cell(piece("about_parameters")))
        if cell.cell_type == "markdown":
            cell.source = markdown.convert(cell.source)
        else:
            cell.outputs = list(_still(cell.outputs))
        if {"hide-input", "remove-input"} & set(tags):
            cell.metadata["jupyter"] = {"source_hidden": True}
        kept.append(cell)
    return notebook_text([cell for cell in kept if cell.source])


def _still(outputs: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Without the quoted numbers. A slider is a figure, and a caption says which position it is."""
    for output in outputs:
        if slider := note_of(output, "control"):
            frame = slider["frames"][slider["start"]]
            text = f"{slider['label']}: {frame['value']} (a slider in the book). {frame['text']}"
            yield new_output("display_data", {"image/png": frame["png"], "text/plain": "Figure"})
            yield new_output("display_data", {"text/html": f"<p>{escape(text)}</p>"})
        elif "scrapbook" not in output.get("metadata", {}):
            yield output


def without_solutions(cells: Cells) -> Cells:
    """An exercise that has no stub gets an empty cell in place of its solution."""
    kept, in_solution, needs_cell = [], False, False
    for cell in _pieces(cells):
        if "{solution-start}" in cell.source:
            kept += [new_code_cell("# Your answer")] if needs_cell else []
            in_solution, needs_cell = True, False
        if in_solution:
            in_solution = "{solution-end}" not in cell.source
            continue
        needs_cell |= "{exercise}" in cell.source
        needs_cell &= "stub" not in cell.metadata.get("tags", [])
        kept.append(cell)
    return kept


def _pieces(cells: Cells) -> Iterator[NotebookNode]:
    """Without outputs, and cut so that no cell is partly inside a solution."""
    for cell in cells:
        if cell.cell_type == "code":
            yield new_code_cell(cell.source, metadata=cell.metadata)
        else:
            yield from map(new_markdown_cell, filter(None, _BOUNDARY.split(cell.source)))
