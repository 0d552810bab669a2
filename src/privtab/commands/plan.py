"""`privtab plan`."""

import math
import textwrap
import unicodedata
from argparse import Namespace
from pathlib import Path
from typing import Any

from privtab.commands import flags
from privtab.commands.flags import command, flag, given, group
from privtab.common.errors import PrivtabError
from privtab.common.strength import certainty, strength_of

_WIDTH = 88  # of a paragraph
_OF_A_TABLE = flags.COLUMNS + flag("--columns N", "default: those in the schema") + flags.CONTROL
_OF_ANSWERS = [
    *(each for each in flags.QUESTION if each.names[0] not in ("--by", "--levels")),
    *flags.INTERVALS,
    *flag(
        "--spread SD",
        "a column's rough standard deviation (default: a guess from its bounds)",
        action="append",
        nargs=2,
        metavar=("COL", "SD"),
    ),
]
_OF_A_QUERY = "--schema", "--by", "--levels", "--geography"
_ERRORS = {
    "noise": "noise in a measured cell",
    "cell error": "error of a published cell",
    "total error": "error of an area's total",
}


@command(
    flag("--rows N", "a rough, public number of rows; with --max-rows, those kept", required=True),
    flag("--epsilons --epsilon E...", "one or more budgets, to compare", required=True),
    flags.DELTA + flags.MAX_ROWS + group("for a table, as for release", _OF_A_TABLE),
    group("for counts, as for counts", flags.AREAS),
    group("for answers, as for query", _OF_ANSWERS),
)
def plan(options: Namespace) -> None:
    """say what a budget will buy

    Say what a budget will buy, before any is spent. It reads no private row: give a schema or a
    number of columns to plan a release, a geography to plan counts, or a statistic to plan a query.
    """
    options.epsilons = list(dict.fromkeys(options.epsilons))
    if _given(options, _OF_ANSWERS):
        for name in set(_given(options, _OF_A_TABLE + flags.AREAS)).difference(_OF_A_QUERY):
            raise PrivtabError(f"{name} is not for a query. Plan one thing at a time.")
        return _query(options)
    for name in _given(options, _OF_A_TABLE if options.geography else flags.AREAS):
        raise PrivtabError(
            f"{name} is for a table, and --geography for counts. Plan one at a time."
            if options.geography
            else f"{name} is for counts, which need a --geography, or for a query with --count."
        )
    return (_counts if options.geography else _table)(options)


def _given(options: Namespace, among: list[flags.Flag]) -> list[str]:
    names = (each.names[0] for each in among)
    return [x for x in names if flags.is_given(options, x.removeprefix("--").replace("-", "_"))]


def _query(options: Namespace) -> None:
    from privtab.commands.answers import questions_in
    from privtab.steward.answers.forecasting import SPREAD, plan_query

    def shown(title: object, value: float) -> str:
        digits = _number(value) if value >= 1 else f"{value:.2g}"
        return "no interval" if math.isinf(value) else "±" * (title != SPREAD) + digits

    options.spread = dict(options.spread or ())
    plan, lines = plan_query(**given(options, plan_query), questions=questions_in(options)), []
    for title, own in plan.groupby(level=0, sort=False):
        parts = own.droplevel(0).iterrows()
        lines += [[str(title)], *([f"  {k}", *(shown(title, x) for x in v)] for k, v in parts)]
    _print("query", options, lines, level=options.level or 0.95)


def _table(options: Namespace) -> None:
    from privtab.data.schema.table_schema import as_schema, skipped_note
    from privtab.steward.planning import plan_table
    from privtab.synthesizers.loglinear.forecast import TABLES

    def shown(name: str, value: float) -> str:
        if name == TABLES or math.isnan(value):
            return "not measured" if math.isnan(value) else f"about {value:,.0f}"
        share = f"{100 * value / options.rows:.2g}%" if value < options.rows * 0.99 else "all"
        return f"{'±' * (not name.startswith('smallest'))}{_number(value)} ({share})"

    options.schema = as_schema(options.schema)
    plan = plan_table(**given(options, plan_table))
    lines = [[str(k), *(shown(str(k), x) for x in own)] for k, own in plan.iterrows()]
    _print("table", options, lines)
    if skipped := skipped_note(options.schema):
        print("\n" + textwrap.fill(skipped, _WIDTH))


def _counts(options: Namespace) -> None:
    from privtab.census import PrivateCounts, plan_counts
    from privtab.census.public_lists import listed_values, read_categories, read_geography
    from privtab.census.tabulation import check_roles, hierarchy_of
    from privtab.data.reader.text_table import noted

    if not options.levels or bool(options.by) != bool(options.categories):
        raise PrivtabError("Give --levels with a --geography, and --by together with --categories.")
    check_roles(options.levels, options.by)
    methods = [PrivateCounts(each, **given(options, PrivateCounts)) for each in options.epsilons]
    areas = noted(read_geography(options.geography, options.levels))
    hierarchy, lists, lines = hierarchy_of(areas, options.levels, options.local_codes), {}, []
    if options.categories:
        categories = noted(read_categories(options.categories, options.by))
        lists = {name: listed_values(categories, name) for name in options.by}
    plan = plan_counts(
        hierarchy, lists, rows=options.rows, methods=methods, max_rows=options.max_rows
    )
    for depth, count in enumerate(hierarchy.sizes):
        own = plan.iloc[depth :: len(hierarchy.sizes)]
        level, size = own.index[0][1], _number(own["cell size"].iloc[0])
        lines.append([f"{level}: {count:,} area{'s' * int(count > 1)}, {size} in a mean cell"])
        for name, words in _ERRORS.items():
            texts = ("not measured" if math.isnan(x) else f"±{_number(x)}" for x in own[name])
            lines += [[f"  {words}", *texts]] if lists or name != "total error" else []
    _print("counts", options, lines, cells=math.prod(map(len, lists.values())))


def _number(value: float) -> str:
    """Two digits, since a forecast has no more."""
    return f"{value:.1f}".removesuffix(".0") if value < 10 else f"{float(f'{value:.2g}'):,.0f}"


def _print(block: str, options: Namespace, lines: list[list[str]], **fields: Any) -> None:
    """`lines` have a text for each budget, after their own name. One with no more is a heading."""
    from privtab.common.documents import document

    def width(text: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)

    budgets = [
        ["epsilon", *(f"{each:g}" for each in options.epsilons)],
        ["the guarantee is", *(strength_of(each).name for each in options.epsilons)],
        ["an attacker at 50% can reach", *map(certainty, options.epsilons)],
    ]
    lines, grid = [*budgets, [""], *lines], []
    widths = [max(map(width, each)) for each in zip(*(x for x in lines if x[1:]), strict=True)]
    for first, *texts in lines:
        padded = (text.rjust(own + 3) for text, own in zip(texts, widths[1:], strict=False))
        grid.append((first + " " * (widths[0] - width(first)) + "".join(padded)).rstrip())
    template = Path(__file__).with_name("plan.txt.jinja")
    print(document(template, block, rows=options.rows, grid="\n".join(grid), **fields), end="")
