"""Read a table's columns with no noise, for its holder alone: reports, drafts, notes and refusals.

The votes are those of a release. Nothing found here may reach a synthesizer.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from privtab.columns.voting import (
    FEW_VALUES,
    name_hint,
    ordered_kind,
    proven_decimal,
    usual_decimal,
    vote_field,
)
from privtab.common.cautions import Caution
from privtab.common.errors import PrivtabError
from privtab.data.reader.guessed_words import require_borne_out
from privtab.data.reader.text_table import TextTable
from privtab.data.schema.table_schema import Conventions, TableSchema, public_part
from privtab.data.values.date_format import DateFormat, may_be_year_first
from privtab.data.values.domains import Categories
from privtab.data.values.fields import GAP_MARKS, Field
from privtab.data.values.number_format import NumberFormat, decimal_mark
from privtab.data.values.python_types import text_of

Key = TypeVar("Key", bound=Hashable)
_SAMPLE_ROWS = 5000  # enough to show any format that one cell in a thousand has
_COMMON_SHARE = 0.005  # about what a release's threshold asks of a common value
_MOST_LEVELS = 20  # a column with no more values is a category, however few its rows


class _ExactPoll:
    floor = 0.0

    def __init__(self, cells: pd.Series) -> None:
        counts = cells.value_counts(sort=False)
        self.counts: dict[str, int] = counts[counts > 0].to_dict()  # type: ignore[assignment]

    def vote(self, key: Callable[[str], Key | None], options: Sequence[Key]) -> Counter[Key]:
        tally = self.open_vote(key)
        return Counter({option: tally[option] for option in options})

    def open_vote(self, key: Callable[[str], Key | None]) -> Counter[Key]:
        tally = Counter[Key]()
        for text, count in self.counts.items():
            if (found := key(text)) is not None:
                tally[found] += count
        return tally


class Sample:
    """Some rows of a table. `sample_of` shares it, so that each column's format is found once."""

    def __init__(self, table: TextTable) -> None:
        self.size, self.separator = min(_SAMPLE_ROWS, len(table.cells)), table.separator
        rows = table.cells.sample(self.size, random_state=0)
        self._polls = {name: _ExactPoll(cells) for name, cells in rows.items()}
        self.field = cache(self._field)

    def tally(self, name: str, key: Callable[[str], Key | None]) -> Counter[Key]:
        """How many of a column's cells have each key. A cell whose key is None abstains."""
        return self._polls[name].open_vote(key)

    def _field(self, name: str, given: Field | None, conventions: Conventions) -> Field:
        counts, least = self._polls[name].counts, max(1, _COMMON_SHARE * self.size)
        common = Counter({x: n for x, n in counts.items() if n > least or x.lower() in GAP_MARKS})
        field = vote_field(self._polls[name], name, common, given, conventions, self.separator)
        voted = None if conventions.dates or (given and given.format) else field.format
        if isinstance(voted, DateFormat) and (pattern := may_be_year_first(voted.pattern, counts)):
            raise PrivtabError(
                f"The dates in column {name!r} may have the year first. If so, give the column "
                f'`{{kind: date, pattern: "{pattern}"}}` in a schema. If not, give --dates dmy or '
                "--dates mdy."
            )
        return field


_SAMPLES = WeakKeyDictionary[TextTable, Sample]()


def sample_of(table: TextTable) -> Sample:
    if table not in _SAMPLES:
        _SAMPLES[table] = Sample(table)
    return _SAMPLES[table]


def inspect_fields(table: TextTable, schema: TableSchema) -> tuple[dict[str, Field], list[str]]:
    """Each column's field, and notes on close calls. An ambiguous column is refused."""
    require_named(table, schema)
    fields, drafted = {}, schema.drafted
    for name in map(str, table.cells):
        given = None if name in drafted else schema.columns.get(name)
        field = sample_of(table).field(name, given, schema.conventions)
        fields[name] = field if given else by_its_values(field, table.cells[name].value_counts())
    spelled = [name for name, each in public_part(schema).columns.items() if each.format]
    voted = [name for name, each in fields.items() if each.kind == "number" and name not in spelled]
    return fields, [] if schema.conventions.decimal else list(_ambiguities(table, voted, voted))


