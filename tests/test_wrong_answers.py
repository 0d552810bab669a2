"""Each exercise's check passes its solution, and rejects the mistakes in `wrong_answers.yaml`."""

import ast
import re
import symtable
from functools import cache
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
MISTAKES = yaml.safe_load((ROOT / "tests" / "wrong_answers.yaml").read_text())


@cache
def names_in(code):
    """The global names that a statement sets or changes, and those that it reads."""
    top = symtable.symtable(code, "page", "exec")
    tables, reads = [top], set()
    for table in tables:
        tables += table.get_children()
        reads |= {s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global()}
    sets = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    if not code.startswith(("def", "@")):
        sets |= set(re.findall(r"(\w+)(?:\.append\(|\[.*\] = )", code))
    return sets, reads


def exercise(page, name):
    """Run only what the check and the solution need. Returns its names, and the solution's cell."""
    text = (ROOT / "notebooks" / f"{page}.py").read_text()
    # The first call tries the stub, and the second the solution.
    source = "".join(text.split(f"\npage.check(check_{name}, {name})")[:2])
    statements = [ast.unparse(each) for each in ast.parse(source).body]
    needed, wanted = set(), [(name, len(statements)), (f"check_{name}", len(statements))]
    for variable, end in wanted:
        place = next((at for at in range(end)[::-1] if variable in names_in(statements[at])[0]), -1)
        if place >= 0 and place not in needed:
            needed.add(place)
            # A function reads its names when it is called.
            seen_from = len(statements) if statements[place].startswith(("def", "@")) else place
            wanted += [(each, seen_from) for each in names_in(statements[place])[1]]
    names = {}
    exec("\n".join(statements[place] for place in sorted(needed)), names)
    return names, source[source.rindex("\n# %%") :]


def test_every_check_has_two_wrong_answers_or_more():
    checks = {
        f"{page.parent.name}/{page.stem} {name}"
        for page in ROOT.glob("notebooks/*/*.py")
        for name in re.findall(r"^page\.check\(check_(\w+),", page.read_text(), re.M)
    }
    assert {name for name, mistakes in MISTAKES.items() if len(mistakes) >= 2} == checks


@pytest.mark.parametrize("place", MISTAKES)
def test_a_check_passes_the_solution_and_rejects_each_mistake(place):
    page, name = place.split()
    names, solution = exercise(page, name)
    check, accepted = names[f"check_{name}"], []
    check(names[name])
    for mistake, changes in MISTAKES[place].items():
        code, own = solution, dict(names)
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in code, f"The solution has changed: write '{mistake}' again."
            code = code.replace(old, new)
        exec(code, own)
        try:
            check(own[name])
        except AssertionError:
            continue
        accepted.append(mistake)
    assert not accepted
