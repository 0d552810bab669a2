"""Keep text from running as a formula when a CSV file is opened in a spreadsheet."""

import re
from collections.abc import Iterable

# A signed number, with or without a unit, or a lone sign, is no formula.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![$€£¥]?[\d.,' ]*(?:[eE][+-]?\d+)? ?[^\W\d]*%?$|-+$)")


def as_text(cells: Iterable[str]) -> list[str]:
    """The cells, with an apostrophe before each that a spreadsheet would evaluate."""
    return [
        f"'{cell}" if cell[:1] in "=@\t\r+-" and _FORMULA.match(cell) else cell for cell in cells
    ]


def without_guard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell
