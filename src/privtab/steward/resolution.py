"""How finely a release keeps each column, in words. All of it is read from the published model."""

from collections.abc import Sequence

import numpy as np

from privtab.columns.bands import Bands
from privtab.columns.column import Column
from privtab.common.markdown import code, table
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.fields import OTHER
from privtab.rules.derivations import Offset, Total
from privtab.synthesizers.table_model import Contents

_SHOWN_VALUES, _LONGEST_VALUE = 4, 30  # enough to recognise a column, and a row stays short
_UNITS = {1: "seconds", 60: "minutes", 3600: "hours", DAY: "days"}


def columns_table(contents: Contents) -> str:
    """A row for each column that has values."""
    header = ["Column", "Kind", "Values", code(OTHER), "Missing", "Linked in"]
    return table(header, (_row(name, contents) for name in contents.columns if name in contents))


def listing(items: Sequence[str], most: int) -> str:
    """The first of the `items`, and how many more there are."""
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    """It never rounds to none or to all."""
    if share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1 - 1e-9:
        return "over 99.9%"
    return f"{share:.1%}" if share < 0.1 or 0.99 < share <= 0.999 else f"{share:.0%}"


def share_of(text: str, cells: Bands) -> float:
    """The share of the rows in which `OTHER` or a gap, "", is written."""
    column = cells.column
    shares = zip(column.labels, cells.bin_shares[len(column.starts) :].tolist(), strict=True)
    return float(sum(share for label, share in shares if _written(label, column) == text))


def _written(label: str, column: Column) -> str:
    """Among numbers and dates, a rare text is left as a gap."""
    return "" if label == OTHER and column.rest != OTHER else label


def _row(name: str, contents: Contents) -> list[str]:
    column, step = contents.columns[name], contents.derived.steps.get(name)
    start = [code(name), column.field.kind]
    if step is None:
        cells = contents.cells[name]
        other, gap = (percent(x) if (x := share_of(each, cells)) else "" for each in (OTHER, ""))
        gap += f", as {code(column.field.gap)}" if gap and column.field.gap else ""
        return [*start, _values(cells) + _times(column), other, gap, _linked(name, contents)]
    if isinstance(step, Offset):
        format = column.field.format
        unit = f" in {_UNITS[format.seconds]}" if isinstance(format, DateFormat) else ""
        words = (
            f"The last of {_names(step.earlier)}" if step.earlier[1:] else _names(step.earlier)
        ) + f", plus a difference{unit}. {_numbers(contents.cells[step.key])}"
        linked = _linked(step.key, contents)
    elif isinstance(step, Total):
        words, linked = f"The sum of {_names(step.parts)}.", "as its parts"
    else:
        words, linked = f"Looked up from {_names(step.sources)}.", "as its source"
    written = {_written(label, column) for label in column.labels}
    return [*start, words, *("possible" * (x in written) for x in (OTHER, "")), linked]


def _names(names: Sequence[str]) -> str:
    return listing([code(name) for name in names], _SHOWN_VALUES)


def _values(cells: Bands) -> str:
    column = cells.column
    shares = zip(column.labels, cells.bin_shares[len(column.starts) :].tolist(), strict=True)
    labels = {label: share for label, share in shares if label not in ("", OTHER)}
    kept = {label: share for label, share in labels.items() if share}
    if column.starts:
        return _numbers(cells) + (f" Also {_commonest(kept)}." if kept else "")
    if not kept:
        return "No value was common enough to be published."
    if OTHER in column.labels:
        return f"{counted(len(kept), 'exact value')}: {_commonest(kept)}."
    some = f"{len(kept):,} of " * (len(kept) < len(labels))
    return f"{some}{counted(len(labels), 'listed value')}: {_commonest(kept)}."


def _commonest(shares: dict[str, float]) -> str:
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    return listing([code(each, _LONGEST_VALUE) for each in ranked], _SHOWN_VALUES)


def _numbers(cells: Bands) -> str:
    """The range, the values that have a count of their own, and the bins of all others."""
    column, line, format = cells.column, cells.column.line, cells.column.field.format
    used = np.flatnonzero(cells.bin_shares[: len(column.starts)])
    if not (line and format and len(used)):
        return "No number or date was common enough to be published."
    starts, stops = np.array(column.starts)[used], np.array(column.stops)[used]
    shares, is_dated = cells.bin_shares[used], isinstance(format, DateFormat) and format.dated
    lows = format.spell(line.values(starts).clip(line.low, line.high))
    highs = line.values(stops) - (1 if line.floor else line.step)
    ends = lows[0], format.spell(highs.clip(line.low, line.high))[-1]
    words = f"From {code(ends[0])} to {code(ends[1])}."
    exact = np.isin(used, list(column.common))
    exact |= (stops <= line.after(starts)) & (not line.floor or line.step == 1)
    if exact.any():
        texts = {column.common.get(used[at], lows[at]): shares[at] for at in np.flatnonzero(exact)}
        part = "" if exact.all() else f", in {percent(shares[exact].sum())} of the rows"
        words += f" {counted(len(texts), 'exact value')}{part}: {_commonest(texts)}."
    if exact.all():
        return words
    widths, unit = (stops - starts)[~exact], ""
    if isinstance(format, DateFormat):
        unit = " " + _UNITS[DAY if is_dated else format.seconds]
    else:
        widths = widths * (line.step or 1)
    usual = np.quantile(widths, 0.5, weights=shares[~exact], method="inverted_cdf")
    least, usual, most = map(_width, (widths.min(), usual, widths.max()))
    span = f"{usual}{unit}" if least == most else f"{least} to {most}{unit}, typically {usual}"
    lead = "The others are drawn" if exact.any() else "Drawn"
    return f"{words} {lead} within {counted(len(widths), 'bin')} of width {span}."


def _width(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e15 else f"{value:.3g}"


def _times(column: Column) -> str:
    return " The time of day is kept by the hour, and linked to nothing." * bool(column.hours)


def _linked(key: str, contents: Contents) -> str:
    """The finest division of a column in anything that was learned about it with another."""
    groups = len(contents.cells[key].shares) if len(contents.cells) > 1 else 1
    if contents.tables is not None:
        groups = max((each.groups.get(key, 1) for each in contents.tables), default=1)
    return f"{groups:,} groups" if groups > 1 else "not linked"
