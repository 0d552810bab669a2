"""Build a table of counts from anyone's rows, and from public lists of areas and categories."""

import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from functools import partial

import numpy as np
import pandas as pd

from privtab.census.output import OWN_COLUMNS
from privtab.census.public_lists import listed_values, refuse_private_rows, with_names
from privtab.census.table import MOST_PEOPLE, Array, Categories, CountTable, Hierarchy
from privtab.census.totals import refuse_totals
from privtab.columns.repeats import repeat_warnings
from privtab.common.errors import PrivtabError
from privtab.common.progress import announce
from privtab.data.reader.people import dropped_note, people_of
from privtab.data.reader.rows import holding_of
from privtab.data.reader.text_table import TextTable, text_table
from privtab.privacy.randomness import Randomness
from privtab.privacy.unit import Unit

MOST_CELLS = 300_000_000  # areas of all levels × categories; about 4 GiB of memory
_PEOPLE = (
    "--count needs the number of people in each cell, since the noise hides one of whatever is "
    "counted. If a row is a person, leave out --count. For amounts, such as hours or pay, release "
    "the rows with `privtab release`"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([, '.])\d{3}(\1\d{3})*")


def tabulate(
    rows: pd.DataFrame | TextTable,
    *,
    levels: Sequence[str],
    by: Sequence[str] = (),
    count: str | None = None,
    geography: pd.DataFrame | TextTable | None = None,
    categories: Mapping[str, Sequence[object]] | TextTable | None = None,
    domain_is_public: bool = False,
    local_codes: bool = False,
    person: str | None = None,
    max_rows: int | None = None,
    not_a_total: Sequence[str] = (),
) -> CountTable:
    """Count people by area and category.

    Args:
        rows: A row per person, or a row per cell if `count` is given. Only a DataFrame is searched
            for signs that a person repeats.
        levels: The columns of area codes, largest first.
        by: The columns of categories to count by.
        count: The column that counts people, if rows are cells. It may not be an amount.
        geography: A public table with the `levels` columns and a row per smallest area.
        categories: The public list of values of each `by` column.
        domain_is_public: Take a list that is not given from `rows`, and declare it public.
        local_codes: Whether a code is unique only within its parent.
        person: The column that tells people apart, if one can have several rows. A release of
            the table then protects a person. A warning says how many rows were dropped.
        max_rows: With `person`, the most rows to count of each, chosen at random. A release's
            noise is so many times larger.
        not_a_total: Categories or areas that equal the sum of their siblings by chance. Any other
            such sum is refused as a total.

    Returns:
        The exact counts, empty cells included. They are still private.

    Example:
        >>> people = pd.DataFrame({"town": ["01", "01", "02"], "sex": ["f", "m", "f"]})
        >>> tabulate(people, levels=["town"], by=["sex"], domain_is_public=True).counts.tolist()
        [[1, 1], [1, 0]]
    """
    levels, by, honest = ([x] if isinstance(x, str) else list(x) for x in (levels, by, not_a_total))
    unit, used = Unit.asked(person, max_rows), [*levels, *by, *filter(None, [count])]
    check_roles(levels, by, count, unit.person)
    text = _as_text(rows, "the table")
    table = _required(text, used)
    areas = None if geography is None else _as_text(geography, "the geography")
    listed = _lists_as_text(categories) if categories else None
    for flag, public, names in ("geography", areas, levels), ("categories", listed, by):
        if public:
            refuse_private_rows(public, flag, names, table, used)
    own = ["geography"] * (not areas) + ["categories"] * bool(by and not listed)
    assumed = _declared_public(own, domain_is_public)
    tree = hierarchy_of(areas or table, levels, local_codes)
    lists = {x: listed_values(listed, x) if listed else _sorted(table.cells[x]) for x in by}
    places, counts = _counted(table, tree, lists, count)
    whole = CountTable(tree, lists, counts, assumed, holding=holding_of(text), unit=unit)
    refuse_totals(whole, places, table.source, honest)
    is_frame = isinstance(rows, pd.DataFrame)
    tell: Callable[[str], None] = partial(warnings.warn, stacklevel=2) if is_frame else announce
    if unit.person:
        people = people_of(table, unit.person)
        dropped = ~unit.kept(people, Randomness(None).uniform(len(people)))
        np.subtract.at(counts.reshape(-1), places[dropped], np.int32(1))
        tell(dropped_note(people, unit))
    elif count is None and is_frame:  # the command has shown these already, when it asked
        for caution in repeat_warnings(table.cells.drop(columns=used)):
            tell(caution.words)
    return replace(whole, counts=counts)  # anew, since `whole` has kept its sums of all the rows


def check_roles(
    levels: Sequence[str], by: Sequence[str], count: str | None = None, person: str | None = None
) -> None:
    keys = [*levels, *by]
    if not levels or len({*keys, count}) <= len(keys):
        raise PrivtabError("Name one or more levels, and give each column one role.")
    if person and count is not None:
        raise PrivtabError("--person needs each person's own rows, so it cannot take --count.")
    if person in keys:
        raise PrivtabError(f"The person column {person!r} cannot be counted by.")
    if taken := [name for name in keys if name in OWN_COLUMNS]:
        raise PrivtabError(f"The output has its own column {taken[0]!r}: rename yours.")


def _as_text(table: pd.DataFrame | TextTable, source: str) -> TextTable:
    return table if isinstance(table, TextTable) else text_table(table, source)


def _lists_as_text(lists: Mapping[str, Sequence[object]] | TextTable) -> TextTable:
    if isinstance(lists, TextTable):
        return lists
    columns = {name: pd.Series(list(each), dtype=object) for name, each in lists.items()}
    return text_table(pd.DataFrame(columns), "the categories")


def _declared_public(own: list[str], domain_is_public: bool) -> tuple[str, ...]:
    """The ledger's sentences on the lists that are the private file's `own`."""
    if own and not domain_is_public:
        raise PrivtabError(
            "A list of the areas or categories that occur would reveal people by itself. Give "
            f"public lists with --{' and --'.join(own)}, or declare the file's own lists public "
            "with --domain-is-public."
        )
    words = "taken from the private file, and declared public with --domain-is-public."
    return tuple(f"The {name}: {words}" for name in own)


def _counted(
    table: TextTable, hierarchy: Hierarchy, lists: Categories, count: str | None
) -> tuple[Array, Array]:
    """The cell of each row, and the table of the smallest areas."""
    width = math.prod(map(len, lists.values()))
    require_cells(hierarchy, width)
    places = _find_areas(table, hierarchy)
    for name, values in lists.items():
        found = _places(table.cells[name], values)
        _refuse(table, found < 0, name, "is not among the public categories")
        places = places * len(values) + found
    counts = np.zeros(hierarchy.sizes[-1] * width, np.int32)
    if count is None:
        np.add.at(counts, places, np.int32(1))
    else:
        _refuse_duplicates(table, places)
        counts[places] = _counts(table, count)
    return places, counts.reshape(-1, width)


def require_cells(hierarchy: Hierarchy, width: int) -> None:
    if (size := sum(hierarchy.sizes) * width) > MOST_CELLS:
        raise PrivtabError(
            f"The table would have {size:,} cells; the limit is {MOST_CELLS:,}. Count by fewer "
            "variables, or leave out the lowest level."
        )


def _required(table: TextTable, names: Sequence[str]) -> TextTable:
    table = with_names(table, names)
    for name in names:
        if name not in table.cells:
            raise PrivtabError(
                f"{table.source} has no column {name!r}. It has {list(table.cells)}."
            )
        if (empty := table.cells[name] == "").any():
            raise PrivtabError(
                f"{table.source}, row {empty.idxmax()}: {name!r} is missing. Fill it in, or remove "
                "the row if it is a total."
            )
    return table


def _refuse(table: TextTable, faulty: Array, name: str, fault: str) -> None:
    if faulty.any():
        row = table.cells.index[int(faulty.argmax())]
        more = f" {faulty.sum() - 1:,} more rows have this fault." if faulty.sum() > 1 else ""
        value = table.cells[name][row]
        raise PrivtabError(f"{table.source}, row {row}: {name} {value!r} {fault}.{more}")


def _sorted(column: pd.Series) -> list[str]:
    """In natural order (5-9 before 10-14), since the order of appearance is private."""

    def natural(text: str) -> tuple[list[str], str]:
        return [
            part.zfill(40) if part.isdigit() else part for part in re.split(r"(\d+)", text)
        ], text

    return sorted(column.cat.categories, key=natural)


def _places(column: pd.Series, values: Sequence[str] | Array) -> Array:
    return np.asarray(
        pd.Index(values).get_indexer(column.cat.categories)[column.cat.codes], np.int64
    )


def hierarchy_of(table: TextTable, levels: Sequence[str], local_codes: bool) -> Hierarchy:
    table = _required(table, levels)
    areas = np.zeros(len(table.cells), np.int64)
    starts, codes = [], []
    for depth, name in enumerate(levels):
        labels = np.array(sorted(table.cells[name].cat.categories), object)
        own = _places(table.cells[name], labels)
        if depth and not local_codes:
            first = np.unique(own, return_index=True)[1][own]
            if (moved := areas != areas[first]).any():
                earlier, later = (table.cells.iloc[at] for at in (first[moved][0], moved.argmax()))
                above = levels[depth - 1]
                raise PrivtabError(
                    f"{table.source}, row {later.name}: {name} {later[name]!r} has two parents, "
                    f"{above} {later[above]!r} here and {earlier[above]!r} in row {earlier.name}. "
                    "If codes start again within each parent, give --local-codes."
                )
        keys, areas = np.unique(areas * len(labels) + own, return_inverse=True)
        starts.append(np.append(0, np.cumsum(np.bincount(keys // len(labels)))))
        codes.append(labels[keys % len(labels)])
    return Hierarchy(tuple(levels), tuple(starts), tuple(codes))


def _find_areas(table: TextTable, hierarchy: Hierarchy) -> Array:
    assert hierarchy.codes is not None
    areas = np.zeros(len(table.cells), np.int64)
    for depth, (name, codes) in enumerate(zip(hierarchy.levels, hierarchy.codes, strict=True), 1):
        listed, labels = pd.factorize(codes)
        own = _places(table.cells[name], labels)
        unknown = table.cells[name][own < 0][:1]
        padded = any(code.lstrip("0") == each.lstrip("0") for code in unknown for each in labels)
        hint = ", though it is there with other leading zeros" if padded else ""
        _refuse(table, own < 0, name, f"is not in the geography{hint}")
        keys = pd.Index(hierarchy.parents(depth) * len(labels) + listed)
        areas = keys.get_indexer(pd.Index(areas * len(labels) + own))
        _refuse(table, areas < 0, name, "has two parents: the geography gives it another")
    return areas


def _refuse_duplicates(table: TextTable, places: Array) -> None:
    if (repeated := pd.Index(places).duplicated()).any():
        rows = table.cells.index[places == places[repeated.argmax()]]
        raise PrivtabError(
            f"{table.source}, row {rows[1]}: a duplicate of the cell in row {rows[0]}. "
            f"{_PEOPLE}. If rows are cells, name with --by the column in which these two differ."
        )


def _counts(table: TextTable, name: str) -> Array:
    column = table.cells[name]
    numbers = np.array([_number(text) for text in column.cat.categories])[column.cat.codes]
    _refuse(table, np.isnan(numbers), name, "is not a plain number")
    _refuse(table, numbers < 0, name, "is negative")
    _refuse(table, numbers % 1 != 0, name, f"is fractional. {_PEOPLE}")
    _refuse(table, numbers > MOST_PEOPLE, name, f"is over the limit of {MOST_PEOPLE:,}")
    return numbers


def _number(text: str) -> float:
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if grouped := _GROUPED.fullmatch(text):
        if grouped[1] == "." and not grouped[2]:
            return math.nan  # 1.000 is one, or a thousand
        text = text.replace(grouped[1], "")
    try:
        number = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return math.nan
    return float(number.min(10**18).max(-1)) if number.is_finite() else math.nan
