"""Dates and times as people write them, and as days, minutes or seconds since 1970.

A time is the clock's reading in its own zone. The zone is part of the spelling, as in
`%H:%M+09:00`, so that office hours stay office hours. A duration is a time whose hours go on.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from privtab.common.errors import PrivtabError
from privtab.data.values.number_format import narrow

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
# %E and %e are an era's name or initial, with its year, and %h the hours of a duration. The rest
# are strftime's. %^b is a month's name in capitals, and %_b in small letters.
_CASES = {"^": str.upper, "_": str.lower}
_CASED = re.compile(r"%([_^])([bB])")
_FIELDS = dict.fromkeys("dmHI", r"\d\d?") | dict.fromkeys("yMS", r"\d\d")
_FIELDS |= {"h": r"\d{1,6}", "f": r"\d{1,9}"}
_FIELDS |= {"Y": r"\d{4}", "b": _MONTHS, "B": f"{_MONTHS}[A-Za-z]+", "p": "(?i:[ap]m)"}
_FIELDS |= {"E": r"(?:令和|平成|昭和|大正|明治)(?:\d\d?|元)", "e": r"[RHSTM]\d\d?"}
_DAYS = (
    *(f"{year}{mark}%m{mark}%d" for mark in "-/." for year in ("%Y", "%e")),
    *(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")),
    *(f"{year}年%m月{day}" for year in ("%Y", "%E") for day in ("%d日", "")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
    *("%d%b%Y", "%d%b%y", "%d/%b/%Y", "%b%Y", "%b-%Y"),
)
_TIMES = ("%H:%M:%S", "%H:%M", "%I:%M %p", "%I:%M:%S %p", "%H時%M分")
_YEAR, _MONTH = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])"
_COMPACT = rf"{_YEAR}{_MONTH}(?:0[1-9]|[12]\d|3[01])"
# These could be plain numbers or ranges, so only a valid date of these centuries matches.
_STRICT = {"%Y%m%d": _COMPACT, "%Y%m": _YEAR + _MONTH}
_STRICT |= {f"%Y{mark}%m": rf"{_YEAR}{mark}(?:{_MONTH}|[1-9])" for mark in "-/"}
_ZONE = r" ?(?:Z|UTC|GMT|JST|[+-]\d\d(?::?\d\d)?)"
_BEFORE_TIME = r"^|[ T]|(?<=[A-Za-z/]\d{4}):|(?<=[A-Za-z]\d\d):"  # as in 28JAN2024:10:45:00
_STAMP = re.compile(
    rf"{_COMPACT}(?P<mark>[ T_-]?)(?:[01]\d|2[0-3])"
    rf"(?:(?P<M>[0-5]\d)(?:(?P<S>[0-5]\d)(?P<fraction>\.\d{{1,9}}|(?:\d{{3}}){{1,3}})?)?"
    rf"(?P<zone>{_ZONE})?)?",
    re.ASCII,
)
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d)(\.\d{1,9})?)?", re.ASCII)
_FRACTION = re.compile(  # of a second, in a cell or in a pattern
    r"(?<=:\d\d:\d\d)\.\d+|(?:(?<=^\d{14})|(?<=^\d{8}[ T_-]\d{6}))\.?\d+|(?<=%S)\.?(?:\d+|%f)"
)
_MIDNIGHT = datetime(1900, 1, 1)  # on which strptime puts a time that has no date


def _regex(pattern: str) -> str:
    return _STRICT.get(pattern) or re.sub("%(.)", lambda f: _FIELDS[f[1]], re.escape(pattern))


_DAY_GROUPS, _TIME_GROUPS = (
    "|".join(f"({_regex(part)})" for part in parts) for parts in ((*_DAYS, *_STRICT), _TIMES)
)
_GRAMMAR = re.compile(
    rf"(?:{_DAY_GROUPS})?(?:({_BEFORE_TIME})(?:{_TIME_GROUPS})(\.\d{{1,9}})?({_ZONE})?)?",
    re.ASCII,
)
_GROUPS = (*_DAYS, *_STRICT, None, *_TIMES, None, None)  # None stands for the group's own text


@dataclass(frozen=True)
class DateFormat:
    pattern: str = "%Y-%m-%d"
    padded: bool = True  # 01/05, not 1/5

    def __post_init__(self) -> None:
        fields = re.findall("%(.?)", _CASED.sub(r"%\2", self.pattern))
        known = set(fields) <= set(_FIELDS) and len(set(fields)) == len(fields)
        if not (known and set("YyEeM") & set(fields) and self.pattern.isprintable()):
            raise PrivtabError(f"{self.pattern!r} is no date pattern. Write it like '%d/%m/%Y'.")

    @property
    def seconds(self) -> int:
        """The unit of the parsed values."""
        units = {"%S": 1, "%M": 60, "%H": 3600}
        return next((unit for field, unit in units.items() if field in self.pattern), DAY)

    @property
    def dated(self) -> bool:
        """False for a time of day alone or a duration, whose values count from zero."""
        return bool(re.search("%[YyEe]", self.pattern))

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value that can be written."""
        if self.dated:
            return self._value(datetime.min), self._value(datetime.max)
        return 0, (3600 * 10**6 if "%h" in self.pattern else DAY) // self.seconds - 1

    def parse(self, cells: Iterable[str]) -> list[float]:
        """NaN for a cell that is no date. Other common spellings are understood too."""
        moments = (_moment(cell, self.pattern) or self._other_spelling(cell) for cell in cells)
        return [self._value(moment) if moment else float("nan") for moment in moments]

    def spell(self, values: Iterable[float]) -> list[str]:
        low, high = self.limits
        offsets = (min(max(round(value), low), high) * self.seconds for value in values)
        return [self._spelled(_EPOCH + timedelta(seconds=offset)) for offset in offsets]

    def _value(self, moment: datetime) -> int:
        return (moment - (_EPOCH if self.dated else _MIDNIGHT)) // timedelta(seconds=self.seconds)

    def _other_spelling(self, cell: str) -> datetime | None:
        own = pattern_of(cell)
        if own is None or DateFormat(own).dated != self.dated:
            return None
        if not has_open_order(own):
            return _moment(cell, "%h" if is_long(cell) else own)
        # A column of 2024-01-31 does not say what 01/02/2024 is.
        order = {"%d": "dmy", "%m": "mdy"}.get(self.pattern[:2]) or date_order(cell)
        return None if order == "either" else _moment(cell, in_order(own, order))

    def _spelled(self, moment: datetime) -> str:
        own = {"Y": f"{moment.year:04}"}  # some systems do not pad a year
        if "%e" in self.pattern.lower():
            names, start = next(((n, s) for n, s in _ERAS.items() if s <= moment), (None, None))
            year = moment.year - start.year + 1 if start else own["Y"]
            own |= {f: f"{name}{year}" for f, name in zip("Ee", names or ("", ""), strict=True)}
        own["h"] = f"{(moment - _EPOCH) // timedelta(hours=1):0{1 + self.padded}}"
        if not self.padded:
            hours = {"H": moment.hour, "I": moment.hour % 12 or 12}
            own |= {f: str(n) for f, n in ({"d": moment.day, "m": moment.month} | hours).items()}
        pattern = _CASED.sub(lambda f: _CASES[f[1]](moment.strftime(f"%{f[2]}")), self.pattern)
        return moment.strftime(re.sub("%(.)", lambda f: own.get(f[1], f[0]), pattern))


