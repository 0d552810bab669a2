"""Numbers as people write them: with units, grouped digits, decimal commas or full-width digits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from privtab.common.errors import PrivtabError

_PARTS = re.compile(
    r"(?P<before>[-+]?)(?P<prefix>[$€£¥\\] ?)?(?P<after>[-+]?)"
    r"(?P<digits>\d(?:[\d.,' ]*\d)?\.?|[.,]\d+)(?P<power>[eE][-+]?\d{1,3})?"
    r"(?P<suffix> ?[^\d\s.,:/()+-]{1,4})?",
    re.ASCII,
)
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,' ])(?:\d{2,3}\1)*\d{3})", re.ASCII)
_TO_WIDE = {code: code + 0xFEE0 for code in map(ord, "0123456789.,-")}
MOST_DECIMALS = 12


@dataclass(frozen=True)
class NumberFormat:
    decimals: int = 0
    decimal: str = "."
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    padded: bool = False  # 1.50, not 1.5
    wide: bool = False  # full-width digits

    def __post_init__(self) -> None:
        if self.decimal not in (".", ",") or self.thousands not in ("", ".", ",", " ", "'"):
            raise PrivtabError("decimal must be '.' or ',', and thousands one of . , ' or a space.")
        if not 0 <= self.decimals <= MOST_DECIMALS:
            raise PrivtabError(f"decimals must be from 0 to {MOST_DECIMALS}, not {self.decimals}.")

    @classmethod
    def detect(cls, cells: Sequence[str], decimal: str) -> Self | None:
        """What most of these cells do. Only cells of 1,000 or more show a thousands mark."""
        parts = [found for cell in cells if (found := _parts(cell))]
        if len(parts) <= len(cells) / 2:
            return None
        wholes, _, fractions = zip(*(p["digits"].partition(decimal) for p in parts), strict=True)
        powers = [int((p["power"] or "e0")[1:]) for p in parts]
        places = np.clip(np.array([*map(len, fractions)]) - powers, 0, MOST_DECIMALS)
        decimals = int(np.quantile(places, 0.98, method="lower"))
        marks = [(found[1] if (found := _GROUPED.fullmatch(w)) else "") for w in wholes if w[3:]]
        return cls(
            decimals,
            decimal if decimals or "." in marks else ".",
            _commonest(marks),
            _commonest(p["prefix"] or "" for p in parts),
            _commonest(p["suffix"] or "" for p in parts),
            padded=decimals > 0 and bool(np.mean(places >= decimals) > 0.97),
            wide=sum(bool(re.search("[０-９]", cell)) for cell in cells) > len(cells) / 2,
        )

    def parse(self, cells: Iterable[str]) -> list[float]:
        """NaN for a cell that is no number, or that has another unit."""
        plain = _PLAIN.fullmatch if self.decimal == "." else str.isdecimal
        values = (float(cell) if plain(cell) else self._parse(cell) for cell in cells)
        return [value if abs(value) < 1e100 else np.nan for value in values]

    def _parse(self, cell: str) -> float:
        parts = _parts(cell)
        if parts is None or (parts["before"] and parts["after"]):
            return np.nan
        for name, own in (("prefix", self.prefix), ("suffix", self.suffix)):
            if parts[name] and parts[name].strip() != _narrow(own).strip():
                return np.nan
        whole, _, fraction = parts["digits"].partition(self.decimal)
        if grouped := _GROUPED.fullmatch(whole):
            whole = whole.replace(grouped[1], "")
        if not (whole + fraction).isdigit():
            return np.nan
        return float(f"{parts['before']}{parts['after']}{whole}.{fraction}{parts['power'] or ''}")

    def spell(self, values: Iterable[float]) -> list[str]:
        marks = {ord(","): self.thousands, ord("."): self.decimal}
        cells = []
        for value in values:
            digits = f"{abs(value):,.{self.decimals}f}"
            if self.decimals and not self.padded:
                digits = digits.rstrip("0").rstrip(".")
            sign = "-" if round(value, self.decimals) < 0 else ""
            cell = f"{sign}{self.prefix}{digits.translate(marks)}"
            cells.append((cell.translate(_TO_WIDE) if self.wide else cell) + self.suffix)
        return cells


def decimal_marks(cells: Iterable[str]) -> Counter[str]:
    """Votes for "." and for ",". A cell such as 1,200 could be either, and votes "1,200"."""
    votes: Counter[str] = Counter()
    for parts in filter(None, map(_parts, cells)):
        digits = parts["digits"]
        marks = re.findall("[.,]", digits)
        if len(set(marks)) == 2 or (len(marks) == 1 and not _is_one_group(digits, marks[0])):
            votes[marks[-1]] += 1
        elif len(marks) > 1 and _GROUPED.fullmatch(digits):
            votes["," if marks[0] == "." else "."] += 1
        elif len(marks) == 1:
            votes[f"1{marks[0]}200"] += 1
    return votes


def _is_one_group(digits: str, mark: str) -> bool:
    return bool((found := _GROUPED.fullmatch(digits)) and found[1] == mark)


def _narrow(cell: str) -> str:
    if cell.isascii():
        return cell
    return unicodedata.normalize("NFKC", cell).translate({0x2212: "-", 0x2019: "'", 0x25B2: "-"})


def _parts(cell: str) -> re.Match[str] | None:
    if len(cell) > 60:
        return None
    cell = _narrow(cell)
    return _PARTS.fullmatch(f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell)


def _commonest(items: Iterable[str]) -> str:
    return max(sorted(Counter(items).items()), key=lambda pair: pair[1], default=("", 0))[0]
