"""The strict build takes any plain Google-style docstring, and shows only what is public."""

import os
import shutil
from pathlib import Path

from bs4 import BeautifulSoup

from privtab.compendium.project import Project
from privtab.compendium.site.build import build_site

INTERNAL = '''
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd


class Base:
    """Not exported."""

    def inherited(self) -> None:
        """From the base."""


@dataclass
class Model(Base):
    """Holds `Pair`s within |x| of n*m, as class_ says.

    Args:
        table (pd.Unknown): Rows.

    Example:
        >>> 2 *3 | 1
        7
    """

    table: pd.DataFrame
    _secret: int = 0


class Pair(NamedTuple):
    """Two things.

    Attributes:
        low: The first.
    """

    low: "Missing"


def lazy(*names: str, **more: int) -> Model:
    """Load late.

    Args:
        *names: Some.
        **more: Others.

    Returns:
        One thing: a model.
    """
'''
PACKAGE = """
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
"""


def test_the_page_shows_exactly_the_public_names(tmp_path, monkeypatch):
    files = {
        "privtab_toy/__init__.py": PACKAGE,
        "privtab_toy/__init__.pyi": "from .internal import Model, Pair, lazy",
        "privtab_toy/internal.py": INTERNAL,
        "privtab_toy/again.py": "from privtab_toy import Pair\n__all__ = ['Pair']",
        "_toc.yml": "format: jb-book\nroot: book/api\n",
        "book/_static/empty.css": "",
        "book/api.md": "# API\n```{eval-rst}\n.. automodule:: privtab_toy\n"
        ".. automodule:: privtab_toy.again\n```\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    shutil.copy(Path(__file__).parents[2] / "_config.yml", tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    site = build_site(Project(tmp_path)).parent
    page = BeautifulSoup((site / "book/api.html").read_text(), "html.parser").article
    shown = {each["id"].removeprefix("privtab_toy.") for each in page.select("dt.sig")}
    assert shown == {"Model", "Model.inherited", "Pair", "lazy", "again.Pair"}
    assert "Holds Pairs within |x| of n*m, as class_ says." in page.text
    assert ">>> 2 *3 | 1" in page.text and "**more" in page.text
    assert "_secret" not in page.text and "\\" not in page.text
