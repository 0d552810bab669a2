"""Numbers and lists as they read in a sentence, and the templates that such sentences fill."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from privtab.common import thresholds
from privtab.common.documents import counted
from privtab.common.drawing import short

TEMPLATES = Path(__file__).with_name("templates")
_MOST_NAMED = 8  # a longer list is in a table further down


class Nouns(NamedTuple):
    """What a report calls whatever one real row stands for."""

    one: str
    many: str
    owners: str


PERSON, RECORD = Nouns("person", "people", "people's"), Nouns("record", "records", "records'")


def unit_of(ledger: Mapping[str, Any] | None) -> Nouns:
    """A row may be a visit or a household, so it is a person only if its holder said so."""
    return PERSON if ledger and ledger.get("one_row_each") else RECORD


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest as it is."""
    return text[0].upper() + text[1:]


def listing(names: Sequence[str]) -> str:
    """As in "a, b and c", cut short if it is long."""
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def percent(share: float) -> str:
    """A small share keeps two digits, so that something is never shown as 0%."""
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}".replace(".0%", "%")


def rate(share: float) -> str:
    """The success of an attack, always with a decimal."""
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def number(value: float | None, otherwise: str = "not measurable") -> str:
    """A score with three decimals."""
    return otherwise if value is None else f"{round(value, 3) + 0.0:.3f}"


def amount(value: float, scale: float) -> str:
    """With enough decimals to show a difference of a hundredth of `scale`."""
    size = scale or abs(value) or 1.0
    if not 1e-6 < size < 1e15:
        return f"{value:.4g}"
    text = f"{value:,.{max(2 - math.floor(math.log10(size)), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


# A template runs about once, so optimizing it would cost more than it saves.
JINJA = Environment(undefined=StrictUndefined, optimized=False)
_FILTERS = amount, capital, counted, format, listing, number, percent, rate, short
JINJA.filters |= {each.__name__: each for each in _FILTERS}
JINJA.globals["limits"] = thresholds
_compiled = cache(JINJA.from_string)


def entries(name: str) -> dict[str, Any]:
    """The content of a TOML file in `templates/`."""
    return tomllib.loads((TEMPLATES / f"{name}.toml").read_text("utf-8"))


def fill(sentence: str, /, **fields: Any) -> str:
    """Plain text from the template of a `sentence`, whose line breaks mean nothing."""
    return _compiled(" ".join(sentence.split())).render(fields)
