"""Bring the header of a private model or a checkpoint of format 1 or 2 up to today's format."""

from dataclasses import replace
from typing import Any

import numpy as np

from privtab.columns.column import Column
from privtab.data.schema.table_schema import field_from_dict
from privtab.data.values.domains import Quantity
from privtab.data.values.fields import OTHER, Field
from privtab.data.values.number_format import NumberFormat
from privtab.data.values.number_line import NumberLine, on_a_line
from privtab.data.values.python_types import PythonType, text_of

_MOST_BINS = 256  # format 1 gave each value a bin up to this many, and cut half as many beyond
_IGNORED = "accountant"  # a setting of the private networks, which had no effect


def as_hashed(settings: dict[str, Any], header: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's hash covers every setting that its release had, in their order."""
    return header["settings"] | settings if _IGNORED in header.get("settings", ()) else settings


def migrated(header: dict[str, Any]) -> dict[str, Any]:
    header = header | {"settings": {k: v for k, v in header["settings"].items() if k != _IGNORED}}
    if "columns" not in header:
        return _from_format_1(header)
    found = {"columns": _from_format_2(header["columns"])}
    if derived := header.get("derived"):
        found["gaps"] = _from_format_2(header["gaps"])
        found["derived"] = (
            {"mends": False} | derived | {"levels": _from_format_2(derived["levels"])}
        )
    return header | found


def _from_format_2(columns: dict[str, Any]) -> dict[str, Any]:
    """Its columns had no grids, wrote "(other)" anywhere, and knew no hour without minutes."""
    found = {}
    for name, each in columns.items():
        pattern = each["field"].get("pattern", "")
        if "rest" not in each and "%H" in pattern and "%M" not in pattern:
            each = each | {"field": each["field"] | {"pattern": pattern.replace("%H", "00")}}
        found[name] = {"grid": None, "clock": None, "rest": OTHER} | each
    return found


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    domains = {name: each["column"] for name, each in header["cells"].items()}
    # A release's model has the spellings of all columns, also of those that were left empty.
    fields = {name: field_from_dict(each) for name, each in header.get("fields", {}).items()}
    columns = {
        name: _column(domains[name], fields.get(name)) if name in domains else Column(fields[name])
        for name in fields or domains
    }
    public = [] if fields else header["public"]
    schema = {name: {k: v for k, v in domains[name].items() if k != "kind"} for name in public}
    stored = {name: each.to_dict() for name, each in columns.items()}
    return header | {"columns": stored, "schema": schema or None}


def _column(stored: dict[str, Any], field: Field | None) -> Column:
    gap = ("",) * stored["missing"]
    if "values" in stored:
        labels = (*(text_of(each).strip() for each in stored["values"]), *gap)
        kind = PythonType() if field else PythonType(listed=tuple(stored["values"]))
        return Column(field or Field("category"), labels, type=kind)
    low, high, step = stored["low"], stored["high"], stored["step"]
    points = int((high - low) / step + 1e-9) + 1
    edges = np.arange(min(points, _MOST_BINS) + 1)
    if points > _MOST_BINS or "cuts" in stored:
        zero = round(-low / step) if low < 0 < high else 0
        cuts = stored.get("cuts", np.linspace(0, points, _MOST_BINS // 2 + 1).round())
        edges = np.unique([*np.clip(cuts, 0, points), 0, 1, points - 1, points, zero, zero + 1])
    kind = PythonType()
    if field is None:
        plain = Field("number", NumberFormat(scientific=True), domain=Quantity(low, high, step))
        field = replace(on_a_line(plain)[0], domain=None)
        kind = PythonType("number", None if isinstance(low + step, int) else "float64")
    starts, stops = (tuple(each.astype(float).tolist()) for each in (edges[:-1], edges[1:]))
    return Column(field, gap, NumberLine(low, step, low, high), starts, stops, type=kind)
