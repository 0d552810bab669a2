"""What is made from executed notebooks: the site, its downloads, and copies of the book."""

from functools import partial
from pathlib import Path

from privtab.common.documents import document

piece = partial(document, Path(__file__).with_name("site.jinja"))
