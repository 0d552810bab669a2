"""Dates and times as text, and as days or seconds since 1970."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError

_DAYS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")),
    *("%Y年%m月%d日", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
    *("%Y-%m", "%Y/%m", "%Y年%m月"),
)
_TIMES = (" %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ", " %H:%M", "T%H:%M", " %I:%M %p", " %I:%M:%S %p")
_SHAPE = re.compile(r"\d{1,4}[-/. 年]\w+[-/. 月]\d*|\d{4}[-/]\d\d?$|[A-Za-z]{3,9} \d\d?, \d{4}")
_EPOCH = datetime(1970, 1, 1)
_LIMITS = pd.Timestamp.min.ceil("D"), pd.Timestamp.max.floor("D")


@dataclass(frozen=True)
class DateFormat:
    pattern: str = "%Y-%m-%d"
    padded: bool = True  # 01/05, not 1/5

    def __post_init__(self) -> None:
        fields = re.findall("%(.?)", self.pattern)
        known = set(fields) <= set("YymdbBHIMSp") and len(set(fields)) == len(fields)
        if not (known and {"Y", "y"} & set(fields) and self.pattern.isprintable()):
            raise PrivtabError(f"{self.pattern!r} is no date pattern. Write it like '%d/%m/%Y'.")

    @classmethod
    def detect(cls, cells: Sequence[str], order: str | None) -> Self | None:
        """`order` is "dmy" or "mdy", for dates that could be read both ways."""
        shaped = [cell for cell in dict.fromkeys(cells) if _SHAPE.match(_narrow(cell))]
        if len(shaped) <= len(set(cells)) / 2:
            return None
        timed = any(":" in cell for cell in shaped)
        patterns = [day + time for day in _DAYS for time in (_TIMES if timed else ("",))]
        if order:
            patterns = [p for p in patterns if not p.startswith("%m" if order == "dmy" else "%d/")]
            patterns = [p for p in patterns if order == "dmy" or not p.startswith("%d-%m")]
        likely = [p for p in patterns if _moments(shaped[:20], p).notna().any()]
        read = {pattern: _moments(shaped, pattern) for pattern in likely}
        if not read and timed and _moments(shaped[:20], "ISO8601").notna().any():
            return cls("%Y-%m-%dT%H:%M:%S" if "T" in shaped[0] else "%Y-%m-%d %H:%M:%S")
        if not read:
            return None
        best, *others = sorted(read, key=lambda pattern: -read[pattern].count())
        for other in others:
            differs = read[best].notna() & read[other].notna() & (read[best] != read[other])
            if read[other].count() == read[best].count() and differs.any():
                raise PrivtabError(
                    f"{shaped[int(differs.argmax())]!r} could be day or month first. "
                    "Give --dates dmy or --dates mdy."
                )
        short = sum(bool(re.search(r"(?<![\d:])\d(?![\d:])", cell)) for cell in shaped)
        return cls(best, padded=short < 0.05 * len(shaped))

    @property
    def seconds(self) -> int:
        """The unit of the parsed values."""
        return 1 if "%S" in self.pattern else 60 if "%M" in self.pattern else 86_400

    def parse(self, cells: Iterable[str]) -> list[float]:
        """ISO dates are understood too. A time with an offset becomes UTC."""
        texts = pd.Series(list(cells), dtype=object)
        moments = _moments(list(texts), self.pattern)
        for fallback in ("ISO8601", re.split("[ T]%[HI]", self.pattern)[0]):
            unread = moments.isna() & texts.str.contains(r"\d\D+\d+\D+\d")
            if unread.any():
                again = _moments(list(texts[unread]), fallback)
                moments = moments.fillna(again.set_axis(texts.index[unread]))
        whole = moments.to_numpy("datetime64[s]").astype(np.int64) // self.seconds
        return list(np.where(moments.isna(), np.nan, whole))

    def spell(self, values: Iterable[float]) -> list[str]:
        low, high = (each.timestamp() for each in _LIMITS)
        moments = [
            _EPOCH + timedelta(seconds=min(max(round(value) * self.seconds, low), high))
            for value in values
        ]
        if self.padded:
            return [moment.strftime(self.pattern) for moment in moments]
        return [
            moment.strftime(
                self.pattern.replace("%d", str(moment.day)).replace("%m", str(moment.month))
            )
            for moment in moments
        ]


def _narrow(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell)


def _moments(cells: Sequence[str], pattern: str) -> "pd.Series[pd.Timestamp]":
    # pandas reads these two words as dates under any pattern.
    texts = pd.Series(["" if c in ("now", "today") else _narrow(c) for c in cells], dtype=object)
    return pd.to_datetime(texts, format=pattern, errors="coerce", utc=True).dt.tz_localize(None)
