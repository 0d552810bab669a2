"""A Sphinx extension that keeps the API page to the public surface."""

import inspect
import re
from typing import Any

from sphinx.application import Sphinx
from sphinx.ext.autodoc import ClassDocumenter
from sphinx.util.inspect import stringify_signature

# Docstrings are plain text with `code`. Outside code and examples, these marks are not markup.
_MARKUP = re.compile(r"(>>>.*?\n\n|`+[^`]+`+)(\w?)|(\||\*(?! )|_\b)", re.S)
_BEFORE_NAPOLEON = 400


class _PublicClass(ClassDocumenter):
    def get_canonical_fullname(self) -> None:
        """Give no second, internal name, which would clash if two packages export the class."""


def setup(app: Sphinx) -> None:
    app.add_autodocumenter(_PublicClass, override=True)
    app.connect("autodoc-process-docstring", _prepare, priority=_BEFORE_NAPOLEON)
    app.connect("autodoc-process-signature", _public_signature)
    app.connect("autodoc-skip-member", _is_hidden)


def _prepare(app: Sphinx, what: str, name: str, item: Any, options: Any, lines: list[str]) -> None:
    lines[:] = _MARKUP.sub(_escaped, "\n".join([*lines, "", ""])).splitlines()


def _escaped(match: re.Match[str]) -> str:
    code, suffix, mark = match.groups()
    return f"\\{mark}" if mark else f"{code}\\ {suffix}" if suffix and code[0] == "`" else match[0]


def _public_signature(app: Sphinx, what: str, name: str, item: Any, *_: Any) -> Any:
    """A dataclass takes its internal fields as arguments too."""
    if what != "class":
        return None
    public = [each for each in inspect.signature(item).parameters.values() if each.name[0] != "_"]
    return stringify_signature(inspect.Signature(public), show_annotation=False), None


def _is_hidden(app: Sphinx, what: str, name: str, member: Any, *_: Any) -> bool | None:
    """Hide what a class inherits from other libraries, and the fields that its docstring lists."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    is_ours = str(getattr(function, "__module__", "")).startswith("privtab")
    return None if what == "module" or (is_ours and inspect.isroutine(function)) else True
