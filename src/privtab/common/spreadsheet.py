"""Keep text from running as a formula when a CSV file is opened in a spreadsheet."""

import re
from collections.abc import Iterable

# A signed number, with or without a unit, or a lone sign, is no formula.
_NUMBER = r"[$€£¥]?[.,]?\d[\d.,' ]*(?:[eE][+-]?\d+)? ?[^\W\d]*[%$€£¥]?"
_FORMULA = re.compile(rf"[=@\t\r]|[+-](?!(?:{_NUMBER}|-*)$)")


def as_text(cells: Iterable[str]) -> list[str]:
    """Put an apostrophe before each of the `cells` that a spreadsheet would evaluate.

    Example:
        >>> as_text(["=1+1", "+ve", "-12.5%"])
        ["'=1+1", "'+ve", '-12.5%']
    """
    return [
        f"'{cell}" if cell[:1] in "=@\t\r+-" and _FORMULA.match(cell) else cell for cell in cells
    ]


def without_guard(cell: str) -> str:
    """The `cell` as it was before `as_text`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell
