"""What leaves the checkout: the wheel and the staged book."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml
from hatchling.builders.wheel import WheelBuilder

from privtab.compendium.project import Project
from privtab.compendium.site.build import _stage_config
from privtab.compendium.site.installation import WHEEL, write_wheel

PROJECT = Project(Path(__file__).parents[2])


def test_the_wheel_unpacks_and_runs_the_book(tmp_path):
    wheel = next(
        iter(WheelBuilder(str(PROJECT.root)).build(directory=str(tmp_path), versions=["standard"]))
    )
    write_wheel(PROJECT, tmp_path / "offered")
    built, offered = zipfile.ZipFile(wheel), zipfile.ZipFile(tmp_path / "offered" / WHEEL)
    assert sorted(offered.namelist()) == sorted(built.namelist())  # the book offers the same files
    built.extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments, folder=tmp_path):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=folder, env=environment, text=True
        )

    assert str(tmp_path) in python("-c", "import privtab; print(privtab.__file__)")
    python("-m", "privtab", "init", "book")
    copy = Project(tmp_path / "book")
    assert copy.notebooks() == PROJECT.notebooks()
    assert len(list(copy.root.glob("results/*/*"))) == len(list(PROJECT.root.glob("results/*/*")))
    python("-m", "privtab", "run", "census/06_setup", "--stored-only", folder=copy.root)
    assert (tmp_path / "site/privtab/report/templates/report.css").exists()


def test_launch_buttons_need_a_repository(tmp_path, monkeypatch):
    found = []
    for url in ("", "https://github.com/example/book"):
        monkeypatch.setenv("PRIVTAB_REPOSITORY", url)
        _stage_config(PROJECT, tmp_path)
        found.append("launch_buttons" in yaml.safe_load((tmp_path / "_config.yml").read_text()))
    assert found == [False, True]


def test_help_imports_nothing_heavy():
    code = "import sys, privtab.cli; privtab.cli.make_parser(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
