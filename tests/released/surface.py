"""Describe the public surface: names, arguments, flags and notebook parameters.

`python tests/released/surface.py` prints it. Each release's copy is kept beside this file.
"""

import argparse
import dataclasses
import importlib
import inspect
import json
from pathlib import Path

from privtab.cli import make_parser
from privtab.compendium.parameters import read_parameters

ROOT = Path(__file__).parents[2]
PACKAGES = "census compendium data privacy report risk steward synthesizers utility".split()


def describe():
    return {"python": dict(python_names()), "flags": dict(flags()), "notebooks": dict(parameters())}


def arguments(function):
    """Each public argument as [name, kind, default]. Only plain defaults are written out."""
    found = []
    for each in inspect.signature(function).parameters.values():
        plain = isinstance(each.default, str | int | float | tuple | None)
        default = "required" if each.default is each.empty else repr(each.default) if plain else ""
        if not each.name.startswith("_") and each.name not in ("self", "cls"):
            found.append([each.name, each.kind.name, default])
    return found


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
            for name in action.option_strings or [action.dest]:
                facts = {"values": action.nargs, "required": action.required}
                yield f"{command} {name}", facts | {"choices": list(action.choices or ())}


def parameters():
    for source in sorted(ROOT.glob("notebooks/**/*.py")):
        if source.name != "conftest.py":
            page = source.relative_to(ROOT / "notebooks").with_suffix("").as_posix()
            for name, each in read_parameters(source).items():
                yield f"{page} {name}", {"allowed": each.allowed, "example": each.paper}


if __name__ == "__main__":
    parts = [
        f' "{part}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in entries.items())
        for part, entries in describe().items()
    ]
    print("{\n" + "\n },\n".join(parts) + "\n }\n}")
