"""What the code imports is declared, in the right tier, pinned and public.

`make lint` checks the layers, and `test_base_install.py` runs the base tier on its own.
"""

import ast
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = WheelBuilder(str(ROOT)).metadata.core  # it writes out an extra that includes another
EXTRAS = PROJECT.optional_dependencies
# What may import more than the base. Each part of `src/` calls `require` before it is used.
TIERS = {
    "src/privtab/common/cluster.py": ["cluster"],
    "src/privtab/compendium": ["book", "cluster"],
    "src/privtab/privacy/accounting.py": ["neural"],
    "src/privtab/privacy/coins.py": ["neural"],
    "src/privtab/privacy/curator.py": ["neural"],
    "src/privtab/privacy/dpsgd.py": ["neural"],
    "src/privtab/risk/auditing.py": ["neural"],
    "src/privtab/risk/network.py": ["neural"],
    "src/privtab/synthesizers/marginals": ["marginals"],
    "src/privtab/synthesizers/networks": ["neural"],
    "src/privtab/synthesizers/sdv.py": ["book"],
    "src/privtab/utility/tuning.py": ["book"],
    "src/privtab/common/notebook_output.py": ["book"],  # only where IPython is running already
    "notebooks": ["book"],
    "tests": list(EXTRAS),
}


def imports(folder):
    """Each file with the dotted name of everything that it imports, in functions too."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.relative_to(ROOT), prefix + each.name) for each in node.names)


def declared(extras):
    lines = PROJECT.dependencies + [line for extra in extras for line in EXTRAS[extra]]
    return [Requirement(line) for line in lines]


@pytest.mark.parametrize("folder", ["src", "notebooks", "tests"])
def test_every_imported_package_is_declared_in_the_importer_s_tier(folder):
    def known(path):
        extras = next((tier for part, tier in TIERS.items() if path.is_relative_to(part)), [])
        return {canonicalize_name(each.name) for each in declared(extras)}

    own = {"privtab", *sys.stdlib_module_names}
    own |= {path.stem for path in ROOT.glob("tests/**/*.py") if folder == "tests"}
    providers = packages_distributions()
    assert not {
        (module, str(path))
        for path, name in imports(folder)
        if (module := name.partition(".")[0]) not in own
        and known(path).isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }


def test_no_extra_asks_an_index_for_privtab_and_every_part_of_a_tier_exists():
    assert "privtab" not in {each.name for each in declared(EXTRAS)}
    assert all((ROOT / part).exists() for part in TIERS)


def test_every_declared_package_is_pinned_within_its_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    for each in declared(EXTRAS):
        if each.name != "pip":  # it does the installing
            assert pins[canonicalize_name(each.name)] in each.specifier, each


@pytest.mark.parametrize("folder", ["src", "notebooks", "benchmarks"])
def test_no_underscore_name_is_imported_from_another_package(folder):
    def is_foreign_and_private(path, parts):
        private = any(part.startswith("_") and not part.endswith("__") for part in parts)
        return parts[0] == "privtab" and private and path.parts[:3] != ("src", *parts[:2])

    found = list(imports(folder))
    assert found
    assert not [each for each in found if is_foreign_and_private(each[0], each[1].split("."))]
