"""`privtab build`: render executed notebooks with Jupyter Book, which executes nothing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from privtab.common.errors import PrivtabError
from privtab.compendium.controls import activate_controls
from privtab.compendium.outputs import cell_notes
from privtab.compendium.parameters import read_parameters
from privtab.compendium.project import Project
from privtab.compendium.students import write_students_notebooks

_JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
_LAUNCHERS = {
    "notebook_interface": "jupyterlab",
    "binderhub_url": "https://mybinder.org",
    "colab_url": "https://colab.research.google.com",
}


def build(project: Project, run: str | None = None) -> Path:
    """Render the published book, or one with a run's pages in place. Returns its front page."""
    runs = sorted(path.name for path in project.runs.glob("*/"))
    if run is not None and (run := Path(run).name) not in runs:
        raise PrivtabError(f"No run named {run!r}. The runs are: {', '.join(runs) or 'none yet'}.")
    site = project.root / "_build" / (f"runs/{run}" if run else "html")
    site.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=site.parent, prefix=".") as folder:
        stage = Path(folder, "source")
        _stage(project, run, stage)
        strict = ["--warningiserror", "--nitpick", "--keep-going", "--quiet"]
        print("Rendering the book...", file=sys.stderr)
        command = [*_JUPYTER_BOOK, "build", str(stage), "--path-output", folder, *strict]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            report = finished.stderr.replace(f"{stage}/", "").strip()
            raise PrivtabError(f"The book did not build; the previous one is kept.\n{report}")
        if site.exists():
            site.rename(Path(folder, "previous"))
        Path(folder, "_build", "html").rename(site)
    return site / "index.html"


def _stage(project: Project, run: str | None, stage: Path) -> None:
    shutil.copytree(project.root / "book", stage / "book")
    if (page := stage / "book" / "parameters.md").exists():
        page.write_text("\n".join([page.read_text("utf-8"), *_parameter_tables(project)]), "utf-8")
    shutil.copy(project.root / "_toc.yml", stage)
    repository = _stage_config(project, stage)
    taught = write_students_notebooks(project, stage / "students")
    for name in project.notebooks():
        executed = project.latest(name, run)
        if not executed.exists():
            raise PrivtabError(f"{name} has not been executed: run `privtab run {name}` first.")
        notebook = json.loads(executed.read_bytes())
        if name in taught:
            notebook["cells"].append(_downloads(name, repository))
        for cell in notebook["cells"]:
            activate_controls(cell)
            for caption in cell_notes(cell, "alt"):
                cell["metadata"]["mystnb"] = {"image": {"alt": caption}}
        target = stage / "notebooks" / f"{name}.ipynb"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(json.dumps(notebook), encoding="utf-8")


def _parameter_tables(project: Project) -> Iterator[str]:
    for name in project.notebooks():
        yield f"## {name}\n\n[](../notebooks/{name}.ipynb)\n"
        yield "| Name | Meaning | Allowed | `paper` | `quick` |\n|---|---|---|---|---|"
        for each in read_parameters(project.source(name)).values():
            cells = (f"`{each.name}`", each.meaning, each.allowed, each.paper, each.quick)
            yield f"| {' | '.join(map(str, cells))} |"
        yield ""


def _stage_config(project: Project, stage: Path) -> str | None:
    """Binder and Colab buttons need the book's repository. Returns its URL, if it has one."""
    config = yaml.safe_load((project.root / "_config.yml").read_text("utf-8"))
    repository = config.get("repository") or {}
    url: str | None = os.environ.get("PRIVTAB_REPOSITORY") or repository.get("url")
    if url:
        config["repository"] = {"branch": "main"} | repository | {"url": url}
        config.setdefault("html", {}).setdefault("use_repository_button", True)
        config.setdefault("launch_buttons", _LAUNCHERS)
    (stage / "_config.yml").write_text(yaml.safe_dump(config), "utf-8")
    return url


def _downloads(name: str, repository: str | None) -> dict[str, Any]:
    text = (
        "Download this notebook with the button at the top of the page, or "
        f"{{download}}`without its solutions </students/{name}.ipynb>`."
    )
    if repository:
        text += f" In Colab, first run `%pip install git+{repository}`."
    return {"cell_type": "markdown", "id": "downloads", "metadata": {}, "source": text}
