"""The flags that settle how a file is read."""

import argparse
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from privtab.data.grids import Layout
    from privtab.data.reader import TextTable


def add_layout(parser: argparse.ArgumentParser, *, conventions: bool = False) -> None:
    add = parser.add_argument_group("reading the table (detected if not given)").add_argument
    add("--encoding", metavar="NAME", help="such as utf-8, cp932 or latin-1")
    add("--separator", metavar="CHAR", help="such as ';' or tab")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header-row", type=int, metavar="N", help="the row of column names; 0 if there is none")
    if conventions:
        add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: '.' or ','")
        add("--dates", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day first")


def layout_of(options: argparse.Namespace) -> "Layout":
    from privtab.data.grids import Layout

    return Layout(options.encoding, options.separator, options.sheet, options.header_row)


def read(path: str, layout: "Layout | None" = None) -> "TextTable":
    from privtab.data.reader import read_text_table

    table = read_text_table(path, layout)
    for note in table.notes:
        print(f"{path}: {note}", file=sys.stderr)
    return table
