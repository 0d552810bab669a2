"""List what the user docs show: names, arguments, flags, pages' parameters and examples.

`python tests/released/surface.py` prints it. Each release's copy is kept as `vN/shown.txt`.
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import re
import shlex
from pathlib import Path

from privtab.cli import make_parser
from privtab.compendium.parameters import read_parameters

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("book/*.md"))]
PAGES = sorted(set(ROOT.glob("notebooks/**/*.py")) - {ROOT / "notebooks/conftest.py"})
PACKAGES = "census compendium data privacy report risk steward synthesizers utility".split()


def shown():
    """A line for each thing: its kind, where it belongs, and then its parts."""
    for name, given in python_names():
        yield " ".join(["name", name, *(given or ())])
    yield from (f"import {module} {name}" for module, name in sorted(set(imports())))
    yield from flags()
    for page in PAGES:
        name = f"{page.parent.name}/{page.stem.lstrip('0123456789_')}"  # its number may change
        yield " ".join(["page", name, *read_parameters(page)])
    examples = (words for each in MANUAL for words in commands_in(each) if words[0] == "privtab")
    yield from dict.fromkeys(f"example {shlex.join(words)}" for words in examples)


def blocks_in(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.M | re.S)


def commands_in(path):
    lines = "".join(blocks_in(path, "bash")).replace("\\\n", " ").replace("&&", "\n").splitlines()
    return list(filter(None, (shlex.split(line, comments=True) for line in lines)))


def imports():
    """A reader's downloaded notebook is a program too."""
    programs = [text for each in MANUAL for text in blocks_in(each, "python")]
    for text in programs + [each.read_text("utf-8") for each in PAGES]:
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("privtab"):
                yield from ((node.module, each.name) for each in node.names)


def arguments(function):
    names = inspect.signature(function).parameters
    return [name for name in names if not name.startswith("_") and name not in ("self", "cls")]


def python_names():
    modules = ["privtab", "privtab.report.sections", *(f"privtab.{name}" for name in PACKAGES)]
    for path in modules:
        package, _, last = path.rpartition(".")
        owner = importlib.import_module(package if last == "sections" else path)
        module = getattr(owner, last) if last == "sections" else owner
        for name in module.__all__:
            item = getattr(module, name)
            is_error = inspect.isclass(item) and issubclass(item, Exception)
            yield f"{path}.{name}", arguments(item) if callable(item) and not is_error else None
            if inspect.isclass(item):
                yield from members(f"{path}.{name}", item)


def members(owner, kind):
    names = (
        [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    yield from ((f"{owner}.{name}", None) for name in names if not name.startswith("_"))
    for name, member in inspect.getmembers(kind):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        ours = str(getattr(function, "__module__", "")).startswith("privtab")
        if ours and inspect.isroutine(function) and not name.startswith("_"):
            yield f"{owner}.{name}", arguments(member) if function is member else None


def flags():
    (commands,) = (a for a in make_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command, parser in commands.choices.items():
        for action in parser._actions:
            for name in action.option_strings:
                yield " ".join(["flag", f"{command}:{name}", *(action.choices or ())])


if __name__ == "__main__":
    print(*shown(), sep="\n")
