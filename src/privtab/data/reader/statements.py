"""What the holder must state before a release, because no guess from the rows can be sound."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from privtab.common.errors import PrivtabError
from privtab.common.holding import Holding
from privtab.data.reader.decoding import encoding_of
from privtab.data.reader.grids import Layout, Origin
from privtab.data.reader.rows import holding_of
from privtab.data.reader.text_table import TextTable


def unstated(table: TextTable, layout: Layout, names_are_given: bool) -> dict[str, Any]:
    """The facts about a file that were guessed, and that could publish a person's data."""
    origin = table.origin or Origin("DataFrame")
    names_are_known = names_are_given or origin.header_row is None  # as in a Parquet file
    is_guess = {
        "header_row": not names_are_known and layout.header_row is None,
        "encoding": origin.encoding_guessed and not layout.encoding,
        "sheet": origin.sheet_chosen and not layout.sheet,
    }
    return {name: getattr(origin, name) for name in is_guess if is_guess[name]}


def require_stated(table: TextTable, layout: Layout, given: Collection[str]) -> None:
    """Refuse a table unless it was read as `layout` says, and that leaves nothing to a guess.

    `given` are the names that the holder has written out, as in a schema.
    """
    encoding = layout.encoding and encoding_of(b"", layout.encoding)
    said = {"header_row": layout.header_row, "sheet": layout.sheet, "encoding": encoding}
    for name, value in said.items():
        # A format that settles a fact itself takes no notice of a statement about it.
        agrees = table.origin and getattr(table.origin, name) in (None, value)
        if value is not None and not agrees:
            raise PrivtabError(f"{table.source} was not read with {name}={value!r}.")
    if guessed := unstated(table, layout, {*table.cells} <= {*given}):
        arguments = ", ".join(f"{name}={value!r}" for name, value in guessed.items())
        raise PrivtabError(
            f"{table.source} was read with {arguments}, which is a guess. These column names would "
            f"be published: {', '.join(map(repr, table.cells))}. If they are right, and are no "
            f"person's data, give {arguments}. A file with no header needs header_row=0."
        )


def stated_holding(
    table: TextTable, layout: Layout, dataset: str | None, one_row_each: bool
) -> Holding:
    """For the journal and the ledger. A fact about a file is told only if `layout` has it."""
    origin = table.origin or Origin("")
    told = Origin(
        "",
        encoding=layout.encoding and origin.encoding,
        sheet=layout.sheet and origin.sheet,
        header_row=None if layout.header_row is None else origin.header_row,
        header_rows=origin.header_rows,
    )
    own = holding_of(table)
    return replace(own, dataset=dataset, one_row_each=one_row_each, confirmed=told.phrases())
