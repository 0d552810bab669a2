"""From a user's file or DataFrame to typed columns, and back."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd

from privtab.common.errors import PrivtabError
from privtab.data.date_format import DateFormat
from privtab.data.fields import GAP_MARKS, Field
from privtab.data.grids import text_of
from privtab.data.inference import Conventions, infer_fields, unread_cells
from privtab.data.number_format import NumberFormat
from privtab.data.reader import TextTable, text_table
from privtab.data.schema import Quantity, Schema
from privtab.data.table_schema import TableSchema, bounded, schema_of
from privtab.report.case import Question

MOST_ROWS, MOST_COLUMNS = 5_000_000, 300
SchemaLike = TableSchema | Schema | str | PathLike[str] | None


@dataclass(frozen=True)
class Intake:
    """`rows` has the columns that are modelled. `notes` speak of private rows."""

    rows: pd.DataFrame
    fields: Mapping[str, Field]
    notes: tuple[str, ...]
    separator: str

    def require(self, question: Question) -> None:
        target = (question.target,) if question.target else ()
        roles = {"target": target, "sensitive": question.sensitive, "key": question.keys}
        for role, names in roles.items():
            for name in names:
                if name not in self.rows:
                    why = f"is withheld as {self.fields[name].kind}" if name in self.fields else ""
                    raise PrivtabError(
                        f"The {role} column {name!r} {why or 'does not exist'}. "
                        f"Choose from {list(self.rows.columns)}."
                    )


def as_text_table(table: pd.DataFrame | TextTable, role: str) -> TextTable:
    cells = table.cells if isinstance(table, TextTable) else table
    rows, columns = cells.shape if isinstance(cells, pd.DataFrame) else (0, 0)
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise PrivtabError(
            f"The {role} has {rows:,} rows and {columns:,} columns. "
            f"The limits are {MOST_ROWS:,} and {MOST_COLUMNS}."
        )
    return table if isinstance(table, TextTable) else text_table(table, f"The {role}")


def take_in(table: TextTable, schema: SchemaLike, conventions: Conventions) -> Intake:
    if isinstance(schema, str | PathLike):
        schema = TableSchema.read(schema)
    elif not isinstance(schema, TableSchema):
        schema = schema_of(schema or {})
    if absent := [name for name in schema.columns if name not in table.cells]:
        raise PrivtabError(f"The schema has the columns {absent}, which {table.source} lacks.")
    notes, fields = [], infer_fields(table, conventions, schema.columns)
    if not schema.public and any(field.domain for field in fields.values()):
        notes.append(
            "The schema does not say `public: true`, so its bounds and values are not used."
        )
    for name, field in fields.items():
        domain = field.domain if schema.public else None
        if isinstance(domain, Quantity):
            domain = bounded(field, domain.low, domain.high, domain.missing)
        fields[name] = replace(field, domain=domain)
        if field.kind == "identifier" and (repeats := _repeats(table.cells[name])):
            notes.append(
                f"Warning: the identifier {name!r} repeats, up to {repeats} times. The guarantee "
                "protects one row, so a person with k rows has k times the epsilon."
            )
        if field.kind == "category" and (twins := _near_twins(table.cells[name])):
            notes.append(f"{name!r} has {twins[0]!r} and {twins[1]!r}, which count as different.")
    rows = pd.DataFrame({k: v.parse(table.cells[k]) for k, v in fields.items() if not v.withheld})
    notes += _unread_notes(table, fields, rows)
    if rows.empty:
        raise PrivtabError("Every column is an identifier or free text. Name kinds in a schema.")
    return Intake(rows, fields, tuple(notes), table.separator or ",")


def take_in_like(real: Intake, table: TextTable, conventions: Conventions) -> Intake:
    """Another table of the same columns. Another program may have spelled it differently."""
    if absent := [name for name in real.rows if name not in table.cells]:
        raise PrivtabError(f"{table.source} lacks the columns {absent}.")
    fields, columns = {}, {}
    for name in map(str, real.rows):
        field, cells = real.fields[name], table.cells[name]
        values = field.parse(cells)
        if field.format and len(unread_cells(cells, values)) > 0.02 * len(cells):
            own = replace(table, cells=table.cells[[name]])
            field = infer_fields(own, conventions, {name: Field(field.kind)})[name]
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
    return Intake(rows, fields, tuple(notes), real.separator)


def with_types_of(original: pd.DataFrame, text: pd.DataFrame) -> pd.DataFrame:
    """Give synthetic text the original's labels and dtypes, widened where there are gaps."""
    pairs = zip(original.items(), text.items(), strict=True)
    columns = [_with_type_of(before, after.mask(after == "")) for (_, before), (_, after) in pairs]
    return pd.concat(columns, axis=1).set_axis(original.columns, axis=1)


def _with_type_of(original: pd.Series, text: pd.Series) -> pd.Series:
    kind = original.dtype
    if kind.kind == "M":
        zone = getattr(kind, "tz", None)
        return pd.to_datetime(text, format="ISO8601", utc=zone is not None).astype(kind)
    if kind.kind in "iuf":
        numbers = pd.to_numeric(text)
        if kind.kind == "f":
            return numbers.astype(kind)
        limits = np.iinfo(str(getattr(kind, "numpy_dtype", kind)))
        numbers = numbers.round().clip(limits.min, min(limits.max, 2**62))
        return numbers.astype("Int64" if numbers.hasnans else kind)
    if pd.api.types.infer_dtype(original.astype(object), skipna=True) != "string":
        known = {text_of(value).strip(): value for value in original.dropna().unique()}
        text = text.map(lambda cell: known.get(cell, cell))
    if isinstance(kind, pd.CategoricalDtype):  # its own list of categories is private
        return text.astype("category")
    return text.astype("boolean" if kind.kind == "b" and text.hasnans else kind)


def _unread_notes(table: TextTable, fields: Mapping[str, Field], rows: pd.DataFrame) -> list[str]:
    return [
        f"{table.source}: {name!r} has text that is no {field.kind} and counts as missing, "
        f"in {len(unread):,} of its cells: {unread.iloc[0][:40]!r} in row {unread.index[0]}."
        for name, field in fields.items()
        if field.format and len(unread := unread_cells(table.cells[name], rows[name]))
    ]


def _repeats(cells: pd.Series) -> int:
    counts = cells.value_counts()
    most = next((int(n) for cell, n in counts.items() if str(cell).lower() not in GAP_MARKS), 0)
    return most if most > 1 else 0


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
