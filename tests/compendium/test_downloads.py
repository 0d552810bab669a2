"""The notebooks that leave the book: they read well, install privtab, and run."""

import json
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import jupytext
import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
from nbformat.v4 import new_code_cell, new_notebook, new_output

from privtab import PrivtabError
from privtab.cli import main
from privtab.compendium.outputs import cell_notes
from privtab.compendium.project import Project
from privtab.compendium.run.execute import execute
from privtab.compendium.site import piece
from privtab.compendium.site.downloads import without_solutions
from privtab.compendium.site.installation import WHEEL
from privtab.compendium.site.plain_markdown import PlainMarkdown

PROJECT = Project(Path(__file__).parents[2])
CONVERSIONS = {
    "In {glue:text}`rows` rows.": "In 1,024 rows.",
    "{glue:text}`page.ipynb::rows:s`": "1,024",
    "It is\n{glue:text}`one`. So": "It is\n1\\. So",
    "{glue:text}`label` earn": "&#62;50K earn",
    "{term}`budget`, {term}`neighbours\n<neighbouring tables>`": "budget, neighbours",
    "See {ref}`toy-page-2`, or {ref}`this <slider-toy>`.": "See Exercise 2, or this.",
    "[](page.ipynb) and [the\n$[0, 1]$ case](a.md#b)": "“A toy” and the\n$[0, 1]$ case",
    "[{glue:text}`one` site](https://example.org)": "[1 site](https://example.org)",
    "(a-label)=\n## Title": "## Title",
    "```{note} Look.\n```": "**Note**\n\nLook.",
    "````{admonition} Learn\n:class: tip\n- a\n```python\nb\n```\n````": (
        "**Learn**\n\n- a\n```python\nb\n```"
    ),
    "```{exercise} Add\n:label: toy-12\n$$\nx\n$$\n```": "**Exercise 12. Add**\n\n$$\nx\n$$",
    "```{solution-start} toy-12\n:class: dropdown\n```": "**Solution to exercise 12.**",
}


def install_code(repository):
    return piece("install", repository=repository, wheel=WHEEL)


@pytest.fixture
def markdown(tmp_path):
    outputs = [
        new_output(
            "display_data",
            {"application/papermill.record/text/plain": repr(value)},
            metadata={"scrapbook": {"name": name}},
        )
        for name, value in {"rows": "1,024", "one": "1", "label": ">50K"}.items()
    ]
    nbformat.write(new_notebook(cells=[new_code_cell(outputs=outputs)]), tmp_path / "page.ipynb")
    (tmp_path / "page.py").write_text("# %% [markdown]\n# # A toy\n")
    return PlainMarkdown(tmp_path / "page.py", tmp_path / "page.ipynb")


@pytest.mark.parametrize(("myst", "plain"), CONVERSIONS.items())
def test_markup_becomes_plain_and_the_scan_tells_the_two_apart(markdown, raw_markup, myst, plain):
    assert markdown.convert(myst) == plain
    for text, is_raw in ((myst, True), (plain, False)):
        notebook = json.dumps({"cells": [{"cell_type": "markdown", "source": text}]})
        assert bool(raw_markup(notebook)) == is_raw


def test_formulas_and_code_are_left_alone(markdown):
    text = (
        "$E[f](x)$, `row[0](1)`, \\$5 and\n\n$$\n\\begin{aligned}\n[a](b) \\\\\n\\end{aligned}\n$$"
    )
    assert markdown.convert(text) == text


def test_a_number_that_the_page_has_not_computed_is_refused(markdown):
    with pytest.raises(PrivtabError, match="quotes no 'new'"):
        markdown.convert("{glue:text}`new`")


def test_only_an_exercise_without_a_stub_gets_a_cell_for_the_answer():
    ask, start = "# ```{exercise}\n# Do\n# ```\n", "# ```{solution-start} a\n# ```\n# secret\n"
    text, end = "\n# %% [markdown]\n", "# ```{solution-end}\n# ```\n"
    page = f"{text}{ask}{start}\n# %%\nsecret\n{text}{end}{ask}"
    page += f'\n# %% tags=["stub"]\nstub\n\n# %%\ncheck\n{text}{start}{end}# After\n'
    cells = without_solutions(jupytext.reads(page, "py:percent").cells)
    exercise = "```{exercise}\nDo\n```"
    kept = [text for cell in cells if (text := cell.source.strip())]
    assert kept == [exercise, "# Your answer", exercise, "stub", "check", "After"]


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handouts")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PRIVTAB_REPOSITORY", raising=False)
        assert main(["students", str(folder)]) == 0
    assert (folder / WHEEL).exists()
    return folder


@pytest.mark.parametrize("name", [name for name in PROJECT.notebooks() if name != "ledger"])
def test_a_handout_has_every_exercise_and_stub_and_no_solution(handouts, raw_markup, name):
    path, source = handouts / f"{name}.ipynb", PROJECT.source(name).read_text()
    cells = nbformat.read(path, 4).cells
    text = "\n".join(cell.source for cell in cells)
    assert not raw_markup(path.read_text())
    assert text.count("**Exercise ") == source.count("{exercise}") and "**Solution to" not in text
    assert sum("stub" in cell.metadata.get("tags", []) for cell in cells) == source.count('"stub"')
    assert cells[0].source == install_code(None) and text.endswith("page.close()")
    assert not any(cell.get("outputs") for cell in cells)


def test_no_handout_uses_a_name_that_only_a_solution_defines(handouts):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821"]
    finished = subprocess.run([*ruff, handouts], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout


def test_a_handout_runs_with_no_book_around_it(handouts):
    cells = json.loads(execute(handouts / "census/04_zcdp.ipynb", {}, {}, Future()))["cells"]
    assert {outcome for cell in cells for _, outcome in cell_notes(cell, "check")} == {"unwritten"}


def pip_commands(repository):
    """Run the first cell, and give what it asks of pip."""
    asked = []

    class Shell:
        def run_line_magic(self, name, line):
            asked.append(f"{name} {line}".format(**sys._getframe(1).f_globals))

    exec(TransformerManager().transform_cell(install_code(repository)), {"get_ipython": Shell})
    return asked


def test_the_first_cell_installs_only_what_is_missing_and_never_by_name(tmp_path, monkeypatch):
    (tmp_path / "part").mkdir()
    monkeypatch.chdir(tmp_path / "part")
    url = "https://example.org/book"
    assert pip_commands(url) == pip_commands(None) == []
    monkeypatch.setitem(sys.modules, "privtab.compendium", None)  # now its import fails
    assert pip_commands(url) == [f'pip install --quiet "privtab[book] @ git+{url}"']
    with pytest.raises(FileNotFoundError, match=f"Get {WHEEL}"):
        pip_commands(None)
    (tmp_path / WHEEL).touch()
    assert pip_commands(None) == [f'pip install --quiet "../{WHEEL}[book]"']
