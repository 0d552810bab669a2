"""`privtab plan`."""

import argparse
import math
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from privtab.commands.reading import noted
from privtab.common.errors import PrivtabError

_OF_A_TABLE = ("schema", "columns", "control", "target", "keep")
_OF_COUNTS = ("levels", "categories", "by", "local_codes", "invariant", "noise", "estimator")
_WIDTH = 88  # of a paragraph


def add_plan(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Say what a budget will buy, before any is spent. It reads no private row: give a schema "
        "or a number of columns to plan a release, or a geography to plan counts."
    )
    add = parser.add_argument
    add("--rows", type=int, required=True, metavar="N", help="a rough, public number of rows")
    words = "one or more budgets, to compare"
    add("--epsilon", "--epsilons", type=float, nargs="+", required=True, metavar="E", help=words)
    add("--delta", type=float, metavar="D", help="default: 1e-9 for a table, pure DP for counts")
    add("--max-rows", type=int, metavar="K", help="rows kept of each person; N counts those kept")
    add = parser.add_argument_group("for a table, as for release").add_argument
    add("--schema", metavar="FILE", help="kinds, bounds and categories")
    add("--columns", type=int, metavar="N", help="how many (default: those in the schema)")
    add("--control", type=float, metavar="SHARE", help="set aside for the report (default: 0.1)")
    add("--target", metavar="COL", help="the column that users will predict")
    add("--keep", nargs="+", action="append", metavar="COL", help="a table that users will make")
    add = parser.add_argument_group("for counts, as for counts").add_argument
    add("--geography", metavar="FILE", help="the --levels columns, a row per smallest area")
    add("--levels", nargs="+", metavar="COL", help="area codes, largest first")
    add("--categories", metavar="FILE", help="a column of values per --by variable")
    add("--by", nargs="+", metavar="COL", help="the variables to count by")
    words = "a code is unique only within its parent"
    add("--local-codes", action="store_true", default=None, help=words)
    add("--invariant", choices=("total", "table"), help="keep the top total or table exact")
    add("--noise", choices=("auto", "laplace", "gaussian"), help="default: the smaller")
    add("--estimator", choices=("robust", "paper"), help="default: robust")
    parser.set_defaults(action=_plan)


def _plan(options: argparse.Namespace) -> None:
    options.epsilon = list(dict.fromkeys(options.epsilon))
    if stray := _given(options, *(_OF_A_TABLE if options.geography else _OF_COUNTS)):
        flag = "--" + next(iter(stray)).replace("_", "-")
        raise PrivtabError(
            f"{flag} is for a table, and --geography for counts. Plan one at a time."
            if options.geography
            else f"{flag} is for counts, which need a --geography."
        )
    (_counts if options.geography else _table)(options)


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _table(options: argparse.Namespace) -> None:
    from privtab.data.schema.table_schema import as_schema, skipped_note
    from privtab.synthesizers.loglinear.forecast import TABLES, plan_table

    rows, schema = options.rows, as_schema(options.schema)
    given = _given(options, *_OF_A_TABLE, "delta", "max_rows")
    given["schema"] = schema
    plan = plan_table(rows=rows, epsilons=options.epsilon, **given)

    def shown(name: str, value: float) -> str:
        if name == TABLES or math.isnan(value):
            return "not measured" if math.isnan(value) else f"about {value:,.0f}"
        share = f"{100 * value / rows:.2g}%" if value < rows * 0.99 else "all"
        return f"{'±' * (not name.startswith('smallest'))}{_number(value)} ({share})"

    lines = [[str(k), *(shown(str(k), x) for x in own)] for k, own in plan.iterrows()]
    print(f"A release of about {rows:,} rows. The figures are in rows, and as a share of all.\n")
    _print_grid([*_budgets(options.epsilon), *lines])
    _print_notes(
        'A category that no schema lists becomes "(other)" half of the time at that size, and '
        "nearly always if it is much smaller. A listed one is kept, but below that size its count "
        "may be noise.",
        "± is the standard deviation of the noise in one measured count, in a typical table. The "
        "synthetic rows pool several measurements, which lessens it. They add the model's error "
        "and the chance of drawing them, which are not forecast. In a table that is not measured, "
        "the model's error may be many times the noise, whatever the budget.",
    )
    if skipped := skipped_note(schema):
        _print_notes(skipped)


