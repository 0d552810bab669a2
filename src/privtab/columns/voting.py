"""Find a column's kind and format by votes, in which each text speaks for itself alone.

Nothing here sees a row. It hands a `Poll` a `Ballot`, and gets back the tally: noisy in a release,
and exact for the table's own holder.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Protocol

from privtab.common.errors import PrivtabError
from privtab.common.storable import Storable
from privtab.data.schema.table_schema import Conventions
from privtab.data.values import date_format as dates
from privtab.data.values import number_format as numbers
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import GAP_MARKS, Field
from privtab.data.values.number_format import NumberFormat

SHAPES = ("gap", "word", "code", "whole", "decimal", "decorated", "date")
ORDERS, MARKS = ("dmy", "mdy", "either", "same"), (".", ",", "1,200", "1.200")
_NUMBERS = ["whole", "decimal", "decorated"]
_PLAIN = re.compile(
    r"(?P<whole>-?(?:0|[1-9]\d{0,6}))|(?P<decimal>-?\d+(?:\.\d+(?:e[-+]?\d+)?|e-\d+))"
    r"|(?P<code>0\d+|[A-Z]{1,2}\d{2,}(?:\.\d+)?)",
    re.ASCII,
)
_YEAR_FIRST = re.compile(r"(?:19|20)\d{4}", re.ASCII)  # as in 202401, which may be a month
_FIXED_PLACES = 9  # more decimals than this are a float's own digits, not a measurement's
FEW_VALUES = 8  # a column with no more is a category, even if they are numbers
_STRAY = 0.02  # a smaller share of the cells is taken for typing errors
_DISSENT = 0.1  # of the cells that prove an order; more for the other one, and a column has both
_CODE_SHARE = 0.005  # few codes start with a zero or a letter, but no quantity does
_CODE_DIGITS = 5  # four digits could be years

# Names are public, so these hints cost nothing. They are matched against a name's last word.
_KEY = re.compile(
    r"(^| )(id|identifier|serial|mrn|registro|email|ssn|phone|tel|passport|iban|uuid|guid)$"
    r"|氏名|(?<!郵便)番号$"
)
_CODE = re.compile(r"(^| )(code|zip|zipcode|postcode|fips|plz)$|\b(icd|diag)\b|コード|郵便番号")


class Ballot(Storable):
    """What each text votes for, by the name of a question in `_QUESTIONS`. None abstains."""

    question: str
    arguments: Sequence[str] = ()

    def __call__(self, text: str) -> Any:
        return _QUESTIONS[self.question](text, *self.arguments)


class Poll(Protocol):
    floor: float  # a tally up to this may be noise alone

    def vote(self, ballot: Ballot, options: Sequence[Any]) -> Counter[Any]:
        """The votes for each of the public `options`."""

    def open_vote(self, ballot: Ballot) -> Counter[Any]:
        """The same for whatever has many votes, where it cannot be listed beforehand."""


def name_hint(name: str) -> str | None:
    """Gives "identifier" or "category" if the name says that the values are no quantities."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\x00-\x7f]+", name)).lower()
    return "identifier" if _KEY.search(words) else "category" if _CODE.search(words) else None


def shape_of(cell: str) -> str:
    if (plain := _PLAIN.fullmatch(cell)) and not (
        _YEAR_FIRST.match(cell) and dates.pattern_of(cell)
    ):
        return str(plain.lastgroup)
    if cell.lower() in GAP_MARKS:
        return "gap"
    if dates.pattern_of(cell):
        return "date"
    if cell.isascii() and cell.removeprefix("-").isdigit():
        return "whole"
    return "decorated" if numbers.is_number(cell) else "word"


def ordered_kind(cell: str) -> str | None:
    """Gives "number" or "date" if the cell could be one."""
    return "date" if shape_of(cell) == "date" else "number" if numbers.is_number(cell) else None


def usual_decimal(separator: str | None) -> str:
    """Spreadsheets separate cells by semicolons where the comma is the decimal mark."""
    return "," if separator == ";" else "."


