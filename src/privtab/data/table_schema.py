"""The editable description of a table, and its YAML file."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import yaml

from privtab.common.errors import PrivtabError
from privtab.common.files import write_atomically
from privtab.data.date_format import DateFormat
from privtab.data.decoding import decode
from privtab.data.fields import KINDS, Field
from privtab.data.number_format import MOST_DECIMALS, NumberFormat
from privtab.data.schema import Categories, Column, Quantity

FORMAT = 1
MOST_CATEGORIES = 1000
_MOST_BYTES = 8 << 20
_FORMATS: dict[str, Any] = {"number": NumberFormat, "date": DateFormat}
_ISO = DateFormat("%Y-%m-%d %H:%M:%S")
_ADVICE = """\
# A draft is made from private rows: its bounds and values may describe single people.
# Replace them by public knowledge, or delete them to have them learned under the budget.
# Then set `public: true`. Until then, only the kinds and formats are used.
"""


@dataclass(frozen=True)
class TableSchema:
    """Its bounds and categories are used only if `public`. Columns left out are detected."""

    columns: Mapping[str, Field]
    public: bool = False

    def declared_public(self) -> Self:
        """Say that every bound and category here is known without these rows."""
        return replace(self, public=True)

    def to_yaml(self) -> str:
        columns = {name: field_to_dict(field) for name, field in self.columns.items()}
        content = {"format": FORMAT, "public": self.public, "columns": columns}
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
        return text if self.public else _ADVICE + text

    def write(self, path: str | PathLike[str]) -> None:
        if Path(path).exists():
            raise PrivtabError(f"{path} exists, and is kept. Choose another name.")
        write_atomically(Path(path), self.to_yaml())

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        try:
            if Path(path).stat().st_size > _MOST_BYTES:
                raise PrivtabError(f"A schema may have at most {_MOST_BYTES >> 20} MiB.")
            return cls.from_yaml(decode(Path(path).read_bytes(), None)[0])
        except PrivtabError as error:
            raise PrivtabError(f"{path}: {error}") from None

    @classmethod
    def from_yaml(cls, text: str) -> Self:
        try:
            content = yaml.load(text, _TextLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise PrivtabError(f"This is not valid YAML: {error}") from None
        _require_keys(content, {"format", "public", "columns"})
        if (version := _number(content.get("format", FORMAT), "format")) > FORMAT:
            raise PrivtabError(f"This schema has format {version:g}: it needs a newer privtab.")
        if not isinstance(content.get("columns"), dict):
            raise PrivtabError("`columns` must map each column's name to its description.")
        columns = {}
        for name, entry in content["columns"].items():
            try:
                columns[name] = field_from_dict(entry)
            except PrivtabError as error:
                raise PrivtabError(f"column {name!r}: {error}") from None
        return cls(columns, _flag(content.get("public", False), "public"))


def schema_of(columns: Mapping[str, Column]) -> TableSchema:
    """The synthesizers' own kind of schema, which is public by definition."""
    found = {}
    for name, column in columns.items():
        if isinstance(column, Categories):
            values = tuple(map(str, column.values))
            found[name] = Field("category", domain=Categories(values, column.missing))
        elif isinstance(column, Quantity):
            found[name] = Field("number", domain=column)
        else:
            raise PrivtabError(f"schema[{name!r}] must be a Quantity or Categories.")
    return TableSchema(found, public=True)


def bounded(field: Field, low: float, high: float, missing: bool) -> Quantity:
    """The values from `low` to `high` that the field's format can spell."""
    step = max(field.step, 10.0 ** (math.floor(math.log10(max(abs(low), abs(high), 1))) - 13))
    first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
    ends = (round(each * step, MOST_DECIMALS) for each in (first, last))
    return Quantity(next(ends), next(ends), step, missing)


