"""Numbers as people write them: with units, grouped digits, decimal commas or full-width digits."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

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
_MARKS = (".", ",")
_LONGEST = 60  # characters; anything longer is text
MOST_DECIMALS = 12  # with three whole digits, that is all that a float holds
LARGEST = 1e100  # far beyond any measurement, and its square is still a float


@dataclass(frozen=True)
class NumberFormat:
    decimals: int = 0
    decimal: str = "."
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    padded: bool = False  # 1.50, not 1.5
    wide: bool = False  # full-width digits
    scientific: bool = False  # twelve significant digits at any scale, in place of `decimals`

    def __post_init__(self) -> None:
        if self.decimal not in _MARKS or self.thousands not in ("", ".", ",", " ", "'"):
            raise PrivtabError("decimal must be '.' or ',', and thousands one of . , ' or a space.")
        if not 0 <= self.decimals <= MOST_DECIMALS:
            raise PrivtabError(f"decimals must be from 0 to {MOST_DECIMALS}, not {self.decimals}.")

    @property
    def step(self) -> float:
        """The distance between neighbouring values, or 0 if there is none."""
        return 0.0 if self.scientific else 10.0**-self.decimals

    def parse(self, cells: Iterable[str]) -> list[float]:
        """NaN for a cell that is no number, or has another unit. 7,5 proves its own mark."""
        plain = _PLAIN.fullmatch if self.decimal == "." else str.isdecimal  # the quick way
        values = [float(cell) if plain(cell) else self._parse(cell) for cell in cells]
        return [value if abs(value) < LARGEST else np.nan for value in values]

    def _parse(self, cell: str) -> float:
        parts = _parts(cell)
        if parts is None or (parts["before"] and parts["after"]):
            return np.nan
        for name, own in (("prefix", self.prefix), ("suffix", self.suffix)):
            if parts[name] and parts[name].strip() != narrow(own).strip():
                return np.nan
        proven = _decimal_mark(parts["digits"])
        whole, _, fraction = parts["digits"].partition(proven if proven in _MARKS else self.decimal)
        if grouped := _GROUPED.fullmatch(whole):
            whole = whole.replace(grouped[1], "")
        if not (whole + fraction).isdigit():
            return np.nan
        return float(f"{parts['before']}{parts['after']}{whole}.{fraction}{parts['power'] or ''}")

    def spell(self, values: Iterable[float]) -> list[str]:
        places = f"{MOST_DECIMALS}g" if self.scientific else f"{self.decimals}f"
        spec, texts = f"{',' * bool(self.thousands)}.{places}", []
        trimmed = self.decimals and not (self.padded or self.scientific)
        marks = {ord(","): self.thousands, ord("."): self.decimal}
        for value in map(float, values):
            digits = format(abs(value), spec)
            digits = digits.rstrip("0").rstrip(".") if trimmed else digits
            sign = "-" if value < 0 and digits.strip("0.") else ""
            digits = digits.translate(marks) if self.thousands or self.decimal == "," else digits
            text = sign + self.prefix + digits
            texts.append((text.translate(_TO_WIDE) if self.wide else text) + self.suffix)
        return texts


def is_number(cell: str) -> bool:
    return _parts(cell) is not None


def decimal_mark(cell: str) -> str | None:
    """The mark that this cell proves, or "1,200" or "1.200" if its one mark could be either."""
    return _decimal_mark(parts["digits"]) if (parts := _parts(cell)) else None


def _decimal_mark(digits: str) -> str | None:
    if not (marks := re.findall("[.,]", digits)):
        return None
    if not _GROUPED.fullmatch(digits):
        return str(marks[-1])
    return f"1{marks[0]}200" if len(marks) == 1 else "," if marks[0] == "." else "."


def thousands_mark(cell: str, decimal: str) -> str | None:
    """None for a number that is too small to show whether it would have one."""
    whole = parts["digits"].partition(decimal)[0] if (parts := _parts(cell)) else ""
    return None if not whole[3:] else grouped[1] if (grouped := _GROUPED.fullmatch(whole)) else ""


def decimal_places(cell: str, decimal: str) -> tuple[int, bool] | None:
    """How many digits follow the decimal mark, and whether the last of them is a zero."""
    if not (parts := _parts(cell)):
        return None
    fraction = parts["digits"].partition(decimal)[2]
    return max(len(fraction) - int((parts["power"] or "e0")[1:]), 0), fraction.endswith("0")


def unit(cell: str) -> tuple[str, str, bool] | None:
    """What stands before and after the digits, and whether those are full-width."""
    parts, wide = _parts(cell), not cell.isascii() and bool(re.search("[０-９]", cell))
    return parts and (parts["prefix"] or "", parts["suffix"] or "", wide)


def narrow(cell: str) -> str:
    """With ordinary digits and signs in place of full-width or typeset ones."""
    if cell.isascii():
        return cell
    return unicodedata.normalize("NFKC", cell).translate({0x2212: "-", 0x2019: "'", 0x25B2: "-"})


def _parts(cell: str) -> re.Match[str] | None:
    if len(cell) > _LONGEST:
        return None
    cell = narrow(cell)
    return _PARTS.fullmatch(f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell)
