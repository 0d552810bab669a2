"""What the charts that are written as SVG share."""

import base64
import io
from unicodedata import east_asian_width

import numpy as np
from numpy.typing import NDArray

from privtab.common.style import japanese_font


def round_ticks(start: float, end: float) -> NDArray[np.float64]:
    """At most seven."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((end - start) / 6))
    step = steps[steps >= (end - start) / 6][0]
    return np.asarray(step * np.arange(np.ceil(start / step), end / step) + 0.0)


def short(text: str, most: int = 24) -> str:
    """Text on one line of at most `most` characters. The cut is in the middle."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def legible(text: str, most: int) -> str:
    """Short, and without the characters that XML refuses or a terminal obeys."""
    return "".join(each if each.isprintable() else "�" for each in short(text, most))


def is_wide(text: str) -> bool:
    return any(east_asian_width(letter) in "WF" for letter in text)


def font_for(text: str) -> str:
    """Our Japanese font, cut to this text and in base 64, since a reader may have none."""
    if not (letters := "".join(x for x in text if x >= "①")):  # it and all Japanese above it
        return ""
    from fontTools import subset, ttLib

    font = ttLib.TTFont(japanese_font(), recalcTimestamp=False)
    cutter = subset.Subsetter(subset.Options(notdef_outline=True))  # a box for what no font has
    cutter.populate(text=letters)
    cutter.subset(font)
    font.save(saved := io.BytesIO())
    return base64.b64encode(saved.getvalue()).decode()
