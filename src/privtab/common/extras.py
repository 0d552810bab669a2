"""The one check that an optional part of the install is there."""

import re
import shlex
import sys
from importlib.metadata import distributions

from privtab.common.errors import PrivtabError


class MissingExtra(PrivtabError, ModuleNotFoundError):
    """The message ends with the command that installs what is missing."""


def require(extra: str, only: str | None = None) -> None:
    """Refuse to go on without the packages of an `extra` of `pyproject.toml`, or `only` one.

    The command names those packages and never privtab. So it works wherever privtab came from, and
    cannot fetch a stranger's package: anyone could take our name on PyPI.
    """
    own = next(iter(distributions(name="privtab")), None)
    missing = {}
    for line in (own and own.requires) or ():
        match = re.fullmatch(rf"(([\w.-]+)[^;]*); extra == .{extra}.", line)
        if match and only in (None, match[2]) and not any(distributions(name=match[2])):
            missing[match[2]] = match[1]
    if missing:
        command = shlex.join([sys.executable, "-m", "pip", "install", *missing.values()])
        raise MissingExtra(f"This needs privtab's `{extra}` extra. Install it with:\n  {command}")
