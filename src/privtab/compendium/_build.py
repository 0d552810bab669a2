"""`privtab build`: render executed notebooks with Jupyter Book, which executes nothing."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from privtab._errors import PrivtabError
from privtab.compendium._outputs import cell_notes
from privtab.compendium._project import Project

_JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]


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
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(project.root / name, stage)
    for name in project.notebooks():
        executed = project.latest(name, run)
        if not executed.exists():
            raise PrivtabError(f"{name} has not been executed: run `privtab run {name}` first.")
        notebook = json.loads(executed.read_bytes())
        for cell in notebook["cells"]:
            for caption in cell_notes(cell, "alt"):
                cell["metadata"]["mystnb"] = {"image": {"alt": caption}}
        target = stage / "notebooks" / f"{name}.ipynb"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(json.dumps(notebook), encoding="utf-8")
