"""Every public name is explained, with its arguments, and every example runs."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pandas as pd
import pytest

import privtab

SOURCE = Path(privtab.__file__).parent
PACKAGES = [
    name
    for each in pkgutil.iter_modules([SOURCE], "privtab.")
    if each.ispkg and hasattr(importlib.import_module(name := each.name), "__all__")
]
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def public(module):
    """Each function, class, method and property, with the arguments that it takes."""
    for name in module.__all__:
        item = getattr(module, name)
        if inspect.ismodule(item):
            yield from public(item)
        elif callable(item):
            yield name, item, arguments(item)
        for part, member in inspect.getmembers(item) if inspect.isclass(item) else ():
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            is_ours = str(getattr(function, "__module__", "")).startswith("privtab")
            if is_ours and inspect.isroutine(function) and not part.startswith("_"):
                yield f"{name}.{part}", member, arguments(function)


def arguments(item):
    if getattr(item, "_is_protocol", False):  # it has no constructor
        return []
    names = set(inspect.signature(item).parameters)
    if dataclasses.is_dataclass(item):
        names |= {field.name for field in dataclasses.fields(item)}
    return sorted(name for name in names - {"self", "cls"} if not name.startswith("_"))


def faults(name, item, arguments):
    text = inspect.getdoc(item) or ""
    if not text or text.startswith(f"{name}("):  # a dataclass with none gets its signature
        return ["no docstring"]
    return [
        each
        for each in arguments
        if not re.search(rf"`{each}\b|^ +\**{each}[:,]|, {each}[:,]", text, re.M)
    ]


@pytest.mark.parametrize("package", PACKAGES)
def test_each_public_name_explains_its_arguments(package):
    found = {each[0]: faults(*each) for each in public(importlib.import_module(package))}
    assert found
    assert not {name: missing for name, missing in found.items() if missing}


def test_each_package_is_in_the_reference():
    page = (Path(__file__).parents[1] / "book" / "api.md").read_text()
    assert PACKAGES and set(PACKAGES) <= set(re.findall(r"automodule:: (\S+)", page))


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    with pd.option_context("display.float_format", None):  # an earlier test may have styled a page
        result = doctest.testmod(importlib.import_module(module), verbose=False, optionflags=flags)
    assert result.attempted and not result.failed
