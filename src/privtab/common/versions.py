"""The version of a method, which is part of the key of every stored result that uses it."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method")


def versioned(version: int) -> Callable[[Method], Method]:
    """Mark a function or a class. Raise `version` by hand whenever its results change."""

    def mark(method: Method) -> Method:
        setattr(method, "METHOD_VERSION", version)  # noqa: B010 (a function has no such attribute)
        return method

    return mark


def version_of(method: Any) -> int | None:
    """The method's own version. A reader's module may instead set one `METHOD_VERSION` for all."""
    module = sys.modules.get(method.__module__)
    own = getattr(method, "__dict__", {}).get("METHOD_VERSION")  # a subclass inherits none
    version: int | None = own or getattr(module, "METHOD_VERSION", None)
    return version
