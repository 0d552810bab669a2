"""A page as a notebook that stands alone, in JupyterLab or on Colab."""

import copy

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from privtab.common.notebook_output import KERNEL_METADATA
from privtab.compendium.controls import caption_controls
from privtab.compendium.installation import install_code
from privtab.compendium.plain_markdown import PlainMarkdown

_NOTE = (
    "*The next cell holds the page's parameters, which you may change. The numbers in the text "
    "come from the book's run: they do not change when you run this notebook.*"
)


def portable_notebook(
    cells: list[NotebookNode], markdown: PlainMarkdown, repository: str | None
) -> str:
    """The text of an `.ipynb` file, which starts with a cell that installs privtab."""
    kept = [new_code_cell(install_code(repository))]
    for cell in copy.deepcopy(cells):
        tags = cell.metadata.get("tags", [])
        if "parameters" in tags:
            kept.append(new_markdown_cell(_NOTE))
        if cell.cell_type == "markdown":
            cell.source = markdown.convert(cell.source)
        else:
            cell.outputs = [
                out for out in cell.outputs if "scrapbook" not in out.get("metadata", {})
            ]
            caption_controls(cell)
        if {"hide-input", "remove-input"} & set(tags):
            cell.metadata["jupyter"] = {"source_hidden": True}
        if cell.source:
            kept.append(cell)
    for number, cell in enumerate(kept):
        cell.id = f"cell-{number}"
    return str(nbformat.writes(new_notebook(cells=kept, metadata=KERNEL_METADATA)))
