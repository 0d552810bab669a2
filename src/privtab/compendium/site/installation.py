"""How a reader gets privtab and its book. Never by name: on PyPI, anyone could take that."""

import os
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from wheel.wheelfile import WheelFile

from privtab import __version__
from privtab.common.files import new_folder, write_atomically
from privtab.compendium.project import PACKAGE, PACKAGED_BOOK, Project

WHEEL = f"privtab-{__version__}-py3-none-any.whl"
_BOOK = ("book", "notebooks", "results", "_config.yml", "_toc.yml")
_METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")


def repository_of(project: Project) -> str | None:
    named = project.settings("config").get("repository") or {}
    return os.environ.get("PRIVTAB_REPOSITORY") or named.get("url")


def unpack(folder: Path) -> None:
    """`privtab init`: a working copy of the book that came with the package."""
    with new_folder(folder) as scratch:
        for file in _files(PACKAGED_BOOK, *_BOOK):
            write_atomically(scratch / file, (PACKAGED_BOOK / file).read_bytes())


def write_wheel(project: Project, folder: Path) -> None:
    """Pack the running privtab with this book.

    No build backend can do it: a book from `privtab init` has no source tree around it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with WheelFile(folder / WHEEL, "w") as wheel:
        for file in _files(PACKAGE.parent, "privtab"):
            wheel.write(PACKAGE.parent / file, file)
        for file in _files(project.root, *_BOOK):
            wheel.write(project.root / file, f"privtab/_book/{file}")
        for name in _METADATA:
            if text := distribution("privtab").read_text(name):
                wheel.writestr(f"{wheel.dist_info_path}/{name}", text)


def _files(root: Path, *names: str) -> Iterator[str]:
    """The files at or below `names`, relative to `root`, without litter or a packaged book."""
    for name in names:
        for path in (root / name, *sorted((root / name).rglob("*"))):
            parts = path.relative_to(root).parts
            litter = any(part in ("__pycache__", "_book") or part[0] == "." for part in parts)
            if path.is_file() and not litter:
                yield "/".join(parts)
