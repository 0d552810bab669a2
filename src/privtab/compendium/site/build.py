"""`privtab build`: render executed notebooks with Jupyter Book, which executes nothing."""

import posixpath
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import nbformat
import yaml
from nbformat.v4 import new_markdown_cell

from privtab.common.errors import PrivtabError
from privtab.common.files import write_atomically
from privtab.compendium.outputs import copy_overview
from privtab.compendium.parameters import read_parameters
from privtab.compendium.project import CLAIMS_PAGE, Project
from privtab.compendium.run.execute import notebook_text
from privtab.compendium.site import piece
from privtab.compendium.site.downloads import Cells, offer, write_downloads
from privtab.compendium.site.installation import repository_of
from privtab.compendium.site.pages import EXPLANATION, for_sphinx, strike_out_failures

_JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
# Colab's button could only open the repository's copy of a page, which cannot install privtab.
_LAUNCHERS = {
    "notebook_interface": "jupyterlab",
    "binderhub_url": "https://mybinder.org",
    "colab_url": "",
}
_READING_PATH = re.compile(r"^\*\*(.+):\*\*\n\n((?:(?:\d+\.| ) .*\n)+)", re.M)
_ADDRESS = re.compile(r"(?<=\]\()(?!http|#)[^)]+")


def build_site(project: Project) -> Path:
    """Render the published book, or one with a run's pages in place. Returns its front page."""
    run, runs = project.run, sorted(path.name for path in project.root.glob("runs/*/"))
    if run is not None and run not in runs:
        raise PrivtabError(f"No run named {run!r}. The runs are: {', '.join(runs) or 'none yet'}.")
    site = project.root / "_build" / (f"runs/{run}" if run else "html")
    files = {name: project.require_executed(name) for name in project.notebooks()}
    pages = {name: strike_out_failures(nbformat.read(files[name], 4).cells) for name in files}
    site.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=site.parent, prefix=".") as folder:
        stage, html = Path(folder, "source"), Path(folder, "_build", "html")
        _stage(project, pages, stage)
        strict = ["--warningiserror", "--nitpick", "--keep-going", "--quiet"]
        print("Rendering the book...", file=sys.stderr)
        command = [*_JUPYTER_BOOK, "build", str(stage), "--path-output", folder, *strict]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            report = finished.stderr.replace(f"{stage}/", "").strip()
            raise PrivtabError(f"The book did not build; the previous one is kept.\n{report}")
        write_downloads(project, pages, html)
        if site.exists():
            site.rename(Path(folder, "previous"))
        html.rename(site)
    return site / "index.html"


def _stage(project: Project, pages: dict[str, Cells], stage: Path) -> None:
    """Make the copy of the book that Sphinx reads."""
    shutil.copytree(project.root / "book", stage / "book")
    shutil.copy(project.root / "_toc.yml", stage)
    _stage_config(project, stage)
    if CLAIMS_PAGE in pages:
        copy_overview(project.executed(CLAIMS_PAGE), stage)
    parameters = {name: read_parameters(project.source(name)) for name in pages}
    endings = _signposts(stage / "book" / "index.md")
    endings["/book/parameters.md"] += piece("parameters", pages=parameters)
    for page in stage.rglob("*.md"):
        ending = endings[f"/{page.relative_to(stage).as_posix()}"]
        page.write_text(page.read_text("utf-8") + ending, "utf-8")
    for name, cells in pages.items():
        file = f"notebooks/{name}.ipynb"
        names = list(parameters[name]) if (stage / EXPLANATION).exists() else []
        last = new_markdown_cell(offer(project, name) + endings[f"/{file}"])
        write_atomically(stage / file, notebook_text([*for_sphinx(name, cells, names), last]))


def _stage_config(project: Project, stage: Path) -> None:
    """Binder's button needs the book's repository."""
    config = project.settings("config")
    if url := repository_of(project):
        config["repository"] = {"branch": "main"} | (config.get("repository") or {}) | {"url": url}
        config.setdefault("html", {}).setdefault("use_repository_button", True)
        config.setdefault("launch_buttons", _LAUNCHERS)
    (stage / "_config.yml").write_text(yaml.safe_dump(config), "utf-8")


def _signposts(front: Path) -> dict[str, str]:
    """The MyST that ends each page of a reading path, and says where the path goes next.

    On the `front` page, a path is a line `**Its name:**` and a numbered list below it. Every page
    that an item links to is on that step.
    """
    posts: dict[str, str] = defaultdict(str)
    for name, items in _READING_PATH.findall(front.read_text("utf-8") if front.exists() else ""):
        items = _ADDRESS.sub(lambda address: posixpath.normpath(f"/book/{address[0]}"), items)
        steps = [" ".join(item.split()) for item in re.split(r"(?m)^\d+\. ", items)[1:]]
        for number, step in enumerate(steps, 1):
            for page in {each.partition("#")[0] for each in _ADDRESS.findall(step)}:
                posts[page] += piece("signpost", name=name, number=number, steps=steps)
    return posts
