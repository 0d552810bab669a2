"""`privtab init`: a working copy of the book that came with the package."""

import shutil
from pathlib import Path

from privtab.common.files import new_folder
from privtab.compendium.project import Project


def unpack(folder: Path) -> None:
    source = Project.packaged().root
    litter = shutil.ignore_patterns("__pycache__", ".*")
    with new_folder(folder) as scratch:
        for name in ("book", "notebooks", "results"):
            shutil.copytree(
                source / name, scratch / name, ignore=litter, copy_function=shutil.copyfile
            )
        for name in ("_config.yml", "_toc.yml"):
            shutil.copyfile(source / name, scratch / name)