def vote_field(
    poll: Poll,
    name: str,
    common: Counter[str],
    given: Field | None,
    conventions: Conventions,
    separator: str | None,
) -> Field:
    """`common` is the tally of the column's common values. What `given` states is kept."""
    if given and (given.format or given.kind not in ("number", "date")):
        return given
    if not given and name_hint(name):
        return Field("category")
    shapes = poll.vote(Ballot("shape"), SHAPES)
    field = given or Field(_kind(shapes, common, poll.floor))
    marks = (cell for cell, _ in common.most_common() if cell.lower() in GAP_MARKS)
    if field.kind == "date" and (format := _date_format(poll, name, common, conventions.dates)):
        return replace(field, format=format, gap=field.gap or next(marks, ""))
    if field.kind == "number":
        found = _number_format(poll, shapes, conventions.decimal, usual_decimal(separator))
        return replace(field, format=found, gap=field.gap or next(marks, ""))
    return replace(given, format=DateFormat()) if given else Field("category")


def _kind(shapes: Counter[str], common: Counter[str], floor: float) -> str:
    """Numbers or dates may stand beside two common words, such as "N" and "<0.5"."""
    numeric = sum(shapes[shape] for shape in _NUMBERS)
    words = [count for cell, count in common.most_common() if shape_of(cell) == "word"]
    rivals = max(floor, shapes["word"] - sum(words[:2]), _STRAY * shapes["word"])
    if shapes["date"] > max(numeric, shapes["code"], rivals):
        return "date"
    # The common values were counted with less noise, so in a small table they may tell alone.
    seen = {ordered_kind(cell) for cell in common if shape_of(cell) != "gap"}
    seen = seen if shapes["word"] <= max(floor, common.total()) else set()
    if seen == {"date"} and numeric <= 1.7 * floor:
        return "date"
    if shapes["code"] > max(floor, _CODE_SHARE * numeric) or _are_codes(common, numeric):
        return "category"
    # A sum of three tallies has 1.7 times the noise of one.
    return "number" if numeric > max(rivals, 1.7 * floor) or seen == {"number"} else "category"


def _are_codes(common: Counter[str], numeric: float) -> bool:
    """Common values such as V57, or long numbers of one length that are not round, as 13101."""
    if sum(n for cell, n in common.items() if shape_of(cell) == "code") > _CODE_SHARE * numeric:
        return True
    whole = {cell: n for cell, n in common.items() if shape_of(cell) == "whole" and cell[-1] != "0"}
    lengths = set(map(len, whole))
    alike = len(whole) > 2 and len(lengths) == 1 and min(lengths) >= _CODE_DIGITS
    return alike and sum(whole.values()) > numeric / 2


def _number_format(
    poll: Poll, shapes: Counter[str], decimal: str | None, usual: str
) -> NumberFormat:
    """Plain whole numbers need no further vote, and plain decimals need one."""
    commonest = max(_NUMBERS, key=shapes.__getitem__)
    seen = {each for each in _NUMBERS if shapes[each] > poll.floor or each == commonest}
    format, marks = NumberFormat(), Counter[str]()
    if "decorated" in seen or ((decimal or usual) == "," and "decimal" in seen):
        if decimal is None:
            marks = poll.vote(Ballot("decimal mark"), MARKS)
            decimal = proven_decimal(marks, poll.floor) or usual
        ballot = Ballot("thousands mark", [decimal])
        groups = poll.vote(ballot, [mark for mark in ("", ",", ".", " ", "'") if mark != decimal])
        thousands, count = groups.most_common(1)[0]
        units = poll.open_vote(Ballot("unit"))
        prefix, suffix, wide = max(units, key=units.__getitem__, default=("", "", False))
        thousands = thousands if count > poll.floor else ""
        format = NumberFormat(0, decimal, thousands, prefix, suffix, wide=wide)
    if seen == {"whole"}:
        return format
    # With a decimal comma, 1.200 has no decimals and 7,5 has the shape "decorated".
    surely = commonest == "decimal" and (format.decimal == "." or marks["."] > poll.floor)
    return _with_decimals(
        poll, format, surely or marks[format.decimal] > max(poll.floor, shapes["whole"])
    )


