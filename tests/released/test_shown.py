"""What a release's docs showed still works, unless `CHANGELOG.md` gives its upgrade step."""

import importlib
import re
import runpy
import shlex
from pathlib import Path

import pytest

from privtab.cli import make_parser

HERE = Path(__file__).parent
RELEASED = [line for path in HERE.glob("v*/shown.txt") for line in path.read_text().splitlines()]
CHANGELOG = (HERE.parents[1] / "CHANGELOG.md").read_text("utf-8")
UPGRADES = "".join(re.findall(r"^### Upgrading\n(.*?)(?=^#|\Z)", CHANGELOG, re.M | re.S))


def released(*kinds):
    found = [line.split()[1:] for line in RELEASED if line.split()[0] in kinds]
    assert found
    return found


def has_upgrade_step(name):
    return bool(re.search(rf"`[^`\n]*(?<![\w-]){re.escape(name)}=?`", UPGRADES))


def test_names_arguments_flags_and_parameters_are_still_there():
    lines = runpy.run_path(str(HERE / "surface.py"))["shown"]()
    today = {}
    for _, where, *parts in map(str.split, lines):
        today.setdefault(where, set()).update(parts)
    gone = []
    for where, *parts in released("name", "flag", "page"):
        lost = set(parts) - today[where] if where in today else {re.split("[.:]", where)[-1]}
        gone += [(where, name) for name in lost if not has_upgrade_step(name)]
    assert not gone


def test_what_an_example_or_a_page_imported_can_be_imported():
    def exists(module, name):
        try:
            return hasattr(importlib.import_module(module), name) or importlib.import_module(
                f"{module}.{name}"
            )
        except ImportError:
            return False

    assert not [x for x in released("import") if not exists(*x) and not has_upgrade_step(x[1])]


@pytest.mark.parametrize("line", [x for x in RELEASED if x.startswith("example ")])
def test_an_example_command_is_still_understood(line):
    assert make_parser().parse_args(shlex.split(line)[2:]).action
