"""Dates and times as people write them, and as days, minutes or seconds since 1970.

A time is the clock's reading in its own zone. The zone is part of the spelling, as in
`%H:%M+09:00`, so that office hours stay office hours.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from privtab.common.errors import PrivtabError
from privtab.data.number_format import narrow

DAY = 86_400  # seconds
_EPOCH = datetime(1970, 1, 1)
_ERAS = {  # Japan's, by name and by initial
    ("令和", "R"): datetime(2019, 5, 1),
    ("平成", "H"): datetime(1989, 1, 8),
    ("昭和", "S"): datetime(1926, 12, 25),
    ("大正", "T"): datetime(1912, 7, 30),
    ("明治", "M"): datetime(1868, 1, 25),
}
_FIRST_YEARS = {name: start.year for names, start in _ERAS.items() for name in names}
_ERA_YEAR = re.compile(rf"^({'|'.join(_FIRST_YEARS)})(\d\d?|元)(?=\D)")
_MONTHS = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# %E and %e are an era's name or initial, with its year. The rest are strftime's.
_FIELDS = dict.fromkeys("dmHI", r"\d\d?") | dict.fromkeys("yMS", r"\d\d")
_FIELDS |= {"Y": r"\d{4}", "b": _MONTHS, "B": f"{_MONTHS}[a-z]+", "p": "(?i:[ap]m)"}
_FIELDS |= {"E": r"(?:令和|平成|昭和|大正|明治)(?:\d\d?|元)", "e": r"[RHSTM]\d\d?"}
_DAYS = (
    *(f"{year}{mark}%m{mark}%d" for mark in "-/." for year in ("%Y", "%e")),
    *(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")),
    *(f"{year}年%m月{day}" for year in ("%Y", "%E") for day in ("%d日", "")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
)
_TIMES = ("%H:%M:%S", "%H:%M", "%I:%M %p", "%I:%M:%S %p", "%H時%M分")
_YEAR, _MONTH = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])"
_COMPACT = rf"{_YEAR}{_MONTH}(?:0[1-9]|[12]\d|3[01])"
# These could be plain numbers or ranges, so only a valid date of these centuries matches.
_STRICT = {"%Y%m%d": _COMPACT, "%Y%m%d%H%M%S": rf"{_COMPACT}[0-2]\d[0-5]\d[0-5]\d"}
_STRICT |= {f"%Y{mark}%m": rf"{_YEAR}{mark}(?:{_MONTH}|[1-9])" for mark in "-/"}
_ZONE = r" ?(?:Z|UTC|GMT|JST|[+-]\d\d(?::?\d\d)?)"
_FRACTION = re.compile(r"(?:(?<=:\d\d:\d\d)|(?<=%S))\.\d+")


def _regex(pattern: str) -> str:
    return _STRICT.get(pattern) or re.sub("%(.)", lambda f: _FIELDS[f[1]], re.escape(pattern))


_DAY_GROUPS, _TIME_GROUPS = (
    "|".join(f"({_regex(part)})" for part in parts) for parts in ((*_DAYS, *_STRICT), _TIMES)
)
_GRAMMAR = re.compile(
    rf"(?:{_DAY_GROUPS})?(?:(^|[ T])(?:{_TIME_GROUPS})(\.\d{{1,9}})?({_ZONE})?)?", re.ASCII
)
_GROUPS = (*_DAYS, *_STRICT, None, *_TIMES, None, None)  # None stands for the group's own text


@dataclass(frozen=True)
class DateFormat:
    pattern: str = "%Y-%m-%d"
    padded: bool = True  # 01/05, not 1/5

    def __post_init__(self) -> None:
        fields = re.findall("%(.?)", self.pattern)
        known = set(fields) <= set(_FIELDS) and len(set(fields)) == len(fields)
        if not (known and set("YyEeM") & set(fields) and self.pattern.isprintable()):
            raise PrivtabError(f"{self.pattern!r} is no date pattern. Write it like '%d/%m/%Y'.")

    @property
    def seconds(self) -> int:
        """The unit of the parsed values."""
        return 1 if "%S" in self.pattern else 60 if "%M" in self.pattern else DAY

    @property
    def dated(self) -> bool:
        """False for a time of day alone, whose values count from midnight."""
        return bool(re.search("%[YyEe]", self.pattern))

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value that can be written."""
        last = datetime.max if self.dated else _EPOCH + timedelta(seconds=DAY - 1)
        return self._value(datetime.min if self.dated else _EPOCH), self._value(last)

    def parse(self, cells: Iterable[str]) -> list[float]:
        """NaN for a cell that is no date. Other common spellings are understood too."""
        moments = (_moment(cell, self.pattern) or self._other_spelling(cell) for cell in cells)
        return [self._value(moment) if moment else float("nan") for moment in moments]

    def spell(self, values: Iterable[float]) -> list[str]:
        low, high = self.limits
        offsets = (min(max(round(value), low), high) * self.seconds for value in values)
        return [self._spelled(_EPOCH + timedelta(seconds=offset)) for offset in offsets]

    def _value(self, moment: datetime) -> int:
        moment = moment if self.dated else datetime.combine(_EPOCH, moment.time())
        return (moment - _EPOCH) // timedelta(seconds=self.seconds)

    def _other_spelling(self, cell: str) -> datetime | None:
        own = pattern_of(cell)
        if own is None or DateFormat(own).dated != self.dated:
            return None
        return _moment(cell, month_first(own) if self.pattern.startswith("%m") else own)

    def _spelled(self, moment: datetime) -> str:
        own = {"Y": f"{moment.year:04}"}  # some systems do not pad a year
        if "%e" in self.pattern.lower():
            names, start = next(((n, s) for n, s in _ERAS.items() if s <= moment), (None, None))
            year = moment.year - start.year + 1 if start else own["Y"]
            own |= {f: f"{name}{year}" for f, name in zip("Ee", names or ("", ""), strict=True)}
        if not self.padded:
            hours = {"H": moment.hour, "I": moment.hour % 12 or 12}
            own |= {f: str(n) for f, n in ({"d": moment.day, "m": moment.month} | hours).items()}
        return moment.strftime(re.sub("%(.)", lambda f: own.get(f[1], f[0]), self.pattern))


