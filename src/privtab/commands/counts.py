"""`privtab counts`."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from privtab.commands.holder import add_holder, doubts_about, settle
from privtab.commands.reading import add_layout, layout_of, noted, read
from privtab.commands.spending import print_total, spending
from privtab.common.errors import PrivtabError

if TYPE_CHECKING:
    from privtab.census.table import CountTable
    from privtab.census.tabulation import Columns
    from privtab.data.reader.text_table import TextTable

MOST_ROWS = 50_000_000  # several GiB while they are read; more people are given as cells


def add_counts(parser: argparse.ArgumentParser) -> None:
    """Make `parser` the `counts` command."""
    parser.description = (
        "Release counts for every level of a hierarchy of areas: private, non-negative, whole and "
        "adding up. Writes counts.csv, measurements.csv, ledger.json and README.md."
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a row per person, a row per cell, or a table of e-Stat")
    add("--levels", nargs="+", metavar="COL", help="area codes, largest first; omit for e-Stat")
    add("--by", nargs="+", default=[], metavar="COL", help="the variables to count by")
    add("--count", metavar="COL", help="the number of people, if rows are cells")
    add("--epsilon", type=float, required=True, metavar="E", help="the whole budget")
    add("--delta", type=float, metavar="D", help="allow approximate DP (default: pure DP)")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--geography", metavar="FILE", help="public: the --levels columns, a row per smallest area")
    add("--categories", metavar="FILE", help="public: a column of values per --by variable")
    add("--domain-is-public", action="store_true", help="declare FILE's own lists public")
    add("--local-codes", action="store_true", help="a code is unique only within its parent")
    honest = "areas or categories that equal the sum of their siblings by chance"
    add("--not-a-total", nargs="+", default=[], metavar="LABEL", help=honest)
    add("--invariant", choices=("total", "table"), help="keep the top total or table exact")
    noises = ("auto", "laplace", "gaussian")
    add("--noise", choices=noises, default="auto", help="with --delta; default: the smaller")
    add("--estimator", choices=("robust", "paper"), default="robust", help="default: robust")
    add("--margins", action="store_true", help="add a 90%% interval to each count, at no cost")
    formats = ("csv", "parquet", "xlsx")
    add("--format", choices=formats, default="csv", help="default: csv; xlsx has areas down")
    add("--omit-zeros", action="store_true", help="leave cells of 0 out of the counts")
    add_holder(parser)
    add_layout(parser)
    parser.set_defaults(action=_counts)


def _counts(options: argparse.Namespace) -> None:
    from privtab.census.private_counts import PrivateCounts
    from privtab.census.workbook import require_fit
    from privtab.common.files import require_unused
    from privtab.privacy import journal
    from privtab.privacy.ledger_file import read_spent

    with spending():
        method = PrivateCounts(
            options.epsilon,
            options.delta,
            noise=options.noise,
            invariant=options.invariant,
            estimator=options.estimator,
        )
        require_unused(options.output)
        earlier = read_spent(options.previous)
        table = _tabulated(options)
        if options.format == "xlsx":
            require_fit(table.hierarchy, table.categories)
        print("So are these:", *_public(table, options), sep="\n  ")
        areas, cells = table.counts.shape
        print(f"Measuring and estimating {areas:,} areas × {cells:,} cells...", file=sys.stderr)
        assert table.holding
        journal.bring_in(table.holding, earlier)
        release = method.release(table, margins=options.margins)
        release.write(options.output, format=options.format, zeros=not options.omit_zeros)
        ledger, record = release.ledger, json.loads((options.output / "ledger.json").read_bytes())
        print(f"Wrote {options.output}: epsilon {ledger.epsilon:g}, delta {ledger.delta:g}.")
        print_total(record)
        if warning := record.get("total_warning"):
            print(warning, file=sys.stderr)
        if options.delta and not ledger.delta:
            print("Laplace noise was used, so delta was not needed (see --noise).")
        if ledger.delta > 1e-6:
            print(
                "Warning: delta should be well below one over the number of people.",
                file=sys.stderr,
            )
        print(*ledger.outside, sep="\n")


def _tabulated(options: argparse.Namespace) -> "CountTable":
    """The exact counts, with what their holder has stated."""
    from privtab.census import estat

    try:
        return _counted(options, *_rows(options))
    except PrivtabError:
        if options.levels and estat.is_estat(options.file, layout_of(options)):
            raise PrivtabError(
                f"{options.file} is a table of e-Stat, which holds its own totals. Leave out "
                "--levels and --count to read it by municipality, town and subdivision."
            ) from None
        raise


def _rows(options: argparse.Namespace) -> tuple["TextTable", "Columns", "TextTable | None"]:
    """The file's rows, the role of each column, and the categories if the format lists them."""
    from privtab.census import estat
    from privtab.census.tabulation import Columns
    from privtab.data.reader.people import Cap

    cap = Cap.asked(options.person, options.max_rows, options.one_row_each)
    if options.levels:
        columns = Columns(options.levels, options.by, options.count, cap, options.not_a_total)
        rows = read(options.file, layout_of(options), most_rows=MOST_ROWS, confirming=True)
        return rows, columns, None
    if cap:
        raise PrivtabError("--person needs each person's own rows, and --levels for their areas.")
    rows, categories = estat.estat_cells(options.file, layout_of(options))
    if options.count:
        raise PrivtabError("A table of e-Stat has its own columns of counts: leave out --count.")
    return rows, replace(estat.COLUMNS, not_a_total=options.not_a_total), categories


def _counted(
    options: argparse.Namespace,
    rows: "TextTable",
    columns: "Columns",
    categories: "TextTable | None",
) -> "CountTable":
    from privtab.census.estat import with_rests
    from privtab.census.public_lists import read_categories, read_geography
    from privtab.census.tabulation import tabulate_text
    from privtab.data.reader.people import Cap

    geography = None
    if options.geography:
        geography = noted(read_geography(options.geography, columns.levels, rows))
        geography = geography if options.levels else with_rests(geography)
    if options.categories:
        categories = noted(read_categories(options.categories, columns.by, rows))
    names = [*columns.levels, *columns.by]
    others = rows.cells.drop(columns=names, errors="ignore")
    doubts = [] if columns.count else doubts_about(others)
    options.one_row_each |= columns.count is not None  # cells count people
    holding = settle(options, rows, names, names, doubts=doubts)
    table = tabulate_text(
        rows,
        replace(columns, cap=Cap.asked(options.person, options.max_rows)),
        geography,
        categories,
        domain_is_public=options.domain_is_public,
        local_codes=options.local_codes,
        tell=lambda note: None if note in doubts else print(note, file=sys.stderr),
    )
    return replace(table.by(*options.by or columns.by), holding=holding)


def _public(table: "CountTable", options: argparse.Namespace) -> list[str]:
    sizes = zip(table.hierarchy.levels, table.hierarchy.sizes[1:], strict=True)
    areas = ", ".join(f"{name} ({size:,})" for name, size in sizes)
    lines = [f"The areas in {options.geography or options.file}: {areas}."]
    lines += [
        f"The categories of {name} in {options.categories or options.file}: {', '.join(values)}."
        for name, values in table.categories.items()
    ]
    return lines + [f"The exact {options.invariant} of all areas."] * bool(options.invariant)
