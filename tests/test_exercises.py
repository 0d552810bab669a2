"""Each check in the executed pages tells the stub, the solution and the common mistake apart."""

from collections import defaultdict
from pathlib import Path

import nbformat
import pytest

from privtab.compendium.outputs import cell_notes
from privtab.compendium.project import CLAIMS_PAGE, Project

PROJECT = Project(Path(__file__).parents[1])
# The ledger only gathers verdicts, so it has no method to implement.
WITHOUT_A_STUB = {CLAIMS_PAGE}
each_notebook = pytest.mark.parametrize("name", PROJECT.notebooks())


def cells_of(name):
    """Each cell, with whether it is inside a solution."""
    depth = 0
    for cell in nbformat.read(PROJECT.executed(name), 4).cells:
        depth += cell.source.count("{solution-start}") - cell.source.count("{solution-end}")
        yield cell, depth > 0


def is_stub(cell):
    return "stub" in cell.metadata.get("tags", [])


@each_notebook
def test_a_page_has_a_stub_unless_it_is_listed(name):
    assert any(is_stub(cell) for cell, _ in cells_of(name)) == (name not in WITHOUT_A_STUB)


def test_the_list_names_only_pages():
    assert set(PROJECT.notebooks()) >= WITHOUT_A_STUB


@each_notebook
def test_each_check_reports_the_stub_passes_the_solution_and_rejects_the_mistake(name):
    outcomes = defaultdict(set)
    for cell, in_solution in cells_of(name):
        for check, outcome in cell_notes(cell, "check"):
            outcomes[check].add((outcome, in_solution))
    expected = {("unwritten", False), ("passed", True), ("wrong", True)}
    assert not {check: seen for check, seen in outcomes.items() if seen != expected}


@each_notebook
def test_each_stub_is_unwritten_and_is_checked_before_its_solution(name):
    unchecked = None
    for cell, in_solution in cells_of(name):
        assert not (in_solution and unchecked), unchecked
        if is_stub(cell):
            assert "raise NotImplementedError" in cell.source and not in_solution
            unchecked = cell.source
        if any(cell_notes(cell, "check")):
            unchecked = None
    assert not unchecked
