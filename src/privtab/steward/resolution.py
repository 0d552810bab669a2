"""How finely a release keeps each column. All of it is read from the published model."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from privtab.columns.bands import Bands
from privtab.columns.column import Column
from privtab.common.documents import document
from privtab.data.values.date_format import DAY, DateFormat
from privtab.data.values.fields import OTHER
from privtab.synthesizers.contents import Contents
from privtab.synthesizers.loglinear.noisy_tables import CrossTables


def columns_table(contents: Contents, tables: CrossTables | None) -> str:
    """The README's table, with a row for each column that has values."""
    modelled = {key: _modelled(key, contents, tables) for key in contents.bands}
    columns = {name: each for name, each in contents.columns.items() if name in contents}
    fields = {"columns": columns, "steps": contents.derived.steps, "modelled": modelled}
    template = Path(__file__).with_name("resolution.md.jinja")
    return document(template, **fields, written=_written, OTHER=OTHER)


def shares_of(bands: Bands) -> dict[str, float]:
    """The share of the rows in which each label is written. That of the gaps is under ""."""
    shares: dict[str, float] = defaultdict(float)
    own = bands.bin_shares[len(bands.column.starts) :].tolist()
    for label, share in zip(_written(bands.column), own, strict=True):
        shares[label] += share
    return shares


def _written(column: Column) -> list[str]:
    """Its labels. Among numbers and dates, a rare text is left as a gap."""
    return ["" if each == OTHER and column.rest != OTHER else each for each in column.labels]


def _modelled(key: str, contents: Contents, tables: CrossTables | None) -> dict[str, Any]:
    """`groups` is the finest division of a column in anything that was learned with another."""
    bands = contents.bands[key]
    groups = len(bands.shares) if len(contents.bands) > 1 else 1
    if tables is not None:
        groups = max((each.get(key, 1) for each in tables.values()), default=1)
    shares = shares_of(bands)
    facts = {"other": shares.pop(OTHER, 0), "missing": shares.pop("", 0), "groups": groups}
    return facts | {"column": bands.column, "labels": shares, "numbers": _numbers(bands)}


def _numbers(bands: Bands) -> dict[str, Any] | None:
    """The range, the values that have a count of their own, and the bins of all others."""
    column, line, format = bands.column, bands.column.line, bands.column.field.format
    used = np.flatnonzero(bands.bin_shares[: len(column.starts)])
    if not (line and format and len(used)):
        return None
    starts, stops = np.array(column.starts)[used], np.array(column.stops)[used]
    lows = format.spell(line.values(starts).clip(line.low, line.high))
    highs = line.values(stops) - (1 if line.floor else line.step)
    shares, exact = bands.bin_shares[used], np.isin(used, list(column.common))
    exact |= (stops <= line.after(starts)) & (not line.floor or line.step == 1)
    widths, seconds = (stops - starts)[~exact], None
    if isinstance(format, DateFormat):
        seconds = DAY if format.dated else format.seconds
    else:
        widths = widths * (line.step or 1)
    facts: dict[str, Any] = {
        "ends": (lows[0], format.spell(highs.clip(line.low, line.high))[-1]),
        "exact": {column.common.get(used[at], lows[at]): shares[at] for at in exact.nonzero()[0]},
        "exact_share": shares[exact].sum(),
    }
    if len(widths):
        usual = np.quantile(widths, 0.5, weights=shares[~exact], method="inverted_cdf")
        facts["widths"] = widths.min(), usual, widths.max()
    return facts | {"bins": len(widths), "seconds": seconds}
