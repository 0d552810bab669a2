"""Fill the HTML templates of a report."""

from typing import Any

from jinja2 import FileSystemLoader

from privtab.common.notebook_output import show_html
from privtab.report import anchors
from privtab.report.attack_words import description, find_sentence
from privtab.report.column_verdicts import worst_first
from privtab.report.fitness import fitness_in_brief, graded_uses
from privtab.report.verdict import LEVELS
from privtab.report.wording import JINJA, TEMPLATES
from privtab.risk.suspicion import FALSE_POSITIVES

_HTML = JINJA.overlay(
    loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_HELPERS = description, find_sentence, fitness_in_brief, graded_uses, worst_first, zip
_HTML.globals = JINJA.globals | {each.__name__: each for each in _HELPERS}
_HTML.globals |= {"anchors": anchors, "LEVELS": LEVELS, "FALSE_POSITIVES": FALSE_POSITIVES}


def render(template: str, **fields: Any) -> str:
    """Each field is escaped, so a user's text stays text."""
    return _HTML.get_template(template).render(fields)


def show(section: str, **fields: Any) -> None:
    show_html(render(f"sections/{section}.html", **fields).strip(), {})