def field_to_dict(field: Field) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": field.kind}
    if isinstance(domain := field.domain, Categories):
        entry |= {"values": list(domain.values), "missing": domain.missing}
    elif domain is not None:
        ends: list[Any] = [int(x) if x == int(x) else x for x in (domain.low, domain.high)]
        if isinstance(field.format, DateFormat):
            moments = _ISO.spell(each * field.format.seconds for each in ends)
            ends = [each.removesuffix(" 00:00:00") for each in moments]
        entry |= {"low": ends[0], "high": ends[1], "missing": domain.missing}
    if field.format is not None:
        usual = asdict(type(field.format)()) | {"decimals": None, "pattern": None}
        entry |= {key: value for key, value in asdict(field.format).items() if value != usual[key]}
    return entry | ({"gap": field.gap} if field.gap else {})


def field_from_dict(entry: Any) -> Field:
    kind = entry.get("kind") if isinstance(entry, dict) else None
    if kind not in KINDS:
        raise PrivtabError(f"`kind` must be one of {', '.join(KINDS)}.")
    if kind not in _FORMATS:
        _require_keys(entry, {"kind", "values", "missing"} if kind == "category" else {"kind"})
        return Field(kind, domain=_categories(entry) if "values" in entry else None)
    settings = {each.name: each.default for each in fields(_FORMATS[kind])}
    _require_keys(entry, {"kind", "low", "high", "missing", "gap", *settings})
    read = {bool: _flag, int: lambda value, key: int(_number(value, key)), str: _text}
    given = {k: read[type(v)](entry[k], k) for k, v in settings.items() if k in entry}
    field = Field(
        kind, _FORMATS[kind](**given) if given else None, _text(entry.get("gap", ""), "gap")
    )
    if "low" not in entry and "high" not in entry:
        return field
    low, high = (_bound(field, entry.get(end), end) for end in ("low", "high"))
    if low > high:
        raise PrivtabError("`low` is above `high`.")
    missing = _flag(entry.get("missing", False), "missing")
    if kind == "date" and field.format is None:
        raise PrivtabError("A date with bounds needs its `pattern`, such as '%Y-%m-%d'.")
    exact = field if field.format else replace(field, format=NumberFormat(MOST_DECIMALS))
    return replace(field, domain=bounded(exact, low, high, missing))


def _bound(field: Field, value: Any, key: str) -> float:
    if field.kind == "number":
        return _number(value, key)
    found = (field.format or DateFormat()).parse([_text(value, key)])[0]
    if math.isnan(found):
        raise PrivtabError(f"`{key}` must be a date such as 2020-12-31, not {value!r}.")
    return found


def _categories(entry: Mapping[str, Any]) -> Categories:
    if not isinstance(entry["values"], list) or len(entry["values"]) > MOST_CATEGORIES:
        raise PrivtabError(f"`values` must be a list of at most {MOST_CATEGORIES:,} categories.")
    values = [_text(each, "values").strip() for each in entry["values"]]
    missing = _flag(entry.get("missing", False), "missing") or "" in values
    return Categories(tuple(filter(None, values)), missing)


def _require_keys(entry: Any, allowed: set[str]) -> None:
    if not isinstance(entry, dict):
        raise PrivtabError(f"Expected a mapping with the keys {', '.join(sorted(allowed))}.")
    if unknown := sorted(set(entry) - allowed):
        raise PrivtabError(
            f"Unknown key {unknown[0]!r}. The keys are {', '.join(sorted(allowed))}."
        )


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise PrivtabError(f"`{key}` is missing, or is not plain text.")
    return value


def _number(value: Any, key: str) -> float:
    try:
        if abs(number := float(value)) < 1e100:
            return number
    except (TypeError, ValueError):
        pass
    raise PrivtabError(f"`{key}` must be a finite number, written like 1200.5.")


def _flag(value: Any, key: str) -> bool:
    word = str(value).lower() if isinstance(value, str | bool) else ""
    if word not in ("true", "false", "yes", "no"):
        raise PrivtabError(f"`{key}` must be true or false.")
    return word in ("true", "yes")


class _TextLoader(yaml.BaseLoader):
    """Every scalar stays text, so NO and 01101 are not turned into False and 577."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise PrivtabError(f"A key is given twice, near line {node.start_mark.line + 1}.")
        return mapping