def decimal_notes(table: TextTable, names: Sequence[str]) -> list[str]:
    """The same notes and refusal for some columns of numbers. The others may settle their mark."""
    sample = sample_of(table)
    marks = (sample.tally(name, decimal_mark) for name in names)
    if all(proven_decimal(each, 0) for each in marks if each):
        return []
    kinds = {name: sample.tally(name, ordered_kind) for name in map(str, table.cells)}
    numbers = [name for name, own in kinds.items() if own["number"] > sample.size / 2]
    return list(_ambiguities(table, names, [*names, *(x for x in numbers if x not in names)]))


def require_named(table: TextTable, schema: TableSchema) -> None:
    for source, words in schema.guessed.items():
        require_borne_out(source, words, table)
    if absent := [name for name in (*schema.columns, *schema.unfilled) if name not in table.cells]:
        raise PrivtabError(f"The schema has the columns {absent}, which {table.source} lacks.")
    for rule in schema.rules:
        if absent := [name for name in rule.columns if name not in table.cells]:
            raise PrivtabError(f"The rule `{rule}` names {absent}, which {table.source} lacks.")


def outside_schema(table: TextTable, schema: TableSchema) -> Iterator[str]:
    """Warnings. An error would let one row decide whether there is any output."""
    require_named(table, schema)
    for name, field in schema.columns.items():
        if field.domain:
            # A folder's amounts are too many to list, so its sample speaks for them.
            is_listed = isinstance(field.domain, Categories)
            texts = table.counts(name).index if is_listed else table.cells[name].unique()
            unlisted = set(texts) - ({""} if field.domain.missing else set())
            if isinstance(field.domain, Categories):
                unlisted -= {text_of(value).strip() for value in field.domain.values}
            elif field.domain.missing or not any(cell.lower() in GAP_MARKS for cell in unlisted):
                continue
            if unlisted:
                yield f"{name!r} has gaps or categories that its schema lacks; they are ignored."


def unread_cells(cells: pd.Series, values: pd.Series) -> pd.Series:
    """The cells of a number or date column that were neither read nor a mark of a gap."""
    unread = cells[values.isna().to_numpy()]
    return unread[unread.isin([each for each in unread.unique() if each.lower() not in GAP_MARKS])]


def by_its_values(field: Field, counts: "pd.Series[int]") -> Field:
    """A report scores few numbers as categories, and leaves out values that are all distinct."""
    counts = counts[[count > 0 and cell.lower() not in GAP_MARKS for cell, count in counts.items()]]  # type: ignore[attr-defined]
    rows, distinct = counts.sum(), len(counts)
    if isinstance(field.format, NumberFormat):
        whole = field.format.step == 1
        if distinct <= min(FEW_VALUES if whole else 1, rows / 2):
            return Field("category")
        is_serial = whole and distinct == rows > _MOST_LEVELS
        if not (is_serial and np.ptp(field.format.parse(counts.index)) < 3 * rows):
            return field
    elif field.format:
        return field
    is_key = name_hint(str(counts.index.name)) == "identifier" and distinct > rows / 100
    if distinct > _MOST_LEVELS and (is_key or distinct > rows / 2):
        spaced = np.mean([" " in cell or not cell.isascii() for cell in counts.index[:1000]])
        return Field("text" if spaced > 0.5 and not is_key else "identifier")
    return Field("category")


def _ambiguities(table: TextTable, names: Sequence[str], numbers: Sequence[str]) -> Iterator[str]:
    """Where a column holds no evidence, a vote falls back on a default. It must be a safe one."""
    marks = {name: sample_of(table).tally(name, decimal_mark) for name in numbers}
    proven = {name: proven_decimal(own, 0) for name, own in marks.items()}
    everywhere, usual = Counter(proven.values()), usual_decimal(table.separator)
    shown, against = everywhere[usual], everywhere["," if usual == "." else "."]
    for name, own in marks.items():
        if name in names and own and not proven[name]:
            text = f"numbers like {own.most_common(1)[0][0]} could have decimals or thousands"
            advice = "Give --decimal , or --decimal . to name the decimal mark."
            if against > shown or (table.separator == ";" and not shown):
                raise PrivtabError(f"{table.source}, column {name!r}: {text}. {advice}")
            if own["1,200"] and not shown and table.separator not in (",", None):
                yield Caution(f"in {name!r}, {text}, and were read as thousands. {advice}")
