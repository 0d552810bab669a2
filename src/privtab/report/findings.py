"""A finding is a sentence with a level. `templates/findings.toml` lists those of a report."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from privtab.common.cautions import Caution
from privtab.report.anchors import of_heading
from privtab.report.wording import capital, entries, fill

_LEVELS = ("alarm", "warning", "good", "note")
_FINDINGS = entries("findings")


class Finding(NamedTuple):
    level: str  # one of `_LEVELS`
    text: str
    see: str = ""  # the anchor of its evidence


def finding(kind: str, /, level: str = "", see: str = "", **fields: Any) -> Finding:
    """The listed finding of a `kind`, with its `fields`. Give what its entry leaves open."""
    entry = _FINDINGS[kind]
    anchor = see or of_heading(entry.get("see", ""))
    return Finding(level or entry["level"], fill(entry["text"], **fields), anchor)


def noted(level: str, note: str) -> Finding:
    """A report shows the `level` beside a note, so a caution does not repeat it."""
    return Finding(level, capital(note.words) if isinstance(note, Caution) else note)


def gravest_first(found: Iterable[Finding]) -> list[dict[str, str]]:
    return [each._asdict() for each in sorted(found, key=lambda each: _LEVELS.index(each.level))]
