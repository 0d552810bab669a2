"""Find each column's kind and format. A release takes both as public, outside its budget."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.date_format import DateFormat
from privtab.data.fields import GAP_MARKS, Field
from privtab.data.number_format import NumberFormat, decimal_marks
from privtab.data.reader import TextTable

_SAMPLE_ROWS = 2000
_MOST_CODES = 8  # whole numbers with so few values are categories
_STRAY_SHARE = 0.02
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDENTIFIER_WORDS = frozenset(
    "id uuid guid ssn serial identifier email phone tel passport registro mrn iban".split()
)
_SERIAL_WORDS = frozenset("no nr num number key index row record name".split())
_CODE_WORDS = frozenset("code zip zipcode postcode postal fips plz".split())


@dataclass(frozen=True)
class Conventions:
    """Settles what the cells leave open: `decimal` is "." or ",", and `dates` "dmy" or "mdy"."""

    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",") or self.dates not in (None, "dmy", "mdy"):
            raise PrivtabError("decimal must be '.' or ',', and dates 'dmy' or 'mdy'.")


def infer_fields(
    table: TextTable, conventions: Conventions, declared: Mapping[str, Field]
) -> dict[str, Field]:
    """A declared kind or format is kept."""
    samples = {str(name): _sample(cells) for name, cells in table.cells.items()}
    votes = {name: decimal_marks(sample) for name, sample in samples.items()}
    fields = {}
    for name, sample in samples.items():
        given = declared.get(name)
        try:
            if given and (given.format or given.kind not in ("number", "date")):
                fields[name] = given
                continue
            decimal = conventions.decimal or _decimal(votes, name, table.separator)
            found = _format(sample, decimal, conventions.dates, given.kind if given else None)
            fields[name] = (
                replace(given, format=found, gap=given.gap or _gap(table.cells[name]))
                if given
                else _field(table.cells[name], sample, found)
            )
        except PrivtabError as error:
            raise PrivtabError(f"{table.source}, column {name!r}: {error}") from None
    return fields


def unread_cells(cells: pd.Series, values: pd.Series) -> pd.Series:
    """The cells of a number or date column that were neither read nor a mark of a gap."""
    marks = [each for each in cells.cat.categories if each.lower() in GAP_MARKS]
    return cells[values.isna().to_numpy() & ~cells.isin(marks).to_numpy()]


def _sample(cells: pd.Series) -> list[str]:
    filled = np.array([each.lower() not in GAP_MARKS for each in cells.cat.categories], bool)
    codes = cells.cat.codes.to_numpy()
    codes = codes[filled[codes]]
    if len(codes) > _SAMPLE_ROWS:
        codes = np.random.default_rng(0).choice(codes, _SAMPLE_ROWS, replace=False)
    return list(cells.cat.categories[codes])


def _decimal(votes: Mapping[str, Counter[str]], name: str, separator: str | None) -> str:
    own, everyone = votes[name], sum(votes.values(), Counter())
    for evidence in (own, everyone):
        if evidence["."] + evidence[","] > 0.02 * (own["1,200"] + own["1.200"]):
            return "," if evidence[","] > evidence["."] else "."
    if separator == ";" and (unclear := [form for form in ("1,200", "1.200") if own[form]]):
        raise PrivtabError(
            f"numbers like {unclear[0]} could have decimals or thousands. "
            "Give --decimal , or --decimal . to name the decimal mark."
        )
    return "."


def _format(
    sample: list[str], decimal: str, order: str | None, kind: str | None
) -> NumberFormat | DateFormat | None:
    date = DateFormat.detect(sample, order) if kind != "number" else None
    if kind == "date":
        return date or DateFormat()
    number = NumberFormat.detect(sample, decimal)
    return (number or NumberFormat()) if kind else date or number


def _field(cells: pd.Series, sample: list[str], found: NumberFormat | DateFormat | None) -> Field:
    counts = cells.value_counts()
    counts = counts[[each.lower() not in GAP_MARKS for each in counts.index]]
    rows, distinct, name = int(counts.sum()), len(counts), str(cells.name)
    words = {word.lower() for word in _WORDS.findall(name)}
    if (words & _IDENTIFIER_WORDS or re.search("番号|氏名", name)) and distinct > min(
        rows / 2, max(20, rows / 100)
    ):
        return Field("identifier")
    numbered = bool(words & _SERIAL_WORDS) or name.startswith(("column ", "Unnamed"))
    coded = bool(words & _CODE_WORDS) or "コード" in name
    zeros = sum(bool(re.fullmatch(r"0\d+", cell)) for cell in sample) > 0.005 * len(sample)
    if found and (isinstance(found, DateFormat) or not (coded or zeros)):
        values = np.array(found.parse(counts.index))
        if counts[np.isnan(values)].sum() <= max(rows >= 20, _STRAY_SHARE * rows):
            whole = isinstance(found, NumberFormat) and not found.decimals
            if whole and _is_serial(values[~np.isnan(values)], rows, numbered):
                return Field("identifier")
            few = distinct <= (_MOST_CODES if whole else 1) and distinct <= rows / 2
            if not few:
                kind = "date" if isinstance(found, DateFormat) else "number"
                return Field(kind, found, _gap(cells))
    if distinct > max(0.5 * rows, 20) or (distinct >= 10 and distinct == rows):
        spaced = np.mean([" " in cell or len(cell) > 40 or not cell.isascii() for cell in sample])
        return Field("text" if spaced > 0.5 else "identifier")
    return Field("category")


def _is_serial(values: np.ndarray, rows: int, numbered: bool) -> bool:
    """Nearly all distinct, and either packed more densely than chance allows or long like a key."""
    if rows < 10 or len(values) < (0.9 if numbered else 0.98) * rows:
        return False
    keylike = values.min() >= 1e7 and values.max() < 10 * values.min()
    return bool(numbered or keylike or np.ptp(values) < rows * (3 if rows > 50 else 1.2))


def _gap(cells: pd.Series) -> str:
    counts = cells.value_counts()
    return str(next((each for each in counts.index if each.lower() in GAP_MARKS), ""))