def _counts(options: argparse.Namespace) -> None:
    from privtab.census.forecast import plan_counts
    from privtab.census.private_counts import PrivateCounts
    from privtab.census.public_lists import listed_values, read_categories, read_geography
    from privtab.census.tabulation import Columns, hierarchy_of

    if not options.levels or bool(options.by) != bool(options.categories):
        raise PrivtabError("Give --levels with a --geography, and --by together with --categories.")
    columns = Columns(options.levels, options.by or (), None)
    settings = _given(options, "delta", "invariant", "noise", "estimator")
    methods = [PrivateCounts(epsilon, **settings) for epsilon in options.epsilon]
    areas = noted(read_geography(options.geography, columns.levels))
    hierarchy, lists = hierarchy_of(areas, columns.levels, bool(options.local_codes)), {}
    if options.categories:
        categories = noted(read_categories(options.categories, columns.by))
        lists = {name: listed_values(categories, name) for name in columns.by}
    plan = plan_counts(
        hierarchy, lists, rows=options.rows, methods=methods, max_rows=options.max_rows
    )
    lines = _budgets(options.epsilon)
    for depth in range(len(hierarchy.sizes)):
        own = plan.iloc[depth :: len(hierarchy.sizes)]
        level, size, count = own.index[0][1], own["cell size"].iloc[0], own["areas"].iloc[0]
        lines.append(
            [f"{level}: {count:,} area{'s' * int(count > 1)}, {_number(size)} in a mean cell"]
        )
        for name, words in {
            "noise": "noise in a measured cell",
            "cell error": "error of a published cell",
            "total error": "error of an area's total",
        }.items():
            cells = ("not measured" if math.isnan(x) else f"±{_number(x)}" for x in own[name])
            lines += [[f"  {words}", *cells]] if lists or name != "total error" else []
    width = math.prod(map(len, lists.values()))
    print(f"Counts of about {options.rows:,} rows. Cells in each area's table: {width:,}.\n")
    _print_grid(lines)
    _print_notes(
        "The noise is the standard deviation of what is added to each count. A level that is not "
        "measured takes its mix of categories from the other levels.",
        "An error is a root mean square, after the levels have been made to agree. It assumes that "
        "areas differ as those of a census do, which matters most where it is far below the "
        "noise. Large areas and unusual places have larger errors than this.",
    )


def _budgets(epsilons: Sequence[float]) -> list[list[str]]:
    from privtab.common.strength import certainty, strength_of

    return [
        ["epsilon", *(f"{each:g}" for each in epsilons)],
        ["the guarantee is", *(strength_of(each).name for each in epsilons)],
        ["an attacker at 50% can reach", *map(certainty, epsilons)],
        [""],
    ]


def _number(value: float) -> str:
    """Two digits, since a forecast has no more."""
    return f"{value:.1f}".removesuffix(".0") if value < 10 else f"{float(f'{value:.2g}'):,.0f}"


def _print_grid(lines: list[list[str]]) -> None:
    """A line of one cell is a heading."""

    def width(text: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)

    widths = [max(map(width, each)) for each in zip(*(x for x in lines if x[1:]), strict=True)]
    for first, *cells in lines:
        padded = (cell.rjust(own + 3) for cell, own in zip(cells, widths[1:], strict=False))
        print((first + " " * (widths[0] - width(first)) + "".join(padded)).rstrip())


def _print_notes(*notes: str) -> None:
    for note in notes:
        print("\n" + textwrap.fill(note, _WIDTH))
