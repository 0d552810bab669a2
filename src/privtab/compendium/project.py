"""The book's folder and the notebooks in it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from privtab.common.errors import PrivtabError

# The environment variables through which a runner speaks to its pages.
ROOT, RUN, PROFILE = "PRIVTAB_ROOT", "PRIVTAB_RUN", "PRIVTAB_PROFILE"
CLAIMS_PAGE = "ledger"
PACKAGE = Path(__file__).resolve().parents[1]
# The copy inside a wheel, or the checkout that an editable install points to.
PACKAGED_BOOK = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parents[1]


@dataclass(frozen=True)
class Project:
    """A book, as it is published, or as the `run` of that name below `runs/` left it."""

    root: Path
    run: str | None = None

    @classmethod
    def find(cls, run: str | None = None, *, or_packaged: bool = False) -> Self:
        """Search upward: papermill, nbval and JupyterLab start in different folders.

        A downloaded notebook has no book around it, and reads the packaged one.
        """
        start = Path(os.environ.get(ROOT) or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / "_toc.yml").is_file() and (folder / "notebooks").is_dir():
                return cls(folder, run)
        if or_packaged:
            return cls(PACKAGED_BOOK, run)
        raise PrivtabError(
            f"No book at or above {start}: change to the folder that holds _toc.yml and "
            "notebooks/, or make one with `privtab init DIR`."
        )

    def source(self, notebook: str) -> Path:
        return self.root / "notebooks" / f"{notebook}.py"

    def target(self, notebook: str) -> Path:
        """Where an execution of the notebook is saved."""
        folder = self.root / "runs" / self.run if self.run else self.root
        return folder / "notebooks" / f"{notebook}.ipynb"

    def executed(self, notebook: str) -> Path:
        """The run's own copy of a notebook where it has one, else the published copy."""
        own = self.target(notebook)
        return own if own.exists() else self.source(notebook).with_suffix(".ipynb")

    def require_executed(self, page: str) -> Path:
        if not (path := self.executed(page)).exists():
            raise PrivtabError(f"{page} has not been executed: run `privtab run {page}` first.")
        return path

    def settings(self, name: str) -> Any:
        """The content of `_config.yml` or `_toc.yml`."""
        return yaml.safe_load((self.root / f"_{name}.yml").read_text("utf-8"))

    def notebooks(self) -> list[str]:
        """Names such as `synthesis/08_utility`, in reading order."""
        return _pages(self.settings("toc"), "notebooks/")

    def parts(self) -> dict[str, list[str]]:
        """The notebooks of each part that opens with `book/part_NAME`, whatever their folders."""
        parts = self.settings("toc").get("parts", [])
        return {name: _pages(x, "notebooks/") for x in parts for name in _pages(x, "book/part_")}

    def select(self, requests: Sequence[str]) -> list[str]:
        """Notebooks named by path, by name (with or without its number), by part or by folder."""
        known, parts = self.notebooks(), self.parts()
        chosen: set[str] = set()
        for request in requests:
            name = Path(request).as_posix().removesuffix(".py").removesuffix(".ipynb")
            name = name.rpartition("notebooks/")[2]
            group = [each for each in known if each.startswith(f"{name}/")] + parts.get(name, [])
            matches = group or [each for each in known if name in _spellings(each)]
            if not matches:
                raise PrivtabError(f"No notebook {request!r}. Choose from: {', '.join(known)}.")
            if len(matches) > 1 and not group:
                raise PrivtabError(f"{request!r} could mean {' or '.join(matches)}.")
            chosen.update(matches)
        return [each for each in known if each in chosen or not requests]


def _spellings(notebook: str) -> set[str]:
    part, _, stem = notebook.rpartition("/")
    bare = stem.lstrip("0123456789_")
    return {notebook, stem, bare, f"{part}/{bare}"}


def _pages(node: Any, prefix: str) -> list[str]:
    """The files below a node of the table of contents that start with `prefix`, without it."""
    if isinstance(node, list):
        return [page for child in node for page in _pages(child, prefix)]
    if not isinstance(node, dict):
        return []
    file = (node.get("root") or node.get("file") or "").removesuffix(".ipynb").removesuffix(".md")
    own = [file.removeprefix(prefix)] if file.startswith(prefix) else []
    return own + _pages(list(node.values()), prefix)
