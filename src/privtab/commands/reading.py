"""The flags that settle how a file is read."""

import argparse
import sys
from dataclasses import fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from privtab.data.reader.grids import Layout
    from privtab.data.reader.text_table import TextTable


def add_layout(parser: argparse.ArgumentParser, *, conventions: bool = False) -> None:
    """Add the flags to `parser`; with `conventions`, also those for numbers and dates."""
    add = parser.add_argument_group("reading the table (detected if not given)").add_argument
    add("--encoding", metavar="NAME", help="such as utf-8, cp932 or latin-1")
    add("--separator", metavar="CHAR", help="such as ';' or tab")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header-row", type=int, metavar="N", help="the row of column names; 0 if there is none")
    add(
        "--header-rows", type=int, default=1, metavar="N", help="join names from N rows; default: 1"
    )
    add("--quotes", choices=("enclose", "literal"), help="whether quotes enclose cells or are text")
    if conventions:
        add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: '.' or ','")
        add("--dates", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day first")


def layout_of(options: argparse.Namespace) -> "Layout":
    """The layout that the parsed `options` give."""
    from privtab.data.reader.grids import Layout

    return Layout(**{field.name: getattr(options, field.name) for field in fields(Layout)})


def read(path: str, layout: "Layout | None" = None, **settings: Any) -> "TextTable":
    """Call `read_text_table` with these arguments, and print the table's notes."""
    from privtab.data.reader.text_table import read_text_table

    return noted(read_text_table(path, layout, **settings))


def noted(table: "TextTable") -> "TextTable":
    """Print the notes of `table`, and return it."""
    for note in table.notes:
        print(f"{table.source}: {note}", file=sys.stderr)
    return table