def pattern_of(cell: str) -> str | None:
    """The pattern of one date or time. Day and month are left in that order; see `date_order`."""
    found = _GRAMMAR.fullmatch(narrow(cell))
    if not found or not cell:
        return None
    pairs = zip(_GROUPS, found.groups(), strict=True)
    parts = [part or text for part, text in pairs if text]
    return _FRACTION.sub(lambda digits: "." + "0" * (len(digits[0]) - 1), "".join(parts))


def date_order(cell: str) -> str | None:
    """Gives "dmy" or "mdy" if this cell proves it, and "either" if it would be a date both ways."""
    found = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d", narrow(cell), re.ASCII)
    if not found or found[1] == found[2]:
        return None
    return "dmy" if int(found[1]) > 12 else "mdy" if int(found[2]) > 12 else "either"


def is_padded(cell: str) -> bool | None:
    """None if every day, month and hour in the cell needs two digits anyway."""
    cell = _FRACTION.sub("", _ERA_YEAR.sub("", narrow(cell)))
    if re.search(r"(?<!\d)\d(?!\d)", cell):
        return False
    return bool(re.search(r"(?<![\d:+])0\d(?!\d)", cell)) or None


def month_first(pattern: str) -> str:
    return re.sub(r"^%d([-/])%m", r"%m\1%d", pattern)


def _moment(cell: str, pattern: str) -> datetime | None:
    cell, pattern = (_FRACTION.sub("", narrow(each)) for each in (cell, pattern))
    if "%e" in pattern.lower():
        pattern = re.sub("%[Ee]", "%Y", pattern)
        cell = _ERA_YEAR.sub(
            lambda era: str(_FIRST_YEARS[era[1]] + int(era[2].replace("元", "1")) - 1), cell
        )
    if cell.isdigit() and len(cell) != len(pattern.replace("%Y", "YYYY")):
        return None  # strptime would read 451231 as the first of March, 4512
    try:
        return datetime.strptime(cell, pattern)
    except ValueError:
        return None
