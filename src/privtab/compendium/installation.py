"""How a download gets privtab. Never by name: it is not on PyPI, where anyone could take that."""

import base64
import hashlib
import os
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import yaml

from privtab import __version__
from privtab.compendium.project import Project

WHEEL = f"privtab-{__version__}-py3-none-any.whl"
_BOOK = ("book", "notebooks", "results", "_config.yml", "_toc.yml")
_METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")
_IF_MISSING = """\
# This cell installs privtab if it is missing, as on Colab. That takes a few minutes.
# If Colab then asks to restart the session, agree, and run the notebook again.
try:
    import privtab.compendium
except ModuleNotFoundError:
"""
_FROM_WHEEL = f"""\
    from pathlib import Path

    name = "{WHEEL}"
    wheels = [path for path in (Path(name), Path("..", name)) if path.exists()]
    if not wheels:
        raise FileNotFoundError(
            f"Get {{name}} from the end of this page in the book, or from your teacher. Put it "
            "beside this notebook (on Colab, upload it under Files), and run this cell again."
        ) from None
    %pip install --quiet "{{wheels[0]}}[book]\""""


def repository_of(project: Project) -> str | None:
    config = yaml.safe_load((project.root / "_config.yml").read_text("utf-8"))
    return os.environ.get("PRIVTAB_REPOSITORY") or (config.get("repository") or {}).get("url")


def install_code(repository: str | None) -> str:
    """A notebook cell that installs from the repository, or else from the wheel."""
    from_git = f'    %pip install --quiet "privtab[book] @ git+{repository}"'
    return _IF_MISSING + (from_git if repository else _FROM_WHEEL)


def write_wheel(project: Project, folder: Path) -> None:
    """Pack the running privtab with this book.

    No build backend can do it: a book from `privtab init` has no source tree around it.
    """
    info, record = f"privtab-{__version__}.dist-info", []
    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(folder / WHEEL, "w", ZIP_DEFLATED) as wheel:
        for name, content in _contents(project, info):
            wheel.writestr(name, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            record.append(f'"{name}",sha256={digest.decode()},{len(content)}\n')
        wheel.writestr(f"{info}/RECORD", "".join(record) + f"{info}/RECORD,,\n")


def _contents(project: Project, info: str) -> Iterator[tuple[str, bytes]]:
    trees = {f"privtab/_book/{name}": project.root / name for name in _BOOK}
    for prefix, top in ({"privtab": Path(__file__).parents[1]} | trees).items():
        for path in (top, *sorted(top.rglob("*"))):
            parts = path.relative_to(top).parts
            litter = any(part in ("__pycache__", "_book") or part[0] == "." for part in parts)
            if path.is_file() and not litter:
                yield "/".join([prefix, *parts]), path.read_bytes()
    for name in _METADATA:
        if text := distribution("privtab").read_text(name):
            yield f"{info}/{name}", text.encode()
