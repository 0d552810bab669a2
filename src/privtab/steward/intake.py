"""A user's tables as typed columns, read with no noise for the report and for the holder."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from privtab.columns.inspection import inspect_fields, unread_cells
from privtab.columns.repeats import repeat_warnings
from privtab.common.errors import PrivtabError
from privtab.data.reader.rows import Table
from privtab.data.reader.text_table import TextTable
from privtab.data.schema.table_schema import (
    Conventions,
    SchemaLike,
    TableSchema,
    as_schema,
    public_part,
)
from privtab.data.values.date_format import DateFormat
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_format import NumberFormat
from privtab.report.case import Case, Question
from privtab.rules.breaks import rule_notes

_SERIALS = 32_874, 54_789  # how a spreadsheet stores the years from 1990 to 2049
_STRAY = 0.02  # with so many more unread cells, another table has its own spelling


@dataclass(frozen=True)
class Intake:
    """`rows` has the columns that are modelled. `notes` speak of private rows."""

    rows: pd.DataFrame
    fields: Mapping[str, Field]
    notes: tuple[str, ...]
    repeats: tuple[str, ...] = ()  # warnings that a person may have several rows

    def case(self, source: Table, schema: TableSchema) -> Case:
        """A case of these rows, with no synthetic ones yet."""
        declared = {
            name: list(map(str, getattr(field.domain, "values", ())))
            for name, field in public_part(schema).columns.items()
            if field.domain
        }
        about = {"date": date.today().isoformat()} | file_named("file", source)
        case = Case(self.rows, self.rows[:0], None, self.fields, self.notes)
        return replace(case, declared=declared, about=about).cautioned(self.repeats)

    def require(self, question: Question, kept: Sequence[str] = ()) -> None:
        target = (question.target,) if question.target else ()
        roles = {"target": target, "sensitive": question.sensitive, "key": question.keys}
        for role, names in [*roles.items(), ("kept", kept)]:
            for name in names:
                if name not in self.rows:
                    why = f"is withheld as {self.fields[name].kind}" if name in self.fields else ""
                    raise PrivtabError(
                        f"The {role} column {name!r} {why or 'does not exist'}. "
                        f"Choose from {list(self.rows.columns)}."
                    )


def file_named(role: str, table: Table) -> dict[str, str]:
    """Entries of `Case.about`: the name and the SHA-256 of the file that a table was read from."""
    if not table.holding.path:
        return {}
    path, name = Path(table.holding.path), Path(table.text.source).name
    if not path.is_file():  # a pipe can be read only once
        return {role: name}
    with path.open("rb") as file:
        return {role: name, f"{role}_sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def stated(schema: SchemaLike, decimal: str | None, dates: str | None) -> TableSchema:
    """All that the arguments of a command say about the columns."""
    schema = as_schema(schema)
    own = schema.conventions
    return replace(schema, conventions=Conventions(decimal or own.decimal, dates or own.dates))


def take_in(table: TextTable, schema: TableSchema, *, by_person: bool = False) -> Intake:
    fields, notes = inspect_fields(table, schema)
    identifiers = [name for name, field in fields.items() if field.kind == "identifier"]
    repeats = () if by_person else tuple(repeat_warnings(table.cells, identifiers))
    for name, field in fields.items():
        if field.kind == "category" and (twins := _near_twins(table.cells[name])):
            notes.append(f"{name!r} has {twins[0]!r} and {twins[1]!r}, which count as different.")
    rows = pd.DataFrame({k: v.parse(table.cells[k]) for k, v in fields.items() if not v.withheld})
    notes += _unread_notes(table, fields, rows) + rule_notes(table, schema)
    notes += [
        f"{name!r} could be a spreadsheet's serial numbers of dates. It is read as numbers."
        for name, values in rows.items()
        if fields[str(name)].format == NumberFormat() and values.dropna().between(*_SERIALS).all()
    ]
    if rows.empty:
        raise PrivtabError("Every column is an identifier or free text. Name kinds in a schema.")
    return Intake(rows, fields, tuple(notes), repeats)


def take_in_like(real: Intake, table: TextTable, conventions: Conventions) -> Intake:
    """Another table of the same columns. Another program may have spelled it differently."""
    if absent := [name for name in real.rows if name not in table.cells]:
        raise PrivtabError(f"{table.source} lacks the columns {absent}.")
    fields, columns = {}, {}
    for name in map(str, real.rows):
        field, cells = real.fields[name], table.cells[name]
        if field.format and OTHER in cells.cat.categories:  # it is no number, and no stray text
            cells = cells.astype(object).replace(OTHER, "").astype("category")
        values = field.parse(cells)
        expected = _STRAY + real.rows[name].isna().mean()
        if field.format and len(unread_cells(cells, values)) > expected * len(cells):
            own = replace(table, cells=cells.to_frame())
            kind = TableSchema({name: Field(field.kind)}, conventions=conventions)
            field = inspect_fields(own, kind)[0][name]
            values = field.parse(cells)
        fields[name], columns[name] = field, values
    rows = pd.DataFrame(columns)
    notes = _unread_notes(table, fields, rows)
    for name, field in fields.items():
        theirs, ours = field.format, real.fields[name].format
        if isinstance(theirs, DateFormat) and isinstance(ours, DateFormat):
            rows[name] = np.floor(rows[name] * theirs.seconds / ours.seconds)
        elif theirs is None:
            rows[name] = _respelled(rows[name], real.rows[name])
    return Intake(rows, fields, tuple(notes))


def _unread_notes(table: TextTable, fields: Mapping[str, Field], rows: pd.DataFrame) -> list[str]:
    return [
        f"{table.source}: {name!r} has text that is no {field.kind}, in {len(unread):,} of its "
        f"cells: {unread.iloc[0][:40]!r} in row {unread.index[0]}. The scores count it as missing."
        for name, field in fields.items()
        if field.format and len(unread := unread_cells(table.cells[name], rows[name]))
    ]


def _near_twins(cells: pd.Series) -> tuple[str, str] | None:
    """Two spellings that differ only in case, width or a final full stop."""
    seen: dict[str, str] = {}
    for cell in cells.cat.categories:
        plain = unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")
        if plain and seen.setdefault(plain, cell) != cell:
            return seen[plain], cell
    return None


def _respelled(values: pd.Series, real: pd.Series) -> pd.Series:
    """Match 1.0 to the real category 1, TRUE to True, and 1101 to 01101, where that is unique."""

    def meanings(cells: list[str]) -> list[float | str]:
        numbers = NumberFormat().parse(cells)
        return [n if n == n else cell.casefold() for n, cell in zip(numbers, cells, strict=True)]

    known = list(real.dropna().unique())
    strange = list(set(values.dropna().unique()) - set(known))
    if not strange:
        return values
    matches = pd.Series(known, meanings(known), dtype=object)
    unique = matches[~matches.index.duplicated(keep=False)].to_dict()
    pairs = zip(strange, meanings(strange), strict=True)
    return values.map({c: c for c in known} | {c: unique.get(m, c) for c, m in pairs}).astype(
        object
    )
