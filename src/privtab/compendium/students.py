"""Students' notebooks: the same source, without the solutions or the results."""

import re
from pathlib import Path

import jupytext
import nbformat

from privtab.common.execute import KERNEL_METADATA
from privtab.compendium.project import Project

_EXERCISE = re.compile(
    r"```\{exercise\}\n:label: \S+-(\d+)\n(.*?)\n```\s*```\{solution-start\}.*", re.S
)
_ADMONITION = re.compile(r"```\{admonition\} (.*?)\n:class: \w+\n(.*?)\n```", re.S)


def write_students_notebooks(project: Project, folder: Path) -> list[str]:
    """Returns the names of the pages that have exercises."""
    names = [n for n in project.notebooks() if "{exercise}" in project.source(n).read_text("utf-8")]
    for name in names:
        path = folder / f"{name}.ipynb"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(nbformat.writes(_for_students(project.source(name))), encoding="utf-8")
    return names


def _for_students(source: Path) -> nbformat.NotebookNode:
    cells, in_solution = [], False
    for cell in jupytext.read(source).cells:
        if in_solution:
            in_solution = "{solution-end}" not in cell.source
            continue
        in_solution = "{solution-start}" in cell.source
        if cell.cell_type == "markdown":
            cell.source = _plain_markdown(cell.source)
        cells.append(cell)
        if in_solution:
            cells.append(nbformat.v4.new_code_cell("# Your answer"))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    notebook: nbformat.NotebookNode = nbformat.v4.new_notebook(
        cells=cells, metadata=KERNEL_METADATA
    )
    return notebook


def _plain_markdown(text: str) -> str:
    """JupyterLab shows the book's directives as code, and cannot fill in its quoted values."""
    text = _EXERCISE.sub(r"**Exercise \1.** \2", text)
    text = _ADMONITION.sub(r"**\1**\n\n\2", text)
    text = re.sub(r"\[([^\]]+)\]\((?!http)[^)]+\)", r"\1", text)
    return re.sub(r"\{glue:text\}`(?:[^`]*::)?(\w+)`", r'`page.quoted["\1"]`', text)
