"""Excel's number formats, where they change what a cell means: codes and lengths of time.

A format that only rounds or decorates a number is not applied, since it would lose digits.
"""

import operator
import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from privtab.data.values.python_types import clock_text, text_of

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]|.')
_CONDITION = re.compile(r"\[([<>]=?|=)(\d+)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_CLOCK = re.compile(r"(\[[^]]*\])?h+:mm(:ss)?( AM/PM)?(;@)?", re.IGNORECASE)
_DIGITS = ("0", "#")


def is_elapsed(style: str) -> bool:
    """Whether the format `style` shows a length of time, as `[h]:mm` does."""
    return bool(_ELAPSED.search(style))


def shown(value: Any, style: str) -> str:
    """The text of a cell.

    Args:
        value: What the cell stores. A length of time is a number of days.
        style: Its number format.

    Returns:
        Its text, as the sheet shows it if the format spells a code or a time.

    Example:
        >>> shown(600001, "000-0000"), shown(26 / 24, "[h]:mm"), shown(1.26, "0.0")
        ('060-0001', '26:00', '1.26')
    """
    if isinstance(value, datetime) and value.year <= 1904 and _CLOCK.fullmatch(style):
        value = value.time()  # a time past midnight, whose day is only Excel's first
    text = "" if value is None else text_of(value)
    if style == "General" or type(value) not in (int, float):
        return text
    if is_elapsed(style):
        clock = re.sub(r"^(-?)0(?=\d)", r"\1", clock_text(value * 86_400))
        return clock if "s" in style.lower() else clock[:-3]
    masks = _masks(style) if text.isdigit() else []
    mask = next((mask for test, limit, mask in masks if test(value, limit)), None)
    return _filled(mask, text) if mask else text


@lru_cache
def _masks(style: str) -> list[tuple[Any, int, list[str]]]:
    """Each section's condition, and its tokens if it spells a code."""
    masks = []
    for section in re.findall(rf"(?:(?!;)(?:{_TOKEN.pattern}))+", style):
        tokens = [token for token in _TOKEN.findall(section) if token[0] not in "[_*"]
        shape = "".join(t if t in (*_DIGITS, *".,%/Ee?") else "x" for t in tokens).strip("x")
        # Zeros in front, or text between digits. `0.00` and `# ##0` are amounts.
        code = re.fullmatch(r"00+|[0#]+(x+[0#]+)+(?<!##0)", shape)
        found = _CONDITION.search(section)
        test, limit = (_COMPARE.get(found[1], operator.eq), found[2]) if found else (operator.ge, 0)
        masks.append((test, int(limit), tokens if code else []))
    return masks


def _filled(mask: list[str], digits: str) -> str:
    """The digits fill the mask from the right, and its first place takes all that are left."""
    places = [place for place, token in enumerate(mask) if token in _DIGITS]
    parts = [token.strip('"') if token[0] == '"' else token[-1] for token in mask]
    for place in reversed(places):
        cut = 0 if place == places[0] else -1
        digits, parts[place] = digits[:cut], digits[cut:] or mask[place].strip("#")
    return "".join(parts)
