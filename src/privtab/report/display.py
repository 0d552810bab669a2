"""Fill the HTML templates of a report."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from privtab.common import style, thresholds
from privtab.common.notebook_output import show_html
from privtab.report import anchors
from privtab.report.attack_words import description, find_sentence
from privtab.report.column_verdicts import worst_first
from privtab.report.findings import level_of
from privtab.report.fitness import fitness_in_brief, graded_uses
from privtab.report.wording import capital, number, percent, short
from privtab.risk.suspicion import FALSE_POSITIVES

TEMPLATES = Path(__file__).with_name("templates")
_JINJA = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # a template runs once, so that would cost more than it saves
)
_JINJA.filters |= {each.__name__: each for each in (capital, format, number, percent, short)}
_JINJA.filters["level"] = level_of
_HELPERS = description, find_sentence, fitness_in_brief, graded_uses, worst_first, zip
_JINJA.globals |= {each.__name__: each for each in _HELPERS}
_JINJA.globals |= {"anchors": anchors, "limits": thresholds, "style": style}
_JINJA.globals["FALSE_POSITIVES"] = FALSE_POSITIVES


def render(template: str, **fields: Any) -> str:
    """Each field is escaped, so a user's text stays text."""
    return _JINJA.get_template(f"{template}.html").render(fields)


def show(section: str, **fields: Any) -> None:
    """Show the template of a `section`, unless it has nothing to say."""
    if html := render(f"sections/{section}", **fields).strip():
        show_html(html, {})
