"""Describe everything that a result depends on, so that a change of any of it misses the cache."""

import ast
import dataclasses
import dis
import hashlib
import inspect
import json
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from privtab import report, synthesizers
from privtab.common.errors import PrivtabError
from privtab.common.methods import METHODS
from privtab.common.versions import settings_of, version_of
from privtab.data.values.tables import is_quantity


def step_key(step: Callable[..., Any], inputs: Mapping[str, Any]) -> dict[str, Any]:
    return {"step": describe(step), "inputs": describe(dict(sorted(inputs.items())))}


def digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()[:16]


def describe(value: Any, enclosing: tuple[FunctionType, ...] = ()) -> Any:
    """A short JSON value that changes whenever `value` does."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        # The last digits of a computed setting differ between processors.
        rounded = float(f"{value:.10g}")
        return int(rounded) if rounded.is_integer() else rounded
    if isinstance(value, str) and value in METHODS:  # a synthesizer that is given by its name
        return describe(getattr(synthesizers, value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pd.Series | np.ndarray):
        return {"shape": value.shape, "hash": _hash_values(pd.Series(np.ravel(value)))}
    if isinstance(value, pd.DataFrame):
        columns = [[str(name), _hash_values(column)] for name, column in value.items()]
        return {"shape": value.shape, "hash": digest(columns)}
    if isinstance(value, Mapping):
        return {str(key): describe(item, enclosing) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [describe(item, enclosing) for item in value]
    if isinstance(value, FunctionType) and value.__module__ == "__main__":
        return value.__name__ if value in enclosing else _describe_cell_function(value, enclosing)
    if inspect.isclass(value) and value.__module__ == "__main__":
        raise PrivtabError(
            f"A stored step cannot notice edits to the class {value.__name__}, which is defined in "
            "the notebook. Define it inside the step, or in a module with a METHOD_VERSION."
        )
    if inspect.isclass(value) or inspect.isroutine(value):
        version = version_of(value)
        name = value.__name__ + (f" v{version}" if version else "")
        defaults = (getattr(value, "__kwdefaults__", None) or {}).values()
        return [name, *describe(named)] if (named := _method_names(defaults)) else name
    if dataclasses.is_dataclass(value):
        return describe({"method": type(value)} | dict(sorted(settings_of(value).items())))
    raise PrivtabError(
        f"A stored step cannot depend on a {type(value).__name__}: "
        "use numbers, text, tables, arrays, functions or dataclasses."
    )


def _method_names(values: Iterable[Any]) -> list[str]:
    return sorted({each for each in values if isinstance(each, str) and each in METHODS})


def _hash_values(column: pd.Series) -> str:
    if is_quantity(column):
        content = column.dtype.kind.encode() + column.to_numpy("<f8", na_value=np.nan).tobytes()
    else:
        codes, labels = pd.factorize(column)
        content = codes.astype("<i8").tobytes() + json.dumps(list(labels), default=str).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def _describe_cell_function(function: FunctionType, enclosing: tuple[FunctionType, ...]) -> Any:
    """A function in a notebook has no version, so its code and the variables it reads stand in."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    used = dict(inspect.getclosurevars(function).nonlocals)
    for name in sorted(set(_global_names(function.__code__)) & function.__globals__.keys()):
        if not isinstance(function.__globals__[name], ModuleType):
            used[name] = function.__globals__[name]
    used["defaults"] = [function.__defaults__, function.__kwdefaults__]
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    if named := _method_names(constants):
        used["synthesizers by name"] = named
    if any(isinstance(node, ast.Attribute) and node.attr == "assess" for node in ast.walk(tree)):
        used["a release's assessment"] = report.gather  # a method reaches it, not a global name
    code, reads = list(_tokens(tree)), describe(used, (*enclosing, function))
    return {"function": function.__name__, "code": digest(code), "reads": digest(reads)}


def _tokens(node: Any) -> Iterator[str]:
    """The code without its layout, comments or docstrings, alike on every Python version."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.AST):
        yield type(node).__name__
        for name, child in ast.iter_fields(node):
            if child is not None and child != []:
                yield name
                yield from _tokens(child)
        yield "end"
    elif isinstance(node, list):
        for child in node:
            yield from _tokens(child)
    else:
        yield repr(node)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
