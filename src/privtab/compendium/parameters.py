"""Read a notebook's parameters cell, and check values against it.

Each line is `name = default  # meaning | allowed | quick: value`. The allowed values are a closed
range (`1..300`) or choices (`adult, cardio`). The quick value is optional.
"""

import ast
import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from privtab.common.errors import PrivtabError, concerning

_CELL = re.compile(r'^# %%[^\n]*tags=\[[^\]\n]*"parameters"[^\n]*\n(.*?)(?=^# %%|\Z)', re.M | re.S)
_LINE = re.compile(r"(\w+) = (.+?)  # (.+?) \| (.+?)(?: \| quick: (.+))?")
_KINDS = {int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    allowed: str
    paper: Any
    quick: Any

    @property
    def _kind(self) -> type:
        return type(self.paper[0] if isinstance(self.paper, list) else self.paper)

    @property
    def expects(self) -> str:
        low, is_range, high = self.allowed.partition("..")
        one = f"{_KINDS[self._kind]} from {low} to {high}" if is_range else f"one of {self.allowed}"
        return f"a comma-separated list, each {one}" if isinstance(self.paper, list) else one

    def parse(self, text: str) -> Any:
        """The value that command-line text stands for."""
        try:
            if isinstance(self.paper, list):
                value = [self._kind(item.strip()) for item in text.strip("[] ").split(",")]
            else:
                value = self._kind(text)
        except ValueError:
            return self.check(text)  # it is refused, as text that should be a number
        return self.check(value)

    def check(self, value: Any) -> Any:
        items = value if isinstance(value, list) else [value]
        same_shape = isinstance(value, list) == isinstance(self.paper, list)
        if not (same_shape and items and all(map(self._admits, items))):
            described = f"{self.name} ({self.meaning})"
            raise PrivtabError(f"{described} must be {self.expects}, not {value!r}.")
        if len(set(items)) < len(items):
            raise PrivtabError(f"{self.name} lists a value twice: {value!r}.")
        return value

    def _admits(self, item: Any) -> bool:
        if type(item) is not self._kind and (self._kind, type(item)) != (float, int):
            return False
        low, is_range, high = self.allowed.partition("..")
        if is_range:
            return bool(float(low) <= item <= float(high))
        return item in map(self._kind, self.allowed.split(", "))


def read_parameters(source: Path) -> dict[str, Parameter]:
    if not (cell := _CELL.search(source.read_text("utf-8"))):
        raise PrivtabError(f"{source} has no cell tagged 'parameters'.")
    parameters = {}
    for line in filter(None, cell[1].splitlines()):
        if not (match := _LINE.fullmatch(line)):
            raise PrivtabError(
                f"{source}: write a parameter as `name = default  # meaning | allowed`, "
                f"optionally followed by ` | quick: value`, not as {line!r}."
            )
        name, paper, meaning, allowed, quick = match.groups()
        values = map(ast.literal_eval, (paper, quick or paper))
        parameters[name] = Parameter(name, meaning, allowed, *values)
    return parameters


def injected_values(
    declared: Mapping[str, Mapping[str, Parameter]], profile: str, overrides: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """For each notebook, the values that differ from its defaults. Refuses any bad override."""
    known = {name: each for notebook in declared.values() for name, each in notebook.items()}
    if unknown := [name for name in overrides if name not in known]:
        close = difflib.get_close_matches(unknown[0], known, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        choices = "".join(f"\n  {p.name}: {p.meaning}; {p.expects}" for p in known.values())
        raise PrivtabError(f"Unknown parameter {unknown[0]!r}.{hint} The choices are:{choices}")
    values: dict[str, dict[str, Any]] = {notebook: {} for notebook in declared}
    for notebook, parameters in declared.items():
        for name, each in parameters.items():
            with concerning(notebook):
                value = each.parse(overrides[name]) if name in overrides else getattr(each, profile)
            if value != each.paper:
                values[notebook][name] = value
    return values
