"""`privtab counts`."""

import argparse
import sys
from pathlib import Path

from privtab.commands.reading import add_layout, layout_of, read
from privtab.commands.tables import add_previous


def add_counts(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Release counts for every level of a hierarchy of areas: private, non-negative, whole and "
        "adding up. Writes counts.csv, measurements.csv and ledger.json."
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a row per person, or per cell with --count")
    add("--levels", nargs="+", required=True, metavar="COL", help="area codes, largest first")
    add("--by", nargs="+", default=[], metavar="COL", help="the variables to count by")
    add("--count", metavar="COL", help="the column of counts, if rows are cells")
    add("--epsilon", type=float, required=True, metavar="E", help="the whole budget")
    add("--delta", type=float, metavar="D", help="allow approximate DP (default: pure DP)")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--geography", metavar="FILE", help="public: the --levels columns, a row per smallest area")
    add("--categories", metavar="FILE", help="public: a column of values per --by variable")
    add("--domain-is-public", action="store_true", help="declare FILE's own lists public")
    add("--local-codes", action="store_true", help="a code is unique only within its parent")
    add("--invariant", choices=("total", "table"), help="keep the top total or table exact")
    noises = ("auto", "laplace", "gaussian")
    add("--noise", choices=noises, default="auto", help="with --delta; default: the smaller")
    add("--format", choices=("csv", "parquet"), default="csv", help="default: csv")
    add("--omit-zeros", action="store_true", help="leave cells of 0 out of the counts")
    add_previous(parser)
    add_layout(parser)
    parser.set_defaults(action=_counts)


def _counts(options: argparse.Namespace) -> None:
    from privtab.census.private_counts import PrivateCounts
    from privtab.census.tabulation import Columns, tabulate_text
    from privtab.common.files import require_unused
    from privtab.privacy.ledger_file import read_spent

    method = PrivateCounts(
        options.epsilon, options.delta, noise=options.noise, invariant=options.invariant
    )
    columns = Columns(options.levels, options.by, options.count)
    require_unused(options.output)
    earlier = read_spent(options.previous)
    table = tabulate_text(
        read(options.file, layout_of(options)),
        columns,
        read(options.geography) if options.geography else None,
        read(options.categories) if options.categories else None,
        domain_is_public=options.domain_is_public,
        local_codes=options.local_codes,
    )
    areas, cells = table.counts.shape
    print(f"Measuring and estimating {areas:,} areas × {cells:,} cells...", file=sys.stderr)
    release = method.release(table)
    release.write(
        options.output,
        format=options.format,
        zeros=not options.omit_zeros,
        previous=options.previous,
    )
    ledger = release.ledger
    print(f"Wrote {options.output}: epsilon {ledger.epsilon:g}, delta {ledger.delta:g}.")
    if earlier:
        total = ledger.epsilon + sum(epsilon for epsilon, _ in earlier.values())
        print(f"With {len(earlier)} earlier, the total epsilon is {total:g}.")
    if options.delta and not ledger.delta:
        print("Laplace noise was used, so delta was not needed (see --noise).")
    if ledger.delta > 1e-6:
        print("Warning: delta should be well below one over the number of people.", file=sys.stderr)
    print(*ledger.outside, sep="\n")
