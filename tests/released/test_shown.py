"""What a release's docs showed still works, unless `CHANGELOG.md` gives its upgrade step."""

import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from privtab.cli import main, make_parser

HERE = Path(__file__).parent
RELEASED = [line for path in HERE.glob("v*/shown.txt") for line in path.read_text().splitlines()]
EXAMPLES = [shlex.split(line)[2:] for line in RELEASED if line.startswith("example ")]
# The others train networks or execute pages, and no table of e-Stat is shipped.
QUICK = ("plan", "release", "sample", "report", "assess", "schema", "counts")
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


@pytest.mark.parametrize("words", EXAMPLES, ids=" ".join)
def test_an_example_command_is_still_understood(words):
    assert make_parser().parse_args(words).action


def upgraded(words):
    """With the flags that the changelog tells a script to add."""
    assert has_upgrade_step("--one-row-each") and "`--header-row 1`" in UPGRADES
    needs_unit = words[0] in ("release", "counts") and "--person" not in words
    header = ["--header-row", "1"] if words[0] == "release" else []
    return [*words, *header, *(["--one-row-each"] if needs_unit else [])]


def write_the_examples_files():
    rng = np.random.default_rng(0)
    names = ("town", "sex", "age", "zip", "region", "income", "diagnosis")
    table = pd.DataFrame({name: rng.choice(["a", "b"], 1500) for name in names}).assign(city="c")
    for name in ("data", "people", "real", "synthetic", "unseen"):
        table.to_csv(f"{name}.csv", index=False)
    for name in ("stays", "visits"):
        table.assign(patient=table.index // 2).iloc[:, [0, -2, -1]].to_csv(
            f"{name}.csv", index=False
        )
    Path("towns.csv").write_text("city,town\nc,a\nc,b\n")
    for name in ("values", "categories"):
        Path(f"{name}.csv").write_text("sex,age\na,a\nb,b\n")


@pytest.mark.parametrize(
    "words", [x for x in EXAMPLES if x[0] in QUICK and "h03_38.csv" not in x], ids=" ".join
)
def test_an_example_command_runs_with_the_changelog_s_steps(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_the_examples_files()
    if words[0] in ("sample", "report"):
        shutil.copytree(HERE / "v2/release", "out")
    if words[0] == "sample":
        words = [*words, "--rows", "100"]
    if "--schema" in words:
        Path("schema.yml").write_text("columns: {region: {kind: category}, age: {kind: number}}")
    not_known_to_be_safe = 5  # a table with so few kinds of row cannot show a leak
    assert main(upgraded(words)) == (not_known_to_be_safe if "--check" in words else 0)