def proven_decimal(marks: Counter[str], floor: float) -> str | None:
    """The decimal mark that a tally of `MARKS` shows. A few stray cells prove nothing."""
    likelier, unclear = max(".,", key=marks.__getitem__), marks["1,200"] + marks["1.200"]
    least = max(min(floor, unclear + floor / 2), _STRAY * unclear)
    return likelier if marks[likelier] > least else None


def order_of(cell: str) -> str | None:
    """One of `ORDERS`. It is "same" for a date such as 01/01/2024."""
    if not dates.has_open_order(dates.pattern_of(cell) or ""):
        return None
    return dates.date_order(cell) or "same"


def proven_order(orders: Counter[str], floor: float) -> str | None:
    """The order that clearly wins a tally of `ORDERS`, or any if no cell depends on it."""
    loser, winner = sorted(("mdy", "dmy"), key=orders.__getitem__)
    ahead = orders[winner] - max(orders[loser], 0) > max(floor, _STRAY * orders["either"])
    if ahead and orders[loser] <= max(floor, _DISSENT * orders[winner]):
        return winner
    open_to_doubt = max(orders[winner], orders["either"])
    return "dmy" if open_to_doubt <= min(floor, _DISSENT * orders["same"]) else None


def unclear_order(name: str) -> PrivtabError:
    return PrivtabError(
        f"The dates in column {name!r} do not show clearly whether the day or the month is first. "
        "Give --dates dmy or --dates mdy, or the column's `pattern` in a schema."
    )


def _decimals_of(text: str, mark: str) -> tuple[int, bool] | None:
    """The places, and whether the last is a zero."""
    found = numbers.decimal_places(text, mark)
    return found and (min(found[0], _FIXED_PLACES + 1), found[1])


def _with_decimals(poll: Poll, format: NumberFormat, surely: bool) -> NumberFormat:
    """The most places that more than a stray few cells have."""
    places = range(_FIXED_PLACES + 2)
    tally = poll.vote(Ballot("decimals", [format.decimal]), list(product(places, (False, True))))
    counts = [tally[each, False] + tally[each, True] for each in places]
    # The sum of two tallies has 1.4 times the noise of one.
    least = max(1.4 * poll.floor, _STRAY * sum(counts[surely:]))
    likeliest = max(places[surely:], key=counts.__getitem__) if surely else 0
    decimals = max((each for each in places if counts[each] > least), default=likeliest)
    if decimals > _FIXED_PLACES:
        return replace(format, scientific=True)
    # One number in ten ends in a zero, and either shows it or has a place fewer.
    padded = decimals > 0 and tally[decimals, True] > min(poll.floor, counts[decimals - 1])
    return replace(format, decimals=decimals, padded=padded)


def _date_format(
    poll: Poll, name: str, common: Counter[str], order: str | None
) -> DateFormat | None:
    patterns = poll.open_vote(Ballot("date pattern"))
    patterns = patterns or Counter(filter(None, map(dates.pattern_of, common)))
    if not patterns:
        return None
    pattern = patterns.most_common(1)[0][0]
    if pattern.startswith("%Y%m"):  # with no marks between them, all fields are padded
        return DateFormat(pattern)
    if order is None and dates.has_open_order(pattern):
        order = proven_order(poll.vote(Ballot("date order"), ORDERS), poll.floor)
        if order is None:
            raise unclear_order(name)
    tally = poll.vote(Ballot("padding"), (True, False, "long"))
    if tally["long"] > poll.floor and re.fullmatch(r"%H:%M(:%S[.0]*)?", pattern):
        return DateFormat(pattern.replace("%H", "%h"), tally[True] > max(tally[False], poll.floor))
    return DateFormat(dates.in_order(pattern, order), tally[False] <= max(tally[True], poll.floor))


_QUESTIONS: dict[str, Callable[..., Hashable]] = {
    "text": str,
    "shape": shape_of,
    "decimal mark": numbers.decimal_mark,
    "thousands mark": numbers.thousands_mark,
    "unit": numbers.unit,
    "decimals": _decimals_of,
    "date pattern": dates.pattern_of,
    "date order": order_of,
    "padding": lambda text: "long" if dates.is_long(text) else dates.is_padded(text),
}