def pattern_of(cell: str) -> str | None:
    """The pattern of one date or time. Day and month are left in that order; see `date_order`."""
    cell = narrow(cell)
    if found := _STAMP.fullmatch(cell):
        fields = [f"%{each}" for each in "MS" if found[each]]
        parts = ["%Y%m%d", found["mark"], "%H", *fields, found["fraction"], found["zone"]]
    elif found := _DURATION.fullmatch(cell):  # it votes with the times of day; see `is_long`
        parts = ["%H:%M", found[3] and ":%S", found[4]]
    elif cell and (found := _GRAMMAR.fullmatch(cell)):
        parts = [part or text for part, text in zip(_GROUPS, found.groups(), strict=True) if text]
    else:
        return None
    pattern = _FRACTION.sub(lambda x: re.sub(r"\d", "0", x[0]), "".join(filter(None, parts)))
    if "%b" in pattern.lower() and (name := re.search(_MONTHS, cell)):
        case = next((mark for mark, cased in _CASES.items() if cased(name[0]) == name[0]), "")
        pattern = re.sub("%([bB])", rf"%{case}\1", pattern)
    return pattern


def is_long(cell: str) -> bool:
    """Whether it is a duration that no clock shows, such as 26:00."""
    found = _DURATION.fullmatch(narrow(cell))
    return bool(found and int(found[1]) >= 24)


def has_open_order(pattern: str) -> bool:
    """Whether some write it with the day first, and some with the month. With dots, none do."""
    return pattern.startswith(("%d/%m", "%d-%m", "%m/%d", "%m-%d"))


def date_order(cell: str) -> str | None:
    """Gives "dmy" or "mdy" if this cell proves it, and "either" if it would be a date both ways."""
    found = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d", narrow(cell), re.ASCII)
    if not found or found[1] == found[2]:
        return None
    return "dmy" if int(found[1]) > 12 else "mdy" if int(found[2]) > 12 else "either"


def may_be_year_first(pattern: str, tally: Mapping[str, int]) -> str | None:
    """The pattern for 24/01/31, if a column that was read by `pattern` fits it as well.

    It does if nearly all the cells of its `tally` are then valid, unless their first parts vary as
    only days do: more than the last parts, and with none above 31.
    """
    if not (short := re.match(r"%[dm]([-/.])%[dm]\1%y", pattern)):
        return None
    other = short[1].join(["%y", "%m", "%d"]) + pattern[short.end() :]
    valid = [cell for cell in tally if _moment(cell, other)]
    dated = sum(count for cell, count in tally.items() if pattern_of(cell))
    if not valid or sum(tally[cell] for cell in valid) < 0.98 * dated:
        return None
    first, last = ({int(re.findall(r"\d+", narrow(x))[at]) for x in valid} for at in (0, 2))
    return None if len(first) > max(len(last), 12) and max(first) <= 31 else other


def is_padded(cell: str) -> bool | None:
    """None if every day, month and hour in the cell needs two digits anyway."""
    cell = _FRACTION.sub("", _ERA_YEAR.sub("", narrow(cell)))
    if re.search(r"(?<!\d)\d(?!\d)", cell):
        return False
    return bool(re.search(r"(?<![\d:+])0\d(?!\d)", cell)) or None


def in_order(pattern: str, order: str | None) -> str:
    return re.sub(r"^%d([-/])%m", r"%m\1%d", pattern) if order == "mdy" else pattern


def _moment(cell: str, pattern: str) -> datetime | None:
    cell, pattern = (_FRACTION.sub("", narrow(each)) for each in (cell, pattern))
    if "%h" in pattern:
        if not (found := _DURATION.fullmatch(cell)):
            return None
        hours, minutes, seconds = (int(each or 0) for each in found.groups()[:3])
        return _MIDNIGHT + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    pattern = _CASED.sub(r"%\2", pattern)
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
