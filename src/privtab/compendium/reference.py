"""The reference pages, generated from the code so that they cannot fall behind it."""

import argparse
import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

from privtab.cli import make_parser
from privtab.compendium.parameters import read_parameters
from privtab.compendium.project import Project

_PACKAGES = (
    "steward",
    "census",
    "synthesizers",
    "utility",
    "risk",
    "privacy",
    "data",
    "report",
    "compendium",
)


def with_generated_sections(text: str, project: Project) -> str:
    """Replace each `<!-- generated: NAME -->` of a page."""
    sections = {"api": _api, "commands": _commands, "parameters": lambda: _parameters(project)}
    return re.sub(r"<!-- generated: (\w+) -->", lambda mark: "\n".join(sections[mark[1]]()), text)


def _commands() -> Iterator[str]:
    groups = [
        each for each in make_parser()._actions if isinstance(each, argparse._SubParsersAction)
    ]
    for name, parser in groups[0].choices.items():
        parser.formatter_class = lambda prog: argparse.HelpFormatter(prog, width=80)
        yield f"## privtab {name}\n\n```text\n{parser.format_help()}```\n"


def _parameters(project: Project) -> Iterator[str]:
    for name in project.notebooks():
        yield f"## {name}\n\n[](../notebooks/{name}.ipynb)\n"
        yield "| Name | Meaning | Allowed | `paper` | `quick` |\n|---|---|---|---|---|"
        for each in read_parameters(project.source(name)).values():
            cells = (f"`{each.name}`", each.meaning, each.allowed, each.paper, each.quick)
            yield f"| {' | '.join(map(str, cells))} |"
        yield ""


def _api() -> Iterator[str]:
    for package in _PACKAGES:
        module = importlib.import_module(f"privtab.{package}")
        yield f"## privtab.{package}\n\n{module.__doc__}\n"
        for name in module.__all__:
            if callable(item := getattr(module, name)):
                yield f"### {name}\n\n{_entry(name, item)}"
                yield from _members(name, item)


def _members(owner: str, item: Any) -> Iterator[str]:
    for name, member in inspect.getmembers(item) if inspect.isclass(item) else ():
        function = member.fget if isinstance(member, property) else member
        ours = str(getattr(function, "__module__", "")).startswith("privtab")
        if ours and inspect.isroutine(function) and not name.startswith("_"):
            yield _entry(f"{owner}.{name}", function, called=function is member)


def _entry(name: str, item: Any, *, called: bool = True) -> str:
    signature = inspect.signature(item)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    call = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    text = inspect.cleandoc(item.__doc__ or "")
    return f"`{name}{call * called}`\n\n{'' if text.startswith(f'{name}(') else text}\n"
