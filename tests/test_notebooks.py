"""The committed notebooks and results are whole and belong together."""

import re
from pathlib import Path

import jupytext
import nbformat
import pytest

from privtab.compendium.outputs import notebook_notes, results_read_by
from privtab.compendium.parameters import read_parameters
from privtab.compendium.project import CLAIMS_PAGE, Project
from privtab.compendium.site.pages import pattern_of
from privtab.compendium.store.records import Record
from privtab.compendium.store.results import Store

PROJECT = Project(Path(__file__).parents[1])
RESULTS = PROJECT.root / "results"
each_notebook = pytest.mark.parametrize("name", PROJECT.notebooks())


def cells(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in notebook.cells]


@each_notebook
def test_the_pair_is_in_step(name):
    source, executed = jupytext.read(PROJECT.source(name)), nbformat.read(PROJECT.executed(name), 4)
    assert cells(source) == cells(executed), f"run `privtab run {name}`"


@each_notebook
def test_the_page_holds_paper_results_and_nothing_of_its_machine(name):
    assert notebook_notes(PROJECT.executed(name), "profile") == ["paper"]
    text = PROJECT.executed(name).read_text()
    assert '"stderr"' not in text and "site-packages" not in text


@each_notebook
def test_both_profiles_are_within_the_allowed_values(name):
    parameters = read_parameters(PROJECT.source(name)).values()
    assert parameters
    for parameter in parameters:
        parameter.check(parameter.paper)
        parameter.check(parameter.quick)


@each_notebook
def test_only_the_closing_note_escapes_nbval(name):
    source = PROJECT.source(name).read_text()
    assert len(re.findall("nbval", source, re.I)) == 1
    assert source.endswith('"nbval-ignore-output"]\npage.close()\n')
    assert f'"{name}"' in source
    assert name == CLAIMS_PAGE or source.count("{solution-start}") >= 2


@each_notebook
def test_the_published_run_bears_out_the_words_that_the_page_checks(name):
    notebook = nbformat.read(PROJECT.executed(name), 4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for note in notebook_notes(PROJECT.executed(name), "expected"):
        for words, held in note.items():
            assert held and pattern_of(words).search(prose), words


def test_each_part_opens_with_a_map_of_all_its_pages():
    parts = PROJECT.parts()
    in_parts = {name for pages in parts.values() for name in pages}
    assert in_parts == {*PROJECT.notebooks()} - {CLAIMS_PAGE}
    for part, pages in parts.items():
        opening = (PROJECT.root / "book" / f"part_{part}.md").read_text()
        assert not [name for name in pages if f"{name}.ipynb" not in opening]


def test_a_part_s_name_selects_its_pages_and_its_whole_folder():
    foundations = PROJECT.select(["foundations"])
    assert foundations[:2] == ["foundations/01_linkage", "census/03_reconstruction"]
    assert "census/05_top_down" not in foundations
    for folder in ("census", "diffusion", "synthesis", "release"):
        pages = [name for name in PROJECT.notebooks() if name.startswith(f"{folder}/")]
        assert PROJECT.select([folder]) == pages
    assert PROJECT.select(["zcdp"]) == ["census/04_zcdp"]


def test_every_source_is_in_the_table_of_contents():
    assert set(PROJECT.root.glob("notebooks/*/*.py")) <= set(
        map(PROJECT.source, PROJECT.notebooks())
    )


def test_the_results_are_those_that_pages_read_and_their_further_seeds():
    read = results_read_by(*map(PROJECT.executed, PROJECT.notebooks()))
    stored = set(RESULTS.glob("*/*.json"))
    assert read and {RESULTS / name for name in read} <= stored
    assert Store.of(PROJECT.root).unneeded(read) == []
    assert all(Record(path).value() is not None for path in stored)
